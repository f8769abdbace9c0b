package transport

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net"
	"os"
	"strings"
	"testing"
	"time"
)

// inherit duplicates a listener, as a supervisor does for each worker it starts.
func inherit(t *testing.T, config Config) Config {
	t.Helper()
	file, err := config.Listener.(*net.TCPListener).File()
	must(t, err)
	defer file.Close()
	config.Listener, err = net.FileListener(file)
	must(t, err)
	return config
}

// expectClosed reads to the end of conn, and returns what came.
func expectClosed(t *testing.T, conn net.Conn) []byte {
	t.Helper()
	got, err := io.ReadAll(conn)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the connection stayed open")
	}
	return got
}

func TestRestartedWorkerGetsFreshCreditAndWaitingFrames(t *testing.T) {
	for name, restarted := range map[string]int{"listener": 0, "dialer": 1} {
		t.Run(name, func(t *testing.T) {
			all := configs(t, 2)
			survivor := newWorker(t, all[1-restarted]).start()
			first := newWorker(t, inherit(t, all[restarted])).start()
			survivor.expect("up", "")
			first.expect("up", "")
			survivor.send(restarted, 0, wholeWindow)
			first.expect("data", wholeWindow)
			blocked := survivor.sendLater(t.Context(), restarted, 0, "waited")

			first.stop()
			survivor.expect("down", "")
			if got := survivor.Backlog(restarted, 1); got != math.MaxInt32 {
				t.Errorf("the backlog of a peer that is down is %d", got)
			}
			survivor.Mesh.Control(restarted, []byte("while down"))

			second := newWorker(t, inherit(t, all[restarted])).start()
			second.expect("up", "")
			second.expect("control", "while down")
			second.expect("data", "waited")
			must(t, receive(t, blocked))
			if got := survivor.Backlog(restarted, 0); got != len("waited") {
				t.Errorf("the backlog on the new connection is %d", got)
			}
		})
	}
}

func TestDialerKeepsTryingUntilAWorkerAnswers(t *testing.T) {
	all := configs(t, 2)
	b := newWorker(t, all[1]).start()
	for range 3 {
		conn, err := all[0].Listener.Accept()
		must(t, err)
		must(t, conn.Close())
	}
	b.expectNoEvent()
	newWorker(t, all[0]).start()
	b.expect("up", "")
}

func TestNewConnectionReplacesOldAndVoidsItsReceipts(t *testing.T) {
	all := configs(t, 2)
	a := newWorker(t, all[0]).start()
	old := dialAs(t, all[1])
	write(t, old, frame(frameData, 0, "old"))
	a.expect("up", "")
	stale := a.expect("data", "old")

	conn := dialAs(t, all[1])
	write(t, conn, frame(frameData, 0, "newer"))
	a.expect("down", "")
	a.expect("up", "")
	fresh := a.expect("data", "newer")
	expectClosed(t, old)

	a.Release(1, 0, stale.receipt, 3)
	a.Release(1, 0, fresh.receipt, 1)
	got, err := newFrameReader(conn, 4).header()
	must(t, err)
	if want := (header{frameGrant, 0, 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	must(t, conn.Close())
}

func TestBrokenRulesDropTheConnection(t *testing.T) {
	for cause, stream := range map[string][]byte{
		"overran its credit":    append(frame(frameData, 1, wholeWindow), frame(frameData, 1, "x")...),
		"was owed only 0":       header{frameGrant, 0, 1}.appendTo(nil),
		"unknown kind 9":        frame(9, 0, ""),
		"task 4, but there are": frame(frameData, 4, ""),
		"over the limit":        header{frameControl, 0, maxPayload + 1}.appendTo(nil),
		"heartbeat claims":      frame(frameHeartbeat, 0, "x"),
		"refused: cannot":       frame(frameControl, 0, "poison"),
		"cannot digest poison":  frame(frameData, 0, "poison"),
	} {
		t.Run(cause, func(t *testing.T) {
			all := configs(t, 2)
			a := newWorker(t, all[0]).start()
			conn := dialAs(t, all[1])
			write(t, conn, append(stream, frame(frameControl, 0, "after")...))
			expectClosed(t, conn)
			a.expectLog(cause)
			for e := receive(t, a.events); e.what != "down"; e = receive(t, a.events) {
				if e.payload == "x" || e.payload == "after" {
					t.Errorf("%q was delivered", e.payload)
				}
			}
		})
	}
}

func TestSilentPeerIsDropped(t *testing.T) {
	all := configs(t, 2)
	all[0].HeartbeatTimeout = 500 * time.Millisecond
	a := newWorker(t, all[0]).start()
	start := time.Now()
	expectClosed(t, dialAs(t, all[1]))
	if waited := time.Since(start); waited < all[0].HeartbeatTimeout {
		t.Errorf("dropped after only %v", waited)
	}
	a.expect("up", "")
	a.expect("down", "")
	a.expectLog("silent for 500ms")
}

func TestHeartbeatsOrASlowFrameKeepAConnectionUp(t *testing.T) {
	const beats = 25 // well past the timeout of ten
	all := configs(t, 2)
	all[0].HeartbeatInterval = 50 * time.Millisecond
	a := newWorker(t, all[0]).start()
	conn := dialAs(t, all[1])
	frames := newFrameReader(conn, 4)
	answerBeats := func(with []byte) {
		for range beats {
			if h, err := frames.header(); err != nil || h.kind != frameHeartbeat {
				t.Fatalf("got %+v and %v, want a heartbeat", h, err)
			}
			write(t, conn, with)
		}
	}
	answerBeats(frame(frameHeartbeat, 0, ""))
	write(t, conn, header{frameControl, 0, beats}.appendTo(nil))
	answerBeats([]byte("s"))
	a.expect("up", "")
	a.expect("control", strings.Repeat("s", beats))
	must(t, conn.Close())
}

func TestStalledPeerIsDroppedWithWhatWasQueuedForIt(t *testing.T) {
	all := configs(t, 2)
	a := newWorker(t, all[0]).start()
	dialAs(t, all[1]) // and never read
	a.expect("up", "")
	mebibyte := make([]byte, 1<<20)
	for sent := 0; a.Backlog(1, 0) == 0; sent += len(mebibyte) {
		if sent > 4*maxUnmetered {
			t.Fatalf("still up with %d bytes unread", sent)
		}
		a.Mesh.Control(1, mebibyte)
	}
	a.expect("down", "")
	a.expectLog("already wait for the peer")

	a.Mesh.Control(1, []byte("fresh"))
	b := newWorker(t, all[1]).start()
	b.expect("up", "")
	b.expect("control", "fresh")
}

func TestStalledPeerDoesNotHoldUpRun(t *testing.T) {
	all := configs(t, 2)
	a := newWorker(t, all[0]).start()
	dialAs(t, all[1])
	a.expect("up", "")
	a.send(1, 0, strings.Repeat("x", 16<<20))
	a.stop()
	a.expect("down", "")
}

func TestControlForADownPeerIsBoundedAndCounted(t *testing.T) {
	const fit, extra = maxUnmetered >> 20, 3
	all := configs(t, 2)
	a := newWorker(t, all[0])
	a.onUp = func(peer int) { a.Mesh.Control(peer, []byte("from Up")) }
	payload := make([]byte, 1<<20)
	for i := range fit + extra {
		binary.BigEndian.PutUint32(payload, uint32(i))
		a.Mesh.Control(1, payload)
	}
	a.start()
	b := newWorker(t, all[1]).start()
	b.expect("up", "")
	for i := range fit {
		binary.BigEndian.PutUint32(payload, uint32(i))
		b.expect("control", string(payload))
	}
	b.expect("control", "from Up")
	a.expectLog("count:3")
}
