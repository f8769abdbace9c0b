package cluster_test

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
)

// TestMetricsOfTwoTenants gives both tenants a topology of the same name.
func TestMetricsOfTwoTenants(t *testing.T) {
	t.Parallel()
	s, _ := newServer(t, "--memory", "64GiB")
	ash, elm := s.customer("ash", "--workers", "4"), s.customer("elm", "--allow-path", "elm")
	var tests sync.WaitGroup
	tests.Go(func() { t.Run("counts are exact", func(t *testing.T) { countsAreExact(ash.in(t)) }) })
	tests.Go(func() { t.Run("counters outlast a worker", func(t *testing.T) { countersOutlastAWorker(elm.in(t)) }) })
	if tests.Wait(); t.Failed() {
		return
	}

	all := s.scrape("")
	all.has(map[string]float64{
		"emitted_total tenant=ash component=numbers": 200, "tenant_used tenant=ash resource=workers": 2, "tenant_quota tenant=ash resource=workers": 4,
		"topology_state tenant=elm state=running": 1, "machine_state state=ready": 1, "cluster_has_leader": 1,
	})
	for own, other := range map[customer]string{ash: `"elm"`, elm: `"ash"`} {
		text := own.scrape("").text
		s.omits("a tenant's scrape", text, other)
		s.omits("a tenant's scrape", text, "shamal_machine")
	}
	if theirs := answerTo[api.Traces](elm.site, "/topologies/same/traces?component=refuse"); len(theirs.Messages) > 0 {
		t.Errorf("elm has the traces %+v", theirs)
	}

	ash.run("kill", "same")
	ash.scrape("").hasSeries(map[string]int{"topology_state": 0, "emitted_total": 0})
	ash.run("deploy", ash.write("again.yaml", "name: same\nspouts: {other: {uses: generate, config: {count: 1}}}\nbolts: {out: {uses: stdout, inputs: [{from: other}]}}\n"))
	if old := answerTo[api.Traces](ash.site, "/topologies/same/traces?failed=true"); len(old.Messages) > 0 {
		t.Errorf("a new topology of the name has the traces %+v", old)
	}
	if emitted := emittedIn(answerTo[api.History](ash.site, "/topologies/same/history"), "numbers"); emitted > 0 {
		t.Errorf("a new topology of the name has a history of %d old messages", emitted)
	}
}

func answerTo[T any](s *site, route string) (answer T) {
	s.t.Helper()
	s.must(s.get(route, &answer))
	return answer
}

func emittedIn(history api.History, component string) int64 {
	var sum float64
	for _, point := range history.Points {
		sum += point.Components[component].Emitted * history.Step
	}
	return int64(math.Round(sum))
}

func figuresOf(m api.Metrics, component string) api.ComponentMetrics {
	return m.Components[slices.IndexFunc(m.Components, func(c api.ComponentMetrics) bool { return c.Name == component })]
}

// talliedFile has 200 numbers that a guest counts, of which another rejects 5.
func (s *site) talliedFile() string {
	return s.write("same.yaml", fmt.Sprintf(`name: same
workers: 2
spouts: {numbers: {uses: generate, config: {count: 200}}}
bolts:
  tally: {module: %q, parallelism: 2, tasks: 4, inputs: [{from: numbers, grouping: fields, fields: [n]}]}
  few: {uses: filter, config: {where: n < 5}, inputs: [{from: numbers}]}
  refuse: {module: %q, env: {R: unwanted}, inputs: [{from: few}]}
`, filepath.Join(repoRoot, "test", "cluster", "testdata", "tally.wasm"), errandModule()))
}

func countsAreExact(s *site) {
	s.run("deploy", s.talliedFile())
	s.awaitState("same", api.StateFinished)
	var m api.Metrics
	s.must(json.Unmarshal([]byte(s.run("metrics", "same", "--json").stdout), &m))
	numbers, tally, refuse := figuresOf(m, "numbers").Total, figuresOf(m, "tally"), figuresOf(m, "refuse").Total
	if rejects := (measure.Causes{Reject: 5}); !m.Ended || numbers.Emitted != 200 || numbers.Acked != 195 || numbers.Failed != rejects || refuse.Failed != rejects {
		s.t.Errorf("ended is %t, the spout has %+v, and refuse %+v", m.Ended, numbers, refuse)
	}
	if len(tally.Tasks) != 4 || tally.Executors[0].Worker == tally.Executors[1].Worker {
		s.t.Errorf("tally is laid out as %+v", tally.Executors)
	}
	sums := map[string]float64{
		"emitted_total component=numbers": 200, "acked_total component=numbers": 195, "dead_lettered_total": 5, "replayed_total": 0,
		"failed_total component=numbers cause=reject": 5, "failed_total component=refuse cause=reject": 5, "failed_total": 10,
		"executed_total component=tally": 200, "emitted_total component=few": 5, "custom_total component=tally name=seen": 200,
		"complete_latency_seconds_count": 195, "execute_latency_seconds_count component=tally": 200, "process_latency_seconds_bucket component=tally le=+Inf": 200,
		"topology_state state=finished": 1, "topology_silent_workers": 0, "tasks component=tally": 4,
	}
	for query, series := range map[string]int{"": 2, "?topology=same&detail=executor": 2, "?topology=same&detail=task": 4} {
		got := s.scrape(query)
		got.has(sums)
		got.hasSeries(map[string]int{"executed_total component=tally": series, "custom_total": 2, "capacity_ratio": 0})
	}
	for _, task := range tally.Tasks {
		s.scrape("?topology=same&detail=task").has(map[string]float64{fmt.Sprint("acked_total component=tally task=", task.Task): float64(task.Total.Executed)})
	}
	s.says(s.run("metrics", "same", "--tasks").stdout, "before its workers ended", "reject 5; dead letters 5", "seen=200", "tally[3]")

	awaitAnswer(s, "/topologies/same/history", "200 messages", func(h api.History) bool { return emittedIn(h, "numbers") == 200 })
	failed := answerTo[api.Traces](s, "/topologies/same/traces?failed=true").Messages
	if len(failed) != 5 {
		s.t.Fatalf("the failed messages are %+v", failed)
	}
	if f := answerTo[api.Trace](s, "/topologies/same/traces/"+failed[0].ID.String()).LastFailure; f.Component != "refuse" || f.Error != "unwanted" || !f.DeadLetter {
		s.t.Errorf("the failure is %+v", f)
	}
}

func countersOutlastAWorker(s *site) {
	n := s.deployNumbered("same", "--set", "workers=2", "--set", "bolts.out.parallelism=2")
	n.awaitFlow()
	last := s.awaitScrape("topology_silent_workers", 0)
	last.hasSeries(map[string]int{"worker_memory_bytes": 2, "capacity_ratio component=out": 2, "queued_bytes": 2})
	before, _ := last.sum("acked_total component=numbers")
	spoutsWorker := figuresOf(answerTo[api.Metrics](s, "/topologies/same/metrics"), "numbers").Executors[0].Worker
	s.signalWorker(s.status("same").Workers[spoutsWorker].PID, syscall.SIGKILL)
	s.await("a new process to add to the counters", func() bool {
		last = s.scrape("").follows(last)
		restarts, _ := last.sum("worker_restarts_total")
		acked, _ := last.sum("acked_total component=numbers")
		return restarts > 0 && acked > before+50
	})
	if advice := answerTo[api.Advice](s, "/topologies/same/advice"); advice.Summary == "" {
		s.t.Errorf("the advice is %+v", advice)
	}

	epoch, _ := last.sum("topology_epoch")
	emitted, _ := last.sum("emitted_total component=numbers")
	s.run("rebalance", "same", "--workers", "1")
	n.awaitFlow()
	last = s.awaitScrape("topology_silent_workers", 0)
	last.hasSeries(map[string]int{"worker_memory_bytes": 1, "executed_total": 1})
	last.has(map[string]float64{"worker_restarts_total": 0, "topology_epoch": float64(s.status("same").Epoch)})
	if now, _ := last.sum("topology_epoch"); now <= epoch {
		s.t.Errorf("the epoch went from %g to %g", epoch, now)
	}
	s.run("deactivate", "same")
	since := figuresOf(answerTo[api.Metrics](s, "/topologies/same/metrics"), "numbers").Total.Emitted
	// Half allows for a step that a busy machine ended late. The new epoch alone would have no more than since.
	awaitAnswer(s, "/topologies/same/history", "both epochs", func(h api.History) bool { return emittedIn(h, "numbers") > since+int64(emitted)/2 })
	s.run("activate", "same")
}
