package cluster_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/client"
)

// reacher is the text of a topology in which one kind of component names a path.
type reacher struct {
	kind string
	// file is added to a directory, for a component that takes a file.
	file string
	text func(path string) string
}

var reachers = []reacher{
	{"spout", "/in.txt", func(path string) string {
		return fmt.Sprintf("spouts: {in: {uses: file, config: {path: %q}}}\nbolts: {out: {uses: stdout, inputs: [{from: in}]}}", path)
	}},
	{"bolt", "/out.jsonl", func(path string) string {
		return fmt.Sprintf("spouts: {in: {uses: generate, config: {count: 1}}}\nbolts: {out: {uses: file, config: {path: %q}, inputs: [{from: in}]}}", path)
	}},
	{"mount", "", func(path string) string {
		return fmt.Sprintf("spouts: {in: {uses: generate, config: {count: 1}}}\nbolts: {step: {module: %q, mounts: {/m: %q}, inputs: [{from: in}]}}", errandModule(), path)
	}},
}

func (r reacher) write(c customer, dir string) string {
	return c.write(r.kind+".yaml", "name: "+r.kind+"\n"+r.text(dir+r.file)+"\n")
}

// refuses requires that a command fails, and names the grant of a directory.
func (c customer) refuses(dir string, args ...string) {
	c.t.Helper()
	o := c.try(args...)
	if o.exit == 0 || !strings.Contains(o.stderr, "--allow-path "+dir) {
		c.t.Errorf("shamal %v was not refused for want of %s: %+v", args, dir, o)
	}
}

// untouched requires that a directory still has in.txt alone.
func (c customer) untouched(dir string) {
	c.t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		c.t.Errorf("%s has %v, %v", dir, entries, err)
	}
}

func noPathIsGrantedByDefault(s *site) {
	c := s.customer("bare")
	c.write("data/in.txt", "private\n")
	for _, r := range reachers {
		c.refuses(c.path("data"), "deploy", r.write(c, "data"))
	}
	c.untouched(c.path("data"))
	c.update("--allow-path", c.path("data"))
	for _, r := range reachers {
		c.run("deploy", r.write(c, "data"))
		c.awaitState(r.kind, api.StateFinished)
	}
	c.awaitLogged("spout", "private")
	s.says(c.read("data/out.jsonl"), `{"n":0}`)
}

func noPathLeadsOutOfAGrant(s *site) {
	c := s.customer("links", "--allow-path", "links/granted")
	c.write("granted/later/in.txt", "harmless\n")
	c.write("outside/in.txt", "private\n")
	outside := c.path("outside")
	s.must(os.Symlink("../outside", c.path("granted/relative")))
	s.must(os.Symlink(outside, c.path("granted/absolute")))
	for _, r := range reachers {
		for _, dir := range []string{c.dir + "/granted/../outside", "granted/relative", "granted/absolute"} {
			c.refuses(outside, "deploy", r.write(c, dir))
		}
	}

	// The directory becomes a link once they have been checked. Each opens it again with its next worker.
	for _, r := range reachers {
		c.run("deploy", r.write(c, "granted/later"), "--inactive")
	}
	s.must(os.Rename(c.path("granted/later"), c.path("granted/earlier")))
	s.must(os.Symlink("../outside", c.path("granted/later")))
	for _, r := range reachers {
		worker, err := os.FindProcess(c.awaitWorker(r.kind))
		s.must(err)
		s.must(worker.Kill())
		c.run("activate", r.kind, "--no-wait")
		c.awaitLogged(r.kind, "--allow-path "+outside)
	}
	s.omits("the log", c.run("logs", "spout").stdout, "private")
	c.untouched(outside)
}

// awaitWorker returns the pid of a topology's first worker.
func (c customer) awaitWorker(topology string) int {
	c.t.Helper()
	return c.awaitStatus(topology, "a worker", func(status api.Status) bool {
		return len(status.Workers) > 0 && status.Workers[0].PID > 0
	}).Workers[0].PID
}

func pathIsRevokedAndGrantedAgain(s *site) {
	c := s.customer("paths", "--allow-path", "paths")
	n := c.deployNumbered("numbers")
	n.awaitFlow()
	worker := c.awaitWorker(n.name)
	c.update("--revoke-path", "paths")
	c.awaitStatus(n.name, "the missing grant", func(status api.Status) bool { return strings.Contains(status.Reason, "--allow-path "+c.dir) })
	s.await("the worker that had the file open to end", func() bool { return !alive(worker) })
	c.update("--allow-path", "paths")
	n.awaitFlow()
	n.checkNoneLost()
}

// endpoint is an HTTP server of the test's own.
type endpoint struct {
	url, address string
	requests     atomic.Int64
}

func (s *site) endpoint(handle http.HandlerFunc) *endpoint {
	e := new(endpoint)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e.requests.Add(1)
		handle(w, r)
	}))
	s.t.Cleanup(server.Close)
	e.url, e.address = server.URL, server.Listener.Addr().String()
	return e
}

func hostIsGrantedAndRevoked(s *site) {
	back := s.endpoint(func(http.ResponseWriter, *http.Request) {})
	front := s.endpoint(http.RedirectHandler(back.url, http.StatusFound).ServeHTTP)
	c := s.customer("hosts", "--allow-path", "hosts")
	n := numbered{c.site, "calls"}
	c.run("deploy", c.errandFile(n.name, "G: "+front.url), "--set", "max_pending=4")
	worker := c.awaitWorker(n.name)
	for _, e := range []*endpoint{front, back} {
		c.awaitLogged(n.name, "--allow-host "+e.address)
		if e.requests.Load() > 0 || len(n.tally()) > 0 {
			s.t.Fatalf("%s had %d requests with no grant", e.address, e.requests.Load())
		}
		c.update("--allow-host", e.address)
	}
	n.awaitFlow()

	failsOn := func() {
		enough := c.status(n.name).Bolts["step"].Failed + 8
		c.awaitStatus(n.name, "refusals", func(status api.Status) bool { return status.Bolts["step"].Failed >= enough })
	}
	c.update("--revoke-host", back.address)
	failsOn()
	requests := back.requests.Load()
	if failsOn(); back.requests.Load() != requests {
		s.t.Errorf("%d requests came after the grant was revoked", back.requests.Load()-requests)
	}
	c.update("--allow-host", back.address)
	n.awaitFlow()
	if c.awaitWorker(n.name) != worker {
		s.t.Error("the worker was replaced")
	}
	n.checkNoneLost()
	c.listLetters(n.name, 0)
}

func serverLendsNothingOfItsOwn(s *site) {
	c := s.customer("lends", "--allow-path", "lends")
	c.run("module", "upload", errandModule())
	direct, err := client.New(client.Config{Servers: c.urls, Token: c.token})
	s.must(err)
	defer direct.Close()
	source := fmt.Sprintf(`name: built
spouts: {numbers: {uses: generate, config: {count: 1, fields: {a: "${%[1]s}", b: "$%[1]s"}}}}
bolts:
  step: {module: errand, build: {command: "touch %[2]s"}, env: {R: "<${%[1]s}>"}, inputs: [{from: numbers}]}
`, serversVariable, c.path("was-built"))
	_, err = direct.Deploy(s.t.Context(), "built", api.Deploy{Source: source, Dir: c.dir})
	s.must(err)
	c.awaitState("built", api.StateFinished)
	if _, err := os.Stat(c.path("was-built")); !os.IsNotExist(err) {
		s.t.Errorf("the build ran: %v", err)
	}
	letter := c.listLetters("built", 1)[0]
	s.says(letter.Error, "<${"+serversVariable+"}>")
	s.omits("the message", string(letter.Message), serversValue)

	said := c.failsWith(2, "deploy", c.errandFile("secret", `R: "${secret:`+serversVariable+`}"`))
	s.says(said, serversVariable, "shamal secret set")
	s.omits("the refusal", said, serversValue)
}
