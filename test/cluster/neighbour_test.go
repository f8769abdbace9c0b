package cluster_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
)

// halfACore is the noisy tenant's quota.
const halfACore = 0.5

// send makes a request that must succeed, where a command would wait for its outcome. A body that is not bytes goes as JSON.
func (s *site) send(method, route string, body any) []byte {
	s.t.Helper()
	content, isBytes := body.([]byte)
	if !isBytes && body != nil {
		content, _ = json.Marshal(body)
	}
	request, err := http.NewRequest(method, s.urls[0]+api.Prefix+route, bytes.NewReader(content))
	s.must(err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := s.web.Do(request)
	s.must(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode/100 != 2 {
		s.t.Fatalf("%s %s: %s %s, %v", method, route, response.Status, answer, err)
	}
	return answer
}

// lodger makes a tenant, and is the site as its admin sees it.
func (s *site) lodger(name string, bounds api.TenantChange) *site {
	var made api.NewTenant
	s.must(json.Unmarshal(s.send(http.MethodPost, "/tenants/"+name, bounds), &made))
	theirs := s.in(s.t)
	theirs.token = made.Token
	return theirs
}

// noisy is a tenant that has half a core, and every misbehaving module.
type noisy struct {
	*site
	modules []string
	// retries counts how often a topology was started again.
	retries int
}

func (s *site) noisyTenant() *noisy {
	n := &noisy{site: s.lodger("noisy", api.TenantChange{CPU: new(halfACore), LogRate: new(int64(64 << 10))})}
	files, err := filepath.Glob(filepath.Join(repoRoot, "wasmhost", "testdata", "misbehaving", "*.wasm"))
	if err != nil || len(files) < 10 {
		s.t.Fatalf("found %d modules: %v", len(files), err)
	}
	for _, file := range files {
		wasm, err := os.ReadFile(file)
		s.must(err)
		name := strings.TrimSuffix(filepath.Base(file), ".wasm")
		n.send(http.MethodPut, "/modules/"+name, wasm)
		n.modules = append(n.modules, name)
	}
	return n
}

// feed deploys a module with endless input, and one executor in each worker.
func (n *noisy) feed(module, timeout string, workers int) {
	n.send(http.MethodPut, "/topologies/"+module, api.Deploy{Source: fmt.Sprintf(`workers: %[3]d
spouts: {bait: {uses: generate, config: {rate: 20}}}
bolts: {bad: {module: %[1]s, parallelism: %[3]d, limits: {memory: 32MiB, timeout: %[2]s}, inputs: [{from: bait}]}}
`, module, timeout, workers)})
}

// misbehave gives each module a topology. In a shared one, the quickest to fail would stop the rest.
func (n *noisy) misbehave() {
	for _, module := range n.modules {
		n.feed(module, "100ms", 1)
	}
}

// retry starts the topologies that have failed, which would otherwise wait longer each time.
func (n *noisy) retry() {
	var list api.Topologies
	n.must(n.get("/topologies", &list))
	for _, t := range list.Topologies {
		if t.State == api.StateFailed || strings.Contains(t.Reason, "trying again in") {
			n.retries++
			n.send(http.MethodPost, "/topologies/"+t.Name+"/activate", nil)
		}
	}
}

func (n *noisy) killAll() {
	var list api.Topologies
	n.must(n.get("/topologies", &list))
	for _, t := range list.Topologies {
		n.send(http.MethodPost, "/topologies/"+t.Name+"/kill", api.Kill{Now: true})
	}
	awaitAnswer(n.site, "/topologies", "all to be killed", func(list api.Topologies) bool { return len(list.Topologies) == 0 })
}

func TestATenantThatMisbehavesCostsItsNeighbourNoMessage(t *testing.T) {
	t.Parallel()
	s, server := newServer(t, "--memory", "64GiB")
	s.must(os.Mkdir(s.path("quiet"), 0o755))
	quiet := s.lodger("quiet", api.TenantChange{AllowPaths: []string{s.path("quiet")}})
	quiet.dir = s.path("quiet")
	quiet.run("deploy", quiet.write("calm.yaml", fmt.Sprintf(`name: calm
spouts: {numbers: {uses: generate, config: {rate: 100}}}
bolts:
  relay: {module: %q, inputs: [{from: numbers}]}
  out: {uses: file, config: {path: calm.jsonl}, inputs: [{from: relay}]}
`, filepath.Join(repoRoot, "test", "cluster", "testdata", "relay.wasm"))))
	calm := numbered{quiet, "calm"}
	calm.awaitFlow()

	n := s.noisyTenant()
	n.misbehave()
	for _, module := range n.modules {
		n.awaitStatus(module, "a limit to stop it", func(status api.Status) bool {
			return status.Bolts["bad"].Restarts > 0 || strings.Contains(status.Reason, "limit")
		})
	}
	n.await("a topology to be given up, and started again", func() bool { n.retry(); return n.retries > 0 })
	calm.awaitFlow()
	n.killAll()
	calm.awaitFlow()

	if status := quiet.status("calm"); status.Workers[0].Restarts > 0 || status.Bolts["relay"].Restarts > 0 || status.Spouts["numbers"].Replayed > 0 {
		t.Errorf("the neighbour was disturbed: %+v", status)
	}
	calm.checkExactlyOnce()
	server.stop()
}
