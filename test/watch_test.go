package test

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// watched has a command whose directory also gets all of the run's outputs.
const watched = `
name: watched
spouts: {numbers: {uses: generate, config: {count: 1, fields: {hex: first}}}}
bolts:
  step:
    module: step.wasm
    build: {command: 'sh build.sh'}
    config: {do: pass}
    inputs: [{from: numbers}]
  out: {uses: stdout, inputs: [{from: step}]}
  kept: {uses: file, config: {path: out.jsonl}, inputs: [{from: step}]}
`

const goodBuild = `echo >> by-product; cp guest.wasm "$SHAMAL_OUTPUT"`

// save replaces a file as many editors do.
func (p *project) save(name, text string) {
	p.write(name+".new", text)
	p.must(os.Rename(p.path(name+".new"), p.path(name)))
}

func (j *job) count(text string) int { return strings.Count(j.read("stderr"), text) }

func (j *job) awaitCount(text string, n int) {
	j.Helper()
	j.await(text, func() bool { return !j.running() || j.count(text) >= n })
	if got := j.count(text); got != n {
		j.fatalf("%q is there %d times, want %d", text, got, n)
	}
}

func TestWatchRunsAFiniteTopologyOnceForEachChange(t *testing.T) {
	t.Parallel()
	const waiting = "Watching for changes"
	p := newProject(t, watched)
	p.write("build.sh", "echo >> by-product; echo not yet >&2; exit 1")
	j := p.start("--watch")
	j.awaitCount(waiting, 1)
	j.wantLog(`topology.yaml:7: cannot build "step".*\nnot yet`)
	p.save("build.sh", goodBuild)
	j.awaitCount(waiting, 2)
	p.save("topology.yaml", strings.Replace(watched, "first", "second", 1))
	j.awaitCount(waiting, 3)
	p.must(os.Remove(p.path("step.wasm")))
	j.awaitCount(waiting, 4)
	j.signalGroup(syscall.SIGINT)
	j.wantExit(0)

	// A restart for an output would have put other lines among these.
	j.wantLog(`(?s)Changed: \.\n.*Changed: topology.yaml\n.*Changed: step.wasm\n`)
	j.awaitCount("Changed:", 3)
	var got []string
	for _, r := range p.results("stdout") {
		got = append(got, r.Hex)
	}
	if strings.Join(got, " ") != "first second second" {
		j.fatalf("the results are %q", got)
	}
}

func TestWatchLeavesARunningTopologyAloneUntilTheNextIsGood(t *testing.T) {
	t.Parallel()
	const refused = "Nothing new was started"
	endless := strings.Replace(watched, "count: 1", "rate: 50", 1)
	p := newProject(t, endless)
	p.write("build.sh", goodBuild)
	j := p.start("--watch", "--data-dir", ".")
	first := j.pid(0)
	for i, mistake := range []struct{ file, text, message string }{
		{"topology.yaml", endless + "wrokers: 2\n", `unknown key "wrokers"`},
		{"topology.yaml", strings.Replace(endless, "{from: step}", "{from: step, stream: other}", 1), `"other"`},
		{"build.sh", "exit 7", "exit status 7"},
	} {
		p.save(mistake.file, mistake.text)
		j.awaitCount(refused, i+1)
		j.wantLog(mistake.message)
	}
	// A second of results is time for several looks at the outputs.
	before := p.lines("stdout")
	j.await("more results", func() bool { return p.lines("stdout") > before+50 })
	j.awaitCount("Changed:", 3)
	if live := j.liveWorkers(); len(live) != 1 || live[0] != first {
		j.fatalf("the workers are %v, want the first, %d", live, first)
	}

	p.save("topology.yaml", strings.Replace(endless, "first", "second", 1))
	j.awaitCount(refused, 4)
	p.save("build.sh", goodBuild)
	j.await("the new results", func() bool { return strings.Contains(p.read("stdout"), "second") })
	j.signalGroup(syscall.SIGINT)
	j.wantExit(0)
	j.awaitCount("worker started", 2)
	all := p.results("stdout")
	if p.wantNumbers("stdout", all[0].N, all[len(all)-1].N); all[len(all)-1].N < before+50 {
		j.fatalf("the second run did not go on from the first")
	}
}

func TestWatchDoesNotWaitLongForAStuckTopology(t *testing.T) {
	t.Parallel()
	p := newProject(t, gated)
	p.writeNumbers(gatedLines)
	j := p.start("--watch")
	j.awaitGate(gateAt)
	p.save("topology.yaml", "spouts: {numbers: {uses: generate, config: {count: 1}}}")
	j.awaitLog("Watching for changes")
	j.wantLog("cut short after 2s, to restart")
	j.signalGroup(syscall.SIGTERM)
	j.wantExit(0)
}

func TestWatchEndsWhenNothingReadsItsResults(t *testing.T) {
	t.Parallel()
	p := newProject(t, "spouts: {numbers: {uses: generate}}\nbolts: {out: {uses: stdout, inputs: [{from: numbers}]}}")
	read, write, err := os.Pipe()
	p.must(err)
	defer write.Close()
	p.must(read.Close())
	cmd := p.command("--watch")
	cmd.Stdout = write
	p.launch(cmd).wantExit(1)
}

func TestBuildToolsEndWhenShamalIsKilled(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
spouts:
  slow: {module: slow.wasm, build: {command: 'trap "" TERM HUP; (echo held; exec sleep 120) > pipe & wait'}}
`)
	p.must(syscall.Mkfifo(p.path("pipe"), 0o600))
	cmd := exec.Command(shamalBinary, "build")
	cmd.Dir = p.dir
	j := p.launch(cmd)
	pipe, err := os.Open(p.path("pipe"))
	p.must(err)
	defer pipe.Close()
	_, err = io.ReadFull(pipe, make([]byte, len("held\n")))
	p.must(err)

	p.must(j.cmd.Process.Kill())
	killed := time.Now()
	_, err = io.ReadAll(pipe) // It ends when sleep does.
	if p.must(err); time.Since(killed) > patience {
		t.Error("the tool's child outlived shamal")
	}
}
