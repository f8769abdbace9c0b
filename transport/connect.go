package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"
)

const (
	firstPause = 10 * time.Millisecond
	maxPause   = 250 * time.Millisecond

	// maxStrangers is how many handshakes may be open beyond one for each worker.
	maxStrangers = 128
	// complaintInterval spaces the warnings about a failure that repeats.
	complaintInterval = 10 * time.Second
)

// run owns the peer's connections, one after another, which is what makes Up
// and Down alternate.
func (p *peer) run(ctx context.Context) {
	defer p.reportDropped()
	for ctx.Err() == nil {
		for s := p.connect(ctx); s.conn != nil; {
			s = p.serve(ctx, s)
		}
	}
}

// connect returns no connection only when ctx has ended.
func (p *peer) connect(ctx context.Context) session {
	if p.index > p.config.Self {
		select {
		case s := <-p.arrivals:
			return s
		case <-ctx.Done():
			return session{}
		}
	}
	var pause time.Duration
	if p.receipts > 0 {
		pause = firstPause // so that a connection that always fails cannot spin
	}
	address := p.config.Addresses[p.index]
	complaints := rate.Sometimes{Interval: complaintInterval}
	for start := time.Now(); sleep(ctx, pause); pause = longer(pause) {
		s, err := p.dial(ctx, address)
		if err == nil {
			return s
		}
		// A peer that is starting or restarting is not yet news.
		if isMismatch(err) || ctx.Err() == nil && time.Since(start) >= p.config.HeartbeatTimeout {
			complaints.Do(func() { p.log.Warn("cannot connect to peer", zap.String("address", address), zap.Error(err)) })
		}
	}
	return session{}
}

func (p *peer) dial(ctx context.Context, address string) (session, error) {
	dialer := net.Dialer{Timeout: p.config.HeartbeatTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return session{}, err
	}
	conn = secureDialed(conn, p.config.TLS, address)
	return handshake(ctx, conn, p.config, func() (hello, error) { return greet(conn, p.config, p.index) })
}

// accept gives each handshake a goroutine, so that a caller who says nothing,
// or who left long ago, delays nobody.
func (m *Mesh) accept(ctx context.Context) error {
	handshakesCtx, cancel := context.WithCancel(ctx)
	var handshakes sync.WaitGroup
	defer handshakes.Wait()
	defer cancel()
	waiting := lobby{size: maxStrangers + len(m.peers)}
	complaints := rate.Sometimes{Interval: complaintInterval}
	for pause := time.Duration(0); sleep(ctx, pause); {
		conn, err := m.config.Listener.Accept()
		switch {
		case err == nil:
			pause = 0
			conn = secureAccepted(conn, m.config.TLS)
			waiting.enter(conn)
			handshakes.Go(func() { m.welcome(handshakesCtx, conn, &waiting, &complaints) })
		case ctx.Err() != nil: // Run closed the listener
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("transport: %w", err)
		default: // out of descriptors, say, which may pass
			pause = longer(pause)
			complaints.Do(func() { m.config.Log.Warn("cannot accept connections", zap.Error(err)) })
		}
	}
	return nil
}

// welcome hands a connection that proves itself to its peer.
func (m *Mesh) welcome(ctx context.Context, conn net.Conn, waiting *lobby, complaints *rate.Sometimes) {
	s, err := handshake(ctx, conn, &m.config, func() (hello, error) { return answer(conn, &m.config) })
	waiting.leave(conn)
	switch {
	case err == nil:
		select {
		case m.peers[s.worker].arrivals <- s:
		case <-ctx.Done():
			_ = conn.Close()
		}
	case isMismatch(err):
		complaints.Do(func() {
			m.config.Log.Warn("refused a connection", zap.Stringer("address", conn.RemoteAddr()), zap.Error(err))
		})
	}
}

// lobby bounds the connections that have not proved themselves. It evicts the
// oldest: turning away the newest would let idle strangers lock peers out.
type lobby struct {
	size  int
	mu    sync.Mutex
	conns []net.Conn
}

func (l *lobby) enter(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.conns) == l.size {
		_ = l.conns[0].Close()
		l.conns = slices.Delete(l.conns, 0, 1)
	}
	l.conns = append(l.conns, conn)
}

func (l *lobby) leave(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.conns, conn); i >= 0 {
		l.conns = slices.Delete(l.conns, i, i+1)
	}
}

func longer(pause time.Duration) time.Duration { return min(max(2*pause, firstPause), maxPause) }

// sleep reports whether ctx outlived the pause.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
