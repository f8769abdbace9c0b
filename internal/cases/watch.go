package cases

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/component"
)

// observed is what the tasks of a running topology tell the goroutine that drives it.
type observed struct {
	mu sync.Mutex
	// received and letters gather until a step takes them.
	received map[string][][]byte
	letters  []engine.DeadLetter
	open     map[*watchedBolt]bool
	// busy counts the calls in progress, and activity the tuples that have moved.
	busy, activity int
	// answered counts the tasks that have done what the case last called for.
	answered int
	// watermarks has that of each component's inputs, if it is a window or feeds one.
	watermarks map[string]int64
	// moreDue and hold sum up the outlooks of the tasks that have answered.
	moreDue bool
	hold    int64
	// unavailable is set if the last failure had that cause.
	unavailable error
	// patient says that the step expects dead letters, so a timeout may be one of their attempts.
	patient bool
}

func (o *observed) update(do func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	do()
}

func (o *observed) Store(_ context.Context, letters []engine.DeadLetter) error {
	o.update(func() {
		for _, letter := range letters {
			letter.Tuple = bytes.Clone(letter.Tuple)
			o.letters = append(o.letters, letter)
		}
	})
	return nil
}

// holders describes the tuples that bolts have not settled, or is nil.
func (o *observed) holders() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	held := map[string][]string{}
	for b := range o.open {
		for _, t := range b.held {
			held[b.name] = append(held[b.name], canonical(t))
		}
	}
	var all []error
	for _, name := range slices.Sorted(maps.Keys(held)) {
		slices.Sort(held[name])
		all = append(all, fmt.Errorf("bolt %q did not ack or fail these tuples, even on drain; under shamal run they would time out%s", name, listing(held[name])))
	}
	return errors.Join(all...)
}

// watchedBolt stands between the engine and an instance, in both directions.
type watchedBolt struct {
	trial *topologyTrial
	name  string
	bolt  component.Bolt
	// calls is the index of the input that the case added.
	calls int
	// wake is set if the bolt has state. Its ticks and drains then start trees, which only
	// a call from the engine can, so the one that the case has asked for waits for that.
	wake  func()
	asked call
	// outlook is a window's last, and stuck says that it had no room then.
	outlook component.Outlook
	stuck   bool
	// held is guarded by the trial's lock.
	held map[component.ID][]byte
	// Output is the engine's, for the call in progress.
	component.Output
}

func (w *topologyTrial) watch(name string, definition component.Definition) component.Definition {
	open := definition.OpenBolt
	definition.OpenBolt = func(ctx context.Context, task component.Task) (component.Bolt, error) {
		b := &watchedBolt{trial: w, name: name, calls: len(task.Inputs) - 1, held: map[component.ID][]byte{}}
		task.Inputs, task.Keys = task.Inputs[:b.calls], task.Keys[:b.calls]
		if b.outlook.Hold = component.NoTime; definition.Stateful {
			b.wake = task.Wake
		}
		err := b.during(nil, func() (err error) {
			b.bolt, err = open(ctx, task)
			return err
		})
		if err != nil {
			return nil, b.abort("to open", err)
		}
		w.update(func() { w.open[b] = true })
		return b, nil
	}
	return definition
}

func (b *watchedBolt) during(out component.Output, do func() error) error {
	b.Output = out
	b.trial.update(func() { b.trial.busy++ })
	defer b.trial.update(func() { b.trial.busy-- })
	return do()
}

// abort ends the case if err is not nil. The engine would try again, which could hide the fault.
func (b *watchedBolt) abort(when string, err error) error {
	if err != nil {
		b.trial.cancel(fmt.Errorf("bolt %q failed %s: %w", b.name, when, err))
	}
	return err
}

func (b *watchedBolt) Execute(in *component.Input, out component.Output) error {
	if in.Source == b.calls {
		return b.obey(in, out)
	}
	w, patient := b.trial, false
	w.update(func() {
		for i := range in.Len() {
			t := bytes.Clone(in.Tuple(i))
			b.held[in.ID(i)], w.received[b.name] = t, append(w.received[b.name], t)
		}
		w.activity, patient = w.activity+1, w.patient
	})
	err := b.during(out, func() error { return b.bolt.Execute(in, b) })
	if errors.Is(err, errTooManyEmits) || errors.Is(err, component.ErrTimeout) && !patient {
		return b.abort("on a tuple", err)
	}
	return err
}

func (b *watchedBolt) obey(in *component.Input, out component.Output) error {
	out.Ack(in.First)
	c := call(openEnvelope(in.Tuple(0)))
	if b.wake == nil || c == callNone {
		return b.answer(c, out)
	}
	b.asked = c
	b.wake()
	return nil
}

// answer tells the case once all that the task has done so far is in the queues downstream.
func (b *watchedBolt) answer(c call, out component.Output) (err error) {
	switch c {
	case callTick:
		err = b.Tick(out)
	case callDrain:
		err = b.Drain(out)
	}
	if err != nil {
		return err
	}
	if err = out.Flush(); err == nil {
		w := b.trial
		w.update(func() {
			w.answered, w.moreDue, w.hold = w.answered+1, w.moreDue || b.outlook.More && !b.stuck, min(w.hold, b.outlook.Hold)
		})
		w.notify()
	}
	return err
}

func (b *watchedBolt) Tick(out component.Output) error {
	if c := b.asked; c != callNone {
		b.asked = callNone
		return b.answer(c, out)
	}
	return b.abort("in tick", b.during(out, func() error { return b.bolt.Tick(b) }))
}

func (b *watchedBolt) Drain(out component.Output) error {
	return b.abort("in drain", b.during(out, func() error { return b.bolt.Drain(b) }))
}

func (b *watchedBolt) Finish(out component.Output) error {
	return b.abort("in finish", b.during(out, func() error { return b.bolt.Finish(b) }))
}

func (b *watchedBolt) Close() error {
	b.trial.update(func() { delete(b.trial.open, b) })
	return b.abort("to close", b.during(nil, b.bolt.Close))
}

func (b *watchedBolt) Emit(stream, task int, anchors []component.ID, tuple []byte) error {
	if err := b.trial.budget.spend(tuple); err != nil {
		return err
	}
	return b.Output.Emit(stream, task, anchors, tuple)
}

func (b *watchedBolt) Ack(id component.ID) bool {
	b.settled(id)
	return b.Output.Ack(id)
}

func (b *watchedBolt) Fail(id component.ID, cause component.Cause, reason string) bool {
	b.settled(id)
	var unavailable error
	if cause == component.Unavailable {
		unavailable = fmt.Errorf("bolt %q keeps failing a tuple as unavailable, which is replayed for ever: %q", b.name, clip(reason))
	}
	b.trial.update(func() { b.trial.unavailable = unavailable })
	return b.Output.Fail(id, cause, reason)
}

func (b *watchedBolt) settled(id component.ID) {
	b.trial.update(func() {
		if b.held[id] != nil {
			delete(b.held, id)
			b.trial.activity++
		}
	})
}
