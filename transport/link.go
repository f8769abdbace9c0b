package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// linger is how long a stopping mesh waits for a peer to take its last frames.
const linger = time.Second

var (
	errReplaced = errors.New("the peer connected again")
	errStopping = errors.New("this worker is stopping")
)

// link is one connection to a peer, and the credit that lives and dies with it.
type link struct {
	peer    *peer
	conn    net.Conn
	receipt uint64
	sent    sendCredit // changed under peer.mu

	wake  chan struct{} // the writer has work
	ended chan struct{} // closed by peer.detach
	cause error         // set before ended is closed

	heard        atomic.Bool // bytes were read since the last tick
	heartbeatDue atomic.Bool

	mu       sync.Mutex // apart from peer.mu, so that receiving waits for no sender's copy
	received receiveCredit
}

// serve runs a connection from Up to Down. If a newer one ended it, that is
// returned.
func (p *peer) serve(ctx context.Context, s session) (successor session) {
	p.receipts++
	l := &link{
		peer:     p,
		conn:     s.conn,
		receipt:  p.receipts,
		sent:     newSendCredit(s.window, p.config.Channels),
		received: newReceiveCredit(p.config.Window, p.config.Channels),
		wake:     make(chan struct{}, 1),
		ended:    make(chan struct{}),
	}
	p.attach(l)
	p.log.Debug("peer is up", zap.Stringer("address", s.conn.RemoteAddr()))
	p.reportDropped()
	p.config.Handler.Up(p.index)
	p.admitSenders(l)

	var loops sync.WaitGroup
	loops.Go(func() { p.detach(l, l.read()) })
	loops.Go(func() {
		if err := l.write(ctx); err != nil {
			p.detach(l, err)
		}
	})
	successor = l.watch(ctx)
	_ = l.conn.Close()
	loops.Wait()

	level := zap.WarnLevel
	if ctx.Err() != nil || errors.Is(l.cause, io.EOF) {
		level = zap.DebugLevel // an orderly end, or a death that the supervisor reports
	}
	p.log.Log(level, "peer is down", zap.Error(l.cause))
	p.config.Handler.Down(p.index)
	return successor
}

// watch returns once the link is detached. It counts ticks, where a deadline
// would blame the peer for time that this process spent paused.
func (l *link) watch(ctx context.Context) (successor session) {
	config := l.peer.config
	ticker := time.NewTicker(config.HeartbeatInterval)
	defer ticker.Stop()
	for silence := time.Duration(0); silence < config.HeartbeatTimeout; {
		select {
		case <-ticker.C:
			if silence += config.HeartbeatInterval; l.heard.Swap(false) {
				silence = 0
			}
			l.heartbeatDue.Store(true)
			signal(l.wake)
		case successor = <-l.peer.arrivals:
			l.peer.detach(l, errReplaced)
			return successor
		case <-l.ended:
			return session{}
		case <-ctx.Done():
			select {
			case <-l.ended:
			case <-time.After(linger):
				l.peer.detach(l, errStopping)
			}
			return session{}
		}
	}
	l.peer.detach(l, fmt.Errorf("the peer was silent for %v", config.HeartbeatTimeout))
	return session{}
}

// Read notes signs of life as bytes, so that a long frame is not silence.
func (l *link) Read(b []byte) (int, error) {
	n, err := l.conn.Read(b)
	l.heard.Store(true)
	return n, err
}

func (l *link) read() error {
	frames := newFrameReader(l, l.peer.config.Channels)
	for {
		h, err := frames.header()
		if err != nil {
			return err
		}
		if err := l.receive(h, frames); err != nil {
			return err
		}
	}
}

func (l *link) receive(h header, frames *frameReader) error {
	p := l.peer
	switch h.kind {
	case frameHeartbeat:
		return nil
	case frameGrant:
		return p.refund(l, h.task, h.size)
	case frameData:
		if err := l.admit(h.task, h.size); err != nil {
			return err
		}
	}
	payload, err := frames.payload(h.size)
	if err != nil {
		return err
	}
	if h.kind == frameData {
		err = p.config.Handler.Data(p.index, h.task, payload, l.receipt)
	} else {
		err = p.config.Handler.Control(p.index, payload)
	}
	if err != nil {
		return fmt.Errorf("a frame was refused: %v", err) //nolint:errorlint // a handler's EOF is not the connection's
	}
	return nil
}

func (l *link) admit(task, bytes int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.received.admit(task, bytes)
}

func (l *link) release(task, bytes int) {
	l.mu.Lock()
	l.received.release(task, bytes)
	l.mu.Unlock()
	signal(l.wake)
}

// write sends whatever is ready, at once: batches form only while the previous
// write is in progress.
func (l *link) write(ctx context.Context) error {
	var w batchWriter
	for {
		select {
		case <-l.wake:
			if err := w.flush(l); err != nil {
				return err
			}
		case <-l.ended:
			return nil
		case <-ctx.Done():
			if err := w.flush(l); err != nil {
				return err
			}
			// Closing with unread input would reset the connection and lose the
			// last frames. The peer closes once it has read them.
			if conn, ok := l.conn.(interface{ CloseWrite() error }); ok {
				return conn.CloseWrite()
			}
			return errStopping
		}
	}
}

// batchWriter holds the buffers that each write reuses.
type batchWriter struct {
	grants    []byte
	batch     queue
	vector    net.Buffers
	unwritten net.Buffers // WriteTo consumes it, and would move a local to the heap
}

func (w *batchWriter) flush(l *link) error {
	w.grants = w.grants[:0]
	l.mu.Lock()
	l.received.grant(func(task, bytes int) { w.grants = header{frameGrant, task, bytes}.appendTo(w.grants) })
	l.mu.Unlock()
	if l.heartbeatDue.Swap(false) {
		w.grants = header{kind: frameHeartbeat}.appendTo(w.grants)
	}
	l.peer.take(l, &w.batch)
	defer w.batch.reset()
	if len(w.grants) == 0 && len(w.batch.chunks) == 0 {
		return nil
	}
	w.vector = append(append(w.vector[:0], w.grants), w.batch.chunks...)
	if secured, ok := l.conn.(*tlsConn); ok {
		return secured.writeBatch(w.vector)
	}
	w.unwritten = w.vector
	_, err := w.unwritten.WriteTo(l.conn)
	return err
}
