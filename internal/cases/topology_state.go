package cases

import (
	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/state"
)

// fleeting is a task's state that is never checkpointed, so that no ack waits for it.
type fleeting struct{ *state.Table }

func (fleeting) Changed() bool { return false }
func (fleeting) Overdue() bool { return false }

// openStates returns the engine's OpenState, and what frees the states.
func (w *topologyTrial) openStates() (open func(string, int, int) engine.TaskState, free func(), err error) {
	stateful := false
	for _, description := range w.descriptions {
		stateful = stateful || description.Stateful
	}
	if !stateful {
		return nil, func() {}, nil
	}
	scratch, err := state.InMemory(w.now)
	open = func(bolt string, from, to int) engine.TaskState { return fleeting{scratch.Sibling(bolt, from, to)} }
	return open, func() { _ = scratch.Close() }, err
}

// resultsStarted reports whether each tree that a bolt started is settled or held, and not between two flights.
func (w *topologyTrial) resultsStarted() bool {
	c := w.worker.ResultCounts()
	holding := false
	w.update(func() {
		for b := range w.open {
			holding = holding || len(b.held) > 0
		}
	})
	return c.Pending == 0 || holding && c.Failed+c.TimedOut == c.Replayed+c.DeadLettered
}
