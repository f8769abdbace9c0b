package engine

import (
	"container/heap"
	"sync"
	"time"

	"github.com/shamal-stream/shamal/acker"
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/measure"
)

// message is a root tuple, kept until its tree is acked or it is a dead letter.
type message struct {
	source *source
	// prev and next link the source's pending messages in the order of emits.
	prev, next *message
	// bytes has the tuple and then its cursor.
	bytes     []byte
	tupleSize int
	// laterCursor is that of the last settled message between this and the next.
	laterCursor []byte

	stream, task int
	// id is the spout's, and instance says which of its instances wants the
	// verdict. Instances count from 1.
	id       uint64
	instance uint32
	// number orders messages that are due for replay at the same time.
	number uint64

	// root and edges are those of the flight that is being launched.
	root, edges uint64
	// launched is counted from epoch, and traced is nil unless the flight is.
	launched time.Duration
	traced   *measure.Flight

	// stamp is set if a window is downstream. latest covers the settled messages after this one too.
	stamp  component.Stamp
	latest latest

	// history is nil until something goes wrong.
	history *history
	due     time.Time
	// badInput is set if bytes holds raw input and not a tuple.
	badInput bool
	origin   string

	// With this it fills four cache lines, and shares none with a message that another core has.
	_ [16]byte
}

// epoch lets a moment be kept in eight bytes.
var epoch = time.Now()

func (m *message) tuple() []byte  { return m.bytes[:m.tupleSize] }
func (m *message) cursor() []byte { return m.bytes[m.tupleSize:] }

// messageOverhead is about what a message and its ledger entry take besides its bytes.
const messageOverhead = 256

func (m *message) size() int { return len(m.bytes) + messageOverhead }

func (m *message) lastCursor() []byte {
	if len(m.laterCursor) > 0 {
		return m.laterCursor
	}
	return m.cursor()
}

func (m *message) past() *history {
	if m.history == nil {
		m.history = &history{}
	}
	return m.history
}

// source keeps one task's pending messages. The shard's lock guards it.
type source struct {
	worker *Worker
	shard  *shard
	node   *node
	// index is the task's, within its component.
	index int
	// changed wakes the task's executor; the other two wake the source's goroutines.
	changed, replayDue, lettersDue signal
	// saving is taken before the shard's lock, and keeps positions in order.
	saving   sync.Mutex
	position []byte

	head, tail   *message
	pendingBytes int
	spare        []*message
	counts       SpoutCounts
	failed       byCause
	complete     measure.Tally

	// saved is where the task resumes, and unsaved says that it has moved.
	saved   position
	unsaved bool

	// clock is nil unless this is a spout that feeds a window.
	clock *clock
	// ownPosition says that the spout's server keeps its position, so that cursors only tell origins.
	ownPosition bool

	instance uint32
	verdicts []component.Verdict

	launches []*flights
	inFlight int
	replays  replayQueue
	doomed   []*message
	// alone is the suspect in flight. While it flies, or one waits for the
	// others to land (clearing), no new message is let in.
	alone             *message
	clearing          bool
	linksChanged      time.Time
	lastClearingDrain time.Time
	// draining says that no new message will come to push replays through.
	draining bool
	// closed says that the task is ending, and can redeliver nothing.
	closed  bool
	started sync.Once
}

// admit adds a message to the end of the pending list.
func (s *source) admit(m *message) {
	m.prev, m.next = s.tail, nil
	if s.tail == nil {
		s.head = m
	} else {
		s.tail.next = m
	}
	s.tail = m
	m.number = uint64(s.counts.Emitted)
	s.counts.Emitted++
	s.counts.Pending++
	s.pendingBytes += m.size()
}

func (s *source) launch(m *message, now time.Duration) {
	s.inFlight++
	m.launched = now
	switch s.shard.ledger.Init(m.root, m.edges, m) {
	case acker.Acked:
		s.flightAcked(m, now)
	case acker.Failed:
		s.flightFailed(m, failure{cause: component.Lost, reason: "its root id met a stray failure"}, time.Now())
	}
}

func (s *source) land(m *message) (wasAlone bool) {
	s.inFlight--
	if s.alone != m {
		return false
	}
	s.alone = nil
	return true
}

// flightAcked must be followed by notify, once for any number of messages.
func (s *source) flightAcked(m *message, now time.Duration) {
	s.land(m)
	if s.complete.Observe(now-m.launched, 1); m.traced != nil {
		s.endFlight(m, nil)
	}
	s.counts.Acked++
	s.release(m, false)
}

func (s *source) flightFailed(m *message, f failure, now time.Time) {
	if f.cause == component.Timeout {
		s.counts.TimedOut++
	} else {
		s.counts.Failed++
	}
	h := m.past()
	if m.traced != nil {
		s.endFlight(m, &f)
	}
	if h.record(f, s.land(m), s.worker.topology.MaxAttempts) {
		s.noteFailure(m, true, now)
		s.doom(m)
	} else {
		m.due = h.nextFlight(now)
		s.noteFailure(m, false, now)
		heap.Push(&s.replays, m)
	}
	s.notify()
}

func (s *source) doom(m *message) {
	if m.history.settle != nil {
		s.counts.DeadLettered++
		s.release(m, true) // Its first dead letter is still there.
		return
	}
	s.doomed = append(s.doomed, m)
	s.lettersDue.raise()
}

func (s *source) notify() {
	s.changed.raise()
	if len(s.replays) > 0 || s.clearing {
		s.replayDue.raise()
	}
}

// release lets a message go. Its cursor passes to the pending message before
// it, so memory does not grow while the oldest one is stuck.
func (s *source) release(m *message, deadLettered bool) {
	if s.passCursor(m.prev, m.lastCursor()); s.clock != nil {
		s.passTime(m.prev, m.latest)
	}
	if m.prev == nil {
		s.head = m.next
	} else {
		m.prev.next = m.next
	}
	if m.next == nil {
		s.tail = m.prev
	} else {
		m.next.prev = m.prev
	}
	// A stale pointer to it would otherwise hold a chain of all that settled later.
	m.prev, m.next = nil, nil
	s.counts.Pending--
	s.pendingBytes -= m.size()
	if m.instance != 0 && m.instance == s.instance {
		s.verdicts = append(s.verdicts, component.Verdict{ID: m.id, DeadLettered: deadLettered})
	}
	if m.history != nil && m.history.settle != nil {
		m.history.settle(m.history.outcome(deadLettered))
	}
	// Spare messages are outside the budget, so only plain, small ones are kept.
	if m.history == nil && cap(m.bytes) <= s.worker.budget.spare {
		m.laterCursor = m.laterCursor[:0]
		s.spare = append(s.spare, m)
	}
}

// passCursor records a cursor that is good once all up to the given message is
// settled. With no message, it is good now.
func (s *source) passCursor(after *message, cursor []byte) {
	switch {
	case len(cursor) == 0, s.ownPosition:
	case after != nil:
		after.laterCursor = append(after.laterCursor[:0], cursor...)
	default:
		s.saved.cursor = append(s.saved.cursor[:0], cursor...)
		if !s.unsaved {
			s.unsaved = true
			s.worker.cursorMoved.raise()
		}
	}
}

// room is how many more messages, and bytes, may be pending.
func (s *source) room() (messages, bytes int) {
	if s.alone != nil || s.clearing {
		return 0, 0
	}
	return s.worker.topology.MaxPending - int(s.counts.Pending), s.worker.budget.pending - s.pendingBytes
}

// newInstance forgets the verdicts owed to the spout's last instance. It returns
// the last cursor emitted: what is pending needs no second reading.
func (s *source) newInstance() (instance uint32, cursor []byte) {
	s.shard.mu.Lock()
	defer s.shard.mu.Unlock()
	s.instance++
	s.verdicts = s.verdicts[:0]
	for m := s.tail; m != nil && len(cursor) == 0; m = m.prev {
		cursor = m.lastCursor()
	}
	if len(cursor) == 0 {
		cursor = s.saved.cursor
	}
	return s.instance, append([]byte(nil), cursor...)
}

// opened notes whether a new instance keeps its own position.
func (s *source) opened(spout component.Spout) (partitioned bool) {
	s.shard.mu.Lock()
	defer s.shard.mu.Unlock()
	partitions, partitioned := spout.(component.Partitioned)
	if s.ownPosition = partitioned; s.clock != nil {
		s.clock.partitions = partitions
	}
	return partitioned
}

// takeVerdicts swaps the waiting verdicts for a used slice. Once pending is 0, no more will come.
func (s *source) takeVerdicts(used []component.Verdict) (verdicts []component.Verdict, pending int64) {
	s.shard.mu.Lock()
	defer s.shard.mu.Unlock()
	verdicts, s.verdicts = s.verdicts, used[:0]
	return verdicts, s.counts.Pending
}

func (s *source) snapshot() SpoutCounts {
	s.shard.mu.Lock()
	defer s.shard.mu.Unlock()
	return s.counts
}

func (s *source) setDraining(draining bool) {
	s.shard.mu.Lock()
	s.draining = draining
	s.shard.mu.Unlock()
}

// close begins the end of the task.
func (s *source) close() {
	s.shard.mu.Lock()
	s.draining, s.closed = true, true
	s.shard.mu.Unlock()
}

// replayQueue is a heap of messages, soonest first.
type replayQueue []*message

func (q replayQueue) Len() int      { return len(q) }
func (q replayQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *replayQueue) Push(m any)   { *q = append(*q, m.(*message)) }

func (q replayQueue) Less(i, j int) bool {
	if order := q[i].due.Compare(q[j].due); order != 0 {
		return order < 0
	}
	return q[i].number < q[j].number
}

func (q *replayQueue) Pop() any {
	last := len(*q) - 1
	m := (*q)[last]
	(*q)[last] = nil
	*q = (*q)[:last]
	return m
}
