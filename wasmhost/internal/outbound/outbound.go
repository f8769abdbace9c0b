// Package outbound carries one guest's HTTP requests, in the msgpack forms of
// docs/abi.md and within the limits of docs/sandbox.md.
//
// It does not know which hosts are allowed, which is the transport's business,
// or what the guest's deadline is.
package outbound

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"sync/atomic"
	"time"
)

// Limits on one guest.
const (
	MaxHandles    = 256
	maxRedirects  = 5
	maxBodySize   = 4 << 20
	maxHeaderSize = 64 << 10
	// maxUnsent bounds the bodies of requests that have not ended, and
	// maxUntaken those of responses that were read past readAhead.
	maxUnsent  = 16 << 20
	maxUntaken = 16 << 20
	// readAhead is how much of a body is read before the guest waits for it.
	readAhead = 64 << 10

	defaultTimeout = 10 * time.Second
	maxTimeout     = time.Minute
)

// Table holds a guest's requests by handle. One goroutine uses it at a time.
type Table struct {
	ctx             context.Context
	transport       http.RoundTripper
	open            map[int32]*Exchange
	last            int32
	unsent, untaken budget
}

// NewTable returns a table whose requests end with ctx. The transport may be nil.
func NewTable(ctx context.Context, transport http.RoundTripper) *Table {
	t := &Table{ctx: ctx, transport: transport, open: map[int32]*Exchange{}}
	t.unsent.left.Store(maxUnsent)
	t.untaken.left.Store(maxUntaken)
	return t
}

// Send starts a request, which is a well-formed msgpack map that it does not
// keep. Whatever is wrong inside the map is the request's result, not an error.
func (t *Table) Send(encoded []byte) (handle int32, _ error) {
	if len(t.open) == MaxHandles {
		return 0, fmt.Errorf("it has %d requests that it has not taken, which is the limit", MaxHandles)
	}
	// A freed handle is not used again soon, so that a stale one is noticed.
	for t.last = t.last%math.MaxInt32 + 1; t.open[t.last] != nil; {
		t.last = t.last%math.MaxInt32 + 1
	}
	t.open[t.last] = t.start(encoded)
	return t.last, nil
}

// Find returns a handle's exchange, or nil.
func (t *Table) Find(handle int32) *Exchange { return t.open[handle] }

// Free cancels an open handle's request if it has not ended, and waits for its goroutine.
func (t *Table) Free(handle int32) {
	e := t.open[handle]
	e.cancel(context.Canceled)
	<-e.done
	t.untaken.give(e.charged)
	delete(t.open, handle)
}

// Close frees every handle.
func (t *Table) Close() {
	for _, e := range t.open {
		e.cancel(context.Canceled)
	}
	for handle := range t.open {
		t.Free(handle)
	}
}

// budget is bytes that several goroutines draw on.
type budget struct{ left atomic.Int64 }

func (b *budget) take(n int) bool {
	if b.left.Add(-int64(n)) < 0 {
		b.give(n)
		return false
	}
	return true
}

func (b *budget) give(n int) { b.left.Add(int64(n)) }
