package transport

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"go.uber.org/zap"
)

const (
	defaultHeartbeatInterval = time.Second
	defaultHeartbeatsMissed  = 10

	maxWindow   = 1 << 30
	maxChannels = 1 << 20
)

// Config describes one worker's place in a mesh.
type Config struct {
	// Self is this worker's index in Addresses.
	Self int
	// Addresses holds each worker's host:port, by index.
	Addresses []string
	// Listener takes connections from workers of higher index, so only the last
	// worker may leave it nil. It may be inherited from an earlier process.
	Listener net.Listener
	// Secret is shared by the workers, and never sent. It should be random.
	Secret []byte
	// TLS, if set, encrypts every connection, and must be set on every worker.
	// It serves both to dial and to listen. Its ServerName defaults to the host
	// that is dialed. The Secret is proved inside it all the same.
	TLS *tls.Config
	// Epoch names the assignment. Workers of different epochs refuse each other.
	Epoch uint64
	// Window is the credit, in bytes, that this worker gives each peer for each
	// task; at most 1 GiB. A peer may overdraw it by one frame.
	Window int
	// Channels is above every task id, and the same on every worker.
	Channels int
	// Handler receives frames and news of peers.
	Handler Handler
	// Log defaults to no logging.
	Log *zap.Logger
	// HeartbeatInterval is how often an idle connection carries a few bytes. It
	// defaults to a tenth of HeartbeatTimeout, or 1 s if neither is set.
	HeartbeatInterval time.Duration
	// HeartbeatTimeout is how long a peer may be silent, or take over a
	// handshake, before it is dropped. It defaults to 10 intervals, and must be
	// at least 3.
	HeartbeatTimeout time.Duration
}

// Handler receives what peers send. Calls about one peer never overlap; calls
// about different peers do. No method may block, and so none may call
// [Mesh.Send]. All may call [Mesh.Control], [Mesh.Release] and [Mesh.Backlog].
type Handler interface {
	// Data delivers a frame from [Mesh.Send]. The payload is valid only during
	// the call. Once it is consumed, pass its length and the receipt to
	// [Mesh.Release]. An error drops the connection.
	Data(peer, task int, payload []byte, receipt uint64) error
	// Control delivers a frame from [Mesh.Control]. The payload is valid only
	// during the call. An error drops the connection.
	Control(peer int, payload []byte) error
	// Up announces a connection, before any frame passes either way. Up and
	// Down strictly alternate for each peer.
	Up(peer int)
	// Down follows a connection's last frame, also when the mesh stops. Anything
	// queued on that connection, at either end, may have been lost.
	Down(peer int)
}

// withDefaults returns a copy that shares no slice with the caller.
func (c Config) withDefaults() Config {
	c.Addresses, c.Secret = slices.Clone(c.Addresses), slices.Clone(c.Secret)
	c.HeartbeatInterval = cmp.Or(c.HeartbeatInterval, c.HeartbeatTimeout/defaultHeartbeatsMissed, defaultHeartbeatInterval)
	c.HeartbeatTimeout = cmp.Or(c.HeartbeatTimeout, c.HeartbeatInterval*defaultHeartbeatsMissed)
	if c.TLS != nil {
		c.TLS = c.TLS.Clone()
		c.TLS.DynamicRecordSizingDisabled = true // small first records suit browsers
	}
	if c.Log == nil {
		c.Log = zap.NewNop()
	}
	return c
}

func (c Config) validate() error {
	switch {
	case c.Self < 0 || c.Self >= len(c.Addresses):
		return fmt.Errorf("Config.Self is %d, but must index the %d Addresses", c.Self, len(c.Addresses))
	case c.Listener == nil && c.Self != len(c.Addresses)-1:
		return errors.New("Config.Listener is nil, but workers of higher index must dial this one")
	case len(c.Secret) == 0:
		return errors.New("Config.Secret is empty; give every worker the same random bytes")
	case c.Window < 1 || c.Window > maxWindow:
		return fmt.Errorf("Config.Window is %d, but must be from 1 to %d bytes", c.Window, maxWindow)
	case c.Channels < 1 || c.Channels > maxChannels:
		return fmt.Errorf("Config.Channels is %d, but must be from 1 to %d", c.Channels, maxChannels)
	case c.Handler == nil:
		return errors.New("Config.Handler is nil")
	case c.HeartbeatInterval <= 0 || c.HeartbeatTimeout < 3*c.HeartbeatInterval:
		return fmt.Errorf("Config.HeartbeatTimeout is %v, but must be at least 3 times a positive HeartbeatInterval (%v)",
			c.HeartbeatTimeout, c.HeartbeatInterval)
	}
	for worker, address := range c.Addresses[:c.Self] {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return fmt.Errorf("Config.Addresses[%d] must be host:port: %w", worker, err)
		}
	}
	return nil
}
