package shamal_test

import (
	"bytes"
	"encoding/binary"
	"go/build"
	"slices"
	"strings"
	"testing"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
	"github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"
)

// bareHost shows the bytes that shamaltest decodes, and allocates nothing once
// warm. Its numbers are those of docs/abi.md, and not the SDK's constants.
type bareHost struct {
	guest           abi.Guest
	payload, output []byte
	// input is the guest's own copy of the payload.
	input   []byte
	flushes []int
}

func newBareHost(c shamal.Component) *bareHost {
	h := &bareHost{}
	h.guest = abi.Connect(c, h)
	h.call(2, []byte("\x81\xa6inputs\x91\x82\xa9component\xa1a\xa6stream\xa1b"))
	return h
}

func (h *bareHost) Input(b []byte)       { h.input = b[:copy(b, h.payload)] }
func (h *bareHost) Log(int32, string)    {}
func (h *bareHost) Abort(message string) { panic(message) }
func (h *bareHost) Output(b []byte) {
	h.output, h.flushes = append(h.output, b...), append(h.flushes, len(b))
}

func (h *bareHost) call(call int32, payload []byte) int32 {
	h.payload, h.output, h.flushes = payload, h.output[:0], h.flushes[:0]
	return h.guest(call, int32(len(payload)))
}

func (h *bareHost) execute(batch []byte) { h.call(3, batch) }

type record struct {
	op   byte
	body []byte
}

func (h *bareHost) records() (all []record) {
	for b := h.output; len(b) > 0; {
		end := 8 + binary.LittleEndian.Uint32(b[4:])
		all, b = append(all, record{b[0], b[8:end]}), b[end:]
	}
	return all
}

// batchOf repeats a tuple with ids from 1, behind a header that has grown by 4 bytes.
func batchOf(count int, tuple []byte) []byte {
	b := binary.LittleEndian.AppendUint64(nil, 1)
	for _, field := range []int{count, 0, 0, 32, 32 + 4*count, -1} {
		b = binary.LittleEndian.AppendUint32(b, uint32(field))
	}
	for i := range count {
		b = binary.LittleEndian.AppendUint32(b, uint32((i+1)*len(tuple)))
	}
	return append(b, bytes.Repeat(tuple, count)...)
}

func TestABatchHasOneAckAndAPositionThatRises(t *testing.T) {
	var h *bareHost
	var positions []byte
	h = newBareHost(shamal.Bolt{Execute: func(_ shamal.Tuple, out *shamal.Output) error {
		positions = append(positions, h.input[16])
		out.Emit()
		return nil
	}})
	h.execute(batchOf(2, []byte{0x80}))
	same(t, positions, []byte{0, 1})
	same(t, string(h.output), ""+
		"\x01\x00\x00\x00\x11\x00\x00\x00"+"\xff\xff\xff\xff\x01\x00\x00\x00"+"\x01\x00\x00\x00\x00\x00\x00\x00\x80"+
		"\x01\x00\x00\x00\x11\x00\x00\x00"+"\xff\xff\xff\xff\x01\x00\x00\x00"+"\x02\x00\x00\x00\x00\x00\x00\x00\x80"+
		"\x02\x00\x00\x00\x0c\x00\x00\x00"+"\x01\x00\x00\x00\x00\x00\x00\x00"+"\x02\x00\x00\x00")
	same(t, h.call(99, []byte("a later call")), 0)
}

func TestALargeFanOutIsFlushedEvery64KiB(t *testing.T) {
	h := newBareHost(shamal.Bolt{Execute: func(_ shamal.Tuple, out *shamal.Output) error {
		for range 8000 {
			out.Emit(shamal.String("w", "word")) // 32 bytes.
		}
		return nil
	}})
	h.execute(batchOf(1, []byte{0x80}))
	same(t, h.flushes, []int{65536, 65536, 65536, 8000*32 - 3*65536 + 20})
}

const sample = "\x84\xa4line\xa5a b c\xa1n\xcd\x01\x00\xa1l\x92\x01\x02\xa1m\x81\xa1k\xc3"

func TestNothingIsAllocatedPerTuple(t *testing.T) {
	const count = 1000
	basic := shamal.Bolt{Execute: func(in shamal.Tuple, out *shamal.Output) error {
		for word := range bytes.FieldsSeq(in.View("line")) {
			out.Emit(shamal.Text("word", word), shamal.Int("n", in.Int("n")))
		}
		for element := range in.Field("l").Elements() {
			out.Stream("default").Direct(0).Emit(shamal.Raw("e", element.Raw()), shamal.Rest(in))
		}
		out.Emit(shamal.Map("m", shamal.Array("l", shamal.Bool("", in.Field("m").Field("k").Bool()))))
		out.Count("seen", 1)
		return nil
	}}
	rich := shamal.RichBolt{Execute: func(in shamal.Tuple, out *shamal.RichOutput) {
		out.Anchor(in, in).Emit(shamal.Float("n", in.Float("n")))
		out.Ack(in)
	}}
	spout := shamal.Spout{Next: func(out *shamal.Source) error {
		for out.Room() > 0 {
			cursor := [2]byte{1, byte(out.Room())}
			out.ID(1).Cursor(cursor[:]).Emit(shamal.String("line", "text"))
		}
		return nil
	}}
	for name, c := range map[string]struct {
		component shamal.Component
		call      int32
		payload   []byte
		perCall   float64
	}{
		"basic": {basic, 3, batchOf(count, []byte(sample)), 0},
		"rich":  {rich, 3, batchOf(count, []byte(sample)), 2}, // The batch that its tuples may keep.
		"spout": {spout, 7, binary.LittleEndian.AppendUint32(nil, count), 0},
	} {
		h := newBareHost(c.component)
		if got := testing.AllocsPerRun(20, func() { h.call(c.call, c.payload) }); got > c.perCall {
			t.Errorf("%s: %v allocations for %d tuples, want %v", name, got, count, c.perCall)
		}
		if records := h.records(); len(records) < count || slices.ContainsFunc(records, func(r record) bool { return r.op == 3 }) {
			t.Errorf("%s: the tuples were not all handled", name)
		}
	}
}

func TestGuestsLinkOnlySmallStandardPackages(t *testing.T) {
	allowed := strings.Fields("errors io iter math runtime slices strconv strings time unsafe")
	wasm := build.Default
	wasm.GOOS, wasm.GOARCH = "wasip1", "wasm"
	for _, dir := range []string{".", "internal/abi", "internal/msgpack"} {
		pkg, err := wasm.ImportDir(dir, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range pkg.Imports {
			if !slices.Contains(allowed, path) && !strings.Contains(path, "/guest-sdk/go/internal/") {
				t.Errorf("%s imports %s, which every guest would link", dir, path)
			}
		}
	}
}

// countingHost has one cell, and counts the calls that reach it.
type countingHost struct {
	*bareHost
	abi.State
	value      []byte
	gets, puts int
}

func (h *countingHost) StateGet(_ string, room []byte) int32 {
	h.gets++
	return int32(copy(room, h.value))
}

func (h *countingHost) StatePut(_ string, value []byte, _ int64) {
	h.puts++
	h.value = append(h.value[:0], value...)
}

func TestACountTakesTwoHostCallsAndAllocatesNothing(t *testing.T) {
	const tuples, runs = 5000, 9
	h := &countingHost{bareHost: newBareHost(count)}
	context := h.payload
	h.guest = abi.Connect(count, h)
	h.call(2, context)
	batch := batchOf(tuples, []byte{0x80})
	allocations := testing.AllocsPerRun(runs, func() { h.execute(batch) })
	// AllocsPerRun makes one run more, to warm up.
	same(t, []any{allocations, h.gets, h.puts, h.value, len(h.flushes)}, []any{0.0, 50000, 50000, []byte{0xcd, 0xc3, 0x50}, 1})
}
