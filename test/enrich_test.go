package test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/report"
)

const apiToken = "open-sesame"

var buildEnrich = sync.OnceValues(func() ([]byte, error) {
	return enrichCommand("build").CombinedOutput()
})

func enrichCommand(verb string, args ...string) *exec.Cmd {
	cmd := exec.Command(shamalBinary, append([]string{verb, filepath.Join(repoRoot, "examples", "enrich", "topology.yaml")}, args...)...)
	cmd.Env = append(os.Environ(), "API_TOKEN="+apiToken)
	return cmd
}

func wantEnrichBuilt(tb testing.TB) {
	if output, err := buildEnrich(); err != nil {
		tb.Fatalf("%v\n%s", err, output)
	}
}

// enrichOrders runs the example on orders from 1 to count, against an API that answers if serve returns 200.
func enrichOrders(tb testing.TB, count int, serve func(*http.Request) int, args ...string) (r report.Report, log string) {
	wantEnrichBuilt(tb)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+apiToken {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.WriteHeader(serve(r))
		_, _ = io.WriteString(w, "name of "+r.FormValue("user"))
	}))
	defer api.Close()
	var orders, stderr strings.Builder
	for n := 1; n <= count; n++ {
		fmt.Fprintf(&orders, "{\"order\":%d,\"user\":\"u&%[1]d\"}\n", n)
	}
	dir := tb.TempDir()
	input, reportFile := filepath.Join(dir, "orders.jsonl"), filepath.Join(dir, "report.json")
	if err := os.WriteFile(input, []byte(orders.String()), 0o644); err != nil {
		tb.Fatal(err)
	}
	cmd := enrichCommand("run", append(args, "--report", reportFile, "--set", "bolts.lookup.config.api="+api.URL, "--set", "spouts.orders.config.path="+input)...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		tb.Fatalf("%v\n%s", err, &stderr)
	}
	lines := map[string]bool{}
	for line := range strings.Lines(string(stdout)) {
		lines[line] = true
	}
	for n := 1; n <= count; n++ {
		if want := fmt.Sprintf("{\"order\":%d,\"user\":\"u&%[1]d\",\"name\":\"name of u&%[1]d\"}\n", n); !lines[want] {
			tb.Fatalf("the output lacks %s", want)
		}
	}
	stored, _ := os.ReadFile(reportFile)
	if err := json.Unmarshal(stored, &r); err != nil {
		tb.Fatal(err)
	}
	return r, stderr.String() + string(stored)
}

func TestOneTaskOverlapsItsRequestsToASlowAPI(t *testing.T) {
	t.Parallel()
	var open, crowded atomic.Int64
	const count = 640
	r, _ := enrichOrders(t, count, func(*http.Request) int {
		if open.Add(1) > 8 {
			crowded.Add(1)
		}
		defer open.Add(-1)
		time.Sleep(50 * time.Millisecond)
		return http.StatusOK
	})
	// The engine's first call has 8 tuples, so only calls that have grown can pass that.
	if crowded.Load() < count/4 || r.Bolts["lookup"].Tasks != 1 {
		t.Errorf("%d of %d requests found 8 others open, want a quarter or more, from one task: %+v", crowded.Load(), count, r.Bolts)
	}
}

func TestEnrichLosesNothingAcrossAnOutage(t *testing.T) {
	t.Parallel()
	const count, before, during = 100, 30, 250
	var requests atomic.Int64
	r, log := enrichOrders(t, count, func(*http.Request) int {
		switch n := requests.Add(1); {
		case n <= before || n > before+during:
			return http.StatusOK
		case n%2 == 0:
			panic(http.ErrAbortHandler)
		}
		return http.StatusServiceUnavailable
	}, "--set", "max_attempts=1")
	if got := r.Spouts["orders"]; got.Acked != count || got.DeadLettered != 0 || got.Replayed == 0 {
		t.Errorf("want all %d acked after replays, got %+v", count, got)
	}
	if !strings.Contains(log, "unavailable") || strings.Contains(log, apiToken) || strings.Contains(log, "user=") {
		t.Errorf("want the log to tell of the outage, with no token or query:\n%s", log)
	}
}

func TestEnrichRunsAsItsReadmeSays(t *testing.T) {
	t.Parallel()
	wantEnrichBuilt(t)
	p := &project{t, t.TempDir()}
	inRepo(t, "go", "build", "-buildvcs=false", "-o", p.path("api"), "./examples/enrich/api")
	api := exec.Command(p.path("api"), "-listen", "127.0.0.1:0")
	api.Env = []string{"API_TOKEN=" + apiToken}
	log, err := api.StderrPipe()
	p.must(err)
	p.must(api.Start())
	defer func() { _, _ = api.Process.Kill(), api.Wait() }()
	line, err := bufio.NewReader(log).ReadString('\n')
	p.must(err)
	_, address, _ := strings.Cut(strings.TrimSpace(line), "serving ")

	stdout, err := enrichCommand("run", "--set", "bolts.lookup.config.api="+address).Output()
	p.must(err)
	readme, err := os.ReadFile(filepath.Join(repoRoot, "examples", "enrich", "README.md"))
	if p.must(err); !strings.Contains(string(readme), "```json\n"+string(stdout)+"```") {
		t.Errorf("the README does not show this output:\n%s", stdout)
	}
	if output, err := enrichCommand("test").CombinedOutput(); err != nil || !strings.Contains(string(output), "3 passed, 0 failed") {
		t.Errorf("its cases: %v\n%s", err, output)
	}
}

func TestACaseFailsClearlyWhenItsStubsDoNotFit(t *testing.T) {
	t.Parallel()
	wantEnrichBuilt(t)
	const ada = `url: "http://127.0.0.1:8099/name?user=ada"`
	p := &project{t, t.TempDir()}
	for _, c := range []struct {
		keys, want string
		status     int
	}{
		{`fails: [{cause: unavailable}]`, `no answer for the request GET "http://127.0.0.1:8099/name?user=ada"; add it under http:`, 1},
		{`acks: [1], http: [{` + ada + `, request_headers: {authorization: other}}]`, `does not match line 1: its header "Authorization" is missing or differs`, 1},
		{`acks: [1], http: [{` + ada + `, method: POST}]`, `that is for "POST"`, 1},
		{`acks: [1], http: [{` + ada + `, request_body: {a: 1}}]`, `its body is ""`, 1},
		{`acks: [1], http: [{` + ada + `, times: 2}]`, `was sent 1 times, and the case expects 2`, 1},
		{`acks: [1], http: [{url: /name}]`, `needs the request's whole url`, 2},
		{`acks: [1], http: [{` + ada + `, error: down, status: 500}]`, `leave out status`, 2},
		{`emits: [{user: ada, name: '{"id":7}'}], http: [{` + ada + `, status: 302, headers: {location: /7}}, {url: "http://127.0.0.1:8099/7", body: {id: 7}}]`, "1 passed", 0},
	} {
		p.write("a.test.yaml", "cases: [{name: a, component: lookup, input: [{user: ada}], "+c.keys+"}]")
		cmd := enrichCommand("test", "--file", p.path("a.test.yaml"))
		output, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != c.status || !strings.Contains(string(output), c.want) || strings.Contains(string(output), apiToken) {
			t.Errorf("%s: want status %d and %s, got %v:\n%s", c.keys, c.status, c.want, cmd.ProcessState, output)
		}
	}
}

// BenchmarkEnrich runs one task behind an API that takes 50 ms. With 64 requests
// in flight it cannot pass 1,280 tuples a second. A run's time includes starting its worker.
func BenchmarkEnrich(b *testing.B) {
	const count = 10_000
	var rates []float64
	for b.Loop() {
		r, _ := enrichOrders(b, count, func(*http.Request) int {
			time.Sleep(50 * time.Millisecond)
			return http.StatusOK
		})
		rates = append(rates, count/r.Seconds)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(rates), "tuples/s")
}
