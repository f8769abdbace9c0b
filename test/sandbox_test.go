package test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

// limitHit is what the error must name, for each module in wasmhost/testdata/misbehaving.
var limitHit = map[string]string{
	"fill-for-ever": "limits.timeout", "flood-stderr": "limits.timeout", "flood-stdout": "limit on line size",
	"grow-memory": "limits.memory", "grow-table": "table limit", "recurse-deep": "call stack limit",
	"recurse-wide": "limits.timeout", "sleep": "limits.timeout", "spin-at-start": "limits.timeout", "spin": "limits.timeout",
}

func TestMisbehavingModuleIsStoppedWhileItsNeighbourGoesOn(t *testing.T) {
	modules, err := filepath.Glob(filepath.Join(repoRoot, "wasmhost", "testdata", "misbehaving", "*.wasm"))
	if err != nil || len(modules) != len(limitHit) {
		t.Fatalf("found %d modules, want %d: %v", len(modules), len(limitHit), err)
	}
	for _, module := range modules {
		name := strings.TrimSuffix(filepath.Base(module), ".wasm")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkMisbehaving(t, module, limitHit[name])
		})
	}
}

func checkMisbehaving(t *testing.T, module, limit string) {
	const timeout, rate = time.Second, 200
	j := newProject(t, fmt.Sprintf(`
name: neighbours
spouts:
  bait: {uses: generate, config: {count: 1}}
  numbers: {uses: generate, config: {rate: %d}}
bolts:
  bad: {module: %q, limits: {memory: 32MiB, timeout: %s}, inputs: [{from: bait}]}
  healthy: {module: guest.wasm, config: {do: pass}, limits: {memory: 32MiB}, inputs: [{from: numbers}]}
  out: {uses: stdout, inputs: [{from: healthy}]}
`, rate, module, timeout)).start()
	j.wantExit(1)
	j.wantLog(`shamal: bolt "bad" .*` + regexp.QuoteMeta(limit))

	// From one failure to the next is the whole life of an instance, and a pause.
	stops := regexp.MustCompile(`(?m)^(\S+) ERROR bad\[0\]: .*`+regexp.QuoteMeta(limit)).FindAllStringSubmatch(j.read("stderr"), -1)
	if len(stops) < 2 {
		j.fatalf("%d instances were stopped for %q, want at least 2", len(stops), limit)
	}
	life := (timeOfDay(j, stops[1][1]) - timeOfDay(j, stops[0][1]) + 24*time.Hour) % (24 * time.Hour)
	if life > 2*timeout {
		t.Errorf("an instance lived %s with a timeout of %s", life, timeout)
	}
	// The run is three such lives, and a stalled neighbour would not make up for them.
	if got, want := j.lines("stdout"), max(int(life.Seconds()*rate), 1); got < want {
		t.Errorf("the healthy bolt passed %d tuples, want at least %d", got, want)
	}
	if peak := peakResident(j); peak > 250<<20 {
		t.Errorf("a process reached %d MiB", peak>>20)
	}
}

func timeOfDay(j *job, stamp string) time.Duration {
	at, err := time.Parse("15:04:05.000", stamp)
	j.must(err)
	return at.Sub(at.Truncate(24 * time.Hour))
}

// peakResident is the largest of the run and the workers that it waited for.
func peakResident(j *job) int64 {
	peak := j.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "linux" {
		peak *= 1024
	}
	return peak
}

func TestLeakingGuestLosesNoMessage(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
name: leak
workers: 2
max_attempts: 2
spouts:
  numbers: {uses: file, config: {path: in.jsonl, format: jsonl}}
bolts:
  leak: {module: guest.wasm, config: {do: leak}, limits: {memory: 32MiB}, inputs: [{from: numbers}]}
  out: {uses: stdout, inputs: [{from: leak}]}
`)
	p.writeNumbers(500)
	j := p.start()
	if restarts := j.wantExit(0).Bolts["leak"].Restarts; restarts < 3 {
		t.Errorf("the bolt leaked 125 MiB and was replaced %d times", restarts)
	}
	j.wantNumbers("stdout", 1, 500)
	j.wantLog(`leak\[0\]: .*32 MiB \(limits.memory\)`)
}

const inflating = `
name: inflate
workers: 2
spouts:
  orders: {uses: file, config: {path: in.jsonl, format: jsonl}}
bolts:
  inflate: {module: guest.wasm, config: {do: inflate}, limits: {timeout: 30s}, inputs: [{from: orders}]}
  measure: {module: guest.wasm, config: {do: measure}, limits: {timeout: 30s}, inputs: [{from: inflate}]}
  out: {uses: stdout, inputs: [{from: measure}]}
`

func TestOneInputFansOutPastAnyFrameSize(t *testing.T) {
	t.Parallel()
	const copies, size = 3000, 50_000 // The transport's largest frame is 128 MiB.
	p := newProject(t, inflating)
	if p.workerOf("inflate") == p.workerOf("measure") {
		t.Fatal("the tuples must cross between workers")
	}
	p.write("in.jsonl", fmt.Sprintf(`{"n": 1, "copies": %d, "size": %d}`, copies, size))
	j := p.start()
	if s := j.wantExit(0).Spouts["orders"]; s.Acked != 1 || s.Replayed != 0 {
		t.Errorf("the spout ends with %+v", s)
	}
	if got := j.wantNumbers("stdout", 1, copies); got != copies {
		t.Errorf("%d tuples arrived, want %d", got, copies)
	}
	for _, r := range j.results("stdout") {
		if r.Size != size {
			t.Fatalf("tuple %d arrived with %d bytes", r.N, r.Size)
		}
	}
}

func TestOversizedTupleFailsOnceAndAlone(t *testing.T) {
	t.Parallel()
	p := newProject(t, inflating)
	p.write("in.jsonl", `{"n": 1, "copies": 1, "size": 8000000}
{"n": 2, "copies": 1, "size": 9000000}
{"n": 3, "copies": 1, "size": 10}
`)
	j := p.start()
	if s := j.wantExit(3).Spouts["orders"]; s.Acked != 2 || s.Failed != 1 || s.Replayed != 0 || s.DeadLettered != 1 {
		t.Errorf("the spout ends with %+v", s)
	}
	j.wantLog(`1 from inflate \(reject\): .*9000\d+.*(8388608|8(\.0)? MiB).*in.jsonl:2`)
	if got := j.results("stdout"); len(got) != 2 || got[0].Size+got[1].Size != 8000010 {
		t.Errorf("the results are %+v", got)
	}

	j = p.start("--max-tuple-size", "16MiB")
	j.wantExit(0)
	j.wantNumbers("stdout", 1, 3)
}
