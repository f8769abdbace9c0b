package connector

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

func (p project) openBolt(ctx context.Context, uses, config string) component.Bolt {
	return must(must(p.define(boltFile(uses, config))).OpenBolt(ctx, task(0, 1, nil)))
}

func TestFileBoltMakesDirectoriesAppendsAndFollowsARemovedFile(t *testing.T) {
	p := newProject(t, nil)
	bolt, out := p.openBolt(t.Context(), "file", "{path: a/b/out}"), new(verdicts)
	check(bolt.Execute(batchOf(`{"a":1}`, `{"b":"x\ny"}`), out))
	check(bolt.Execute(batchOf(`{}`), out))
	equal(t, p.read("a/b/out"), "{\"a\":1}\n{\"b\":\"x\\ny\"}\n{}\n")
	check(os.RemoveAll(p.path("a")))
	check(bolt.Execute(batchOf(`{"c":3}`), out))
	equal(t, p.read("a/b/out"), "{\"c\":3}\n")
	equal(t, out.acked, 4)
}

func TestFileBoltRemovesOnlyALineThatWasCutShort(t *testing.T) {
	const whole = `{"é😀":[-1.5e+21,true,null,"\u001b\""],"b":{}}`
	cases := map[string]string{`{"a":"` + strings.Repeat("x", 10_000): ""}
	for size := 1; size < len(whole); size++ {
		cases[whole[:size]] = ""
	}
	for _, kept := range []string{whole, "a note", "[1, 2", `{"a":1},`, "{not json"} {
		cases[kept] = kept + "\n"
	}
	p := newProject(t, nil)
	bolt := p.openBolt(t.Context(), "file", "{path: out}")
	for tail, want := range cases {
		for _, before := range []string{"", "{}\n"} {
			p.write("out", before+tail)
			check(bolt.Execute(batchOf(`{"n":1}`), new(verdicts)))
			equal(t, p.read("out"), before+want+"{\"n\":1}\n")
		}
	}
}

// The tests below need processes of their own, which run this binary in a role.
const childRole = "CONNECTOR_TEST_ROLE"

func child(t *testing.T, role string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), must(os.Executable()))
	cmd.Env = append(os.Environ(), childRole+"="+role)
	cmd.Dir, cmd.Stderr = string(newProject(t, nil)), os.Stderr
	return cmd
}

const writerTasks, writerBatches = 2, 15

func writerLines(letter string) []string {
	return []string{`{"s":"` + letter + `"}`, `{"s":"` + strings.Repeat(letter, 100_000) + `"}`}
}

func runChild(role string) int {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	p, out := project("."), new(verdicts)
	passed := true
	switch words := strings.SplitN(role, " ", 3); words[0] {
	case "full-disk":
		bolt := p.openBolt(ctx, "file", "{path: out}")
		check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1000, Max: 1000}))
		for _, batch := range [][]string{{`{"n":1}`}, writerLines("x"), {`{"n":2}`}} {
			check(bolt.Execute(batchOf(batch...), out))
		}
		fmt.Printf("%d %v", out.acked, out.causes)
	case "closed-pipe":
		err := p.openBolt(ctx, "stdout", "{}").Execute(batchOf(`{}`), out)
		passed = component.IsFatal(err) && errors.Is(err, syscall.EPIPE) && out.acked == 0
	case "stalled-reader":
		time.AfterFunc(50*time.Millisecond, cancel)
		err := p.openBolt(ctx, "stdout", "{}").Execute(batchOf(writerLines("xxxxxxxxxxxxxxxxxxxx")...), out)
		passed = errors.Is(err, context.Canceled) && !component.IsFatal(err) && out.acked == 0
	default:
		var tasks sync.WaitGroup
		for range writerTasks {
			bolt := p.openBolt(ctx, words[0], words[2])
			tasks.Go(func() {
				for range writerBatches {
					check(bolt.Execute(batchOf(writerLines(words[1])...), new(verdicts)))
				}
			})
		}
		tasks.Wait()
	}
	if !passed {
		return 1
	}
	return 0
}

// runWriters has several tasks in each of several processes write at once, and checks every line.
func runWriters(t *testing.T, uses, config string, written func(stdout []byte) string) {
	r, w, err := os.Pipe()
	check(err)
	defer r.Close()
	want := map[string]int{}
	var children []*exec.Cmd
	for _, letter := range []string{"a", "b", "c"} {
		cmd := child(t, uses+" "+letter+" "+config)
		cmd.Stdout = w
		check(cmd.Start())
		children = append(children, cmd)
		for _, line := range writerLines(letter) {
			want[line+"\n"] = writerTasks * writerBatches
		}
	}
	check(w.Close())
	stdout := must(io.ReadAll(r))
	for _, cmd := range children {
		check(cmd.Wait())
	}
	for line := range strings.Lines(written(stdout)) {
		want[line]--
	}
	for line, missing := range want {
		if missing != 0 {
			t.Fatalf("the line %.20q of %d bytes is missing %d times", line, len(line), missing)
		}
	}
}

func TestStdoutLinesNeverInterleave(t *testing.T) {
	runWriters(t, "stdout", "{}", func(stdout []byte) string { return string(stdout) })
}

func TestFileBoltIsSafeAcrossTasksAndProcesses(t *testing.T) {
	p := newProject(t, nil)
	runWriters(t, "file", fmt.Sprintf("{path: %q}", p.path("new/out")), func([]byte) string { return p.read("new/out") })
}

func TestFailedWriteIsRolledBackAndUnavailable(t *testing.T) {
	cmd := child(t, "full-disk")
	equal(t, string(bytes.TrimSpace(must(cmd.Output()))), "2 [unavailable unavailable]")
	equal(t, project(cmd.Dir).read("out"), "{\"n\":1}\n{\"n\":2}\n")
}

func TestStdoutIsFatalWhenClosedAndCancellableWhenStalled(t *testing.T) {
	for _, role := range []string{"closed-pipe", "stalled-reader"} {
		r, w, err := os.Pipe()
		check(err)
		if role == "closed-pipe" {
			check(r.Close())
		}
		cmd := child(t, role)
		cmd.Stdout = w
		if err := cmd.Run(); err != nil {
			t.Errorf("%s: %v", role, err)
		}
		r.Close()
		w.Close()
	}
}
