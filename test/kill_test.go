package test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// gated copies numbers to out.jsonl, and stops at every 3000th until its gate is opened.
const gated = `
name: gated
workers: 2
max_attempts: 1
message_timeout: 10m
spouts:
  numbers: {uses: file, config: {path: in.jsonl, format: jsonl}}
bolts:
  gate:
    module: guest.wasm
    config: {do: gate, every: 3000}
    mounts: {/gates: gates}
    limits: {timeout: 5m}
    inputs: [{from: numbers}]
  out: {uses: file, config: {path: out.jsonl}, inputs: [{from: gate}]}
`

const gateAt, gatedLines = 3000, 5900

var holdPattern = regexp.MustCompile(`holding \d+\.`)

// startGated returns a run that is held in the middle, with trees pending.
func startGated(t *testing.T, args ...string) *job {
	p := newProject(t, gated)
	p.writeNumbers(gatedLines)
	j := p.start(args...)
	j.awaitGate(gateAt)
	return j
}

func TestKilledWorkerLosesNoLine(t *testing.T) {
	for _, victims := range [][]string{{"numbers"}, {"gate"}, {"numbers", "gate"}, {"out", "out"}} {
		t.Run(strings.Join(victims, " then "), func(t *testing.T) {
			t.Parallel()
			j := startGated(t)
			if j.workerOf("numbers") == j.workerOf("gate") {
				t.Fatal("the spout and the gate must be on different workers")
			}
			for _, victim := range victims {
				j.kill(j.workerOf(victim))
			}
			j.openGate(gateAt)
			r := j.wantExit(0)
			j.wantNumbers("out.jsonl", 1, gatedLines)
			j.wantLog(`worker \d \(pid \d+\) was killed by SIGKILL; restarting it`)
			if got := r.Workers[0].Restarts + r.Workers[1].Restarts; got != len(victims) {
				t.Errorf("the report has %d restarts, want %d", got, len(victims))
			}
			if s := r.Spouts["numbers"]; s.DeadLettered != 0 || s.Pending != 0 || s.TimedOut != 0 {
				t.Errorf("the spout ends with %+v", s)
			}
		})
	}
}

// This is STORM-1949.
func TestSpoutResumesEachTimeTheCongestedWorkerIsKilled(t *testing.T) {
	for _, ackers := range []int{2, 0} {
		t.Run(fmt.Sprint("ackers ", ackers), func(t *testing.T) {
			t.Parallel()
			p := newProject(t, strings.Replace(gated, "{uses: file, config: {path: in.jsonl, format: jsonl}}", "{uses: generate}", 1))
			j := p.start("--set", fmt.Sprint("ackers=", ackers), "--set", "bolts.gate.config.every=20000")
			holds := func() []string { return holdPattern.FindAllString(j.read("stderr"), -1) }
			passed := 0
			for range 3 {
				var held int
				j.await("the next congestion", func() bool {
					for _, hold := range holds() {
						_, _ = fmt.Sscanf(hold, "holding %d.", &held)
					}
					return held > passed
				})
				j.kill(j.workerOf("gate"))
				j.openGate(held)
				passed = held
			}
			j.await("the flow to resume", func() bool {
				all := holds()
				return all[len(all)-1] != fmt.Sprintf("holding %d.", passed)
			})
			j.must(j.cmd.Process.Kill())
			j.await("the workers to end", func() bool { return len(j.liveWorkers()) == 0 })
			if ackers > 0 {
				text := j.read("out.jsonl")
				j.write("whole.jsonl", text[:strings.LastIndexByte(text, '\n')+1])
				j.wantNumbers("whole.jsonl", 1, passed-2000)
			}
		})
	}
}

func TestKilledRunLeavesNoProcess(t *testing.T) {
	t.Parallel()
	j := startGated(t)
	j.pid(0)
	j.pid(1)
	if live := j.liveWorkers(); len(live) != 2 {
		t.Fatalf("the live workers are %v, want two", live)
	}
	j.must(j.cmd.Process.Kill())
	j.await("the workers to end", func() bool { return len(j.liveWorkers()) == 0 })
}

func TestSilentWorkerIsReplaced(t *testing.T) {
	t.Parallel()
	j := startGated(t, "--worker-timeout", "2s")
	j.must(syscall.Kill(j.pid(j.workerOf("gate")), syscall.SIGSTOP))
	j.openGate(gateAt)
	j.wantExit(0)
	j.wantLog(`was killed for sending no heartbeat for 2s`)
	j.wantNumbers("out.jsonl", 1, gatedLines)
}

func TestAPausedWorkerIsNotAGuestsTimeout(t *testing.T) {
	t.Parallel()
	const timeout = 3 * time.Second
	j := startGated(t, "--set", fmt.Sprint("bolts.gate.limits.timeout=", timeout))
	worker := j.pid(j.workerOf("gate"))
	j.must(syscall.Kill(worker, syscall.SIGSTOP))
	time.Sleep(timeout) // The pause is what is tested.
	j.openGate(gateAt)
	j.must(syscall.Kill(worker, syscall.SIGCONT))
	if restarts := j.wantExit(0).Bolts["gate"].Restarts; restarts != 0 {
		j.fatalf("the guest was replaced %d times", restarts)
	}
}

func TestRestartedWorkerRunsTheModuleThatWasValidated(t *testing.T) {
	t.Parallel()
	j := startGated(t)
	j.must(os.Remove(j.path("guest.wasm")))
	j.write("guest.wasm", "half of a new build")
	j.kill(j.workerOf("gate"))
	j.openGate(gateAt)
	j.wantExit(0)
	j.wantNumbers("out.jsonl", 1, gatedLines)
}

func TestMessageThatPassesWorkerMemoryBecomesTheOnlyDeadLetter(t *testing.T) {
	for _, workers := range []int{1, 2} {
		t.Run(fmt.Sprint(workers, " workers"), func(t *testing.T) {
			t.Parallel()
			p := newProject(t, `
name: hoard
worker_memory: 200MiB
message_timeout: 10m
spouts:
  numbers: {uses: file, config: {path: in.jsonl, format: jsonl}}
bolts:
  hoard:
    module: guest.wasm
    config: {do: hoard, at: 7}
    limits: {memory: 200MiB, timeout: 5m}
    inputs: [{from: numbers}]
  out: {uses: file, config: {path: out.jsonl}, inputs: [{from: hoard}]}
`)
			p.writeNumbers(20)
			j := p.start("--set", fmt.Sprint("workers=", workers))
			j.wantExit(3)
			j.wantLog(`was killed for using \d+ MiB, past worker_memory of 200 MiB`)
			j.wantLog(`(?s)\n1 dead letter in .*in.jsonl:7`)
			j.wantNumbers("out.jsonl", 1, 6)
			j.wantNumbers("out.jsonl", 8, 20)
		})
	}
}
