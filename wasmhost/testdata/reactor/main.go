// The reactor is a guest written against the raw ABI. Its first argument is
// its kind, and a bolt does what each tuple's "do" says.
package main

import (
	"crypto/rand"
	"encoding/binary"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

//go:wasmimport shamal input
func input(ptr *byte, size uint32)

//go:wasmimport shamal output
func output(ptr *byte, size uint32)

//go:wasmimport shamal log
func log(level uint32, ptr *byte, size uint32)

//go:wasmimport shamal abort
func abort(ptr *byte, size uint32)

var (
	le               = binary.LittleEndian
	payload, records []byte
	context          []byte
	calls            []string
	held             []uint64
	leaked           [][]byte
	initialized      int
)

func init() {
	initialized++
	if os.Getenv("SEND_AT_START") != "" {
		send(get)
	}
}

func main() {}

func record(op, flag byte, body []byte) {
	records = append(le.AppendUint32(append(records, op, flag, 0, 0), uint32(len(body))), body...)
}

func flush() {
	output(unsafe.SliceData(records), uint32(len(records)))
	records = records[:0]
}

func emit(tuple []byte, anchors ...uint64) {
	body := le.AppendUint32(le.AppendUint32(nil, 0xFFFFFFFF), uint32(len(anchors)))
	for _, id := range anchors {
		body = le.AppendUint64(body, id)
	}
	record(1, 0, append(body, tuple...))
}

func ack(id uint64) { record(2, 0, le.AppendUint32(le.AppendUint64(nil, id), 1)) }

// say makes the tuple {"say": text}.
func say(text string) []byte {
	return append(binary.BigEndian.AppendUint16([]byte("\x81\xa3say\xda"), uint16(len(text))), text...)
}

//go:wasmexport shamal_call_v1
func call(call, size uint32) (result int32) {
	payload = make([]byte, size)
	input(unsafe.SliceData(payload), size)
	calls = append(calls, strconv.Itoa(int(call)))
	switch call {
	case 1:
		kind := os.Args[1]
		description := append([]byte("\x83\xa5later\xc3\xa4kind"), 0xa0|byte(len(kind)))
		record(9, 0, append(append(description, kind...), "\xa7streams\x92\x82\xa4name\xa7default\xa6fields\x91\xa3say\x81\xa4name\xa6errors"...))
	case 2:
		context = payload
		if why := os.Getenv("REFUSE"); why != "" {
			abort(unsafe.StringData(why), uint32(len(why)))
		}
	case 3:
		execute()
	case 4, 5:
		for _, id := range held {
			time.Sleep(pause())
			ack(id)
			flush()
		}
		held = nil
	case 6:
		for range 8 {
			time.Sleep(pause())
			emit(say("finished"))
			flush()
		}
	case 7:
		result = next()
	case 8:
		calls = append(calls, strconv.Quote(string(payload)))
	case 11:
		line := "calls " + strings.Join(calls, " ")
		log(2, unsafe.StringData(line), uint32(len(line)))
	}
	flush()
	return result
}

func pause() time.Duration {
	d, _ := time.ParseDuration(os.Getenv("PAUSE"))
	return d
}

func next() int32 {
	room := le.Uint32(payload)
	if room == 1 {
		return -1
	}
	header := le.AppendUint64(le.AppendUint32(le.AppendUint32(nil, 3), 2), uint64(room))
	record(5, 2, append(append(header, "c1"...), context...))
	record(6, 0, []byte("\x02\x00\x00\x00\x03\x00\x00\x00\x03\x00\x00\x00c2f:9badraw"))
	record(7, 0, le.AppendUint64(le.AppendUint64(nil, 5), 10))
	return 250
}

func execute() {
	first, count := le.Uint64(payload), le.Uint32(payload[8:])
	ends, data := payload[le.Uint32(payload[20:]):], payload[le.Uint32(payload[24:]):]
	start := uint32(0)
	for i := range count {
		le.PutUint32(payload[16:], i)
		end := le.Uint32(ends[4*i:])
		id := first + uint64(i)
		if do(string(data[start+len32("\x81\xa2do."):end]), id) {
			ack(id)
		}
		start = end
	}
}

func len32(s string) uint32 { return uint32(len(s)) }

func do(what string, id uint64) (done bool) {
	switch what {
	case "context":
		emit(context, id)
	case "source":
		emit(say(strconv.Itoa(int(le.Uint32(payload[12:])))), id)
	case "initialized":
		emit(say(strconv.Itoa(initialized)), id)
	case "clock":
		emit(say(strconv.FormatInt(time.Now().UnixNano(), 10)), id)
	case "random":
		emit(say(rand.Text()), id)
	case "hold":
		held = append(held, id)
		record(4, 0, le.AppendUint64(nil, id))
		return false
	case "reject":
		record(3, 1, append(le.AppendUint64(nil, id), "no\x1b[2J good"...))
		return false
	case "pause":
		time.Sleep(pause())
	case "fan out":
		for range 8 {
			emit(say("more"), id)
			flush()
		}
	case "rock":
		for i := uint32(0); ; i++ {
			le.PutUint32(payload[16:], i%2)
			time.Sleep(time.Millisecond)
		}
	case "overshoot":
		for i := uint32(0); ; i++ {
			le.PutUint32(payload[16:], i)
			time.Sleep(time.Millisecond)
		}
	case "spin":
		for {
			runtime.KeepAlive(id)
		}
	case "leak":
		leaked = append(leaked, make([]byte, 4<<20))
	case "panic":
		explode(nil)
	default:
		doHTTP(what, id)
	}
	return true
}

//go:noinline
func explode(words []string) { println(words[3]) }
