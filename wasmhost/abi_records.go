package wasmhost

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/wasmhost/internal/guestlog"
)

const (
	recordHeaderSize   = 8
	maxCursorSize      = 64 << 10
	maxAnchors         = 1 << 20
	maxDescriptionSize = 1 << 20
	// checkEvery is how much work one call of output does between two looks at the deadline.
	checkEvery = 2 * time.Millisecond
)

// Sets of calls, as bits.
const (
	inBoltCalls = 1<<callExecute | 1<<callTick | 1<<callDrain | 1<<callFinish
	inNext      = 1 << callNext
	inDescribe  = 1 << callDescribe
)

type record struct {
	flag   byte
	stream int
	body   []byte
}

// recordKinds is indexed by op.
var recordKinds = [...]struct {
	name    string
	calls   uint32
	maxFlag byte
	minSize int
	apply   func(*abiGuest, record)
}{
	1: {"emit", inBoltCalls, 0, 8, (*abiGuest).emit},
	2: {"ack", inBoltCalls, 0, 12, (*abiGuest).ack},
	3: {"fail", inBoltCalls, byte(component.Unavailable), 8, (*abiGuest).failTuple},
	4: {"extend", inBoltCalls, 0, 8, (*abiGuest).extend},
	5: {"message", inNext, byte(component.WithVerdict), 16, (*abiGuest).emitMessage},
	6: {"bad input", inNext, 0, 12, (*abiGuest).rejectInput},
	7: {"progress", inNext, 0, 16, (*abiGuest).reportProgress},
	8: {"metric", math.MaxUint32 &^ inDescribe, 1, 8, (*abiGuest).metric},
	9: {"description", inDescribe, 0, 0, (*abiGuest).keepDescription},
}

// handover is a stretch of records between two looks at the deadline.
type handover struct {
	began time.Time
	cost  time.Duration
	// mayHaveBlocked says that the engine took something.
	mayHaveBlocked bool
}

func (g *abiGuest) beginHandover() {
	g.Check()
	g.handover = handover{began: g.watch.mark(), cost: costPerHandover}
}

func (g *abiGuest) endHandover() {
	if g.handover.mayHaveBlocked {
		g.watch.excuse(g.handover.began, g.handover.cost)
	}
}

// output is the import of that name. The guest is not running, so its records cannot change.
func (g *abiGuest) output(records []byte) {
	g.beginHandover()
	for len(records) > 0 {
		if len(records) < recordHeaderSize {
			stop(violation("its output ends %d bytes into a record's header", len(records)))
		}
		op, size := int(records[0]), int(le.Uint32(records[4:]))
		r := record{flag: records[1], stream: int(le.Uint16(records[2:]))}
		if records = records[recordHeaderSize:]; size > len(records) {
			stop(violation("a record says that it has %d bytes, and its output has %d left", size, len(records)))
		}
		r.body, records = records[:size:size], records[size:]
		g.apply(op, r)
		if g.handover.cost += costPerRecord + time.Duration(size)*costPerByte; g.handover.cost > checkEvery {
			g.endHandover()
			g.beginHandover()
		}
	}
	g.endHandover()
}

func (g *abiGuest) apply(op int, r record) {
	if op == 0 || op >= len(recordKinds) {
		stop(violation("it wrote a record with the unknown op %d", op))
	}
	kind := &recordKinds[op]
	switch {
	case kind.calls&(1<<g.call) == 0:
		stop(violation("the %s record is not allowed in %v", kind.name, g.call))
	case r.flag > kind.maxFlag:
		stop(violation("its %s record has the unknown flag %d", kind.name, r.flag))
	case len(r.body) < kind.minSize:
		stop(violation("its %s record has %d bytes, and needs at least %d", kind.name, len(r.body), kind.minSize))
	}
	kind.apply(g, r)
}

// cut splits off a part whose size the guest gave.
func cut(body []byte, size int, what string) (part, rest []byte) {
	if size > len(body) {
		stop(violation("a record gives %d bytes to its %s, and has %d left", size, what, len(body)))
	}
	return body[:size:size], body[size:]
}

func cutCursor(body []byte, size uint32) (cursor, rest []byte) {
	if size > maxCursorSize {
		stop(violation("a cursor has %d bytes, and the limit is %s", size, byteSize(maxCursorSize)))
	}
	if size == 0 {
		return nil, body
	}
	return cut(body, int(size), "cursor")
}

func directTask(body []byte) int {
	if task := le.Uint32(body); task != math.MaxUint32 {
		return int(task)
	}
	return component.AnyTask
}

// emitted notes that the engine took a tuple, which is progress in some calls.
func (g *abiGuest) emitted() {
	g.handover.mayHaveBlocked = true
	if g.call == callNext || g.call == callFinish {
		g.watch.progress()
	}
}

// settled does the same for an ack or a fail, if the guest held that tuple.
func (g *abiGuest) settled(held bool) {
	if !held {
		return
	}
	g.handover.mayHaveBlocked = true
	if g.call == callTick || g.call == callDrain {
		g.watch.progress()
	}
}

func (g *abiGuest) emit(r record) {
	n := int(le.Uint32(r.body[4:]))
	ids, tuple := cut(r.body[8:], 8*n, "anchors")
	if n > maxAnchors {
		stop(violation("an emit has %d anchors, and the limit is %d", n, maxAnchors))
	}
	g.anchors = g.anchors[:0]
	for ; len(ids) > 0; ids = ids[8:] {
		g.anchors = append(g.anchors, component.ID(le.Uint64(ids)))
	}
	stopIf(g.boltOutput.Emit(r.stream, directTask(r.body), g.anchors, tuple))
	g.emitted()
}

func (g *abiGuest) ack(r record) {
	first, count := component.ID(le.Uint64(r.body)), component.ID(le.Uint32(r.body[8:]))
	if count > 1 && !g.inBatch(first, count) {
		stop(violation("it acked %d ids from %d at once, and they are not all of the current batch", count, first))
	}
	if runs, ok := g.boltOutput.(component.RunAcker); ok && count > 1 {
		g.settled(runs.AckRun(first, int(count)))
	} else {
		for i := range count {
			g.settled(g.boltOutput.Ack(first + i))
		}
	}
	g.handover.cost += time.Duration(count) * costPerRecord
}

func (g *abiGuest) inBatch(first, count component.ID) bool {
	if g.batch == nil {
		return false
	}
	size := component.ID(g.batch.Len())
	return first >= g.batch.First && count <= size && first-g.batch.First <= size-count
}

func (g *abiGuest) failTuple(r record) {
	reason := guestlog.Printable(r.body[8:], maxReasonSize)
	g.settled(g.boltOutput.Fail(component.ID(le.Uint64(r.body)), component.Cause(r.flag), reason))
}

func (g *abiGuest) extend(r record) { g.boltOutput.Extend(component.ID(le.Uint64(r.body))) }

func (g *abiGuest) emitMessage(r record) {
	cursor, tuple := cutCursor(r.body[16:], le.Uint32(r.body[4:]))
	g.message = component.Message{
		Stream: r.stream, Task: directTask(r.body), Tuple: tuple,
		Tracking: component.Tracking(r.flag), ID: le.Uint64(r.body[8:]), Cursor: cursor,
	}
	stopIf(g.spoutOutput.Emit(&g.message))
	g.emitted()
}

func (g *abiGuest) rejectInput(r record) {
	cursor, rest := cutCursor(r.body[12:], le.Uint32(r.body))
	origin, rest := cut(rest, int(le.Uint32(r.body[4:])), "origin")
	reason, raw := cut(rest, int(le.Uint32(r.body[8:])), "reason")
	bad := component.BadInput{
		Raw: raw, Cursor: cursor,
		Origin: guestlog.Printable(origin, maxReasonSize), Reason: guestlog.Printable(reason, maxReasonSize),
	}
	if limit := g.task.MaxTupleSize; len(raw) > limit {
		bad.Raw = raw[:limit]
		bad.Reason += fmt.Sprintf(" (only the first %s of its %s are kept)", byteSize(limit), byteSize(len(raw)))
	}
	stopIf(g.spoutOutput.Reject(&bad))
	g.emitted()
}

func (g *abiGuest) reportProgress(r record) {
	g.spoutOutput.Progress(int64(min(le.Uint64(r.body), math.MaxInt64)), int64(min(le.Uint64(r.body[8:]), math.MaxInt64)))
}

func (g *abiGuest) keepDescription(r record) {
	switch {
	case g.description != nil:
		stop(violation("it answered describe with two descriptions"))
	case len(r.body) > maxDescriptionSize:
		stop(violation("its description has %d bytes, and the limit is %s", len(r.body), byteSize(maxDescriptionSize)))
	}
	g.description = bytes.Clone(r.body)
}
