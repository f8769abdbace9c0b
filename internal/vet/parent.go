package vet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/shamal-stream/shamal/internal/child"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/wall"
)

const (
	memoryInterval = 10 * time.Millisecond
	keptStderr     = 2 << 10
)

func (v *Vetter) ask(ctx context.Context, tenant string, q *question, modules map[string][]byte) (*answer, error) {
	var a *answer
	turns := v.turns
	if q.Topology == nil {
		turns = v.uploads
	}
	err := turns.take(ctx, tenant, func() (err error) {
		ctx, cancel := context.WithTimeoutCause(ctx, v.limits.Time, v.limits.tooLong())
		defer cancel()
		a, err = v.runChild(ctx, tenant, q, modules)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case a.Refusal != nil:
		return nil, a.Refusal
	case a.Failure != "":
		return nil, errors.New("checking modules: " + a.Failure)
	}
	return a, nil
}

// runChild returns once the child is gone.
func (v *Vetter) runChild(ctx context.Context, tenant string, q *question, modules map[string][]byte) (*answer, error) {
	// Linux signals the child when the thread that started it ends, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	var stderr beginning
	cmd, stdin, stdout, err := v.start(ctx, q.Wall, &stderr)
	if ctx.Err() != nil && err != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, fmt.Errorf("cannot start the process that checks modules: %w", err)
	}
	if payer, ok := ctx.Value(payerKey{}).(Payer); ok {
		payer.Started(cmd.Process.Pid)
	}
	var running sync.WaitGroup
	running.Go(func() {
		// A child that stops reading has answered or died, which its output will tell.
		if err := writeQuestion(stdin, q, modules); err != nil && !errors.Is(err, syscall.EPIPE) {
			end(fmt.Errorf("cannot instruct the process that checks modules: %w", err))
		}
	})
	running.Go(func() {
		if refusal := v.limits.watchMemory(ctx, cmd.Process.Pid); refusal != nil {
			end(refusal)
		}
	})
	var a answer
	err = readJSON(control.NewReader(stdout), kindAnswer, &a)
	cause := context.Cause(ctx)
	end(nil)
	running.Wait()
	_ = cmd.Wait() // ProcessState tells how it ended.
	if state := cmd.ProcessState; state != nil {
		v.tellCPU(ctx, tenant, state.UserTime()+state.SystemTime())
	}
	switch {
	case err == nil:
		return &a, nil
	case cause != nil:
		return nil, cause
	}
	return nil, fmt.Errorf("the process that checks modules gave no answer (%w) and ended with %s; it said %q",
		err, cmd.ProcessState, bytes.TrimSpace(stderr))
}

type payerKey struct{}

// Payer hears of the process that a check takes, and then of what that used, as OnCPU does.
type Payer struct {
	Started func(pid int)
	Pay     func(used time.Duration)
}

// WithPayer returns a context whose checks are the payer's.
func WithPayer(ctx context.Context, payer Payer) context.Context {
	return context.WithValue(ctx, payerKey{}, payer)
}

func (v *Vetter) tellCPU(ctx context.Context, tenant string, used time.Duration) {
	if v.OnCPU != nil {
		v.OnCPU(tenant, used)
	}
	if payer, ok := ctx.Value(payerKey{}).(Payer); ok {
		payer.Pay(used)
	}
}

// start starts a child that is killed when ctx ends.
func (v *Vetter) start(ctx context.Context, w *wall.Wall, stderr io.Writer) (cmd *exec.Cmd, stdin io.Writer, stdout io.Reader, err error) {
	path, err := child.Executable()
	if err != nil {
		return nil, nil, nil, err
	}
	cmd = exec.CommandContext(ctx, path, v.args...)
	cmd.Args[0], cmd.Env, cmd.Stderr, cmd.SysProcAttr = os.Args[0], []string{}, stderr, child.InBackground()
	if err := w.Prepare(cmd); err != nil {
		return nil, nil, nil, err
	}
	if stdin, err = cmd.StdinPipe(); err != nil {
		return nil, nil, nil, err
	}
	if stdout, err = cmd.StdoutPipe(); err != nil {
		return nil, nil, nil, err
	}
	return cmd, stdin, stdout, cmd.Start()
}

// watchMemory returns a refusal when a process passes the limit, or nil when ctx ends.
func (l Limits) watchMemory(ctx context.Context, pid int) *Refusal {
	ticker := time.NewTicker(memoryInterval)
	defer ticker.Stop()
	for {
		if refusal := l.checkMemory(pid); refusal != nil {
			return refusal
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
	}
}

func (l Limits) checkMemory(pid int) *Refusal {
	if used := child.ResidentBytes(pid); used > l.Memory {
		return l.tooMuchMemory(used)
	}
	return nil
}

// beginning keeps the start of what is written to it, which is where a crash gives its reason.
type beginning []byte

func (b *beginning) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), keptStderr-len(*b))]...)
	return len(p), nil
}
