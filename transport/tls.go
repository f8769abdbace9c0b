package transport

import (
	"bufio"
	"crypto/tls"
	"errors"
	"io"
	"net"
)

// maxRecord is the most plaintext that a TLS record holds.
const maxRecord = 16 << 10

const (
	errWantsTLS = mismatchError("the other end uses TLS, and this worker does not; set both alike")
	errLacksTLS = mismatchError("this worker uses TLS, and the other end does not; set both alike, and check the address")
)

// tlsConn is a TLS connection whose Close never waits for the peer.
type tlsConn struct {
	*tls.Conn
	records *bufio.Writer
}

// secureDialed and secureAccepted do no I/O, and return conn itself without TLS.
func secureDialed(conn net.Conn, config *tls.Config, address string) net.Conn {
	if config == nil {
		return conn
	}
	if config.ServerName == "" {
		config = config.Clone()
		config.ServerName, _, _ = net.SplitHostPort(address) // New checked it
	}
	return &tlsConn{Conn: tls.Client(conn, config)}
}

func secureAccepted(conn net.Conn, config *tls.Config) net.Conn {
	if config == nil {
		return conn
	}
	return &tlsConn{Conn: tls.Server(conn, config)}
}

// Close skips the closing alert, whose write could block on a dead peer. An
// orderly end has sent it already, with CloseWrite.
func (c *tlsConn) Close() error { return c.NetConn().Close() }

// negotiate tells a refusal, which is worth a warning, from a broken connection.
func (c *tlsConn) negotiate() error {
	err := c.Handshake()
	var socket *net.OpError // also the type of an alert, with another Op
	switch {
	case err == nil, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF),
		errors.As(err, &socket) && (socket.Op == "read" || socket.Op == "write"):
		return err
	case errors.As(err, new(tls.RecordHeaderError)):
		return errLacksTLS
	}
	return mismatch("TLS was refused: %v", err)
}

// writeBatch fills records. Written one by one, each buffer would end a record.
func (c *tlsConn) writeBatch(batch net.Buffers) error {
	if c.records == nil {
		c.records = bufio.NewWriterSize(c.Conn, maxRecord)
	}
	for _, b := range batch {
		_, _ = c.records.Write(b) // Flush returns the error
	}
	return c.records.Flush()
}
