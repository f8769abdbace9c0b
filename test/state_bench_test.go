//go:build toolchains && linux

package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/report"
)

// trial is one run of a benchmark.
type trial struct {
	report.Report
	stdout, stderr string
	// peak is the resident memory of its largest process.
	peak int64
}

func runTrial(b *testing.B, dir, topologyText string, args ...string) (t trial) {
	b.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.Command(shamalBinary, append([]string{"run", "--report=report.json", "--log-level=info"}, args...)...)
	command.Dir, command.Stdout, command.Stderr = dir, &stdout, &stderr
	err := os.WriteFile(filepath.Join(dir, "topology.yaml"), []byte(topologyText), 0o644)
	if err == nil {
		err = command.Run()
	}
	stored, _ := os.ReadFile(filepath.Join(dir, "report.json"))
	if err != nil || json.Unmarshal(stored, &t.Report) != nil || t.Workers[0].Restarts > 0 {
		b.Fatalf("%v:\n%s", err, &stderr)
	}
	t.stdout, t.stderr, t.peak = stdout.String(), stderr.String(), command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss<<10
	return t
}

func built(lang, dir string) string {
	return fmt.Sprintf("module: %s-%s.wasm, build: {lang: %[1]s, dir: %[3]q}", lang, filepath.Base(dir), filepath.Join(repoRoot, dir))
}

// BenchmarkStatefulCount counts words in keyed state, with synced checkpoints, and in the guest's memory, in turn.
func BenchmarkStatefulCount(b *testing.B) {
	const copies, words = 100, 100 * 100_801
	dir := b.TempDir()
	text, err := os.ReadFile(opticks(b))
	if err != nil || os.WriteFile(filepath.Join(dir, "input.txt"), bytes.Repeat(append(text, '\n'), copies), 0o644) != nil {
		b.Fatal("cannot make the input: ", err)
	}
	for _, guests := range [][4]string{
		{"rust", "bench/guests/rust/split", "bench/guests/rust/count", "bench/guests/rust/tally"},
		{"go", "examples/wordcount/split", "examples/wordcount/count", "bench/guests/go/tally"},
	} {
		seconds := func(b *testing.B, counter string, tasks int) float64 {
			t := runTrial(b, dir, fmt.Sprintf(`name: count
spouts: {lines: {uses: file, config: {path: input.txt}}}
bolts:
  split: {%s, inputs: [{from: lines}]}
  count: {%s, parallelism: %d, inputs: [{from: split, grouping: fields, fields: [word]}]}
  out: {uses: stdout, inputs: [{from: count}]}
`, built(guests[0], guests[1]), built(guests[0], counter), tasks), "--data-dir", b.TempDir())
			if parseCounts(b, t.stdout)["the"] != copies*9589 {
				b.Fatal("wrong counts")
			}
			return t.Seconds
		}
		for _, tasks := range []int{1, 2} {
			b.Run(fmt.Sprintf("%s/tasks=%d", guests[0], tasks), func(b *testing.B) {
				var memory, state, ratios []float64
				for b.Loop() {
					without, with := seconds(b, guests[2], tasks), seconds(b, guests[3], tasks)
					memory, state, ratios = append(memory, words/without), append(state, words/with), append(ratios, without/with)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(median(memory), "memory-words/s")
				b.ReportMetric(median(state), "state-words/s")
				b.ReportMetric(median(ratios), "state/memory")
			})
		}
	}
}

// BenchmarkTenMillionKeys fills a 512 MiB worker, restores it, and then makes the
// same few changes, one checkpoint each, beside those keys and beside none.
func BenchmarkTenMillionKeys(b *testing.B) {
	const keys, changes = 10_000_000, 2000
	dir := b.TempDir()
	run := func(data, spout string, count int, args ...string) trial {
		return runTrial(b, dir, fmt.Sprintf(`name: keys
worker_memory: 512MiB
spouts: {%[1]s: {uses: generate, config: {count: %[2]d}}}
bolts: {tally: {%[3]s, config: {quiet: true}, inputs: [{from: %[1]s, grouping: fields, fields: [n]}]}}
`, spout, count, built("rust", "bench/guests/rust/tally")), append(args, "--data-dir", data)...)
	}
	for b.Loop() {
		large, small := b.TempDir(), b.TempDir()
		filled := run(large, "fill", keys)
		b.ReportMetric(keys/filled.Seconds, "keys/s")
		perChange := func(data string) (milliseconds float64, t trial, restore time.Duration) {
			t = run(data, "change", changes, "--set=max_pending=1", "--set=checkpoint_interval=0s")
			if found := regexp.MustCompile(`restored ` + strconv.Itoa(keys) + ` entries of state in (\S+)`).FindStringSubmatch(t.stderr); found != nil {
				restore, _ = time.ParseDuration(found[1])
			}
			return 1000 * (t.Seconds - restore.Seconds()) / changes, t, restore
		}
		beside, restored, restore := perChange(large)
		alone, _, _ := perChange(small)
		for key, want := range map[int]string{0: `{"count":2}`, keys - 1: `{"count":1}`} {
			if got, _ := inRepo(b, shamalBinary, "state", "get", "--data-dir", large, "keys", "tally", strconv.Itoa(key)); strings.TrimSpace(got) != want || restore == 0 {
				b.Fatalf("key %d has %s, want %s, after:\n%s", key, got, want, restored.stderr)
			}
		}
		b.ReportMetric(float64(max(filled.peak, restored.peak))/(1<<20), "peak-MiB")
		b.ReportMetric(restore.Seconds(), "restore-s")
		b.ReportMetric(beside, "checkpoint-ms-beside")
		b.ReportMetric(alone, "checkpoint-ms-alone")
	}
	b.ReportMetric(0, "ns/op")
}
