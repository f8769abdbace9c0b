package test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const tallyFile = `name: tally
workers: 2
spouts: {in: {uses: file, config: {path: in.jsonl, format: jsonl}}}
bolts:
  gate: {module: guest.wasm, config: {do: gate, every: 1000}, mounts: {/gates: gates}, limits: {timeout: 10m}, inputs: [{from: in}]}
  key: {uses: map, config: {fields: {n: n % 10}}, inputs: [{from: gate}]}
  tally: {module: guest.wasm, env: {STATE: "1"}, config: {do: tally}, parallelism: 2, inputs: [{from: key, grouping: fields, fields: [n]}]}
  out: {uses: file, config: {path: out.jsonl}, inputs: [{from: tally}]}
`

// wantTallies checks the last result of each of the ten keys.
func (p *project) wantTallies(least, most int) {
	p.Helper()
	sizes := map[int]int{}
	for _, r := range p.results("out.jsonl") {
		sizes[r.N] = r.Size
	}
	for n := range 10 {
		if sizes[n] < least || sizes[n] > most {
			p.Fatalf("got the counts %v, want ten from %d to %d", sizes, least, most)
		}
	}
}

func (p *project) stateGet(status int, args ...string) string {
	p.Helper()
	command := exec.Command(shamalBinary, append([]string{"state", "get", "--data-dir", p.path("data")}, args...)...)
	output, err := command.CombinedOutput()
	if !errors.As(err, new(*exec.ExitError)) {
		p.must(err)
	}
	if got := command.ProcessState.ExitCode(); got != status {
		p.Fatalf("state get %v exited with %d, want %d:\n%s", args, got, status, output)
	}
	return string(output)
}

func TestStateResumesFromADataDirectoryWithOtherTasksAndWorkers(t *testing.T) {
	t.Parallel()
	p := newProject(t, tallyFile)
	for round, shape := range [][2]int{{2, 2}, {3, 7}, {1, 1}} {
		p.writeNumbers(300 * (round + 1))
		p.start("--data-dir=data", fmt.Sprint("--set=workers=", shape[0]), fmt.Sprint("--set=bolts.tally.parallelism=", shape[1])).wantExit(0)
		p.wantTallies(30*(round+1), 30*(round+1))
	}
	if got := p.stateGet(0, "tally", "tally", "7"); got != `{"size":90}`+"\n" {
		t.Errorf("got %s", got)
	}
	for want, got := range map[string]string{
		`no state for the key ["\"7\""]`: p.stateGet(1, "tally", "tally", `"7"`),
		`no bolt named "key"`:            p.stateGet(1, "tally", "key", "7"),
		`topology "tally", not "other"`:  p.stateGet(2, "other", "tally", "7"),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	p.start().wantExit(0)
	p.wantTallies(90, 90)

	segments, _ := filepath.Glob(p.path("data/state/3-0-*"))
	for _, segment := range segments {
		p.must(os.Truncate(segment, 20))
	}
	j := p.start("--data-dir=data")
	j.wantExit(1)
	j.wantLog(`cannot restore state: the checkpoint 3-0-\w+: is damaged`)
}

func TestKilledWorkersLoseNoState(t *testing.T) {
	t.Parallel()
	p := newProject(t, tallyFile)
	p.writeNumbers(2990)
	j := p.start("--set=max_pending=50")
	for worker, gate := range []int{1000, 2000} {
		j.awaitGate(gate)
		j.kill(worker)
		p.openGate(gate)
	}
	if r := j.wantExit(0); r.Bolts["tally"].Incomplete {
		t.Error("the results are marked incomplete")
	}
	// A killed spout reads again from its last position, which may be the start.
	p.wantTallies(299, 299+100+200)
}

func TestStateNeedsAKeyedGrouping(t *testing.T) {
	t.Parallel()
	p := newProject(t, tallyFile)
	p.writeNumbers(1)
	j := p.start("--set=bolts.tally.inputs=[{from: key}]")
	j.wantExit(2)
	j.wantLog(`bolt "tally" keeps state by key, so its input from "key" cannot have the grouping shuffle`)
}
