package transport

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"net"
	"testing"
	"time"
)

func TestWorkersThatDisagreeBothSayWhy(t *testing.T) {
	for cause, spoil := range map[string]func(dialer *Config){
		"secret":              func(c *Config) { c.Secret = []byte("open barley") },
		"epoch 8":             func(c *Config) { c.Epoch++ },
		"channels":            func(c *Config) { c.Channels++ },
		"check the addresses": func(c *Config) { c.Self, c.Addresses = 2, []string{listen(t).Addr().String(), c.Addresses[0], ""} },
	} {
		t.Run(cause, func(t *testing.T) {
			all := configs(t, 2)
			spoil(&all[1])
			workers := []*worker{newWorker(t, all[0]).start(), newWorker(t, all[1]).start()}
			for _, w := range workers {
				w.expectLog(cause)
				w.expectNoEvent()
			}
		})
	}
}

func TestAnotherVersionIsNamedOnBothSides(t *testing.T) {
	const cause = "speaks transport version 3, and this worker version 2"
	future := []byte("SHAMAL\x00\x03") // whatever follows may be of any length

	all := configs(t, 2)
	a := newWorker(t, all[0]).start()
	conn := dialBare(t, all[1])
	write(t, conn, future)
	if reply := expectClosed(t, conn); !bytes.HasPrefix(reply, []byte("SHAMAL\x00\x02")) {
		t.Errorf("the reply %q does not give the listener's version", reply)
	}
	a.expectLog(cause)

	all = configs(t, 2)
	b := newWorker(t, all[1]).start()
	conn, err := all[0].Listener.Accept()
	must(t, err)
	defer conn.Close()
	write(t, conn, future)
	b.expectLog(cause)
}

func TestOnlyAHigherIndexInTheMeshMayDial(t *testing.T) {
	all := configs(t, 2)
	a := newWorker(t, all[0]).start()
	for _, all[1].Self = range []int{0, 2} {
		if _, err := greet(dialBare(t, all[1]), &all[1], 0); err == nil {
			t.Errorf("worker %d was let in", all[1].Self)
		}
	}
	a.expectLog("may not dial")
	a.expectNoEvent()
}

func TestAnotherProtocolGetsNoReply(t *testing.T) {
	all := configs(t, 2)
	a := newWorker(t, all[0]).start()
	conn := dialBare(t, all[1])
	write(t, conn, []byte("GET / HTTP/1.1\r\n\r\n"))
	if reply := expectClosed(t, conn); len(reply) > 0 {
		t.Errorf("got %q", reply)
	}
	a.expectLog("not a Shamal worker")
}

// recordHandshake returns what each side of a good handshake sent.
func recordHandshake(t *testing.T, dialer Config) (conn net.Conn, sent, received []byte) {
	conn = dialBare(t, dialer)
	var out, in bytes.Buffer
	_, err := greet(readWriter{io.TeeReader(conn, &in), io.MultiWriter(conn, &out)}, &dialer, 0)
	must(t, err)
	return conn, out.Bytes(), in.Bytes()
}

type readWriter struct {
	io.Reader
	io.Writer
}

func TestRecordedHandshakeIsOfNoUse(t *testing.T) {
	all := configs(t, 2)
	a := newWorker(t, all[0]).start()
	live, sent, received := recordHandshake(t, all[1])
	defer live.Close()
	a.expect("up", "")
	if bytes.Contains(sent, all[0].Secret) || bytes.Contains(received, all[0].Secret) {
		t.Error("the secret was sent")
	}

	again := dialBare(t, all[1])
	write(t, again, sent)
	if reply := expectClosed(t, again); !bytes.HasSuffix(reply, make([]byte, sha256.Size)) {
		t.Errorf("the listener answered a replay with %x", reply)
	}
	write(t, live, frame(frameControl, 0, "undisturbed"))
	a.expect("control", "undisturbed")

	if _, err := greet(readWriter{bytes.NewReader(received), io.Discard}, &all[1], 0); !errors.Is(err, errSecret) {
		t.Errorf("the dialer answered a replay with %v", err)
	}
}

func TestDialerRefusesItsOwnProofReflected(t *testing.T) {
	all := configs(t, 2)
	b := newWorker(t, all[1]).start()
	conn, err := all[0].Listener.Accept()
	must(t, err)
	defer conn.Close()
	_, err = readHello(conn)
	must(t, err)
	write(t, conn, newHello(&all[0], 1).encode())
	_, err = io.CopyN(conn, conn, sha256.Size)
	must(t, err)
	b.expectLog("secret")
	b.expectNoEvent()
}

func TestStaleAndSilentCallersDoNotKeepAPeerOut(t *testing.T) {
	all := configs(t, 2)
	for range 5 { // left in the backlog while no worker ran
		conn := dialBare(t, all[1])
		write(t, conn, newHello(&all[1], 0).encode())
		must(t, conn.Close())
	}
	a := newWorker(t, all[0]).start()
	oldest := dialBare(t, all[1])
	for range maxStrangers + 10 {
		dialBare(t, all[1])
	}
	expectClosed(t, oldest)
	a.expectNoEvent()

	b := newWorker(t, all[1]).start()
	b.send(0, 0, "through")
	a.expect("up", "")
	a.expect("data", "through")
}

func TestHandshakeHasADeadlineOnBothSides(t *testing.T) {
	all := configs(t, 2)
	all[0].HeartbeatTimeout = 50 * time.Millisecond
	newWorker(t, all[0]).start()
	expectClosed(t, dialBare(t, all[1]))

	all = configs(t, 2)
	all[1].HeartbeatTimeout = 50 * time.Millisecond
	b := newWorker(t, all[1]).start()
	b.expectLog("cannot connect to peer")
}
