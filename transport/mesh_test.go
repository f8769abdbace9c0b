package transport

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

var wholeWindow = strings.Repeat("w", testWindow)

func TestEveryWorkerReachesEveryOther(t *testing.T) {
	var workers []*worker
	for _, config := range configs(t, 4) {
		workers = append(workers, newWorker(t, config).start())
	}
	for from, w := range workers {
		for to := range workers {
			if to != from {
				must(t, w.Send(t.Context(), to, from, fmt.Append(nil, from), nil, []byte(" to "), fmt.Append(nil, to)))
			}
		}
	}
	for to, w := range workers {
		for heard := map[int]bool{}; len(heard) < len(workers)-1; {
			if e := receive(t, w.events); e.what != "up" {
				if want := fmt.Sprint(e.peer, " to ", to); e.payload != want || e.task != e.peer || heard[e.peer] {
					t.Fatalf("got %+v, want %q once", e, want)
				}
				heard[e.peer] = true
			}
		}
	}
}

func TestDataAndControlKeepOneOrderForEachSender(t *testing.T) {
	const senders, frames = 6, 500
	all := configs(t, 2)
	all[1].Window = 40 // so that senders often wait, three to a task
	a, b := pair(t, all)
	var running sync.WaitGroup
	for sender := range senders {
		running.Go(func() {
			var reused []byte
			for i := range frames {
				if reused = fmt.Append(reused[:0], sender, i); i%5 == 4 {
					a.Mesh.Control(1, reused)
				} else if err := a.Send(t.Context(), 1, sender%2, reused); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	t.Cleanup(running.Wait)
	var next [senders]int
	for range senders * frames {
		e := receive(t, b.events)
		var sender, i int
		if _, err := fmt.Sscan(e.payload, &sender, &i); err != nil || i != next[sender] || (e.what == "control") != (i%5 == 4) {
			t.Fatalf("got %+v when expecting %v", e, next)
		}
		next[sender]++
		if e.what == "data" {
			b.Release(0, e.task, e.receipt, len(e.payload))
		}
	}
	eventually(t, "all credit to return", func() bool { return a.Backlog(1, 0)+a.Backlog(1, 1) == 0 })
}

func TestSlowTaskBlocksNeitherNeighboursNorControl(t *testing.T) {
	a, b := pair(t, configs(t, 2))
	a.send(1, 3, "opens the connection")
	b.expect("data", "opens the connection")
	a.send(1, 0, wholeWindow)
	held := b.expect("data", wholeWindow)
	blocked := a.sendLater(t.Context(), 1, 0, "late")
	a.awaitBlocked(0)

	a.send(1, 1, "neighbour")
	a.Mesh.Control(1, []byte("ack"))
	b.expect("data", "neighbour")
	b.expect("control", "ack")
	if got := a.Backlog(1, 0); got != testWindow || len(blocked) != 0 {
		t.Fatalf("the backlog is %d and %d sends ended, want %d and none", got, len(blocked), testWindow)
	}

	b.Release(0, 0, held.receipt, 1)
	must(t, receive(t, blocked))
	b.expect("data", "late")
	if got, want := a.Backlog(1, 0), testWindow-1+len("late"); got != want {
		t.Errorf("the backlog is %d, want %d", got, want)
	}
}

func TestOneGrantWakesEverySenderItCanPayFor(t *testing.T) {
	a, b := pair(t, configs(t, 2))
	a.send(1, 0, wholeWindow)
	held := b.expect("data", wholeWindow)
	var sends []<-chan error
	for range 20 {
		sends = append(sends, a.sendLater(t.Context(), 1, 0, "x"))
	}
	a.awaitBlocked(0)
	b.Release(0, 0, held.receipt, testWindow)
	for _, done := range sends {
		must(t, receive(t, done))
	}
}

func TestFramesOfAnySizePassWhole(t *testing.T) {
	a, b := pair(t, configs(t, 2))
	var text []byte
	for i := 0; len(text) < 5<<20; i++ {
		text = strconv.AppendInt(text, int64(i), 36)
	}
	for _, size := range []int{0, 1, chunkSize - headerSize, chunkSize, readBufferSize, readBufferSize + 1, 5 << 20, maxKeptBuffer, 3} {
		payload := string(text[len(text)-size:])
		a.send(1, 2, payload)
		a.Mesh.Control(1, []byte(payload))
		b.Release(0, 2, b.expect("data", payload).receipt, size)
		b.expect("control", payload)
	}
}

func TestFrameAtTheLimitPasses(t *testing.T) {
	all, s := configs(t, 2), &sink{control: make(chan struct{}, 1)}
	all[1].Handler = s
	a, b := newWorker(t, all[0]).start(), newWorker(t, all[1])
	s.mesh = b.Mesh
	b.start()
	must(t, a.Send(t.Context(), 1, 0, slices.Repeat([][]byte{make([]byte, 1<<20)}, maxPayload>>20)...))
	a.Mesh.Control(1, nil)
	receive(t, s.control)
	eventually(t, "the frame's release", func() bool { return a.Backlog(1, 0) == 0 })
	a.expect("up", "")
	a.expectNoEvent()
}

func TestSendRefusesWhatCannotBeSent(t *testing.T) {
	a := newWorker(t, configs(t, 2)[0])
	parts, mebibyte := [][]byte{{1}}, make([]byte, 1<<20)
	for range maxPayload >> 20 {
		parts = append(parts, mebibyte)
	}
	err := a.Send(t.Context(), 1, 0, parts...)
	if err == nil || !strings.Contains(err.Error(), "134217729 bytes is over the limit of 134217728") {
		t.Errorf("an oversized frame gave %v", err)
	}
	for _, to := range [][2]int{{0, 0}, {-1, 0}, {2, 0}, {1, -1}, {1, 4}} {
		if err := a.Send(t.Context(), to[0], to[1]); err == nil || a.Backlog(to[0], to[1]) != math.MaxInt32 {
			t.Errorf("worker and task %v were taken to exist", to)
		}
		a.Release(to[0], to[1], 1, 1)
	}
	a.Mesh.Control(2, nil)
	a.expectLog("not a peer")
}

func TestBlockedSendEndsWithItsContextOrTheMesh(t *testing.T) {
	a := newWorker(t, configs(t, 2)[0]).start()
	ctx, cancel := context.WithCancel(t.Context())
	first, second := a.sendLater(ctx, 1, 0, "x"), a.sendLater(t.Context(), 1, 1, "x")
	a.awaitBlocked(0)
	a.awaitBlocked(1)
	cancel()
	if err := receive(t, first); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled Send gave %v", err)
	}
	a.stop()
	for _, err := range []error{receive(t, second), a.Send(t.Context(), 1, 0)} {
		if !errors.Is(err, net.ErrClosed) {
			t.Errorf("Send on a stopped mesh gave %v", err)
		}
	}
}

func TestWaitingControlComesFirstThenUpsThenData(t *testing.T) {
	all := configs(t, 2)
	a := newWorker(t, all[0])
	a.onUp = func(peer int) { a.Mesh.Control(peer, []byte("from Up")) }
	blocked := a.sendLater(t.Context(), 1, 0, "waited")
	a.awaitBlocked(0)
	a.Mesh.Control(1, []byte("before Run"))
	a.start()
	b := newWorker(t, all[1]).start()
	b.expect("up", "")
	b.expect("control", "before Run")
	b.expect("control", "from Up")
	b.expect("data", "waited")
	must(t, receive(t, blocked))
}

func TestStoppingDeliversWhatWasQueued(t *testing.T) {
	a, b := pair(t, configs(t, 2))
	last := strings.Repeat("z", 1<<20)
	a.send(1, 0, last)
	a.Mesh.Control(1, []byte("end"))
	a.stop()
	b.expect("data", last)
	b.expect("control", "end")
	b.expect("down", "")
}

func TestRunClosesItsListenerAndRunsOnce(t *testing.T) {
	config := configs(t, 2)[0]
	a := newWorker(t, config).start()
	a.stop()
	if _, err := config.Listener.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("Accept after Run gave %v", err)
	}
	if err := a.Run(t.Context()); err == nil {
		t.Error("a second Run succeeded")
	}
}

func TestRunFailsIfItsListenerIsClosed(t *testing.T) {
	config := configs(t, 2)[0]
	must(t, config.Listener.Close())
	if err := newWorker(t, config).Run(t.Context()); !errors.Is(err, net.ErrClosed) {
		t.Errorf("Run gave %v", err)
	}
}

func TestNewNamesTheBadSetting(t *testing.T) {
	for setting, spoil := range map[string]func(*Config){
		"Self":             func(c *Config) { c.Self = 3 },
		"Listener":         func(c *Config) { c.Listener = nil },
		"Secret":           func(c *Config) { c.Secret = nil },
		"Window":           func(c *Config) { c.Window = 0 },
		"Channels":         func(c *Config) { c.Channels = 0 },
		"Handler":          func(c *Config) { c.Handler = nil },
		"Addresses[0]":     func(c *Config) { c.Addresses[0] = "no port" },
		"HeartbeatTimeout": func(c *Config) { c.HeartbeatInterval, c.HeartbeatTimeout = time.Second, time.Second },
	} {
		config := configs(t, 3)[1]
		config.Handler = &worker{}
		spoil(&config)
		if _, err := New(config); err == nil || !strings.Contains(err.Error(), "Config."+setting) {
			t.Errorf("a bad %s gave %v", setting, err)
		}
	}
}
