package cases

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

const (
	// maxAttempts keeps the engine's back-off, which is real time, under a second in all.
	maxAttempts = 5
	// Waiting is counted in polls, so that a machine that stands still fails no case.
	pollPeriod = 5 * time.Millisecond
	// stuckPolls with nothing moving end a case that has a culprit, and silentPolls,
	// which outlast the longest back-off, any other.
	stuckPolls  = int(1200 * time.Millisecond / pollPeriod)
	silentPolls = int(15 * time.Second / pollPeriod)
)

var errCaseOver = errors.New("the case is over")

// topologyTrial drives the real engine through a case's steps. It lets the graph
// come to rest after each action, so that the next one finds the same state every time.
type topologyTrial struct {
	*trial
	observed
	worker         *engine.Worker
	feeder, caller queueSpout
	// fed counts the inputs sent, and relayed their flights that have arrived.
	fed     int64
	relayed atomic.Int64
	changed chan struct{}
	// clocks is by spout, and marks has what each component passes on, if a window is downstream.
	clocks map[string]*sourceClock
	marks  map[string]mark
	ctx    context.Context
	cancel context.CancelCauseFunc
}

func (t *trial) runTopology(ctx context.Context) {
	w := &topologyTrial{trial: t, changed: make(chan struct{}, 1)}
	w.received, w.open, w.feeder.tracking = map[string][][]byte{}, map[*watchedBolt]bool{}, component.Tracked
	w.startClocks()
	openState, freeStates, err := w.openStates()
	if err != nil {
		t.fail(t.at.Line(), "making the bolts' state: %v", err)
		return
	}
	defer freeStates()
	wired, definitions, err := w.wire(ctx)
	if err == nil {
		w.worker, err = engine.New(engine.Config{
			Topology: wired, Components: definitions, Positions: noPositions{}, DeadLetters: w, OpenState: openState,
			MaxTupleSize: t.settings.MaxTupleSize, Log: t.log,
		})
	}
	if err != nil {
		t.fail(t.at.Line(), "%v", err)
		return
	}
	var running sync.WaitGroup
	defer running.Wait()
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	defer w.cancel(errCaseOver)
	running.Go(func() { w.cancel(w.worker.Run(w.ctx, nil)) })
	w.runSteps()
}

func (w *topologyTrial) runSteps() {
	// Every task opens before the clock moves.
	if err := w.sweep(callNone); err != nil {
		w.fail(w.at.Line(), "%v", err)
		return
	}
	for _, st := range w.steps {
		w.update(func() { w.patient = len(st.failures) > 0 })
		if w.check(st, w.act(st)); w.failed() || st.call == callFinish {
			return
		}
	}
	w.check(&step{at: w.at}, w.end(w.worker.Stop))
}

func (w *topologyTrial) act(st *step) error {
	if w.advance(st.advance); st.advance > 0 && len(w.clocks) > 0 {
		if err := w.rest(); err != nil {
			return err
		}
	}
	for _, f := range st.feeds {
		spout := slices.IndexFunc(w.topology.Components, func(c topology.Component) bool { return c.Name == f.from.Component })
		for i := f.first; i < f.end; i++ {
			w.feed(spout, i+1)
		}
		if err := w.rest(); err != nil {
			return err
		}
	}
	switch st.call {
	case callNone:
		return nil
	case callFinish:
		return w.end(func() { w.feeder.end(); w.caller.end() })
	}
	if err := w.sweep(st.call); err != nil {
		return err
	}
	return w.rest()
}

func (w *topologyTrial) check(st *step, err error) {
	if err != nil {
		w.fail(st.at.Line(), "%v", err)
		return
	}
	var received map[string][][]byte
	var letters []engine.DeadLetter
	w.update(func() { received, letters, w.received, w.letters = w.received, w.letters, map[string][][]byte{}, nil })
	var failures []failure
	for _, letter := range letters {
		f := failure{component: letter.Component, cause: letter.Cause, reason: letter.Error}
		if letter.Source == feederName {
			f.input = inputNumber(letter.Tuple)
			letter.Tuple = w.inputs[f.input-1].tuple
		}
		if f.shown = "a tuple that is too deep to show"; tuple.Check(letter.Tuple) == nil {
			f.shown = canonical(letter.Tuple)
		}
		failures = append(failures, f)
	}
	slices.SortStableFunc(failures, func(a, b failure) int { return cmp.Compare(a.input, b.input) })
	w.compareFailures(st.at.Line(), "dead letters", st.failures, failures)
	w.compareReceives(st.receives, received)
}

// sweep has every task make a call, a component at a time in the graph's order.
// What was in flight before it, and what the calls emit, has been executed after it.
func (w *topologyTrial) sweep(c call) error {
	for i, target := range w.topology.Components {
		asked := c
		if c == callTick && target.Tick == 0 {
			asked = callNone
		}
		err := w.ask(i, asked, w.hearMarks(&target))
		if err == nil && w.descriptions[target.Name].Windowed {
			err = w.fire(i)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ask has every task of one component make a call.
func (w *topologyTrial) ask(index int, c call, at int64) error {
	tasks := w.topology.Components[index].Tasks
	if w.topology.Components[index].Spout {
		tasks = 1
	}
	w.update(func() { w.answered = 0 })
	w.caller.send(index, envelope(string(c), at), component.NoTime)
	return w.await(func() (done bool) {
		w.update(func() { done = w.answered == tasks })
		return done
	})
}

// flights counts the messages' flights, and reports whether none is still to start.
func (w *topologyTrial) flights() (count int64, allStarted bool) {
	count = w.relayed.Load()
	c := w.worker.Counts().Spouts[feederName]
	return count, c.Emitted == w.fed && count == c.Emitted+c.Replayed && c.Failed+c.TimedOut == c.Replayed+c.DeadLettered && w.resultsStarted()
}

// rest waits until each message is settled, or held by a bolt.
func (w *topologyTrial) rest() error {
	for {
		var before int64
		err := w.await(func() (allStarted bool) {
			before, allStarted = w.flights()
			return allStarted
		})
		activity := w.moved()
		if err == nil {
			err = w.sweep(callNone)
		}
		// Only a sweep in which nothing moves has the last word on watermarks.
		quiet := len(w.clocks) == 0 || w.moved() == activity
		if after, allStarted := w.flights(); err != nil || allStarted && after == before && quiet {
			w.update(func() { w.unavailable = nil })
			return err
		}
	}
}

// end drains until every message is settled, and then has the engine close its tasks.
func (w *topologyTrial) end(stop func()) error {
	// A drain that moves nothing may be followed by one that does, but not for ever.
	const mostIdleDrains, mostDrains = 3, 100
	for idle, drains := 0, 0; w.worker.Counts().Spouts[feederName].Pending+w.worker.ResultCounts().Pending > 0; drains++ {
		if idle == mostIdleDrains || drains == mostDrains+len(w.inputs) {
			return cmp.Or(w.holders(), w.stall(silentPolls))
		}
		before := w.moved()
		if err := w.act(&step{call: callDrain}); err != nil {
			return err
		}
		if idle++; w.moved() != before {
			idle = 0
		}
	}
	stop()
	return w.await(func() bool {
		select {
		case <-w.worker.Done():
			return true
		default:
			return false
		}
	})
}

func (w *topologyTrial) moved() (activity int) {
	w.update(func() { activity = w.activity })
	return activity
}

func (w *topologyTrial) notify() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// await gives up if the case is aborted, or if nothing moves any more.
func (w *topologyTrial) await(done func() bool) error {
	poll := time.NewTicker(pollPeriod)
	defer poll.Stop()
	for idle, seen := 0, 0; !done(); {
		select {
		case <-w.ctx.Done():
			return context.Cause(w.ctx)
		case <-w.changed:
			continue
		case <-poll.C:
		}
		w.update(func() {
			if w.activity != seen {
				idle, seen = 0, w.activity
			} else if w.busy == 0 {
				idle++
			}
		})
		if err := w.stall(idle); err != nil {
			return err
		}
	}
	return context.Cause(w.ctx)
}

// stall says why nothing has moved for so many polls, or is nil if something still may.
func (w *topologyTrial) stall(idle int) (why error) {
	if idle < stuckPolls {
		return nil
	}
	w.update(func() { why = w.unavailable })
	if why == nil {
		why = w.holders()
	}
	if why == nil && idle >= silentPolls {
		why = errors.New("messages are still pending, and nothing moves; the log may say why")
	}
	return why
}
