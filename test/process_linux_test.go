package test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestKilledRunLeavesNotEvenAStoppedWorker(t *testing.T) {
	t.Parallel()
	p := newProject(t, gated)
	p.writeNumbers(gatedLines)
	cmd := p.command()
	// A group of its own would be orphaned, and the kernel would hang up on it for us.
	cmd.SysProcAttr = nil
	j := p.launch(cmd)
	j.awaitGate(gateAt)
	stopped := j.pid(0)
	j.must(syscall.Kill(stopped, syscall.SIGSTOP))
	t.Cleanup(func() {
		if t.Failed() {
			_ = syscall.Kill(stopped, syscall.SIGKILL) // It may have ended after all.
		}
	})
	j.await("the worker to stop", func() bool { return strings.Contains(j.proc(stopped, "stat"), ") T ") })
	j.must(j.cmd.Process.Kill())
	j.await("the workers to end", func() bool { return len(j.liveWorkers()) == 0 })
}

func TestSecretIsNotInAWorkersArgumentsOrEnvironment(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
name: secret
spouts: {numbers: {uses: generate, config: {rate: 10, fields: {hex: "${secret:TOKEN}"}}}}
bolts: {out: {uses: stdout, inputs: [{from: numbers}]}}
`)
	cmd := p.command()
	cmd.Env = []string{"TOKEN=c0ffee", "TZ=UTC"}
	j := p.launch(cmd)
	j.await("the secret to be used", func() bool { return strings.Contains(j.read("stdout"), "c0ffee") })
	if got := j.proc(j.pid(0), "environ") + j.proc(j.pid(0), "cmdline"); got != "TZ=UTC\x00"+shamalBinary+"\x00worker\x00" {
		t.Errorf("the worker was started with %q", got)
	}
}

func (j *job) proc(pid int, file string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	j.must(err)
	return string(text)
}
