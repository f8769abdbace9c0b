// Package postgrestest starts a real PostgreSQL server for tests, which `make
// toolchains` installs. It knows nothing of the bolt.
package postgrestest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// The superuser, who signs in with SCRAM, and a role name that signs in with Server.Certificate.
const (
	User            = "tester"
	Password        = "open-sesame"
	CertificateUser = "certified"
)

const (
	patience = 2 * time.Minute
	// nobody runs the server when the tests run as root, which PostgreSQL refuses.
	nobody = 65534
)

// guard runs the server until it reads a signal's name. If its stdin closes first, as it
// does however the test binary ends, it also removes the server's directory.
const guard = `trap '' INT TERM HUP
exec 3<&0
postgres -D "$PWD/data" -p "$1" &
server=$!
{ read -r signal <&3 || touch abandoned; kill -"${signal:-QUIT}" $server; } &
wait $server
kill -9 $! 2>/dev/null
if [ -e abandoned ]; then rm -rf "$PWD"; fi`

// Server is a PostgreSQL on loopback that takes connections with TLS and without.
// Any goroutine may query it, and one at a time may stop and start it.
type Server struct {
	// Address is HOST:PORT. URL names it, with User, Password and the database postgres.
	Address, URL string
	// Certificate, in PEM, is the server's own, its authority and CertificateUser's.
	Certificate, Key string

	dir   string
	guard io.WriteCloser
	alive context.Context
}

// New returns a running server that ends with the test.
func New(t testing.TB) *Server {
	t.Helper()
	s, err := Launch()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Launch returns a running server that ends at Close, or with the test binary.
func Launch() (*Server, error) {
	dir, err := os.MkdirTemp("", "postgres")
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir}
	if err = s.initialise(); err == nil {
		// Another process can take a free port before the server does.
		for range 3 {
			if err = s.startOnFreePort(); err == nil {
				return s, nil
			}
		}
	}
	s.Close()
	return nil, fmt.Errorf("cannot start PostgreSQL, which `make toolchains` installs in .toolchains/bin: %w", err)
}

// Stop shuts the server down as an operator would, and ends its sessions.
func (s *Server) Stop() { s.signal("INT") }

// Crash ends the server with no checkpoint, so that Start has to recover.
func (s *Server) Crash() { s.signal("QUIT") }

// Start ends an outage. The port and the data are as before.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	if err := s.start(); err != nil {
		t.Fatal(err)
	}
}

// Close ends the server and removes its data.
func (s *Server) Close() {
	s.Crash()
	_ = os.RemoveAll(s.dir)
}

func (s *Server) signal(name string) {
	if s.alive != nil {
		_, _ = fmt.Fprintln(s.guard, name) // It fails if the server has ended already.
		<-s.alive.Done()
	}
}

func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + os.Getenv("PATH")}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func (s *Server) startOnFreePort() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.Address = listener.Addr().String()
	s.URL = "postgres://" + User + ":" + Password + "@" + s.Address + "/postgres"
	return errors.Join(listener.Close(), s.start())
}

func (s *Server) start() error {
	log, err := os.Create(filepath.Join(s.dir, "server.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	_, port, _ := net.SplitHostPort(s.Address)
	cmd := s.command("sh", "-c", guard, "postgres", port)
	cmd.Stdout, cmd.Stderr = log, log
	if s.guard, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	alive, ended := context.WithCancel(context.Background())
	s.alive = alive
	go func() {
		_ = cmd.Wait()
		ended()
	}()
	if err := s.awaitReady(); err != nil {
		s.Crash()
		said, _ := io.ReadAll(io.NewSectionReader(log, 0, 8<<10))
		return fmt.Errorf("%w\n%s", err, said)
	}
	return nil
}

func (s *Server) awaitReady() error {
	ctx, cancel := context.WithTimeout(s.alive, patience)
	defer cancel()
	for {
		if _, err := s.Run(ctx, "SELECT"); err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}
