// Package natstest starts real NATS servers on loopback for tests. `make toolchains`
// installs the program. The package knows nothing of the spout and the bolt.
package natstest

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// guard runs the server until its own stdin closes, as it does however the test binary ends.
const guard = `nats-server -c "$0" </dev/null &
read -r _
kill -9 $!
wait`

// Server is one process with JetStream. It ends with its test.
type Server struct {
	// Address is HOST:PORT, and stays the same after a restart.
	Address string

	t       testing.TB
	dir     string
	config  string
	process *exec.Cmd
	stdin   io.Closer
}

// Start returns a server that is listening. config is added to its configuration file.
func Start(t testing.TB, config string) *Server {
	t.Helper()
	s := &Server{t: t, dir: t.TempDir(), config: config, Address: "127.0.0.1:-1"}
	t.Cleanup(s.Kill)
	s.Restart()
	return s
}

// StartCluster returns three servers that advertise each other.
func StartCluster(t testing.TB) (servers []*Server) {
	t.Helper()
	var addresses []string
	var reserved []net.Listener
	for range 3 {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		must(t, err)
		addresses, reserved = append(addresses, listener.Addr().String()), append(reserved, listener)
	}
	for i, address := range addresses {
		must(t, reserved[i].Close())
		servers = append(servers, Start(t, fmt.Sprintf("server_name: s%d\ncluster {name: test, listen: %q, routes: [\"nats://%s\"]}", i, address, strings.Join(addresses, `", "nats://`))))
	}
	return servers
}

// Restart starts a server that was killed, with its data.
func (s *Server) Restart() {
	s.t.Helper()
	if _, err := exec.LookPath("nats-server"); err != nil {
		s.t.Fatalf("%v; `make toolchains` installs it in .toolchains/bin", err)
	}
	path := filepath.Join(s.dir, "nats.conf")
	must(s.t, os.WriteFile(path, fmt.Appendf(nil, "listen: %q\njetstream {store_dir: %q}\n%s\n", s.Address, s.dir, s.config), 0o600))
	log, err := os.Create(filepath.Join(s.dir, "nats.log"))
	must(s.t, err)
	defer log.Close()
	s.process = exec.CommandContext(context.Background(), "sh", "-c", guard, path)
	s.process.Stderr = log
	s.stdin, err = s.process.StdinPipe()
	must(s.t, err)
	must(s.t, s.process.Start())
	retry(s.t, func(context.Context) error {
		text, _ := os.ReadFile(log.Name())
		if !strings.Contains(string(text), "Server is ready") {
			return fmt.Errorf("nats-server is not ready:\n%s", text)
		}
		_, rest, _ := strings.Cut(string(text), "Listening for client connections on ")
		s.Address, _, _ = strings.Cut(rest, "\n")
		return nil
	})
}

// Kill ends the server without warning.
func (s *Server) Kill() {
	if s.stdin != nil {
		s.stdin.Close()
		_ = s.process.Wait() // It was killed.
		s.stdin = nil
	}
}

// Client is a test's own connection, which outlasts a restart.
type Client struct {
	jetstream.JetStream
	t testing.TB
}

// Connect takes the options that the server's security needs.
func (s *Server) Connect(options ...nats.Option) *Client {
	s.t.Helper()
	conn, err := nats.Connect(s.Address, append(options, nats.Timeout(time.Minute), nats.MaxReconnects(-1), nats.ReconnectWait(20*time.Millisecond))...)
	must(s.t, err)
	s.t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	must(s.t, err)
	return &Client{js, s.t}
}

// AddStream creates a stream that takes the subjects under its own name, and returns that.
func (c *Client) AddStream(config jetstream.StreamConfig) string {
	c.t.Helper()
	config.Name = "S" + rand.Text()[:8]
	config.Subjects = []string{config.Name + ".>"}
	retry(c.t, func(ctx context.Context) error {
		_, err := c.CreateStream(ctx, config)
		return err
	})
	return config.Name
}

// Send publishes values in order, and waits until they are stored.
func (c *Client) Send(subject string, values ...string) {
	c.t.Helper()
	for _, value := range values {
		id := jetstream.WithMsgID(rand.Text())
		retry(c.t, func(ctx context.Context) error {
			_, err := c.Publish(ctx, subject, []byte(value), id)
			return err
		})
	}
}

// Read returns all that a stream has.
func (c *Client) Read(name string) (all []*jetstream.RawStreamMsg) {
	c.t.Helper()
	var stream jetstream.Stream
	retry(c.t, func(ctx context.Context) (err error) {
		stream, err = c.Stream(ctx, name)
		return err
	})
	state := stream.CachedInfo().State
	for sequence := max(state.FirstSeq, 1); sequence <= state.LastSeq; sequence++ {
		m, err := stream.GetMsg(c.t.Context(), sequence)
		must(c.t, err)
		all = append(all, m)
	}
	return all
}

// Describe waits for a consumer to exist, and tells how it stands.
func (c *Client) Describe(stream, name string) *jetstream.ConsumerInfo {
	c.t.Helper()
	var consumer jetstream.Consumer
	retry(c.t, func(ctx context.Context) (err error) {
		consumer, err = c.Consumer(ctx, stream, name)
		return err
	})
	return consumer.CachedInfo()
}

// retry rides out a start or an election, for a minute.
func retry(t testing.TB, try func(context.Context) error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		err := try(ctx)
		if cancel(); err == nil || time.Now().After(deadline) {
			must(t, err)
			return
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
