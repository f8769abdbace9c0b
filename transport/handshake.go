package transport

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
)

// The handshake is four messages of fixed size:
//
//	dialer    hello
//	listener  hello
//	dialer    HMAC-SHA256(secret, 'D', both hellos)
//	listener  HMAC-SHA256(secret, 'L', both hellos), or zeros to refuse
//
// A proof covers a fresh nonce from each side, so it cannot be replayed, and a
// role, so it cannot be reflected. The listener signs nothing for a stranger.
const (
	protocolVersion = 2

	roleDialer   = 'D'
	roleListener = 'L'
)

var magic = [6]byte{'S', 'H', 'A', 'M', 'A', 'L'}

// preamble starts the hello of every version.
type preamble struct {
	Magic   [6]byte
	Version uint16
}

// hello follows the preamble, in big-endian order.
type hello struct {
	Epoch    uint64
	From, To uint32
	Window   uint32
	Channels uint32
	Nonce    [32]byte
}

// session is a connection that has passed the handshake.
type session struct {
	conn   net.Conn
	worker int
	window int // the credit that the worker gives
}

// mismatchError is a failure of the handshake that trying again will not mend.
type mismatchError string

func (e mismatchError) Error() string { return string(e) }

func mismatch(format string, args ...any) error { return mismatchError(fmt.Sprintf(format, args...)) }

func isMismatch(err error) bool { return errors.As(err, new(mismatchError)) }

const (
	errNotShamal = mismatchError("the other end is not a Shamal worker; check the address")
	errSecret    = mismatchError("the other end does not have this worker's secret")
)

// handshake runs one side's exchange, after that of TLS if conn has it, in
// limited time. It closes conn if it fails.
func handshake(ctx context.Context, conn net.Conn, config *Config, exchange func() (hello, error)) (session, error) {
	ctx, cancel := context.WithTimeout(ctx, config.HeartbeatTimeout)
	defer cancel()
	closed := make(chan struct{})
	keepOpen := context.AfterFunc(ctx, func() { _ = conn.Close(); close(closed) })
	var theirs hello
	var err error
	if secured, ok := conn.(*tlsConn); ok {
		err = secured.negotiate()
	}
	if err == nil {
		theirs, err = exchange()
	}
	if !keepOpen() {
		<-closed
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return session{}, fmt.Errorf("handshake: %w", err)
	}
	return session{conn: conn, worker: int(theirs.From), window: int(theirs.Window)}, nil
}

// greet is the dialer's side. It returns the listener's hello.
func greet(conn io.ReadWriter, config *Config, worker int) (hello, error) {
	ours := newHello(config, uint32(worker))
	if _, err := conn.Write(ours.encode()); err != nil {
		return hello{}, err
	}
	theirs, err := readHello(conn)
	if err != nil {
		return hello{}, err
	}
	if err := ours.agrees(theirs); err != nil {
		return hello{}, err
	}
	if _, err := conn.Write(proof(config.Secret, roleDialer, ours, theirs)); err != nil {
		return hello{}, err
	}
	return theirs, expectProof(conn, proof(config.Secret, roleListener, ours, theirs))
}

// answer is the listener's side. It returns the dialer's hello. It replies even
// to a worker that it will refuse, so that both can log the reason.
func answer(conn io.ReadWriter, config *Config) (hello, error) {
	theirs, err := readHello(conn)
	if err != nil && (!isMismatch(err) || errors.Is(err, errNotShamal) || errors.Is(err, errWantsTLS)) {
		return hello{}, err
	}
	ours := newHello(config, theirs.From)
	if _, writeErr := conn.Write(ours.encode()); err != nil || writeErr != nil {
		return hello{}, errors.Join(err, writeErr)
	}
	if err := ours.agrees(theirs); err != nil {
		return hello{}, err
	}
	if from := int(theirs.From); from <= config.Self || from >= len(config.Addresses) {
		return hello{}, mismatch("worker %d may not dial worker %d of %d", from, config.Self, len(config.Addresses))
	}
	if err := expectProof(conn, proof(config.Secret, roleDialer, theirs, ours)); err != nil {
		_, _ = conn.Write(make([]byte, sha256.Size))
		return hello{}, err
	}
	_, err = conn.Write(proof(config.Secret, roleListener, theirs, ours))
	return theirs, err
}

func newHello(config *Config, to uint32) hello {
	h := hello{
		Epoch: config.Epoch, From: uint32(config.Self), To: to,
		Window: uint32(config.Window), Channels: uint32(config.Channels),
	}
	_, _ = rand.Read(h.Nonce[:]) // documented never to fail
	return h
}

// encode ignores errors, which only a type of no fixed size causes.
func (h hello) encode() []byte {
	b, _ := binary.Append(nil, binary.BigEndian, preamble{magic, protocolVersion})
	b, _ = binary.Append(b, binary.BigEndian, h)
	return b
}

func readHello(r io.Reader) (h hello, err error) {
	var start preamble
	switch err = binary.Read(r, binary.BigEndian, &start); {
	case err != nil:
	case start.Magic[0] == 22 && start.Magic[1] == 3: // a TLS handshake record
		err = errWantsTLS
	case start.Magic != magic:
		err = errNotShamal
	case start.Version != protocolVersion:
		err = mismatch("the other end speaks transport version %d, and this worker version %d; run one release of Shamal on both",
			start.Version, protocolVersion)
	default:
		err = binary.Read(r, binary.BigEndian, &h)
	}
	return h, err
}

func (h hello) agrees(theirs hello) error {
	switch {
	case theirs.Epoch != h.Epoch:
		return mismatch("the other end is in epoch %d, and this worker in epoch %d; the older should stop", theirs.Epoch, h.Epoch)
	case theirs.From != h.To:
		return mismatch("the other end is worker %d, not worker %d; check the addresses", theirs.From, h.To)
	case theirs.To != h.From:
		return mismatch("the other end wants worker %d, but this is worker %d; check the addresses", theirs.To, h.From)
	case theirs.Channels != h.Channels:
		return mismatch("the other end has %d channels, and this worker %d; they must be equal", theirs.Channels, h.Channels)
	case theirs.Window < 1 || theirs.Window > maxWindow:
		return mismatch("the other end offers a window of %d bytes, which must be from 1 to %d", theirs.Window, maxWindow)
	}
	return nil
}

func proof(secret []byte, role byte, dialer, listener hello) []byte {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte{role})
	mac.Write(dialer.encode())
	mac.Write(listener.encode())
	return mac.Sum(nil)
}

func expectProof(r io.Reader, want []byte) error {
	got := make([]byte, len(want))
	if _, err := io.ReadFull(r, got); err != nil {
		return err
	}
	if !hmac.Equal(got, want) {
		return errSecret
	}
	return nil
}
