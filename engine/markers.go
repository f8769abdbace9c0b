package engine

import (
	"slices"
	"sync"
)

// markers spreads drain and end markers down the graph, behind the tuples.
//
// They travel once per component and pair of workers, not per pair of tasks,
// which would be millions. Order still holds: a task sends its tuples before it
// reports here, and a link keeps frames in order.
type markers struct {
	worker *Worker

	mu sync.Mutex
	// nodes is indexed like plan.nodes.
	nodes []nodeMarkers
	// running counts the local tasks that have not ended.
	running int
	done    chan struct{}
}

type nodeMarkers struct {
	inboxes []*inbox
	// readers are the workers that run a subscriber.
	readers []int

	// running counts the component's local tasks that have not ended.
	running   int
	stopped   bool
	announced bool

	// awaited are the workers whose tasks of this component have not ended.
	awaited    []int
	anyStopped bool
	// openInputs counts the upstream components that have not ended everywhere.
	openInputs   int
	inputStopped bool

	// draining counts the local executors that have a drain marker queued.
	draining   int
	drainAgain bool
}

func newMarkers(w *Worker) *markers {
	m := &markers{worker: w, nodes: make([]nodeMarkers, len(w.plan.nodes)), done: make(chan struct{})}
	for _, n := range w.plan.nodes {
		state := &m.nodes[n.index]
		state.running, state.openInputs = n.tasksOn(w.index), len(n.upstream)
		state.awaited, state.readers = workersOf(n), workersOf(n.downstream...)
		m.running += state.running
		for _, e := range n.executors {
			if in := w.inboxes[n.firstTask+e.first]; in != nil {
				state.inboxes = append(state.inboxes, in)
			}
		}
	}
	if m.running == 0 {
		close(m.done)
	}
	return m
}

func workersOf(nodes ...*node) (workers []int) {
	for _, n := range nodes {
		for _, e := range n.executors {
			workers = append(workers, e.worker)
		}
	}
	slices.Sort(workers)
	return slices.Compact(workers)
}

// sendDrain asks all that is downstream of a component to settle what it holds.
func (m *markers) sendDrain(from *node) {
	for _, reader := range m.nodes[from.index].readers {
		if reader == m.worker.index {
			m.drainArrived(from)
		} else {
			m.worker.links().Control(reader, little.AppendUint16([]byte{drainFrame}, uint16(from.index)))
		}
	}
}

func (m *markers) drainArrived(from *node) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, bolt := range from.downstream {
		// Drains merge, or a chain of diamonds would double them at each step.
		if state := &m.nodes[bolt.index]; state.draining > 0 {
			state.drainAgain = true
		} else {
			state.startDrain()
		}
	}
}

func (state *nodeMarkers) startDrain() {
	state.draining, state.drainAgain = len(state.inboxes), false
	for _, in := range state.inboxes {
		in.mark(drainMarker)
	}
}

// executorDrained passes the drain on once the bolt's last local executor is through.
func (m *markers) executorDrained(bolt *node) {
	m.mu.Lock()
	state := &m.nodes[bolt.index]
	state.draining--
	last := state.draining == 0
	if last && state.drainAgain {
		state.startDrain()
	}
	m.mu.Unlock()
	if last {
		m.sendDrain(bolt)
	}
}

// taskEnded says that a local task will send no more, and whether its input was all read.
func (m *markers) taskEnded(n *node, finished bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	state := &m.nodes[n.index]
	state.stopped = state.stopped || !finished
	if state.running--; state.running == 0 {
		state.announced = true
		for _, reader := range state.readers {
			if reader == m.worker.index {
				m.recordEnd(n, reader, !state.stopped)
			} else {
				m.sendEnd(n, reader)
			}
		}
	}
	if m.running--; m.running == 0 {
		close(m.done)
	}
}

func (m *markers) sendEnd(n *node, peer int) {
	frame := little.AppendUint16([]byte{endFrame}, uint16(n.index))
	m.worker.links().Control(peer, append(frame, flag(!m.nodes[n.index].stopped)))
}

func (m *markers) repeatEnds(peer int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, n := range m.worker.plan.nodes {
		if state := &m.nodes[n.index]; state.announced && slices.Contains(state.readers, peer) {
			m.sendEnd(n, peer)
		}
	}
}

func (m *markers) endArrived(from *node, worker int, finished bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.recordEnd(from, worker, finished)
}

func (m *markers) recordEnd(from *node, worker int, finished bool) {
	state := &m.nodes[from.index]
	at := slices.Index(state.awaited, worker)
	if at < 0 {
		return
	}
	state.awaited = slices.Delete(state.awaited, at, at+1)
	state.anyStopped = state.anyStopped || !finished
	if len(state.awaited) == 0 {
		for _, bolt := range from.downstream {
			m.nodes[bolt.index].closeInput(state.anyStopped)
		}
	}
}

func (state *nodeMarkers) closeInput(stopped bool) {
	state.inputStopped = state.inputStopped || stopped
	if state.openInputs--; state.openInputs > 0 {
		return
	}
	end := finishMarker
	if state.inputStopped {
		end = stopMarker
	}
	for _, in := range state.inboxes {
		in.mark(end)
	}
}
