package engine

import (
	"slices"
	"sync"

	"github.com/shamal-stream/shamal/internal/component"
)

// mark is a watermark. One that is idle does not hold the others back.
type mark struct {
	time int64
	idle bool
}

// unknown holds everything back, and noMarks nothing.
var unknown, noMarks = mark{time: component.NoTime}, mark{component.NoTime, true}

// and combines the marks of two inputs: the earliest that is not idle, or else the latest.
func (m mark) and(other mark) mark {
	switch {
	case m.idle && other.idle:
		return mark{max(m.time, other.time), true}
	case m.idle:
		return other
	case other.idle:
		return m
	}
	return mark{time: min(m.time, other.time)}
}

// watermarks spreads event time down to the windows, in band. Like markers, they
// travel once per component and pair of workers, behind the tuples.
type watermarks struct {
	worker *Worker
	moved  signal

	mu sync.Mutex
	// nodes is indexed like plan.nodes.
	nodes []nodeMarks
}

type nodeMarks struct {
	// tasks has the marks of the component's local tasks, which are frozen once they have ended.
	tasks map[int]mark
	ended map[int]bool
	// stale says that one has moved since sent was worked out.
	stale bool
	sent  mark
	// heard has the component's mark from each worker that runs it, and given is what a bolt's inboxes last got.
	heard map[int]mark
	given mark
}

func newWatermarks(w *Worker) *watermarks {
	m := &watermarks{worker: w, moved: newSignal(), nodes: make([]nodeMarks, len(w.plan.nodes))}
	for _, n := range w.plan.nodes {
		state := &m.nodes[n.index]
		*state = nodeMarks{tasks: map[int]mark{}, ended: map[int]bool{}, heard: map[int]mark{}, sent: unknown, given: unknown}
		for _, e := range n.executors {
			state.heard[e.worker] = unknown
			for task := e.first; task < e.end && e.worker == w.index; task++ {
				state.tasks[task] = unknown
			}
		}
	}
	return m
}

// publishMark must follow the sending of every tuple that the mark covers.
func (t *task) publishMark(next mark) {
	if t.node.Spout {
		t.meter.setWatermark(next.time)
	}
	if t.node.timed {
		t.worker.watermarks.change(t, func(mark) mark { return next }, false)
	}
}

// endMarks stops a task that has read all its input from holding back those that have not.
func (t *task) endMarks() {
	if t.node.timed {
		t.worker.watermarks.change(t, func(last mark) mark { return mark{last.time, true} }, true)
	}
}

func (m *watermarks) change(t *task, next func(last mark) mark, last bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	state := &m.nodes[t.node.index]
	if to := next(state.tasks[t.index]); !state.ended[t.index] && to != state.tasks[t.index] {
		state.tasks[t.index], state.stale = to, true
		m.moved.raise()
	}
	state.ended[t.index] = state.ended[t.index] || last
}

// spread runs apart from the tasks, so that many changes are worked out at once.
func (m *watermarks) spread() error {
	for {
		if err := m.worker.wait(m.moved, forever); err != nil {
			return err
		}
		m.mu.Lock()
		for _, n := range m.worker.plan.nodes {
			if state := &m.nodes[n.index]; state.stale {
				state.stale = false
				m.announce(n, combine(state.tasks))
			}
		}
		m.mu.Unlock()
	}
}

func combine(marks map[int]mark) mark {
	all := noMarks
	for _, one := range marks {
		all = all.and(one)
	}
	return all
}

func (m *watermarks) announce(n *node, next mark) {
	if m.nodes[n.index].sent == next {
		return
	}
	m.nodes[n.index].sent = next
	for _, reader := range m.worker.markers.nodes[n.index].readers {
		if reader == m.worker.index {
			m.record(n, reader, next)
		} else if m.worker.readiness.has(reader) { // Frames for one that is down would pile up.
			m.send(n, reader)
		}
	}
}

func (m *watermarks) send(n *node, peer int) {
	sent := m.nodes[n.index].sent
	frame := little.AppendUint64(little.AppendUint16([]byte{markFrame}, uint16(n.index)), uint64(sent.time))
	m.worker.links().Control(peer, append(frame, flag(sent.idle)))
}

// repeat tells a peer that has just become ready what it has missed.
func (m *watermarks) repeat(peer int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, n := range m.worker.plan.nodes {
		if m.nodes[n.index].sent != unknown && slices.Contains(m.worker.markers.nodes[n.index].readers, peer) {
			m.send(n, peer)
		}
	}
}

func (m *watermarks) arrived(from *node, worker int, next mark) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.record(from, worker, next)
}

// lose takes a peer's marks as unknown: a source that is down is not idle.
func (m *watermarks) lose(peer int) {
	for _, n := range m.worker.plan.nodes {
		if n.timed {
			m.arrived(n, peer, unknown)
		}
	}
}

func (m *watermarks) record(from *node, worker int, next mark) {
	if _, runsIt := m.nodes[from.index].heard[worker]; !runsIt {
		return
	}
	m.nodes[from.index].heard[worker] = next
	for _, bolt := range from.downstream {
		input := noMarks
		for _, n := range bolt.upstream {
			input = input.and(combine(m.nodes[n.index].heard))
		}
		if state := &m.nodes[bolt.index]; bolt.stamped() && input != state.given {
			state.given = input
			for _, in := range m.worker.markers.nodes[bolt.index].inboxes {
				in.markTime(input)
			}
		}
	}
}
