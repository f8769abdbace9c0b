package cluster_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
)

const elasticFile = `max_pending: 128
spouts: {numbers: {uses: generate}}
bolts:
  work: {module: TOIL, autoscale: {min: 2, max: 4, cooldown: 1s}, inputs: [{from: numbers}]}
`

func TestAutoscaleFollowsTheLoad(t *testing.T) {
	t.Parallel()
	s, _ := newServer(t, "--memory", "64GiB")
	hasExecutors := func(executors int) func(api.Status) bool {
		return func(status api.Status) bool {
			return status.State == api.StateRunning && status.Bolts["work"].Executors == executors
		}
	}
	file := s.toilFile("elastic", elasticFile)
	// These are as slow, and have run for longer whenever they are looked at.
	s.run("deploy", s.toilFile("cooling", elasticFile), "--set", "bolts.work.autoscale.cooldown=1h")
	s.run("deploy", s.toilFile("paused", elasticFile), "--inactive", "--set", "bolts.work.parallelism=4")

	s.run("deploy", file)
	s.awaitStatus("elastic", "it to grow to its max", hasExecutors(4))
	s.run("deploy", file, "--set", "spouts.numbers.config.rate=20")
	s.awaitStatus("elastic", "it to shrink to its min", hasExecutors(2))

	var audit api.Audit
	s.must(s.get("/audit", &audit))
	var steps []string
	for _, entry := range audit.Entries {
		if entry.Action == "rebalance" {
			step, _, _ := strings.Cut(entry.Detail, ", since it ")
			steps = append(steps, entry.Token+" "+entry.Object+": "+step)
		}
	}
	if want := []string{"autoscale elastic: work from 2 to 4 executors", "autoscale elastic: work from 4 to 2 executors"}; !slices.Equal(steps, want) {
		t.Errorf("the steps are %q, want %q", steps, want)
	}
	if counts := s.status("elastic").Spouts["numbers"]; counts.Failed+counts.Replayed > 0 {
		t.Errorf("the steps cost messages a replay: %+v", counts)
	}
}
