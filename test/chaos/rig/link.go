//go:build linux

package rig

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const mendPoll = 50 * time.Millisecond

// Link is a relay for TCP connections, which can be cut, slowed and reset.
type Link struct {
	cuts, delay atomic.Int64
	// open has each accepted *net.TCPConn as a key.
	open sync.Map
}

// Cut holds all bytes back and tells neither end, as when packets vanish.
func (l *Link) Cut() (mend func()) {
	l.cuts.Add(1)
	return func() { l.cuts.Add(-1) }
}

// Delay makes bytes take longer, each way.
func (l *Link) Delay(by time.Duration) (mend func()) {
	l.delay.Add(int64(by))
	return func() { l.delay.Add(-int64(by)) }
}

// Reset breaks every connection, and loses the bytes that are on their way. It returns how many there were.
func (l *Link) Reset() (broken int) {
	for key := range l.open.Range {
		conn := key.(*net.TCPConn)
		_ = conn.SetLinger(0) // It may have been closed.
		conn.Close()
		broken++
	}
	return broken
}

// serve relays to target until ctx ends. Connections outlive the listener, as they would outlive the target's.
func (l *Link) serve(ctx context.Context, running *sync.WaitGroup, listener net.Listener, target string) {
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		running.Go(func() { l.relay(ctx, near, target) })
	}
}

func (l *Link) relay(ctx context.Context, near net.Conn, target string) {
	defer near.Close()
	defer context.AfterFunc(ctx, func() { near.Close() })()
	l.open.Store(near, nil)
	defer l.open.Delete(near)
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	var both sync.WaitGroup
	both.Go(func() { l.carry(far, near) })
	l.carry(near, far)
	both.Wait()
}

type parcel struct {
	bytes []byte
	due   time.Time
}

// carry closes to once from has ended, which ends the other direction too.
func (l *Link) carry(to, from net.Conn) {
	parcels := make(chan parcel, 256)
	go func() {
		defer close(parcels)
		buffer := make([]byte, 32<<10)
		for {
			n, err := from.Read(buffer)
			parcels <- parcel{append([]byte(nil), buffer[:n]...), time.Now().Add(time.Duration(l.delay.Load()))}
			if err != nil {
				return
			}
		}
	}()
	defer to.Close()
	for p := range parcels {
		time.Sleep(time.Until(p.due))
		for l.cuts.Load() > 0 {
			time.Sleep(mendPoll)
		}
		if _, err := to.Write(p.bytes); err != nil {
			from.Close()
		}
	}
}
