package kafkatest

import (
	"context"
	"io"
	"net"
	"sync"
)

// Relay stands between clients and one listener of the broker, so that a test
// can have an outage that other tests do not see.
type Relay struct {
	// Address is the relay's own, which the listener at Target advertises.
	Address, Target string

	listener net.Listener
	running  sync.WaitGroup
	mu       sync.Mutex
	up       context.Context
	cut      context.CancelFunc
}

func newRelay(target string) (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{Address: listener.Addr().String(), Target: target, listener: listener}
	r.Mend()
	r.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.running.Go(func() { r.serve(client) })
		}
	})
	return r, nil
}

// Cut closes every connection, and each new one until Mend.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut()
}

// Mend ends a Cut.
func (r *Relay) Mend() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.up == nil || r.up.Err() != nil {
		r.up, r.cut = context.WithCancel(context.Background())
	}
}

func (r *Relay) serve(client net.Conn) {
	defer client.Close()
	r.mu.Lock()
	ctx, hangUp := context.WithCancel(r.up)
	r.mu.Unlock()
	defer hangUp()
	broker, err := new(net.Dialer).DialContext(ctx, "tcp", r.Target)
	if err != nil {
		return
	}
	defer broker.Close()
	for _, ends := range [][2]net.Conn{{client, broker}, {broker, client}} {
		r.running.Go(func() {
			_, _ = io.Copy(ends[0], ends[1])
			hangUp()
		})
	}
	<-ctx.Done()
}

func (r *Relay) close() {
	r.listener.Close()
	r.Cut()
	r.running.Wait()
}
