package grant

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"
)

const (
	dialTimeout = 30 * time.Second
	// attemptTimeout keeps one silent address from using up the time of a name's others.
	attemptTimeout = 3 * time.Second
	// maxConns bounds a tenant's connections, open or being dialled. A dial outlives
	// a request that is cancelled, so the limit on requests does not bound them.
	maxConns = 4096
)

// DialContext connects to a granted HOST:PORT. It resolves a name only if that
// is granted, and only once, and dials the very address that it checked.
func (g *Gate) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	p := g.policy.Load()
	if p == nil {
		raw, err := g.dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		remote, _ := netip.ParseAddrPort(raw.RemoteAddr().String()) // With none, no later grant covers it.
		return g.admit(raw, address, remote.Addr())
	}
	if network != "tcp" && network != "tcp4" && network != "tcp6" {
		return nil, &Refusal{reason: fmt.Sprintf("`--allow-host` grants TCP alone, not %.20q", network)}
	}
	if !g.beginDial() {
		return nil, fmt.Errorf("the worker has %d connections open or being made, which is the limit; send fewer requests at once", maxConns)
	}
	defer g.dialling.Add(-1)
	targets, err := g.targets(ctx, p, network, address)
	for i, t := range targets {
		raw, failure := g.attempt(ctx, network, t, i == len(targets)-1)
		if failure == nil {
			return g.admit(raw, address, t.addr)
		}
		err = cmp.Or(err, failure)
	}
	return nil, err
}

func (g *Gate) beginDial() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.conns)+int(g.dialling.Load()) >= maxConns {
		return false
	}
	g.dialling.Add(1)
	return true
}

// targets returns at least one granted address, or an error.
func (g *Gate) targets(ctx context.Context, p *policy, network, address string) (granted []target, err error) {
	t, err := p.checkAddress(address)
	if err != nil {
		return nil, err
	} else if t.name == "" {
		return []target{t}, nil
	}
	addrs, err := g.resolve(ctx, strings.Replace(network, "tcp", "ip", 1), t.name)
	if err != nil {
		return nil, err
	}
	for _, addr := range addrs {
		t.addr = addr.Unmap().WithZone("")
		if refusal := p.rules.check(t); refusal != nil {
			err = cmp.Or(err, refusal)
		} else if t.addr.IsValid() {
			granted = append(granted, t)
		}
	}
	if len(granted) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("%s has no address", t.name))
	}
	return granted, nil
}

func (g *Gate) attempt(ctx context.Context, network string, t target, last bool) (net.Conn, error) {
	// A grant may have gone while the name was resolved.
	if p := g.policy.Load(); p != nil {
		if err := p.rules.check(t); err != nil {
			return nil, err
		}
	}
	if !last {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
	}
	return g.dial(ctx, network, netip.AddrPortFrom(t.addr, t.port).String())
}

// admit keeps track of a connection, unless its grant went while it was dialled.
func (g *Gate) admit(raw net.Conn, address string, remote netip.Addr) (net.Conn, error) {
	c := &conn{Conn: raw, gate: g, address: address, remote: remote.Unmap()}
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.policy.Load().checkConn(c); err != nil {
		_ = raw.Close()
		return nil, err
	}
	g.conns[c] = struct{}{}
	return c, nil
}

// checkAddress checks what can be known of HOST:PORT without resolving it.
func (p *policy) checkAddress(address string) (target, error) {
	t, err := parseTarget(address)
	if err != nil {
		return t, err
	}
	return t, p.rules.check(t)
}

func (p *policy) checkConn(c *conn) error {
	if p == nil {
		return nil
	}
	t, err := p.checkAddress(c.address)
	if err != nil {
		return err
	} else if !c.remote.IsValid() {
		return &Refusal{reason: "`--allow-host` grants TCP alone"}
	}
	t.addr = c.remote
	return p.rules.check(t)
}

// conn is a connection that ends with its grant, and says so.
type conn struct {
	net.Conn
	gate    *Gate
	address string
	remote  netip.Addr
	refusal atomic.Pointer[error]
}

func (c *conn) Read(p []byte) (int, error)  { return c.explain(c.Conn.Read(p)) }
func (c *conn) Write(p []byte) (int, error) { return c.explain(c.Conn.Write(p)) }

func (c *conn) explain(n int, err error) (int, error) {
	if refusal := c.refusal.Load(); err != nil && refusal != nil {
		return n, *refusal
	}
	return n, err
}

func (c *conn) Close() error {
	c.gate.mu.Lock()
	delete(c.gate.conns, c)
	c.gate.mu.Unlock()
	return c.Conn.Close()
}
