package test

import (
	"fmt"
	"strings"
	"testing"
)

// This is STORM-2423.
func TestJoinOfAThousandByAThousandTracksOnlyItsMatches(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
workers: 2
max_pending: 16
spouts:
  a: {uses: file, time: {field: n, unit: s}, config: {path: in.jsonl, format: jsonl}}
  b: {uses: file, time: {field: n, unit: s}, config: {path: in.jsonl, format: jsonl}}
bolts:
  pairs: {uses: join, parallelism: 2, config: {size: 1d}, inputs: [{from: a, grouping: fields, fields: [n]}, {from: b, grouping: fields, fields: [n]}]}
  out: {uses: file, config: {path: out.jsonl}, inputs: [{from: pairs}]}
`)
	p.writeNumbers(1000)
	j := p.start()
	r := j.wantExit(0)
	if pairs := r.Bolts["pairs"]; pairs.Executed != 2000 || pairs.Emitted != 1000 || r.Bolts["out"].Acked != 1000 || p.wantNumbers("out.jsonl", 1, 1000) != 1000 {
		j.fatalf("the bolts end with %+v", r.Bolts)
	}
}

const windowedFile = `name: windowed
workers: 2
spouts: {in: {uses: file, time: {field: n, unit: s}, config: {path: in.jsonl, format: jsonl}}}
bolts:
  gate: {module: guest.wasm, config: {do: gate, every: 1000}, mounts: {/gates: gates}, limits: {timeout: 10m}, inputs: [{from: in}]}
  key: {uses: map, config: {fields: {k: n % 4, m: n}}, inputs: [{from: gate}]}
  count: {uses: window, parallelism: 2, config: {size: 400s, aggregate: {size: count, n: min(m)}}, inputs: [{from: key, grouping: fields, fields: [k]}]}
  out: {uses: file, config: {path: out.jsonl}, inputs: [{from: count}]}
`

// wantWindows checks the last result of each of windowedFile's windows, which its least number names.
func (p *project) wantWindows(last, slack int) {
	p.Helper()
	want, got := map[int]int{}, map[int]int{}
	for n := 1; n <= last; n++ {
		least := n/400*400 + n%4
		if least == 0 {
			least = 4
		}
		want[least]++
	}
	for _, r := range p.results("out.jsonl") {
		got[r.N] = r.Size
	}
	for least, size := range want {
		if got[least] < size || got[least] > size+slack || len(got) != len(want) {
			p.Fatalf("got the counts %v, want %v or up to %d more", got, want, slack)
		}
	}
}

func TestOpenWindowsResumeFromADataDirectoryWithOtherTasks(t *testing.T) {
	t.Parallel()
	p := newProject(t, windowedFile)
	for round, tasks := range []int{2, 5, 1} {
		p.writeNumbers(300 * (round + 1))
		p.start("--data-dir=data", fmt.Sprint("--set=bolts.count.parallelism=", tasks)).wantExit(0)
		p.wantWindows(300*(round+1), 0)
	}
	before := p.lines("out.jsonl")
	if p.start("--data-dir=data").wantExit(0); p.lines("out.jsonl") != before {
		t.Error("a run with no new input emitted windows again")
	}
}

func TestKilledWorkersMakeNoTupleLateAndNoWindowShort(t *testing.T) {
	t.Parallel()
	p := newProject(t, windowedFile)
	p.writeNumbers(2990)
	j := p.start("--set=max_pending=50")
	for worker, gate := range []int{1000, 2000} {
		j.awaitGate(gate)
		j.kill(worker)
		p.openGate(gate)
	}
	j.wantExit(0)
	p.wantWindows(2990, 200)
}

func TestAModuleGetsEachWindowsTuplesAndLateOnesHaveTheirOwnStream(t *testing.T) {
	t.Parallel()
	const text = `
spouts: {in: {uses: file, time: {field: n, unit: s}, config: {path: in.jsonl, format: jsonl}}}
bolts:
  minutes: {module: guest.wasm, config: {do: pass}, window: {size: 1m}, inputs: [{from: in, grouping: global}]}
  out: {uses: stdout, inputs: [{from: minutes}]}
`
	p := newProject(t, text+"  late: {uses: file, config: {path: late.jsonl}, inputs: [{from: minutes, stream: late}]}\n")
	p.write("in.jsonl", "{\"n\":2}\n{\"n\":1}\n{\"n\":60}\n{\"n\":3}\n")
	j := p.start()
	j.wantExit(0)
	const want = `{"window_start":"1970-01-01T00:00:00Z","window_end":"1970-01-01T00:01:00Z","tuples":[{"n":2},{"n":1}]}
{"window_start":"1970-01-01T00:01:00Z","window_end":"1970-01-01T00:02:00Z","tuples":[{"n":60}]}
`
	if got := strings.Join(sortedLines(p.read("stdout")), ""); got != want || p.read("late.jsonl") != "{\"n\":3}\n" {
		j.fatalf("the windows are %s, and the late tuples %s", got, p.read("late.jsonl"))
	}

	p.write("topology.yaml", text)
	j = p.start()
	j.wantExit(3)
	j.wantLog(`it is late: its window had closed`)
}

func TestAWindowOfWindowsMissesNone(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
workers: 2
max_pending: 64
spouts: {in: {uses: generate, time: {field: n, unit: s}, config: {count: 3000, rate: 3000}}}
bolts:
  small: {uses: window, parallelism: 3, config: {size: 10s, aggregate: {size: count}}, inputs: [{from: in, grouping: fields, fields: [n]}]}
  large: {uses: window, config: {size: 100s, aggregate: {size: sum(size)}}, inputs: [{from: small, grouping: global}]}
  out: {uses: file, config: {path: out.jsonl}, inputs: [{from: large}]}
`)
	j := p.start()
	if j.wantExit(0); p.lines("out.jsonl") != 30 || strings.Count(p.read("out.jsonl"), `"size":100}`) != 30 {
		j.fatalf("got %s", p.read("out.jsonl"))
	}
}
