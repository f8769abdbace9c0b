package client

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/deadletter"
)

// server counts the requests that it gets.
type server struct {
	*httptest.Server
	requests atomic.Int64
}

func serve(t *testing.T, handle http.HandlerFunc) *server {
	s := new(server)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		handle(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func stoppedServer() string {
	s := httptest.NewServer(nil)
	s.Close()
	return s.URL
}

func answer(value any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", jsonType)
		if said, refused := value.(*api.Error); refused {
			w.WriteHeader(said.GetStatus())
		}
		_ = json.NewEncoder(w).Encode(value)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

var (
	unavailable = answer(api.Errorf(api.Unavailable, "etcd is down"))
	notFound    = answer(api.Errorf(api.NotFound, "no such topology"))
	ordered     = answer(api.Change{ID: "7", Action: "activate", State: api.ChangePending})
	oneTopology = answer(api.Topologies{Topologies: []api.Summary{{Name: "t"}}})
)

func connect(t *testing.T, servers ...string) *Client {
	t.Helper()
	c, err := New(Config{Servers: servers, Token: " secret\r\n"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("the error is %v, want one with %q", err, part)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestEachRouteIsAskedAsDocumented(t *testing.T) {
	heard := make(chan string, 1)
	c := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if got := r.Header.Get("Authorization"); got != "Bearer secret" {
			t.Errorf("Authorization is %q", got)
		}
		heard <- strings.TrimSpace(r.Method + " " + strings.TrimPrefix(r.RequestURI, api.Prefix) + " " + string(body))
		notFound(w, r)
	}).URL)
	ctx := t.Context()
	filter := deadletter.Filter{IDs: []string{"a,b", "c&d"}, Component: "x y", Since: time.Date(2026, 1, 2, 4, 0, 0, 5e8, time.FixedZone("", 3600))}
	for want, ask := range map[string]func() error{
		"PUT /modules/m wasm":                       func() error { return errorOf(c.Upload(ctx, "m", strings.NewReader("wasm"), 4)) },
		"GET /modules":                              func() error { return errorOf(c.Modules(ctx)) },
		"GET /modules/m":                            func() error { return errorOf(c.Module(ctx, "m")) },
		"DELETE /modules/m":                         func() error { return c.DeleteModule(ctx, "m", "") },
		"DELETE /modules/m?digest=sha256%3A0":       func() error { return c.DeleteModule(ctx, "m", "sha256:0") },
		`PUT /topologies/t {"source":"s"}`:          func() error { return errorOf(c.Deploy(ctx, "t", api.Deploy{Source: "s"})) },
		"GET /topologies":                           func() error { return errorOf(c.Topologies(ctx)) },
		"GET /topologies/..%2Fa%3Fb%23c%20%25":      func() error { return errorOf(c.Status(ctx, "../a?b#c %")) },
		"POST /topologies/t/activate":               func() error { return errorOf(c.Activate(ctx, "t")) },
		"POST /topologies/t/deactivate":             func() error { return errorOf(c.Deactivate(ctx, "t")) },
		"POST /topologies/t/rebalance {}":           func() error { return errorOf(c.Rebalance(ctx, "t", api.Rebalance{})) },
		"POST /topologies/t/rollback {}":            func() error { return errorOf(c.Rollback(ctx, "t", api.Rollback{})) },
		`POST /topologies/t/kill {"now":true}`:      func() error { return errorOf(c.Kill(ctx, "t", api.Kill{Now: true})) },
		"GET /topologies/t/changes/7?wait=3":        func() error { return errorOf(c.Change(ctx, "t", "7", 3)) },
		"GET /topologies/t/logs?tail=0":             func() error { return errorOf(c.Logs(ctx, "t", LogQuery{})) },
		"GET /topologies/t/logs?after=a&wait=2":     func() error { return errorOf(c.Logs(ctx, "t", LogQuery{After: "a", Tail: 5, Wait: 2})) },
		"GET /machines":                             func() error { return errorOf(c.Machines(ctx)) },
		"POST /machines/a/drain":                    func() error { return c.DrainMachine(ctx, "a") },
		"POST /machines/a/resume":                   func() error { return c.ResumeMachine(ctx, "a") },
		"POST /topologies/t/dead-letters/replay {}": func() error { return errorOf(c.ReplayDeadLetters(ctx, "t", api.Selection{})) },
		`POST /topologies/t/dead-letters/purge {"dry_run":true}`: func() error {
			return errorOf(c.PurgeDeadLetters(ctx, "t", api.Selection{DryRun: true}))
		},
		"GET /topologies/t/dead-letters?after=n&component=x+y&id=a%2Cb&id=c%26d&limit=9&since=2026-01-02T03%3A00%3A00.5Z": func() error {
			return errorOf(c.DeadLetters(ctx, "t", filter, "n", 9))
		},
	} {
		if err := ask(); !hasCode(err, api.NotFound) {
			t.Fatalf("%s: the error is %v, want the server's", want, err)
		}
		if got := <-heard; got != want {
			t.Errorf("the server heard %s, want %s", got, want)
		}
	}
	for _, name := range []string{"", ".", ".."} {
		wantError(t, c.DeleteModule(ctx, name, ""), "is not a name")
	}
}

func TestAnOrderPassesOverAServerThatIsDown(t *testing.T) {
	bodies := make(chan string, 1)
	up := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
		answer(api.Upload{ModuleVersion: api.ModuleVersion{Digest: "d"}})(w, r)
	})
	c := connect(t, stoppedServer(), up.URL)
	stored, err := c.Upload(t.Context(), "m", strings.NewReader("wasm"), 4)
	if err != nil || stored.Digest != "d" || <-bodies != "wasm" {
		t.Fatalf("got %+v, %v", stored, err)
	}
	first, second := stoppedServer(), stoppedServer()
	_, err = connect(t, first, second).Activate(t.Context(), "t")
	wantError(t, err, "cannot reach "+first)
	wantError(t, err, "cannot reach "+second)
}

func TestOnlyAGetIsRepeatedOnceSent(t *testing.T) {
	for message, failure := range map[string]http.HandlerFunc{
		"may have been carried out": hangUp,
		"etcd is down":              unavailable,
		"502 Bad Gateway":           func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
	} {
		failing, other := serve(t, failure), serve(t, oneTopology)
		c := connect(t, failing.URL, other.URL)
		wantError(t, errorOf(c.Activate(t.Context(), "t")), message)
		wantError(t, errorOf(c.Deploy(t.Context(), "t", api.Deploy{})), message)
		if failing.requests.Load() != 2 || other.requests.Load() != 0 {
			t.Errorf("%s: two orders were sent %d and %d times", message, failing.requests.Load(), other.requests.Load())
		}
		for range 2 {
			if list, err := c.Topologies(t.Context()); err != nil || len(list) != 1 {
				t.Errorf("%s: got %v, %v", message, list, err)
			}
		}
		if got := failing.requests.Load(); got != 3 {
			t.Errorf("%s: the failing server got %d requests, want none after the other had answered", message, got)
		}
	}
}

func TestAnOrderIsNotRepeatedWhenAKeptConnectionBreaks(t *testing.T) {
	s := serve(t, inTurn(ordered, hangUp, ordered))
	c := connect(t, s.URL)
	if _, err := c.Activate(t.Context(), "t"); err != nil {
		t.Fatal(err)
	}
	wantError(t, errorOf(c.Activate(t.Context(), "t")), "may have been carried out")
}

// unread fails a test that reads it.
type unread struct{ *testing.T }

func (u unread) ReadAt([]byte, int64) (int, error) {
	u.Error("the module was read")
	return 0, io.EOF
}

func TestARefusedUploadIsNotSent(t *testing.T) {
	c := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		answer(api.Errorf(api.TooLarge, "it is %d bytes", r.ContentLength))(w, r)
	}).URL)
	wantError(t, errorOf(c.Upload(t.Context(), "m", unread{t}, 1<<30)), "it is 1073741824 bytes")
}

func TestARedirectIsNotFollowed(t *testing.T) {
	elsewhere := serve(t, oneTopology)
	c := connect(t, serve(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP).URL)
	wantError(t, errorOf(c.Topologies(t.Context())), "redirects to")
	if elsewhere.requests.Load() != 0 {
		t.Error("the redirect was followed")
	}
}

func TestAnotherProgramIsNotTakenForShamal(t *testing.T) {
	for _, handle := range []http.HandlerFunc{
		http.NotFound,
		func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") },
		func(w http.ResponseWriter, _ *http.Request) { http.Error(w, `{"message":"no"}`, http.StatusForbidden) },
		answer(map[string]string{"status": "ok"}),
		answer(map[string]string{"topologies": "none"}),
		answer([]int{}),
		func(w http.ResponseWriter, _ *http.Request) {
			connection, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(connection, "SSH-2.0\r\n")
			connection.Close()
		},
	} {
		c := connect(t, serve(t, handle).URL)
		wantError(t, errorOf(c.Topologies(t.Context())), "does not look like a Shamal server")
		wantError(t, c.DrainMachine(t.Context(), "a"), "does not look like a Shamal server")
	}
}

func TestTLS(t *testing.T) {
	secure := httptest.NewTLSServer(oneTopology)
	defer secure.Close()
	ask := func(url string) error { return errorOf(connect(t, url).Topologies(t.Context())) }
	wantError(t, ask(secure.URL), "--ca-file")
	wantError(t, ask(secure.Listener.Addr().String()), "speaks TLS; use "+secure.URL)
	wantError(t, ask("https://"+serve(t, oneTopology).Listener.Addr().String()), "does not speak TLS")

	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := New(Config{Servers: []string{secure.URL}, CAFile: file})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if list, err := c.Topologies(t.Context()); err != nil || len(list) != 1 {
		t.Errorf("got %v, %v", list, err)
	}
	wantError(t, errorOf(New(Config{CAFile: "client.go"})), "no PEM certificate")
}

func TestAnEndedContextGivesItsCause(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("interrupted")
	c := connect(t, serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel(cause)
		<-r.Context().Done()
	}).URL)
	if _, err := c.Topologies(ctx); !errors.Is(err, cause) {
		t.Errorf("the error is %v", err)
	}
}
