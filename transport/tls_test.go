package transport

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// newTLS returns a configuration for loopback that trusts only itself.
func newTLS(t testing.TB) *tls.Config {
	public, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	must(t, err)
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		RootCAs:      trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
	}
}

func tlsConfigs(t testing.TB) []Config {
	all := configs(t, 2)
	all[0].TLS = newTLS(t)
	all[1].TLS = all[0].TLS
	return all
}

// relay puts itself between worker 1 and worker 0 for one connection. The
// function that it returns waits for the end, and gives both directions' bytes.
func relay(t *testing.T, all []Config) func() []byte {
	front, back := listen(t), dialBare(t, all[1])
	all[1].Addresses = []string{front.Addr().String(), all[1].Addresses[1]}
	var up, down bytes.Buffer
	var copying sync.WaitGroup
	pass := func(to, from net.Conn, seen io.Writer) {
		_, _ = io.Copy(io.MultiWriter(seen, to), from)
		_ = to.(*net.TCPConn).CloseWrite()
	}
	copying.Go(func() {
		if conn, err := front.Accept(); err == nil {
			t.Cleanup(func() { _ = conn.Close() })
			copying.Go(func() { pass(conn, back, &down) })
			pass(back, conn, &up)
		}
	})
	return func() []byte {
		copying.Wait()
		return append(up.Bytes(), down.Bytes()...)
	}
}

func TestARelaySeesPlaintextOnlyWithoutTLS(t *testing.T) {
	for _, all := range [][]Config{configs(t, 2), tlsConfigs(t)} {
		seen := relay(t, all)
		a, b := pair(t, all)
		a.send(1, 0, "a private tuple")
		b.expect("data", "a private tuple")
		b.Mesh.Control(0, []byte("a private ack"))
		a.expect("control", "a private ack")
		b.stop()
		wire := seen()
		for _, text := range []string{"a private tuple", "a private ack", "SHAMAL"} {
			if visible := bytes.Contains(wire, []byte(text)); visible != (all[0].TLS == nil) {
				t.Errorf("with TLS %t, %q was visible: %t", all[0].TLS != nil, text, visible)
			}
		}
	}
}

func TestSmallFramesFillTLSRecords(t *testing.T) {
	const frames, size = 10_000, 100
	all := tlsConfigs(t)
	seen := relay(t, all)
	a, b := newWorker(t, all[0]).start(), newWorker(t, all[1])
	payload := strings.Repeat("f", size)
	for range frames {
		b.Mesh.Control(0, []byte(payload))
	}
	b.start()
	a.expect("up", "")
	for range frames {
		a.expect("control", payload)
	}
	b.stop()
	records := 0
	for wire := seen(); len(wire) > 0; records++ {
		wire = wire[5+int(binary.BigEndian.Uint16(wire[3:])):]
	}
	const forHandshakes = 22
	if full := frames * (headerSize + size) / maxRecord; records < full || records > full+forHandshakes {
		t.Errorf("%d records carried what fills %d", records, full)
	}
}

func TestTLSThatDoesNotMatchIsRefusedWithTheReason(t *testing.T) {
	for name, c := range map[string]struct {
		spoil            func(listener, dialer *Config)
		listener, dialer string
	}{
		"another key":    {func(_, d *Config) { d.TLS = newTLS(t) }, "TLS was refused", "TLS was refused"},
		"another secret": {func(_, d *Config) { d.Secret = []byte("other") }, "this worker's secret", "this worker's secret"},
		"plain dialer":   {spoil: func(_, d *Config) { d.TLS = nil }, listener: string(errLacksTLS)},
		"plain listener": {spoil: func(l, _ *Config) { l.TLS = nil }, listener: string(errWantsTLS)},
	} {
		t.Run(name, func(t *testing.T) {
			all := tlsConfigs(t)
			c.spoil(&all[0], &all[1])
			a, b := newWorker(t, all[0]).start(), newWorker(t, all[1]).start()
			a.expectLog(c.listener)
			if c.dialer != "" {
				b.expectLog(c.dialer)
			}
			a.expectNoEvent()
			b.expectNoEvent()
		})
	}
}

func TestTLSDeliversAllOnStoppingAndReconnects(t *testing.T) {
	for restarted := range 2 {
		all := tlsConfigs(t)
		survivor := newWorker(t, all[1-restarted]).start()
		for _, size := range []int{1, maxRecord, 3 << 20} {
			w := newWorker(t, inherit(t, all[restarted])).start()
			payload := strings.Repeat("z", size)
			w.send(1-restarted, 0, payload)
			w.stop()
			survivor.expect("up", "")
			survivor.expect("data", payload)
			survivor.expect("down", "")
		}
	}
}

func TestTLSHandshakesAreBoundedInTimeAndNumber(t *testing.T) {
	all := tlsConfigs(t)
	all[0].HeartbeatTimeout = 50 * time.Millisecond
	newWorker(t, all[0]).start()
	expectClosed(t, dialBare(t, all[1]))

	all = tlsConfigs(t)
	all[1].HeartbeatTimeout = 50 * time.Millisecond
	newWorker(t, all[1]).start().expectLog("deadline exceeded")

	all = tlsConfigs(t)
	a := newWorker(t, all[0]).start()
	oldest := dialBare(t, all[1])
	for range maxStrangers + 10 {
		dialBare(t, all[1])
	}
	expectClosed(t, oldest)
	newWorker(t, all[1]).start()
	a.expect("up", "")
}

func TestStalledTLSPeerDoesNotHoldUpRun(t *testing.T) {
	all := tlsConfigs(t)
	a := newWorker(t, all[0]).start()
	_, err := greet(secureDialed(dialBare(t, all[1]), all[1].TLS, all[1].Addresses[0]), &all[1], 0)
	must(t, err)
	a.expect("up", "")
	must(t, a.Send(t.Context(), 1, 0, slices.Repeat([][]byte{make([]byte, 1<<20)}, 16)...))
	a.stop()
	a.expect("down", "")
}

// A write is what could block, so there must be none.
func TestClosingTLSWritesNothing(t *testing.T) {
	all := tlsConfigs(t)
	raw := dialBare(t, all[1])
	accepted, err := all[0].Listener.Accept()
	must(t, err)
	defer accepted.Close()
	client := secureDialed(raw, all[1].TLS, all[1].Addresses[0]).(*tlsConn)
	all[0].TLS.SessionTicketsDisabled = true
	server := secureAccepted(accepted, all[0].TLS).(*tlsConn)
	done := make(chan error, 1)
	go func() { done <- client.negotiate() }()
	must(t, server.negotiate())
	must(t, receive(t, done))
	must(t, server.Close())
	if got := expectClosed(t, raw); len(got) > 0 {
		t.Errorf("Close wrote %d bytes", len(got))
	}
}
