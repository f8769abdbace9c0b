package cases

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/state"
)

// boltTrial stands in for the engine around one bolt, and is its
// component.Output. An input's id is its number in the case.
type boltTrial struct {
	*trial
	definition component.Definition
	bolt       component.Bolt
	// state outlives the instances, and is nil unless the bolt is stateful.
	state *state.Scratch
	// window is nil unless the bolt is Windowed.
	window *windowTrial
	// held has the unsettled inputs, and true for those that a dropped emit has already failed.
	held map[int]bool
	// latest is the last input that was executed.
	latest int

	// These belong to the step in progress.
	line     int
	emits    [][][]byte
	acks     []int
	failures []failure
	// finishing says that anchors no longer matter.
	finishing bool
}

func (t *trial) runBolt(ctx context.Context) {
	b := &boltTrial{trial: t, held: map[int]bool{}, line: t.at.Line()}
	var err error
	if b.definition, err = t.define(ctx, *t.subject); err != nil {
		t.fail(b.line, "%v", err)
		return
	}
	defer b.close()
	if b.definition.Stateful {
		if err := b.openState(); err != nil {
			t.fail(b.line, "making the state of %s: %v", t.subject.Label(), err)
			return
		}
	}
	if b.definition.Windowed {
		b.window = newWindowTrial(b)
	}
	b.open(ctx)
	for _, st := range t.steps {
		if !t.failed() {
			b.runStep(ctx, st)
		}
	}
	if !t.failed() && len(b.held) > 0 && t.steps[len(t.steps)-1].holds == nil {
		t.fail(b.line, "%s did not ack or fail these inputs; if it is meant to hold them, list them under holds, or add call: drain%s",
			t.subject.Label(), listing(t.showInputs(b.heldInputs())))
	}
}

func (b *boltTrial) open(ctx context.Context) {
	task := b.soleTask()
	if b.state != nil {
		task.State = b.state
	}
	bolt, err := b.definition.OpenBolt(ctx, task)
	if err != nil {
		b.fail(b.line, "%s failed to open: %v", b.subject.Label(), err)
		return
	}
	b.bolt = bolt
}

func (b *boltTrial) close() {
	if b.state != nil {
		defer b.state.Close()
	}
	if b.bolt == nil {
		return
	}
	if err := b.bolt.Close(); err != nil && !b.failed() {
		b.fail(b.at.Line(), "%s failed to close: %v", b.subject.Label(), err)
	}
}

func (b *boltTrial) heldInputs() []int { return slices.Sorted(maps.Keys(b.held)) }

func (b *boltTrial) runStep(ctx context.Context, st *step) {
	b.line, b.emits, b.acks, b.failures = st.at.Line(), make([][][]byte, len(b.definition.Streams)), nil, nil
	b.advance(st.advance)
	b.closeWindows()
	for _, f := range st.feeds {
		for i := f.first; i < f.end && !b.failed(); i++ {
			b.execute(ctx, i+1)
		}
		b.closeWindows()
	}
	if !b.failed() {
		b.call(st.call)
		b.closeWindows()
	}
	if b.failed() {
		return
	}
	b.compareFailures(b.line, "failures", st.failures, b.failures)
	b.compareEmits(st.emits, streamNames(b.definition.Description), b.emits)
	b.compareInputs(b.Case, st.acks, "acked", b.acks)
	b.compareInputs(b.Case, st.holds, "held", b.heldInputs())
	b.compareState(st.state, b.state, b.subject.Inputs[0].Fields)
}

// execute gives one tuple a call to itself, so that a trap needs no search for its cause.
func (b *boltTrial) execute(ctx context.Context, number int) {
	in := b.inputs[number-1]
	if size, limit := len(in.tuple), b.settings.MaxTupleSize; size > limit {
		b.fail(b.line, "input %d is %d bytes, and the limit on a tuple is %d", number, size, limit)
		return
	}
	batch := &component.Input{
		Source: slices.Index(inputsOf(b.subject), in.from), First: component.ID(number), Data: in.tuple, Ends: []uint32{uint32(len(in.tuple))},
	}
	if b.window != nil {
		stamp, err := b.window.clocks[batch.Source].stamp(in.tuple, b.now())
		if err != nil {
			b.fail(b.line, "%s needs the time that its spout would give it, and %v", b.showInput(number), err)
			return
		}
		batch.Stamps = []component.Stamp{stamp}
	}
	b.held[number], b.latest = false, number
	err := b.ended(b.bolt.Execute(batch, b))
	if err == nil {
		return
	}
	cause := component.Error
	if errors.Is(err, component.ErrTimeout) {
		cause = component.Timeout
	}
	reason, _, _ := strings.Cut(err.Error(), "\n")
	_, unsettled := b.held[number]
	if !unsettled || errors.Is(err, errTooManyEmits) {
		b.fail(b.line, "%s failed on %s: %v", b.subject.Label(), b.showInput(number), err)
		return
	}
	b.log.Error("instance failed; starting a new one", zap.String("component", b.subject.Name), zap.Error(err))
	b.Fail(component.ID(number), cause, reason)
	for _, other := range b.heldInputs() {
		b.Fail(component.ID(other), component.Lost, "its instance was replaced")
	}
	_ = b.bolt.Close() // It is broken, and that has been recorded.
	b.bolt = nil
	b.open(ctx)
}

func (b *boltTrial) call(c call) {
	var err error
	switch c {
	case callTick:
		err = b.ended(b.bolt.Tick(b))
	case callDrain, callFinish:
		if err = b.ended(b.bolt.Drain(b)); err == nil && c == callFinish {
			b.finishing = true
			err = b.ended(b.bolt.Finish(b))
		}
	}
	if err != nil {
		b.fail(b.line, "%s failed in %s: %v", b.subject.Label(), c, err)
	}
}

func (b *boltTrial) Emit(stream, _ int, anchors []component.ID, data []byte) error {
	refusal, err := b.checkEmit(stream, data)
	if err != nil {
		return err
	}
	if b.finishing {
		anchors = nil
	}
	for _, id := range anchors {
		if !b.holds(id, "anchored an emit to") {
			return nil
		}
	}
	switch {
	case refusal == "":
		b.emits[stream] = append(b.emits[stream], bytes.Clone(data))
	case len(anchors) == 0:
		b.fail(b.line, "%s %s", b.subject.Label(), refusal)
	default:
		for _, id := range anchors {
			b.record(int(id), component.Reject, refusal)
		}
	}
	return nil
}

// holds fails the case if the bolt uses an id that it may not.
func (b *boltTrial) holds(id component.ID, verb string) bool {
	_, held := b.held[int(id)]
	if !held && !b.failed() {
		b.fail(b.line, "%s %s input %d, which it had already settled or was never given", b.subject.Label(), verb, id)
	}
	return held
}

// record notes an input's first failure.
func (b *boltTrial) record(number int, cause component.Cause, reason string) {
	if !b.held[number] {
		b.held[number] = true
		b.failures = append(b.failures, failure{number, b.subject.Name, cause.String(), reason, canonical(b.inputs[number-1].tuple)})
	}
}

func (b *boltTrial) Ack(id component.ID) bool {
	held := b.holds(id, "acked")
	if held && !b.held[int(id)] {
		b.acks = append(b.acks, int(id))
	}
	switch {
	case !held || b.state == nil:
	case int(id) == b.latest:
		b.state.Acked(id)
	default:
		b.state.AckedEarlier()
	}
	delete(b.held, int(id))
	return held
}

func (b *boltTrial) Fail(id component.ID, cause component.Cause, reason string) bool {
	held := b.holds(id, "failed")
	if held {
		b.record(int(id), cause, reason)
	}
	if held && b.state != nil {
		b.state.Failed(id)
	}
	delete(b.held, int(id))
	return held
}

func (b *boltTrial) Extend(id component.ID) bool {
	_, held := b.held[int(id)]
	return held
}

func (b *boltTrial) Flush() error { return nil }
