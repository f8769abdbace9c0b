package cluster_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
)

const (
	// patience bounds every wait. It is no claim about speed.
	patience   = 2 * time.Minute
	pollPeriod = 25 * time.Millisecond
)

// site is a cluster as its user sees it, and a directory for a test's files.
type site struct {
	t   testing.TB
	dir string
	// urls are those of the API, and token is the operator's.
	urls  []string
	token string
	// env is added to the environment of each daemon and command.
	env []string
	// through is a command that runs the client, and web reaches the API from where that does.
	through []string
	web     *http.Client
}

func newSite(t testing.TB) *site {
	s := &site{t: t, dir: t.TempDir(), web: &http.Client{Transport: &http.Transport{}, Timeout: patience}}
	t.Cleanup(func() { s.web.CloseIdleConnections() })
	return s
}

// newServer starts `shamal server` on the data directory "server", and waits until it serves.
func newServer(t testing.TB, flags ...string) (*site, *daemon) {
	t.Helper()
	s := newSite(t)
	server := s.daemon("server", "server", append([]string{"--listen", "127.0.0.1:0"}, flags...)...)
	s.serve(server)
	return s, server
}

// serve starts a server or a nimbus, for the first time or again, and makes it the site's only one.
func (s *site) serve(d *daemon) {
	s.t.Helper()
	d.start()
	s.urls = []string{d.awaitURL()}
	if s.token == "" {
		s.token = strings.TrimSpace(s.read(filepath.Join(d.name, "admin.token")))
	}
}

// in is the same site for a subtest.
func (s *site) in(t testing.TB) *site {
	sub := *s
	sub.t = t
	return &sub
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

// write returns the file's path.
func (s *site) write(name, text string) string {
	s.t.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	s.must(os.WriteFile(s.path(name), []byte(text), 0o600))
	return s.path(name)
}

// read takes a missing file for an empty one.
func (s *site) read(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(s.path(name))
	if !os.IsNotExist(err) {
		s.must(err)
	}
	return string(text)
}

func (s *site) await(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(pollPeriod) {
		if time.Now().After(deadline) {
			s.t.Fatalf("waited %s for %s", patience, what)
		}
	}
}

func (s *site) environment() []string {
	return append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "GORACE=atexit_sleep_ms=0", "SHAMAL_CACHE_DIR=" + cacheDir}, s.env...)
}

// command is a client of the site, not yet started. It runs in the site's directory.
func (s *site) command(ctx context.Context, args ...string) *exec.Cmd {
	line := slices.Concat(s.through, []string{shamalBinary}, args)
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	cmd.Dir, cmd.Env = s.dir, append(s.environment(), "SHAMAL_SERVER="+strings.Join(s.urls, ","), "SHAMAL_TOKEN="+s.token)
	return cmd
}

// outcome is how a command ended.
type outcome struct {
	stdout, stderr string
	exit           int
}

// try runs a command that may fail.
func (s *site) try(args ...string) outcome {
	s.t.Helper()
	return s.begin(args...)()
}

// begin starts a command, and returns what waits for its end.
func (s *site) begin(args ...string) (wait func() outcome) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	var stdout, stderr bytes.Buffer
	cmd := s.command(ctx, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	s.t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // It has usually been waited for.
	})
	s.must(cmd.Start())
	return func() outcome {
		s.t.Helper()
		_ = cmd.Wait() // ProcessState tells how it ended.
		if ctx.Err() != nil && !cmd.ProcessState.Exited() || strings.Contains(stderr.String(), raceReport) {
			s.t.Fatalf("shamal %v hung or raced:\n%s", args, &stderr)
		}
		return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	}
}

// run runs a command that must succeed.
func (s *site) run(args ...string) outcome {
	s.t.Helper()
	o := s.try(args...)
	if o.exit != 0 {
		s.t.Fatalf("shamal %v exited with %d:\n%s%s", args, o.exit, o.stdout, o.stderr)
	}
	return o
}

// get asks the first nimbus that answers for a route under the API's prefix.
func (s *site) get(route string, answer any) (err error) {
	for _, url := range s.urls {
		if err = s.getFrom(url+api.Prefix+route, answer); err == nil {
			break
		}
	}
	return err
}

func (s *site) getFrom(url string, answer any) error {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := s.web.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	} else if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, body)
	}
	return json.Unmarshal(body, answer)
}

// awaitAnswer asks for a route until something holds of the answer.
func awaitAnswer[T any](s *site, route, what string, holds func(T) bool) T {
	s.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(4 * pollPeriod) {
		var answer T
		err := s.get(route, &answer)
		if err == nil && holds(answer) {
			return answer
		} else if time.Now().After(deadline) {
			s.t.Fatalf("waited %s for %s; the last answer to %s was %+v, %v", patience, what, route, answer, err)
		}
	}
}

func (s *site) status(topology string) api.Status {
	s.t.Helper()
	return s.awaitStatus(topology, "an answer", func(api.Status) bool { return true })
}

func (s *site) awaitStatus(topology, what string, holds func(api.Status) bool) api.Status {
	s.t.Helper()
	return awaitAnswer(s, "/topologies/"+topology, what, holds)
}

func (s *site) awaitState(topology, state string) api.Status {
	s.t.Helper()
	return s.awaitStatus(topology, "the state "+state, func(status api.Status) bool { return status.State == state })
}
