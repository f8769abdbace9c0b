package transport

import (
	"fmt"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"
)

// maxUnmetered bounds the queued bytes that credit does not. One frame may
// overdraw it.
const maxUnmetered = 32 << 20

var errStalled = fmt.Errorf("%d bytes of control frames already wait for the peer", maxUnmetered)

// peer is the sending state for another worker, which outlives connections.
type peer struct {
	config   *Config
	index    int
	log      *zap.Logger
	arrivals chan session // from the listener
	receipts uint64       // used by run alone

	link atomic.Pointer[link] // nil while down; stored under mu

	mu        sync.Mutex
	open      bool  // Handler.Up has returned for link
	queue     queue // for link or, while down, the next one
	unmetered int   // bytes in queue that cost no credit
	dropped   int   // control frames refused since the last connection
	// retry holds a one-slot channel for each task that Send has waited for. One
	// waiter is woken, and wakes the next if it leaves credit. Unlike a channel
	// that is closed to wake them all, this allocates nothing for each wait.
	retry []chan struct{}
}

func newPeer(config *Config, index int) *peer {
	return &peer{
		config:   config,
		index:    index,
		log:      config.Log.With(zap.Int("peer", index)),
		arrivals: make(chan session),
		retry:    make([]chan struct{}, config.Channels),
	}
}

// trySend queues a data frame and returns nil, or returns a channel that tells
// when to try again. Whoever receives from it must do so.
func (p *peer) trySend(task, size int, parts [][]byte) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.link.Load()
	if !p.open || !l.sent.available(task) {
		if p.retry[task] == nil {
			p.retry[task] = make(chan struct{}, 1)
		}
		return p.retry[task]
	}
	l.sent.spend(task, size)
	p.queue.push(header{frameData, task, size}, parts...)
	signal(l.wake)
	if l.sent.available(task) {
		signal(p.retry[task])
	}
	if size == 0 { // free of charge, so it shares the bound on control
		if p.unmetered += headerSize; p.unmetered > maxUnmetered {
			p.detachLocked(l, errStalled)
		}
	}
	return nil
}

func (p *peer) control(payload []byte) {
	if first, refusal := p.queueControl(payload); first {
		p.log.Warn("dropping control frames", zap.Error(refusal))
	}
}

// queueControl reports a refusal, and whether it is the first since the last
// connection.
func (p *peer) queueControl(payload []byte) (first bool, refusal error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.link.Load()
	switch {
	case len(payload) > maxPayload:
		refusal = errTooLarge(len(payload))
	case p.unmetered >= maxUnmetered:
		refusal = errStalled
	default:
		p.queue.push(header{frameControl, 0, len(payload)}, payload)
		p.unmetered += headerSize + len(payload)
		if l != nil {
			signal(l.wake)
		}
		return false, nil
	}
	if l != nil {
		p.detachLocked(l, refusal)
	}
	p.dropped++
	return p.dropped == 1, refusal
}

// refund applies a grant that arrived on l.
func (p *peer) refund(l *link, task, bytes int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := l.sent.refund(task, bytes)
	if l.sent.available(task) {
		signal(p.retry[task])
	}
	return err
}

// take swaps what is queued for l with an empty batch.
func (p *peer) take(l *link, batch *queue) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.link.Load() == l {
		p.queue, *batch, p.unmetered = *batch, p.queue, 0
	}
}

// attach gives l the control frames that waited for it. They do not count
// against its bound, or a full queue would end every connection at its start.
func (p *peer) attach(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.link.Store(l)
	p.unmetered = 0
	signal(l.wake)
}

// admitSenders lets Send use l.
func (p *peer) admitSenders(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open = p.link.Load() == l
	for _, retry := range p.retry {
		signal(retry)
	}
}

// detach ends l, if it has not ended, and drops what was queued on it.
func (p *peer) detach(l *link, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.detachLocked(l, cause)
}

func (p *peer) detachLocked(l *link, cause error) {
	if p.link.CompareAndSwap(l, nil) {
		p.open, p.unmetered = false, 0
		p.queue.reset()
		l.cause = cause
		close(l.ended)
	}
}

func (p *peer) reportDropped() {
	p.mu.Lock()
	dropped := p.dropped
	p.dropped = 0
	p.mu.Unlock()
	if dropped > 0 {
		p.log.Warn("control frames were dropped", zap.Int("count", dropped))
	}
}

// signal leaves a token in a one-slot channel, which may be nil.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
