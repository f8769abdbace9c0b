package test

import (
	"bufio"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestInterruptDrainsWhatIsInFlight(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			j := startGated(t)
			j.signalGroup(signal)
			j.awaitLog("draining")
			j.openGate(gateAt)
			r := j.wantExit(0)
			s := r.Spouts["numbers"]
			if s.Emitted < gateAt || s.Acked != s.Emitted || s.Pending != 0 {
				t.Errorf("the spout ends with %+v", s)
			}
			if got := j.wantNumbers("out.jsonl", 1, int(s.Emitted)); got != int(s.Emitted) {
				t.Errorf("%d lines were written for %d messages", got, s.Emitted)
			}
			if r.Workers[0].Restarts+r.Workers[1].Restarts != 0 {
				t.Errorf("the signal killed a worker: %+v", r.Workers)
			}
			j.wantLog(`gated drained after`)
		})
	}
}

func TestWorkerKilledDuringADrainDoesNotReadOn(t *testing.T) {
	t.Parallel()
	j := startGated(t)
	j.signalGroup(syscall.SIGINT)
	j.awaitLog("draining")
	j.kill(j.workerOf("numbers"))
	j.openGate(gateAt)
	j.wantExit(0)
	if got := j.lines("out.jsonl"); got > gateAt+1024 {
		t.Errorf("%d lines were written, more than were ever in flight", got)
	}
}

func TestSecondInterruptStopsAtOnce(t *testing.T) {
	t.Parallel()
	j := startGated(t)
	j.signalGroup(syscall.SIGINT)
	j.awaitLog("draining")
	j.signalGroup(syscall.SIGINT)
	if s := j.wantExit(1).Spouts["numbers"]; s.Pending == 0 {
		t.Errorf("the report hides what was pending: %+v", s)
	}
	j.wantLog(`interrupted again`)
}

func TestDrainHasADeadline(t *testing.T) {
	t.Parallel()
	j := startGated(t, "--set", "message_timeout=1s", "--set", "max_attempts=100")
	j.signalGroup(syscall.SIGINT)
	j.wantExit(1)
	j.wantLog(`the drain did not end within 3s`)
}

func TestDataDirResumesAfterADrainAndAfterTheEnd(t *testing.T) {
	t.Parallel()
	j := startGated(t, "--data-dir", "data")
	j.signalGroup(syscall.SIGINT)
	j.awaitLog("draining")
	j.openGate(gateAt)
	first := j.wantExit(0).Spouts["numbers"].Emitted
	second := j.start("--data-dir", "data").wantExit(0).Spouts["numbers"].Emitted
	if first+second != gatedLines {
		t.Errorf("the runs read %d and %d lines of %d", first, second, gatedLines)
	}
	j.writeNumbers(gatedLines + 10)
	if third := j.start("--data-dir", "data").wantExit(0).Spouts["numbers"].Emitted; third != 10 {
		t.Errorf("a run read %d lines, want the 10 that were added", third)
	}
	if got := j.wantNumbers("out.jsonl", 1, gatedLines+10); got != gatedLines+10 {
		t.Errorf("%d lines were written, so some were repeated", got)
	}
}

func TestDataDirResumesAfterTheRunIsKilled(t *testing.T) {
	t.Parallel()
	j := startGated(t, "--data-dir", "data")
	j.await("a saved position", func() bool { return !strings.Contains(j.read("data/positions.json"), "null") })

	rival := (&project{t, t.TempDir()}).start(j.path("topology.yaml"), "--data-dir", j.path("data"))
	rival.wantExit(1)
	rival.wantLog(`is in use by another shamal`)

	j.must(j.cmd.Process.Kill())
	j.await("every process to end", func() bool { return !j.running() && len(j.liveWorkers()) == 0 })
	j.openGate(gateAt)
	if read := j.start("--data-dir", "data").wantExit(0).Spouts["numbers"].Emitted; read >= gatedLines {
		t.Errorf("the second run read %d lines, so it began again", read)
	}
	j.wantNumbers("out.jsonl", 1, gatedLines)
}

func TestClosedStdoutEndsTheRunQuietly(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
name: endless
workers: 2
spouts: {numbers: {uses: generate}}
bolts: {out: {uses: stdout, parallelism: 2, inputs: [{from: numbers}]}}
`)
	reader, writer, err := os.Pipe()
	p.must(err)
	cmd := p.command()
	cmd.Stdout = writer
	j := p.launch(cmd)
	p.must(writer.Close())
	_, err = bufio.NewReader(reader).ReadString('\n')
	p.must(err)
	p.must(reader.Close())
	j.wantExit(1)
	for line := range strings.Lines(j.read("stderr")) {
		if !strings.Contains(line, "worker started") {
			t.Errorf("stderr has %q", line)
		}
	}
}
