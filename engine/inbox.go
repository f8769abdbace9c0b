package engine

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/shamal-stream/shamal/internal/slack"
)

// signal wakes one goroutine. Signals that it has not taken yet merge.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

type marker uint8

const (
	noMarker marker = iota
	drainMarker
	timeMarker
	// stopMarker and finishMarker follow the last tuple. Only the second means
	// that the input has ended.
	stopMarker
	finishMarker
)

// delivery is a batch or a marker.
type delivery struct {
	batch  *batch
	marker marker
	// mark is that of a timeMarker.
	mark mark
}

// inbox queues an executor's work in order, with credit for each of its tasks.
type inbox struct {
	firstTask int
	window    int
	ready     signal
	lanes     []lane

	mu       sync.Mutex
	released sync.Cond
	closed   bool
	queue    []delivery
	head     int
	// active is the batch that the executor is on, and heldRoots includes the
	// roots of all that its tasks hold. Both are here to be renewed.
	active    *batch
	heldRoots []uint64
}

// lane is one task's part of an inbox.
type lane struct {
	backlog atomic.Int64
	// local is the backlog from this worker; the transport bounds the rest.
	local int
	// tail is the task's newest batch, while it is still queued.
	tail *batch
}

// Small batches that wait anyway are joined, to share the cost of a call.
const maxJoinedSize = 16 << 10

func newInbox(firstTask, tasks, window int) *inbox {
	in := &inbox{firstTask: firstTask, window: window, ready: newSignal(), lanes: make([]lane, tasks)}
	in.released.L = &in.mu
	return in
}

func (in *inbox) lane(task int) *lane { return &in.lanes[task-in.firstTask] }

// put takes over a batch. One from this worker waits for the task's credit.
func (in *inbox) put(b *batch) error {
	lane := in.lane(b.task)
	in.mu.Lock()
	if b.peer == localPeer {
		for lane.local >= in.window && !in.closed {
			in.released.Wait()
		}
		if in.closed {
			in.mu.Unlock()
			return context.Canceled
		}
		b.credit = b.size()
		lane.local += b.credit
	}
	lane.backlog.Add(int64(b.credit))
	if tail := lane.tail; tail != nil && b.credit <= maxJoinedSize && tail.credit < in.window/2 &&
		tail.input == b.input && tail.peer == b.peer && tail.receipt == b.receipt {
		tail.absorb(b)
		in.mu.Unlock()
		b.recycle()
		return nil
	}
	lane.tail = b
	in.enqueue(delivery{batch: b})
	in.mu.Unlock()
	in.ready.raise()
	return nil
}

func (in *inbox) mark(m marker) {
	in.mu.Lock()
	in.enqueue(delivery{marker: m})
	in.mu.Unlock()
	in.ready.raise()
}

// markTime replaces a watermark that nothing has followed, so that they do not pile up behind a blocked task.
func (in *inbox) markTime(m mark) {
	in.mu.Lock()
	if last := len(in.queue) - 1; last >= in.head && in.queue[last].marker == timeMarker {
		in.queue[last].mark = m
	} else {
		in.enqueue(delivery{marker: timeMarker, mark: m})
	}
	in.mu.Unlock()
	in.ready.raise()
}

func (in *inbox) enqueue(d delivery) {
	if len(in.queue) == cap(in.queue) && in.head >= len(in.queue)/2 {
		kept := copy(in.queue, in.queue[in.head:])
		clear(in.queue[kept:])
		in.queue, in.head = in.queue[:kept], 0
	}
	in.queue = append(in.queue, d)
}

// take returns the oldest delivery, if any. A batch must be given back by release.
func (in *inbox) take() (d delivery, ok bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.head == len(in.queue) {
		return d, false
	}
	d, in.queue[in.head] = in.queue[in.head], delivery{}
	in.head++
	in.active = d.batch
	if d.batch != nil && in.lane(d.batch.task).tail == d.batch {
		in.lane(d.batch.task).tail = nil
	}
	return d, true
}

func (in *inbox) hasQueued() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.head < len(in.queue)
}

// release ends the active batch. Its task still holds tuples of these roots.
func (in *inbox) release(b *batch, heldRoots []uint64) {
	lane := in.lane(b.task)
	lane.backlog.Add(-int64(b.credit))
	in.mu.Lock()
	in.active = nil
	in.heldRoots = append(in.heldRoots, heldRoots...)
	if b.peer == localPeer {
		lane.local -= b.credit
		in.released.Broadcast()
	}
	in.mu.Unlock()
}

func (in *inbox) replaceHeldRoots(roots []uint64) {
	in.mu.Lock()
	in.heldRoots = slack.Shed(append(in.heldRoots[:0], roots...))
	in.mu.Unlock()
}

// eachRoot visits the roots of all that is queued, active or held, under the lock.
func (in *inbox) eachRoot(visit func(root uint64)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	visitBatch := func(b *batch) {
		if b != nil {
			for _, e := range b.edges {
				visit(e.root)
			}
		}
	}
	visitBatch(in.active)
	for _, d := range in.queue[in.head:] {
		visitBatch(d.batch)
	}
	for _, root := range in.heldRoots {
		visit(root)
	}
}

// close turns away the senders that wait for credit.
func (in *inbox) close() {
	in.mu.Lock()
	in.closed = true
	in.released.Broadcast()
	in.mu.Unlock()
}
