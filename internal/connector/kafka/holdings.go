package kafka

import (
	"context"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// partition is one spell of owning a partition. Getting it back makes a new one,
// so a verdict from before a rebalance moves nothing that is still committed.
type partition struct {
	id partitionID

	// These belong to the goroutine that calls the spout.
	read           position
	oldest, newest uint32
	cursor         []byte
	touched        bool

	// holdings.mu guards these.
	settled, committed position
	// busy says that records are pending, or being emitted.
	busy bool
	// closed says that no more is to be emitted.
	closed bool
}

// run is fetched records of one partition. With none, it is a gap from one offset to another.
type run struct {
	partition *partition
	records   []*kgo.Record
	from, to  int64
	// logStart is where the partition began when it was fetched, if that is known.
	logStart int64
}

// holdings is where the spout's goroutine meets those that talk to the brokers.
type holdings struct {
	mu      sync.Mutex
	changed sync.Cond
	owned   map[partitionID]*partition
	queue   []run
	wake    func()
}

func newHoldings(wake func()) *holdings {
	h := &holdings{owned: map[partitionID]*partition{}, wake: wake}
	h.changed.L = &h.mu
	return h
}

func (h *holdings) assign(id partitionID, at position, committed bool) {
	p := &partition{id: id, read: at, settled: at, committed: position{offset: -1}, cursor: newCursor(id)}
	if committed {
		p.committed = at
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.owned[id] = p
}

func (h *holdings) deliver(fetches kgo.Fetches) {
	h.mu.Lock()
	fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
		if p := h.owned[partitionID{fetched.Topic, fetched.Partition}]; p != nil && !p.closed && len(fetched.Records) > 0 {
			h.queue = append(h.queue, run{partition: p, records: fetched.Records, logStart: fetched.LogStartOffset})
		}
	})
	h.mu.Unlock()
	h.wake()
}

func (h *holdings) deliverGap(gap run) {
	h.mu.Lock()
	if !gap.partition.closed {
		h.queue = append(h.queue, gap)
	}
	h.mu.Unlock()
	h.wake()
}

// take returns up to limit records of one partition. The caller must publish it afterwards.
func (h *holdings) take(limit int) (taken run, ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.queue) == 0 {
		return run{}, false
	}
	taken = h.queue[0]
	if len(taken.records) > limit {
		taken.records, h.queue[0].records = taken.records[:limit], taken.records[limit:]
	} else if h.queue[0], h.queue = (run{}), h.queue[1:]; len(h.queue) == 0 {
		h.changed.Broadcast()
	}
	taken.partition.busy = true
	return taken, true
}

// publish makes known how far partitions have settled.
func (h *holdings) publish(pending *pendingRecords, partitions ...*partition) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range partitions {
		p.settled, p.busy = pending.prefix(p), p.oldest != 0
		if p.closed && !p.busy {
			h.changed.Broadcast()
		}
	}
}

func (h *holdings) await(ctx context.Context, holds func() bool) {
	defer context.AfterFunc(ctx, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.changed.Broadcast()
	})()
	h.mu.Lock()
	defer h.mu.Unlock()
	for !holds() && ctx.Err() == nil {
		h.changed.Wait()
	}
}

func (h *holdings) awaitEmptyQueue(ctx context.Context) {
	h.await(ctx, func() bool { return len(h.queue) == 0 })
}

func (h *holdings) awaitSettled(ctx context.Context, partitions []*partition) {
	h.await(ctx, func() bool { return !slices.ContainsFunc(partitions, func(p *partition) bool { return p.busy }) })
}

// close stops the emitting of the partitions that match, and returns them.
func (h *holdings) close(match func(partitionID) bool) (closed []*partition) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for id, p := range h.owned {
		if match(id) {
			p.closed, closed = true, append(closed, p)
		}
	}
	h.queue = slices.DeleteFunc(h.queue, func(r run) bool { return r.partition.closed })
	h.changed.Broadcast()
	return closed
}

// release ends the committing of partitions that were closed.
func (h *holdings) release(partitions []*partition) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range partitions {
		if h.owned[p.id] == p {
			delete(h.owned, p.id)
		}
	}
}

// mark is a partition's settled position at some moment.
type mark struct {
	partition *partition
	position
}

func (h *holdings) marks(match func(*partition) bool) map[partitionID]mark {
	h.mu.Lock()
	defer h.mu.Unlock()
	marks := map[partitionID]mark{}
	for id, p := range h.owned {
		if match(p) {
			marks[id] = mark{p, p.settled}
		}
	}
	return marks
}

func (h *holdings) uncommitted() map[partitionID]mark {
	return h.marks(func(p *partition) bool { return p.settled != p.committed })
}

// idle has the partitions with nothing pending, provided that nothing waits to be emitted.
func (h *holdings) idle() map[partitionID]mark {
	return h.marks(func(p *partition) bool { return !p.busy && !p.closed && len(h.queue) == 0 })
}

func (h *holdings) noteCommitted(m mark) {
	h.mu.Lock()
	defer h.mu.Unlock()
	m.partition.committed = m.position
}
