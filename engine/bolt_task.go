package engine

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/measure"
)

// boltTask drives one instance of a bolt, and is its component.Output.
type boltTask struct {
	task
	executor *boltExecutor
	bolt     component.Bolt
	// fresh says that the instance has had no input, so a trap is not left over from another tuple.
	fresh bool
	// forgot says that an instance was lost after input that will not come again,
	// and incomplete that the task has emitted results at finish all the same.
	forgot     bool
	incomplete atomic.Bool
	// stride is how many tuples go into one call, and waits says that a call has waited for a request.
	stride int
	waits  bool

	call   call
	nextID component.ID
	held   heldTuples
	input  component.Input
	ends   []uint32
	// roots is nil until the task starts a tree.
	roots   *launcher
	rooting rooting
	woken   atomic.Bool

	// state is nil unless the bolt is Stateful.
	state *keeper
	// watermark is that of the inputs, and latestTime the greatest of their tuples, if a window needs them.
	watermark  mark
	latestTime int64
	// verdicts and moreDue are of a Windowed bolt's results.
	verdicts []component.Verdict
	moreDue  bool

	anchors []*anchor
	edges   []edge

	// tally is added to totals at each flush, which keeps atomics off the hot path.
	tally  struct{ executed, emitted, acked int64 }
	totals struct {
		executed, emitted, acked atomic.Int64
		failed                   [len(byCause{})]atomic.Int64
	}
	// hops has those of traced trees that have not settled.
	hops map[uint64]*measure.Hop
}

// call is the part of a batch that the bolt is executing.
type call struct {
	// tuples has the state of the whole batch, which outlives a trap, and window
	// that of this call's, whose ids start at first.
	tuples, window []anchor
	first          component.ID
	began          time.Time
	// traced says that the batch has a tuple of a traced tree.
	traced bool
	// unanchored says that the call has emitted a tuple that could be from any input.
	unanchored bool
}

// anchor is an input tuple's place in its trees.
type anchor struct {
	edges []edge
	// children is the XOR of the edges of all that has been anchored to it.
	children uint64
	settled  bool
	// spoiled says that an emit anchored to it was dropped, so its ack must not count.
	spoiled   bool
	spoiledBy component.Cause
	// hasChildren stands in for children if the tuple is untracked.
	hasChildren bool
}

func (t *boltTask) start() error {
	switch t.stage {
	case ended:
		return t.end(nil, true)
	case finishing:
		return fmt.Errorf("%s could not finish: its worker died while it was emitting its results, and the rest are lost", t.node)
	case working:
		t.forgot = true
	}
	t.stride, t.nextID = firstStride, 1
	return t.open()
}

func (t *boltTask) open() error {
	context := t.context()
	context.Wake = func() {
		t.woken.Store(true)
		t.executor.woken.Store(true)
		t.executor.inbox.ready.raise()
	}
	if t.state != nil {
		context.State = t.state
	}
	if t.node.definition.Windowed {
		t.launcher().instance, _ = t.source.newInstance()
	}
	bolt, err := openInstance(&t.task, t.node.definition.OpenBolt, context)
	if err == nil {
		t.bolt, t.fresh = bolt, true
	}
	return err
}

func (t *boltTask) discard() {
	if t.bolt != nil {
		_ = t.bolt.Close() // It is broken or abandoned, and that has been reported.
		t.bolt = nil
		t.meter.instanceEnded()
	}
}

func (t *boltTask) beginCall() {
	t.executor.emitter.meter, t.call.began = &t.meter, t.meter.start(&t.meter.calls)
}

func (t *boltTask) execute(b *batch) error {
	if t.stage == untouched {
		if err := t.reach(working); err != nil {
			return err
		}
	}
	if t.node.definition.Bulk && b.len() > 0 {
		t.executor.inbox.gather(b, asManyAsFit)
	} else if t.waits && b.len() > 0 {
		t.executor.inbox.gather(b, t.stride)
	}
	t.call.tuples = slices.Grow(t.call.tuples[:0], b.len())[:b.len()]
	start := uint32(0)
	for i, end := range b.edgeEnds {
		t.call.tuples[i] = anchor{edges: b.edges[start:end]}
		start = end
	}
	var roots uint64
	for _, e := range b.edges {
		roots |= e.root
	}
	t.call.traced = roots&tracedBit != 0
	for from := 0; from < b.len(); {
		if from > 0 { // A built-in has no guard to throttle it, and a batch may be long.
			t.worker.pace(t.worker.ctx)
		}
		to := t.callEnd(b, from)
		now, err := t.executeStride(b, from, to)
		if err != nil {
			return err
		}
		if err := t.executor.keepTime(now); err != nil {
			return err
		}
		from = to
	}
	if t.node.definition.Windowed {
		return t.advance(t.watermark.time, true)
	}
	return nil
}

// executeStride measures a call with the flush that follows it, and returns when the call ended.
func (t *boltTask) executeStride(b *batch, from, to int) (time.Time, error) {
	t.tally.executed += int64(to - from)
	t.beginCall()
	began := t.call.began
	before := t.meter.busy(began)
	if t.meter.sampleKey(b, from, to, t.node.Inputs[b.input].Fields, began); t.call.traced {
		t.beginHops(b, from, to, began)
	}
	if err := t.executeRange(b, from, to); err != nil {
		return began, err
	}
	now := time.Now()
	t.resize(to-from, now.Sub(began))
	t.meter.executed(b.input, to-from, before, now)
	err := t.Flush()
	t.meter.endCall(t.bolt)
	return now, err
}

// executeRange runs some of a batch's tuples. If the instance breaks, the
// unsettled ones run again one at a time, and one is charged only when it
// breaks a fresh instance alone: an older one may just have leaked.
func (t *boltTask) executeRange(b *batch, from, to int) error {
	culpable := t.fresh && to-from == 1
	err := t.callExecute(b, from, to)
	if stateErr := t.state.endCall(err); stateErr != nil || err == nil {
		return stateErr
	}
	for i := from; i < to; i++ {
		a := &t.call.tuples[i]
		// At most once: an untracked tuple's emits must not be made again.
		mayRepeat := len(a.edges) == 0 && (a.hasChildren || t.call.unanchored)
		if !a.settled && (culpable || mayRepeat) {
			t.failAnchor(a, t.failureOf(err))
		}
	}
	if err := t.replace(err, t.failure(component.Lost, "its instance was replaced"), false); err != nil {
		return err
	}
	for i := from; i < to; i++ {
		if t.call.tuples[i].settled {
			continue
		}
		if err := t.executeRange(b, i, i+1); err != nil {
			return err
		}
		if err := t.Flush(); err != nil {
			return err
		}
	}
	return nil
}

func (t *boltTask) callExecute(b *batch, from, to int) error {
	base, ends := startOf(b.ends, from), b.ends[from:to]
	if base > 0 {
		t.ends = t.ends[:0]
		for _, end := range ends {
			t.ends = append(t.ends, end-base)
		}
		ends = t.ends
	}
	window := t.call.tuples[from:to]
	t.call.window, t.call.first, t.call.unanchored = window, t.nextID, false
	t.input = component.Input{Source: b.input, First: t.nextID, Data: b.data[base:b.ends[to-1]], Ends: ends}
	if len(b.stamps) > 0 {
		t.input.Stamps = b.stamps[from:to]
		for _, stamp := range t.input.Stamps {
			t.latestTime = max(t.latestTime, stamp.Time)
		}
	}
	t.nextID += component.ID(len(window))
	t.fresh = false

	err := t.bolt.Execute(&t.input, t)
	t.call.window, t.input.Data = nil, nil
	if err != nil {
		return err
	}
	if t.fruitless = 0; t.node.definition.Bulk && !t.node.timed {
		t.holdCall(window)
		return nil
	}
	for i := range window {
		if !window[i].settled {
			t.hold(t.call.first+component.ID(i), &window[i], t.call.began)
		}
	}
	return nil
}

func (t *boltTask) failureOf(err error) failure {
	f := t.failure(component.Error, summary(err))
	if errors.Is(err, component.ErrTimeout) {
		f.cause = component.Timeout
	}
	return f
}

// replace opens a new instance, and fails what the broken one held.
func (t *boltTask) replace(err error, ofHeld failure, fruitless bool) error {
	t.discard()
	t.forgot = t.forgot || t.tally.acked+t.totals.acked.Load() > 0
	// A worker that is going down must not charge messages for its own end.
	if t.worker.ctx.Err() != nil || component.IsFatal(err) {
		return t.broke(err, fruitless)
	}
	t.splitHeldCall()
	t.held.removeIf(func(h *heldTuple) bool {
		t.failAnchor(&h.anchor, ofHeld)
		return true
	})
	if err := t.Flush(); err != nil {
		return err
	}
	if err := t.broke(err, fruitless); err != nil {
		return err
	}
	return t.open()
}

func (t *boltTask) tick() error {
	broken, err := t.callWithoutInput(t.bolt.Tick, rootingUnanchored)
	if broken == nil {
		t.fruitless = 0
	}
	return t.afterCallWithoutInput(broken, err)
}

func (t *boltTask) drain() error {
	return t.afterCallWithoutInput(t.callWithoutInput(t.bolt.Drain, rootingUnanchored))
}

// afterCallWithoutInput shares the blame for a trap among the tuples that the bolt held.
func (t *boltTask) afterCallWithoutInput(broken, err error) error {
	switch {
	case err != nil:
		return err
	case broken == nil:
		return t.Flush()
	}
	f := t.failureOf(broken)
	f.shared = true
	return t.replace(broken, f, t.fresh)
}

// endInput drains the bolt, and at the end of finite input finishes it. A
// failure here loses what the instance had gathered, so it ends the run.
func (t *boltTask) endInput(finished bool) error {
	t.source.close()
	err := t.lastCall(t.bolt.Drain, rootingUnanchored)
	if err == nil && finished {
		err = t.lastCall(t.bolt.Finish, rootingAll)
	}
	if watermark := t.watermark.time; err == nil && t.node.definition.Windowed {
		if finished {
			watermark = component.EndOfTime
		}
		err = t.settleResults(watermark)
	}
	if err == nil {
		err = t.state.awaitDurable()
	}
	if err != nil {
		return fmt.Errorf("%s could not finish: %w", t.node, err)
	}
	bolt := t.bolt
	t.bolt = nil
	return t.end(bolt, finished)
}

// lastCall waits for the task's own messages, among which may be dead letters on their way again.
func (t *boltTask) lastCall(call func(component.Output) error, mode rooting) error {
	err := errors.Join(t.callWithoutInput(call, mode))
	if err == nil {
		err = t.Flush()
	}
	if err == nil {
		err = t.source.settleAll(time.Time{})
	}
	return err
}
