package test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestFollowLosesNoLineToAKillAndTheRotationsAfterIt(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
spouts:
  log: {uses: file, parallelism: 2, config: {path: app.log, follow: true}}
bolts:
  numbers: {uses: map, config: {fields: {n: int(line)}, drop_all: true}, inputs: [{from: log}]}
  out: {uses: file, config: {path: out.jsonl}, inputs: [{from: numbers}]}
`)
	last := 0
	write := func() {
		file, err := os.OpenFile(p.path("app.log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		p.must(err)
		defer file.Close()
		for range 100 {
			last++
			_, err = fmt.Fprintln(file, last)
			p.must(err)
		}
	}
	rotate := func(to string) { p.must(os.Rename(p.path("app.log"), p.path(to))) }
	awaitAll := func(j *job) {
		j.await("every line", func() bool {
			out := p.read("out.jsonl")
			for n := last; n > 0; n-- {
				if !strings.Contains(out, fmt.Sprintf(`{"n":%d}`, n)) {
					return false
				}
			}
			return true
		})
	}

	j := p.start("--data-dir", "data")
	write()
	awaitAll(j)
	j.signalGroup(syscall.SIGINT)
	j.wantExit(0)

	write()
	rotate("app.log-1")
	write()
	j = p.start("--data-dir", "data")
	awaitAll(j)
	if got := p.lines("out.jsonl"); got != last {
		t.Errorf("%d lines were written for %d", got, last)
	}
	j.must(j.cmd.Process.Kill())
	j.await("every process to end", func() bool { return !j.running() && len(j.liveWorkers()) == 0 })

	write()
	rotate("app.log-2")
	write()
	rotate("app.log-3")
	write()
	j = p.start("--data-dir", "data")
	awaitAll(j)
	j.signalGroup(syscall.SIGINT)
	j.wantExit(0)
}
