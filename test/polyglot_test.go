//go:build toolchains

package test

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shamal-stream/shamal/internal/report"
	"github.com/shamal-stream/shamal/internal/topology"
)

func polyglot(t *testing.T) *project { return &project{t, repoRoot + "/examples/polyglot"} }

func TestPolyglotPassesEachTupleThroughEveryLanguage(t *testing.T) {
	t.Parallel()
	example, scratch := polyglot(t), &project{t, t.TempDir()}
	lock := example.read("rust/Cargo.lock")
	stdout, _ := inRepo(t, shamalBinary, "run", "examples/polyglot/topology.yaml", "--report", scratch.path("report.json"))
	if diff := cmp.Diff(example.read("expected.jsonl"), stdout); diff != "" {
		t.Errorf("output (-want +got):\n%s", diff)
	}

	var r report.Report
	scratch.must(json.Unmarshal([]byte(scratch.read("report.json")), &r))
	tuples := example.lines("input.jsonl")
	if visits := r.Spouts["visits"]; len(r.Workers) != 2 || tuples == 0 || int(visits.Acked) != tuples || visits.Failed != 0 {
		t.Errorf("want %d tuples acked at the first try on 2 workers:\n%s", tuples, scratch.read("report.json"))
	}
	var workers []int
	for _, bolt := range append(topology.Languages(), "stdio") {
		if got := int(r.Bolts[bolt].Acked); got != tuples {
			t.Fatalf("bolt %s acked %d tuples, want %d", bolt, got, tuples)
		}
		workers = append(workers, example.workerOf(bolt))
	}
	if !slices.Contains(workers, 0) || !slices.Contains(workers, 1) {
		t.Errorf("the bolts are on workers %v, so no tuple goes from one to another over TCP", workers)
	}
	if outline, _ := inRepo(t, shamalBinary, "inspect", example.path("stdio.wasm")); !regexp.MustCompile(`(?m)^abi +stdio$`).MatchString(outline) {
		t.Errorf("stdio.wasm is not a plain WASI program:\n%s", outline)
	}
	if example.read("rust/Cargo.lock") != lock {
		t.Error("the build changed rust/Cargo.lock: commit the new one")
	}
	// It runs the modules that have just been built.
	t.Run("each bolt rejects an overflow", polyglotRejectsOverflow)
}

func polyglotRejectsOverflow(t *testing.T) {
	route := []string{"go", "rust", "c", "zig", "assemblyscript", "js", "stdio"}
	p, input := &project{t, t.TempDir()}, ""
	for hops := range route {
		input += fmt.Sprintf(`{"n":%d,"text":"","via":[]}`+"\n", math.MaxInt64-hops)
	}
	p.write("in.jsonl", input)
	j := p.start(polyglot(t).path("topology.yaml"), "--data-dir", p.path("data"), "--set", "spouts.visits.config.path="+p.path("in.jsonl"))
	j.wantExit(3)
	for hops, bolt := range route {
		j.wantLog(fmt.Sprintf(`in\.jsonl:%d failed_in=%s cause=reject.*n is too large`, hops+1, bolt))
	}
	if stdout := j.read("stdout"); stdout != "" {
		t.Errorf("these got through:\n%s", stdout)
	}
}

func TestPolyglotsLockFileNamesOnlyCratesIO(t *testing.T) {
	lock := polyglot(t).read("rust/Cargo.lock")
	if !strings.Contains(lock, `name = "shamal"`) {
		t.Fatalf("Cargo.lock lacks the SDK:\n%s", lock)
	}
	for _, source := range regexp.MustCompile(`[\w+]+://[^"\s)]+`).FindAllString(lock, -1) {
		if source != "registry+https://github.com/rust-lang/crates.io-index" {
			t.Errorf("Cargo.lock names %s", source)
		}
	}
}
