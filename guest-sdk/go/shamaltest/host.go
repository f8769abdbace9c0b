package shamaltest

import (
	"errors"
	"fmt"
	"math"
	"slices"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
	"github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"
)

var (
	levels = [...]string{abi.Debug: "debug", abi.Info: "info", abi.Warn: "warn", abi.Error: "error"}
	causes = [...]string{abi.CauseError: "error", abi.CauseReject: "reject", abi.CauseUnavailable: "unavailable"}
)

// host serves a guest's imports, and holds it to the ABI's rules.
type host struct {
	kind      string
	streams   []shamal.Stream
	unsettled map[uint64]bool
	logs      []string
	metrics   map[string]float64
	stopped   error
	state     store

	// results holds the answers of http that have not been taken, by handle.
	http       func(Request) Response
	results    map[int32][]byte
	lastHandle int32

	// The call in progress.
	call       int32
	payload    []byte
	batchFirst uint64
	result     *Result
}

func newHost() *host {
	return &host{
		unsettled: map[uint64]bool{}, metrics: map[string]float64{}, results: map[int32][]byte{},
		state: store{keys: map[string]map[string]cell{}},
	}
}

func (h *host) Input(payload []byte) {
	// Spoil what the last call left, so that a view kept too long shows in a test.
	for i := range payload[:cap(payload)] {
		payload[:cap(payload)][i] = '?'
	}
	copy(payload, h.payload)
	h.state.batch = payload
}

func (h *host) Log(level int32, line string) { h.logs = append(h.logs, levels[level]+": "+line) }

func (h *host) Abort(message string) {
	if h.stopped == nil {
		h.stopped = errors.New(message)
	}
	panic(h.stopped)
}

func (h *host) Output(records []byte) {
	for r := reader(records); len(r) > 0; {
		header := r.take(4)
		op, flag, stream := header[0], header[1], int(header[2])|int(header[3])<<8
		if !h.allows(op) {
			h.Abort("an Output or a Source was used outside the functions that receive it")
		}
		h.apply(op, flag, stream, r.take(r.uint32()))
	}
}

func (h *host) allows(op byte) bool {
	switch op {
	case abi.OpEmit, abi.OpAck, abi.OpFail, abi.OpExtend:
		return abi.Execute <= h.call && h.call <= abi.Finish
	case abi.OpMessage, abi.OpBadInput, abi.OpProgress:
		return h.call == abi.Next
	}
	return (op == abi.OpDescription) == (h.call == abi.Describe)
}

func (h *host) apply(op, flag byte, stream int, body reader) {
	result := h.result
	switch op {
	case abi.OpEmit, abi.OpMessage:
		h.emit(op, flag, stream, body)
	case abi.OpAck:
		h.ack(body.uint64(), body.uint32())
	case abi.OpFail:
		if id := body.uint64(); h.settle(id) {
			h.state.undo(id)
			result.Fails = append(result.Fails, Fail{ID: id, Cause: causes[flag], Reason: string(body)})
		}
	case abi.OpExtend:
		result.Extends = append(result.Extends, body.uint64())
	case abi.OpBadInput:
		cursor, origin, reason := body.uint32(), body.uint32(), body.uint32()
		bad := BadInput{Cursor: body.take(cursor), Origin: string(body.take(origin)), Reason: string(body.take(reason))}
		bad.Raw = body.take(uint32(len(body)))
		result.BadInputs = append(result.BadInputs, bad)
	case abi.OpProgress:
		result.Done, result.Total = int64(body.uint64()), int64(body.uint64())
	case abi.OpMetric:
		value := math.Float64frombits(body.uint64())
		if flag == abi.Counter {
			value += h.metrics[string(body)]
		}
		h.metrics[string(body)] = value
	case abi.OpDescription:
		h.describe(decodeTuple(body))
	}
}

func (h *host) emit(op, flag byte, stream int, body reader) {
	emit := Emit{Stream: h.streams[stream].Name}
	if task := body.uint32(); task != abi.AnyTask {
		emit.Direct, emit.Task = true, int(task)
	}
	n := body.uint32()
	if op == abi.OpMessage {
		emit.Tracked, emit.HasID = flag != abi.Untracked, flag == abi.TrackedWithID
		emit.ID, emit.Cursor = body.uint64(), body.take(n)
	} else {
		for range n {
			emit.Anchors = append(emit.Anchors, body.uint64())
		}
	}
	for _, id := range emit.Anchors {
		if !h.unsettled[id] {
			h.breach("an emit is anchored to tuple %d, which is already settled", id)
			return
		}
	}
	emit.Tuple = decodeTuple(body)
	h.result.Emits = append(h.result.Emits, emit)
}

func (h *host) ack(first uint64, count uint32) {
	if count > 1 && (h.call != abi.Execute || first < h.batchFirst) {
		h.Abort("an ack of several tuples reaches outside the current batch")
	}
	for id := first; id < first+uint64(count); id++ {
		if h.settle(id) {
			h.result.Acks = append(h.result.Acks, id)
		}
	}
}

func (h *host) settle(id uint64) bool {
	if !h.unsettled[id] {
		h.breach("tuple %d is settled twice", id)
		return false
	}
	delete(h.unsettled, id)
	return true
}

// breach notes a mistake that the engine would log and survive.
func (h *host) breach(format string, id uint64) {
	h.result.Err = errors.Join(h.result.Err, fmt.Errorf(format, id))
}

func (h *host) describe(description Tuple) {
	h.kind = description["kind"].(string)
	h.state.declared = description["state"] == true
	for _, entry := range description["streams"].([]any) {
		stream := shamal.Stream{Name: entry.(Tuple)["name"].(string)}
		fields, _ := entry.(Tuple)["fields"].([]any)
		for _, field := range fields {
			stream.Fields = append(stream.Fields, field.(string))
		}
		h.streams = append(h.streams, stream)
	}
}

// reader consumes the bytes of records.
type reader []byte

// take returns a copy of the next n bytes, or nil for none.
func (r *reader) take(n uint32) []byte {
	if n == 0 {
		return nil
	}
	taken := slices.Clone((*r)[:n])
	*r = (*r)[n:]
	return taken
}

func (r *reader) uint32() uint32 { return abi.Uint32(r.take(4)) }
func (r *reader) uint64() uint64 { return abi.Uint64(r.take(8)) }
