package vet

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/control"
)

// asked starts a child that no parent watches, and leaves it at work on a module.
func asked(t *testing.T, wasm []byte, limits Limits) (cmd *exec.Cmd, hangUp func() error, answers *control.Reader) {
	cmd = exec.CommandContext(t.Context(), os.Args[0], "as-child")
	cmd.Stderr = &strings.Builder{}
	stdin, err := cmd.StdinPipe()
	succeeds(t, err)
	stdout, err := cmd.StdoutPipe()
	succeeds(t, err)
	succeeds(t, cmd.Start())
	q := &question{Limits: limits, Topology: twoBolts(t, "default"), Keys: []string{key}}
	succeeds(t, writeQuestion(stdin, q, map[string][]byte{key: wasm}))
	return cmd, stdin.Close, control.NewReader(stdout)
}

func TestAChildEndsWhenItsParentIsGone(t *testing.T) {
	cmd, hangUp, _ := asked(t, spin, Limits{Memory: DefaultMemory})
	succeeds(t, hangUp())
	if err := cmd.Wait(); err == nil || !strings.Contains(cmd.Stderr.(*strings.Builder).String(), "is gone") {
		t.Errorf("it ended with %v, and said %q", err, cmd.Stderr)
	}
}

func TestAChildWatchesItsOwnMemory(t *testing.T) {
	cmd, _, answers := asked(t, fill, Limits{Memory: 200 << 20})
	var a answer
	succeeds(t, errors.Join(readJSON(answers, kindAnswer, &a), cmd.Wait()))
	if a.Refusal == nil || !strings.Contains(a.Refusal.Message, "--check-memory") {
		t.Errorf("got %+v", a)
	}
}

func TestChecksWaitForATurn(t *testing.T) {
	v, words, puppet := newVetter(t, Limits{}), twoBolts(t, "default"), read(t, guests+"puppet.wasm")
	v.turns = newTurns(1)
	busy, stop := context.WithCancel(t.Context())
	var first sync.WaitGroup
	first.Go(func() {
		if _, err := v.Topology(busy, "acme", nil, words, map[string][]byte{key: spin}); !errors.Is(err, context.Canceled) {
			t.Errorf("the first check ended with %v", err)
		}
	})
	for v.turns.shared.TryAcquire(1) && !t.Failed() {
		v.turns.shared.Release(1)
		time.Sleep(time.Millisecond)
	}
	waiting, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	if _, err := v.Topology(waiting, "other", nil, words, map[string][]byte{key: puppet}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the second check ended with %v", err)
	}
	if _, err := v.Module(t.Context(), "acme", puppet); err != nil {
		t.Errorf("an upload beside it: %v", err)
	}
	stop()
	first.Wait()
	_, err := v.Topology(t.Context(), "acme", nil, words, map[string][]byte{key: puppet})
	succeeds(t, err)
}
