package transport

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience bounds a wait for something that should happen at once.
const patience = 20 * time.Second

const testWindow = 1000

type event struct {
	what       string // up, down, data or control
	peer, task int
	payload    string
	receipt    uint64
}

// worker is a mesh on a loopback socket that records its handler's calls, and
// fails the test if they break the order that Handler promises.
type worker struct {
	*Mesh
	t      testing.TB
	events chan event
	logs   *observer.ObservedLogs
	onUp   func(peer int)
	stop   func()

	mu sync.Mutex
	up map[int]bool
}

func (w *worker) record(e event, wasUp, isUp bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.up[e.peer] != wasUp {
		w.t.Errorf("%s for peer %d came while up was %t", e.what, e.peer, w.up[e.peer])
	}
	w.up[e.peer] = isUp
	w.events <- e
}

func (w *worker) Up(peer int) {
	w.record(event{what: "up", peer: peer}, false, true)
	if w.onUp != nil {
		w.onUp(peer)
	}
}

func (w *worker) Down(peer int) { w.record(event{what: "down", peer: peer}, true, false) }

func (w *worker) Data(peer, task int, payload []byte, receipt uint64) error {
	w.record(event{"data", peer, task, string(payload), receipt}, true, true)
	return refusePoison(payload)
}

func (w *worker) Control(peer int, payload []byte) error {
	w.record(event{what: "control", peer: peer, payload: string(payload)}, true, true)
	return refusePoison(payload)
}

func refusePoison(payload []byte) error {
	if string(payload) == "poison" {
		return fmt.Errorf("cannot digest %s", payload)
	}
	return nil
}

func listen(t testing.TB) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// configs describes a mesh of n workers, each with a listener of its own.
func configs(t testing.TB, n int) []Config {
	all, addresses := make([]Config, n), make([]string, n)
	for i := range all {
		listener := listen(t)
		addresses[i] = listener.Addr().String()
		all[i] = Config{
			Self: i, Addresses: addresses, Listener: listener, Secret: []byte("open sesame"),
			Epoch: 7, Window: testWindow, Channels: 4, HeartbeatTimeout: 10 * patience,
		}
	}
	return all
}

func newWorker(t testing.TB, config Config) *worker {
	t.Helper()
	core, logs := observer.New(zap.DebugLevel)
	w := &worker{t: t, events: make(chan event, 1<<14), logs: logs, up: map[int]bool{}}
	if config.Handler == nil {
		config.Handler = w
	}
	config.Log = zap.New(core)
	var err error
	w.Mesh, err = New(config)
	must(t, err)
	return w
}

func (w *worker) start() *worker {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- w.Run(ctx) }()
	w.stop = sync.OnceFunc(func() {
		cancel()
		must(w.t, receive(w.t, done))
		for peer, up := range w.up {
			if up {
				w.t.Errorf("Run returned with no Down for peer %d", peer)
			}
		}
	})
	w.t.Cleanup(w.stop)
	return w
}

// pair returns workers 0 and 1, connected.
func pair(t testing.TB, all []Config) (a, b *worker) {
	t.Helper()
	a, b = newWorker(t, all[0]).start(), newWorker(t, all[1]).start()
	a.expect("up", "")
	b.expect("up", "")
	return a, b
}

func (w *worker) expect(what, payload string) event {
	w.t.Helper()
	e := receive(w.t, w.events)
	if e.what != what || e.payload != payload {
		w.t.Fatalf("got %s %.40q (%d bytes), want %s %.40q (%d bytes)", e.what, e.payload, len(e.payload), what, payload, len(payload))
	}
	return e
}

func (w *worker) expectNoEvent() {
	w.t.Helper()
	if len(w.events) > 0 {
		w.t.Fatalf("unexpected event: %.40v", <-w.events)
	}
}

func (w *worker) expectLog(text string) {
	w.t.Helper()
	eventually(w.t, "a log of "+text, func() bool {
		return w.logs.Filter(func(e observer.LoggedEntry) bool {
			return strings.Contains(fmt.Sprint(e.Message, e.ContextMap()), text)
		}).Len() > 0
	})
}

func (w *worker) send(peer, task int, payload string) {
	w.t.Helper()
	must(w.t, receive(w.t, w.sendLater(w.t.Context(), peer, task, payload)))
}

func (w *worker) sendLater(ctx context.Context, peer, task int, payload string) <-chan error {
	done := make(chan error, 1)
	go func() { done <- w.Send(ctx, peer, task, []byte(payload)) }()
	return done
}

// awaitBlocked waits for the first Send ever to block on a task of worker 1.
func (w *worker) awaitBlocked(task int) {
	w.t.Helper()
	eventually(w.t, "Send to block", func() bool {
		p := w.peers[1]
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.retry[task] != nil
	})
}

// dialBare connects to worker 0 with no mesh behind the socket.
func dialBare(t testing.TB, config Config) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", config.Addresses[0])
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

// dialAs passes the handshake with worker 0, and leaves the rest to the test.
func dialAs(t testing.TB, config Config) net.Conn {
	t.Helper()
	conn := dialBare(t, config)
	_, err := greet(conn, &config, 0)
	must(t, err)
	return conn
}

func write(t testing.TB, conn net.Conn, b []byte) {
	t.Helper()
	_, err := conn.Write(b)
	must(t, err)
}

func frame(kind frameKind, task int, payload string) []byte {
	return append(header{kind, task, len(payload)}.appendTo(nil), payload...)
}

func receive[T any](t testing.TB, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(patience):
		t.Fatal("nothing came")
		return *new(T)
	}
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	poll := time.Tick(time.Millisecond)
	for deadline := time.Now().Add(patience); !condition(); <-poll {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
