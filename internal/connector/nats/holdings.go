package nats

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shamal-stream/shamal/internal/component"
)

// A pull asks for no more than this, and none is made while half as much is queued.
const (
	pullCount = 1024
	pullSize  = 2 << 20
)

// delivery is a message that the task has and the server awaits an ack for.
type delivery struct {
	id, sequence uint64
	stored       time.Time
	// attempt is 1 for a message's first delivery.
	attempt uint64
	// reply is the subject for its acks.
	reply string
	// message is nil once it has been taken.
	message *nats.Msg
	touched time.Time
}

// holdings are a task's deliveries: queued, then pending in the engine, then settled until
// the server has the ack. They outlast a connection. Any goroutine may use them.
type holdings struct {
	// hungry is raised when a pull or a release may be due, and owing when acks are.
	hungry, owing signal

	mu         sync.Mutex
	bySequence map[uint64]*delivery
	queue      []*delivery
	queuedSize int
	pending    map[uint64]*delivery
	settled    []*delivery
	lastID     uint64
	active     bool
	// appetite is the most room that the engine has offered.
	appetite int
}

type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func newHoldings() *holdings {
	return &holdings{hungry: make(signal, 1), owing: make(signal, 1), bySequence: map[uint64]*delivery{}, pending: map[uint64]*delivery{}}
}

// add queues a delivery unless the task has it already, and reports whether the queue was empty.
func (h *holdings) add(d *delivery) (first bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// A server that loses its last writes gives their numbers to other messages.
	if held := h.bySequence[d.sequence]; held != nil && held.stored.Equal(d.stored) {
		return false
	}
	h.lastID++
	d.id, h.bySequence[d.sequence] = h.lastID, d
	h.queue, h.queuedSize = append(h.queue, d), h.queuedSize+d.message.Size()
	return len(h.queue) == 1
}

// take appends copies of up to room deliveries, which are now pending.
func (h *holdings) take(dst []delivery, room int) []delivery {
	h.mu.Lock()
	defer h.mu.Unlock()
	count := min(room, len(h.queue))
	for _, d := range h.queue[:count] {
		dst, h.queuedSize = append(dst, *d), h.queuedSize-d.message.Size()
		d.message, h.pending[d.id] = nil, d
	}
	h.queue, h.appetite = slices.Delete(h.queue, 0, count), min(max(h.appetite, room), pullCount)
	h.hungry.raise()
	return dst
}

func (h *holdings) setActive(active bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.active = active
	h.hungry.raise()
}

// demand is how many messages to pull. While the spout is inactive, it gives up the queue.
func (h *holdings) demand() (count int, released []*delivery) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case !h.active:
		released, h.queue, h.queuedSize = h.queue, nil, 0
		h.drop(released)
	case len(h.queue) <= h.appetite/2 && h.queuedSize <= pullSize/2:
		count = h.appetite - len(h.queue)
	}
	return count, released
}

func (h *holdings) settle(verdicts []component.Verdict) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, verdict := range verdicts {
		if d := h.pending[verdict.ID]; d != nil {
			delete(h.pending, verdict.ID)
			h.settled = append(h.settled, d)
		}
	}
	h.owing.raise()
}

// owed returns the deliveries to ack. The one goroutine that does so then calls acked.
func (h *holdings) owed() []*delivery {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.settled = slices.DeleteFunc(h.settled, func(d *delivery) bool { return h.bySequence[d.sequence] != d })
	return slices.Clone(h.settled)
}

func (h *holdings) acked(owed []*delivery) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.drop(owed)
	h.settled = slices.Delete(h.settled, 0, len(owed))
}

func (h *holdings) drop(deliveries []*delivery) {
	for _, d := range deliveries {
		if h.bySequence[d.sequence] == d {
			delete(h.bySequence, d.sequence)
		}
	}
}

// touch returns the deliveries of which the server has heard nothing for a while.
func (h *holdings) touch(now time.Time, age time.Duration) (stale []*delivery) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, d := range h.bySequence {
		if now.Sub(d.touched) >= age {
			d.touched, stale = now, append(stale, d)
		}
	}
	return stale
}

// oldest is the least sequence number that is held, or math.MaxUint64.
func (h *holdings) oldest() uint64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	least := uint64(math.MaxUint64)
	for sequence := range h.bySequence {
		least = min(least, sequence)
	}
	return least
}

// forget empties the holdings, and returns what they had in the stream's order.
func (h *holdings) forget() []*delivery {
	h.mu.Lock()
	defer h.mu.Unlock()
	all := slices.SortedFunc(maps.Values(h.bySequence), func(a, b *delivery) int { return cmp.Compare(a.sequence, b.sequence) })
	clear(h.bySequence)
	clear(h.pending)
	h.queue, h.queuedSize, h.settled = nil, 0, nil
	return all
}
