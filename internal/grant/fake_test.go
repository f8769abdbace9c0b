package grant

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// refused checks that err is a refusal that asks for flag.
func refused(t *testing.T, err error, flag string) {
	t.Helper()
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok || refusal.Flag != flag || flag != "" && !strings.Contains(err.Error(), "`"+flag+"` of `shamal tenant update`") {
		t.Errorf("got %v, want a refusal that asks for %q", err, flag)
	}
}

// network is a resolver, a dialler and a listener, all in memory.
type network struct {
	mu               sync.Mutex
	names            map[string]string
	resolved, dialed []string
	// onResolve and onDial run in the middle of each.
	onResolve func()
	onDial    func(address string) error
	accepted  chan net.Conn
	closed    chan struct{}
	closing   sync.Once
}

// fakeGate has names that stand for addresses, separated by spaces.
func fakeGate(grants *Grants, names map[string]string) (*Gate, *network) {
	g, n := NewGate(grants), &network{names: names, accepted: make(chan net.Conn, 1024), closed: make(chan struct{})}
	g.resolve, g.dial = n.resolve, n.dial
	return g, n
}

func hosts(patterns ...string) *Grants { return &Grants{Hosts: patterns} }

func (n *network) resolve(_ context.Context, _, name string) (addrs []netip.Addr, _ error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.resolved = append(n.resolved, name)
	for text := range strings.FieldsSeq(n.names[name]) {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	if n.onResolve != nil {
		n.onResolve()
	}
	return addrs, nil
}

func (n *network) dial(_ context.Context, _, address string) (net.Conn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dialed = append(n.dialed, address)
	if n.onDial != nil {
		if err := n.onDial(address); err != nil {
			return nil, err
		}
	}
	near, far := net.Pipe()
	n.accepted <- far
	remote, _ := netip.ParseAddrPort(address)
	return pipe{near, remote}, nil
}

func (n *network) dials() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.dialed)
}

func (n *network) Accept() (net.Conn, error) {
	select {
	case c := <-n.accepted:
		return c, nil
	case <-n.closed:
		return nil, net.ErrClosed
	}
}

func (n *network) Close() error   { n.closing.Do(func() { close(n.closed) }); return nil }
func (n *network) Addr() net.Addr { return &net.TCPAddr{} }

type pipe struct {
	net.Conn
	remote netip.AddrPort
}

func (p pipe) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(p.remote) }
