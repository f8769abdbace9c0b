//go:build toolchains && linux

package cluster_test

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// namespace is a network of the test's own. Nothing leads from it to the machine's interfaces.
type namespace struct {
	site *site
	name string
}

func (s *site) ip(args ...string) {
	s.t.Helper()
	if err := runTool(append([]string{"ip"}, args...)...); err != nil {
		s.t.Fatalf("this test needs iproute2, and the right to make network namespaces: %v", err)
	}
}

func (s *site) newNamespace() namespace {
	s.t.Helper()
	n := namespace{s, "shamal-test-" + rand.Text()}
	s.ip("netns", "add", n.name)
	s.t.Cleanup(func() { s.ip("netns", "delete", n.name) })
	n.ip("link", "set", "dev", "lo", "up")
	return n
}

func (n namespace) ip(args ...string) {
	n.site.t.Helper()
	n.site.ip(append([]string{"-netns", n.name}, args...)...)
}

func (n namespace) takeAddress(device, address string) {
	n.ip("address", "add", address+"/24", "dev", device)
	n.ip("link", "set", "dev", device, "up")
}

// newHub has a bridge, which others are attached to.
func (s *site) newHub(address string) namespace {
	hub := s.newNamespace()
	hub.ip("link", "add", "name", "hub", "type", "bridge")
	hub.takeAddress("hub", address)
	return hub
}

// attach makes a namespace with a cable to a port of this one's bridge.
func (n namespace) attach(port, address string) namespace {
	spoke := n.site.newNamespace()
	n.ip("link", "add", "name", port, "type", "veth", "peer", "name", "cable", "netns", spoke.name)
	spoke.takeAddress("cable", address)
	n.connect(port)
	return spoke
}

func (n namespace) connect(port string) { n.ip("link", "set", "dev", port, "master", "hub", "up") }

// cut leaves the link up, so that packets vanish and neither end is told.
func (n namespace) cut(port string) { n.ip("link", "set", "dev", port, "nomaster") }

// enter starts a command line that runs in the namespace, as the same process.
func (n namespace) enter() []string { return []string{"ip", "netns", "exec", n.name} }

func (n namespace) dial(ctx context.Context, address string) (conn net.Conn, err error) {
	file, err := os.Open("/var/run/netns/" + n.name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // It stays locked, so that the thread ends with the goroutine.
		if err = unix.Setns(int(file.Fd()), unix.CLONE_NEWNET); err == nil {
			conn, err = new(net.Dialer).DialContext(ctx, "tcp", address)
		}
	}()
	<-done
	return conn, err
}
