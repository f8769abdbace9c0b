package keyedtls

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"github.com/shamal-stream/shamal/transport"
)

// inbox takes a mesh's control frames and its log, and drops what overflows.
type inbox chan string

func (in inbox) Control(_ int, payload []byte) error {
	select {
	case in <- string(payload):
	default:
	}
	return nil
}

func (in inbox) Logf(format string, args ...any) {
	_ = in.Control(0, fmt.Appendf(nil, format, args...))
}
func (inbox) Data(int, int, []byte, uint64) error { return nil }
func (inbox) Up(int)                              {}
func (inbox) Down(int)                            {}

type loggedTo struct {
	zaptest.TestingT
	in inbox
}

func (l loggedTo) Logf(format string, args ...any) { l.in.Logf(format, args...) }

func TestAMeshJoinsOnlyHoldersOfOneSecret(t *testing.T) {
	for dialerSecret, want := range map[string]string{secret: "greetings", otherSecret: "does not hold the same secret"} {
		listener, in := listen(t), make(inbox, 1)
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error, 2)
		for self, key := range []string{secret, dialerSecret} {
			c := transport.Config{
				Self: self, Addresses: []string{listener.Addr().String(), ""}, Secret: []byte("alike"),
				Window: 1, Channels: 1, Handler: in, TLS: config(t, key),
			}
			if self == 0 {
				c.Listener = listener
			} else {
				c.Log = zaptest.NewLogger(loggedTo{t, in}, zaptest.Level(zap.WarnLevel))
			}
			mesh, err := transport.New(c)
			must(t, err)
			mesh.Control(1-self, []byte("greetings"))
			go func() { done <- mesh.Run(ctx) }()
		}
		select {
		case got := <-in:
			if !strings.Contains(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		case <-time.After(20 * time.Second):
			t.Errorf("gave up waiting for %q", want)
		}
		cancel()
		must(t, <-done)
		must(t, <-done)
	}
}
