package grant

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
)

// Gate opens files and connections as far as its grants allow. Any goroutine may call it.
type Gate struct {
	// policy holds nil for a trusted user.
	policy    atomic.Pointer[policy]
	transport *transport
	resolve   func(ctx context.Context, network, name string) ([]netip.Addr, error)
	dial      func(ctx context.Context, network, address string) (net.Conn, error)

	// mu orders a new connection and a change of policy, so that neither misses the other.
	mu    sync.Mutex
	conns map[*conn]struct{}
	// dialling counts the dials under way. It rises only under mu.
	dialling atomic.Int32
}

// policy is never changed once it is in force.
type policy struct {
	Grants
	rules rules
}

// NewGate returns a gate under grants, which it copies.
func NewGate(grants *Grants) *Gate {
	g := &Gate{resolve: net.DefaultResolver.LookupNetIP, dial: new(net.Dialer).DialContext, conns: map[*conn]struct{}{}}
	g.transport = newTransport(g)
	g.Set(grants)
	return g
}

// Set replaces the grants, and closes the connections that they do not cover,
// idle or not. Files that are open stay open.
func (g *Gate) Set(grants *Grants) {
	var p *policy
	if grants != nil {
		p = &policy{Grants: Grants{Paths: slices.Clone(grants.Paths)}, rules: parseRules(grants.Hosts)}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.policy.Store(p)
	for c := range g.conns {
		if refusal := p.checkConn(c); refusal != nil {
			c.refusal.Store(&refusal)
			_ = c.Conn.Close() // Its user hears of the refusal.
			delete(g.conns, c)
		}
	}
}

// Trusted reports whether everything is allowed, streams and devices too.
func (g *Gate) Trusted() bool { return g.policy.Load() == nil }
