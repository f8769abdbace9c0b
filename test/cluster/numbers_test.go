package cluster_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
)

// numbered is a topology that writes the numbers from 0, as {"n": N}, to NAME.jsonl in the site.
type numbered struct {
	site *site
	name string
}

// numberedFile writes NAME.yaml, in which the spout `numbers` feeds the bolt `out`, and returns its path.
func (s *site) numberedFile(name string) string {
	return s.write(name+".yaml", fmt.Sprintf(`name: %[1]s
spouts: {numbers: {uses: generate, config: {rate: 100}}}
bolts: {out: {uses: file, config: {path: %[1]s.jsonl}, inputs: [{from: numbers}]}}
`, name))
}

// deployNumbered starts or upgrades that topology. flags are deploy's, such as --set workers=2.
func (s *site) deployNumbered(name string, flags ...string) numbered {
	s.t.Helper()
	s.run(append([]string{"deploy", s.numberedFile(name)}, flags...)...)
	return numbered{s, name}
}

// tally says how often each number has arrived. Its length is the highest, plus one.
func (n numbered) tally() []int {
	n.site.t.Helper()
	return n.tallyOf(n.site.read(n.name + ".jsonl"))
}

func (n numbered) tallyOf(lines string) (times []int) {
	n.site.t.Helper()
	for line := range strings.Lines(lines) {
		var tuple struct{ N *int }
		if !strings.HasSuffix(line, "\n") {
			break // It is being written.
		} else if err := json.Unmarshal([]byte(line), &tuple); err != nil || tuple.N == nil {
			n.site.t.Fatalf("%s has the line %q", n.name, line)
		}
		for len(times) <= *tuple.N {
			times = append(times, 0)
		}
		times[*tuple.N]++
	}
	return times
}

// awaitFlow waits for numbers that have not been seen, more than could be on their way already.
func (n numbered) awaitFlow() {
	n.site.t.Helper()
	seen := len(n.tally())
	for range 3 {
		enough := seen + 10
		n.site.await(n.name+" to flow", func() bool {
			seen = n.reach()
			return seen > enough
		})
	}
}

// reach is the highest of the latest numbers, plus one. To parse them all at each poll would starve the cluster.
func (n numbered) reach() int {
	n.site.t.Helper()
	const latest = 2048
	lines := n.site.read(n.name + ".jsonl")
	if len(lines) > latest {
		_, lines, _ = strings.Cut(lines[len(lines)-latest:], "\n")
	}
	return len(n.tallyOf(lines))
}

// checkNoneLost deactivates the topology, requires every number up to the highest, and counts the repeats.
func (n numbered) checkNoneLost() (repeats int) {
	n.site.t.Helper()
	n.site.run("deactivate", n.name)
	return n.checkWhole()
}

// checkWhole is checkNoneLost for a topology that has drained.
func (n numbered) checkWhole() (repeats int) {
	n.site.t.Helper()
	times := n.tally()
	var lost []int
	for number, count := range times {
		if repeats += max(0, count-1); count == 0 {
			lost = append(lost, number)
		}
	}
	if len(times) == 0 || len(lost) > 0 {
		n.site.t.Fatalf("of %d numbers, %s lost %v", len(times), n.name, lost)
	}
	return repeats
}

// checkExactlyOnce is checkNoneLost, and allows no repeat.
func (n numbered) checkExactlyOnce() {
	n.site.t.Helper()
	if repeats := n.checkNoneLost(); repeats > 0 {
		n.site.t.Fatalf("%s repeated %d numbers", n.name, repeats)
	}
}

func TestServerResumesItsTopologiesAfterItIsKilled(t *testing.T) {
	t.Parallel()
	s, server := newServer(t)
	n := s.deployNumbered("resumed")
	n.awaitFlow()
	before := s.status(n.name)
	server.kill()
	s.await("its worker to end", func() bool { return !alive(before.Workers[0].PID) })
	s.serve(server)
	n.awaitFlow()
	if after := s.awaitState(n.name, api.StateRunning); after.Epoch <= before.Epoch {
		t.Errorf("the epoch went from %d to %d", before.Epoch, after.Epoch)
	}
	n.checkNoneLost()
	server.stop()
}
