package transport

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"sync/atomic"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
)

// downBacklog exceeds any real backlog, yet a sum of many does not overflow.
const downBacklog = math.MaxInt32

var errClosed = fmt.Errorf("transport: the mesh has stopped: %w", net.ErrClosed)

// Mesh is one worker's connections to all the others. Its methods may be called
// from any goroutine, before, during and after Run.
type Mesh struct {
	config  Config
	peers   []*peer // by worker index; nil for this worker
	started atomic.Bool
	life    context.Context // ends when Run begins to stop
	stop    context.CancelFunc
}

// New checks the configuration and returns a mesh with every peer down. It
// starts nothing, and leaves the listener open if it fails.
func New(config Config) (*Mesh, error) {
	m := &Mesh{config: config.withDefaults()}
	if err := m.config.validate(); err != nil {
		return nil, fmt.Errorf("transport: %w", err)
	}
	m.life, m.stop = context.WithCancel(context.Background())
	m.peers = make([]*peer, len(config.Addresses))
	for index := range m.peers {
		if index != config.Self {
			m.peers[index] = newPeer(&m.config, index)
		}
	}
	return m, nil
}

// Run keeps the connections up until ctx ends, and then gives frames already
// queued up to a second to arrive. It returns once the listener is closed and
// its goroutines have ended: nil, unless the listener was closed under it. It
// may be called once.
func (m *Mesh) Run(ctx context.Context) error {
	if m.started.Swap(true) {
		return errors.New("transport: Run was called twice")
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, p := range m.peers {
		if p != nil {
			group.Go(func() error { p.run(ctx); return nil })
		}
	}
	if m.config.Listener != nil {
		group.Go(func() error { return m.accept(ctx) })
	}
	<-ctx.Done()
	m.stop()
	if m.config.Listener != nil {
		_ = m.config.Listener.Close()
	}
	return group.Wait()
}

// Send queues a copy of the parts, joined, as one frame for a task on a peer.
// It blocks while the peer is down or the task has no credit. A frame costs its
// length and may overdraw, so one larger than the window still passes.
//
// Send fails when ctx ends, when the mesh has stopped (with an error that wraps
// [net.ErrClosed]), for a payload over 128 MiB, and for a peer or task that
// does not exist. Success is not delivery: see [Handler.Down].
func (m *Mesh) Send(ctx context.Context, peer, task int, parts ...[]byte) error {
	p := m.route(peer, task)
	if p == nil {
		return fmt.Errorf("transport: worker %d of %d cannot send to task %d of %d on worker %d",
			m.config.Self, len(m.peers), task, m.config.Channels, peer)
	}
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	if size > maxPayload {
		return fmt.Errorf("transport: %w", errTooLarge(size))
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for m.life.Err() == nil {
		retry := p.trySend(task, size, parts)
		if retry == nil {
			return nil
		}
		select {
		case <-retry:
		case <-m.life.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return errClosed
}

// Release returns credit to a peer for bytes that a task has consumed. The
// receipt is the one they came with; if that connection has ended, Release does
// nothing. It never blocks.
func (m *Mesh) Release(peer, task int, receipt uint64, bytes int) {
	if p := m.route(peer, task); p != nil {
		if l := p.link.Load(); l != nil && l.receipt == receipt {
			l.release(task, bytes)
		}
	}
}

// Control queues a copy of the payload for a peer, in order with Send. It never
// blocks and needs no credit.
//
// While the peer is down, frames wait for the next connection; once 32 MiB
// wait, more are dropped, and their count is logged. A live connection never
// skips a frame: if that much waits on it, or a payload is over 128 MiB, the
// connection is dropped.
func (m *Mesh) Control(peer int, payload []byte) {
	switch p := m.route(peer, 0); {
	case p == nil:
		m.config.Log.Error("dropped a control frame for a worker that is not a peer", zap.Int("peer", peer))
	case m.life.Err() == nil:
		p.control(payload)
	}
}

// Backlog returns the bytes sent to a task and not yet released, or
// [math.MaxInt32] while the peer is down. It takes no lock.
func (m *Mesh) Backlog(peer, task int) int {
	if p := m.route(peer, task); p != nil {
		if l := p.link.Load(); l != nil {
			return l.sent.backlog(task)
		}
	}
	return downBacklog
}

// route returns nil unless both the peer and the task exist.
func (m *Mesh) route(peer, task int) *peer {
	if peer < 0 || peer >= len(m.peers) || task < 0 || task >= m.config.Channels {
		return nil
	}
	return m.peers[peer]
}
