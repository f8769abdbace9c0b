package engine

import (
	"math"
	"time"
)

// State is how far a worker has come.
type State struct {
	// Opened says that every local task has had an instance.
	Opened bool
	// Joined says that at some time so had every task, and all the other workers were connected.
	Joined bool
	// Inactive is what SetActive last said, and Resting that the local spouts
	// have obeyed it and have nothing pending.
	Inactive, Resting bool
}

// State may change after each receive from Changed.
func (w *Worker) State() State {
	spell := w.spell.Load()
	state := State{Opened: w.readiness.has(w.index), Joined: w.readiness.joined.Load(), Inactive: isInactive(spell), Resting: isInactive(spell)}
	for _, e := range w.spoutExecutors {
		for _, t := range e.tasks {
			state.Resting = state.Resting && t.restedIn.Load() >= spell
		}
	}
	return state
}

// Changed tells one receiver to read State again.
func (w *Worker) Changed() <-chan struct{} { return w.changed }

// SetActive deactivates the spouts, or activates them again. Every instance
// stays open, and what is pending is seen through. It may be called before Run,
// and from one goroutine at a time.
func (w *Worker) SetActive(active bool) {
	if active = active && !w.replayOnly; isInactive(w.spell.Load()) != active {
		return
	}
	w.spell.Add(1)
	for _, e := range w.spoutExecutors {
		e.wake.raise()
	}
	w.changed.raise()
}

// Spells of activity and inactivity are numbered in turn, so that a rest in an
// earlier one is not taken for this one's.
func isInactive(spell uint64) bool { return spell%2 == 1 }

// everySpell is when a task that has ended rests.
const everySpell = math.MaxUint64

// rest is a step of an inactive task.
func (t *spoutTask) rest(spell uint64, pending int64) (time.Duration, error) {
	t.source.setDraining(true)
	t.resting = true
	if t.active {
		t.active = false
		if err := t.spout.Deactivate(); err != nil {
			return 0, t.replace(err)
		}
	}
	return t.awaitQuiet(spell, pending), nil
}

func (t *spoutTask) awaitQuiet(spell uint64, pending int64) time.Duration {
	if pending > 0 {
		return t.askToFlush()
	}
	t.restIn(spell)
	return forever
}

func (t *spoutTask) restIn(spell uint64) {
	if t.restedIn.Swap(spell) != spell {
		t.worker.changed.raise()
	}
}

// holdBack blocks a call that goes on emitting long after the spout was deactivated.
func (t *spoutTask) holdBack() error {
	if t.overrunning.IsZero() {
		t.overrunning = time.Now()
	}
	if time.Since(t.overrunning) < stopGrace {
		return nil
	}
	if err := t.launcher.flush(); err != nil {
		return err
	}
	for spell := t.worker.spell.Load(); isInactive(spell); spell = t.worker.spell.Load() {
		if t.worker.stopping.Load() {
			return errAbandoned
		}
		if err := t.worker.wait(t.source.changed, t.awaitQuiet(spell, t.source.snapshot().Pending)); err != nil {
			return err
		}
	}
	return nil
}
