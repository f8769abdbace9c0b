package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"
)

const (
	// maxMessages is how much of the end of a tool's messages an error shows.
	maxMessages = 64 << 10
	// stopGrace is how long a cancelled tool has to clean up.
	stopGrace = 2 * time.Second
)

// tool is a program that a recipe runs.
type tool struct {
	name, dir string
	env       []string
	// install says how to get it.
	install string
}

// run runs the tool. Its stdout goes to result, or among its messages if that is nil.
func (t tool) run(ctx context.Context, result io.Writer, args ...string) error {
	cmd := exec.CommandContext(ctx, t.name, args...)
	if errors.Is(cmd.Err, exec.ErrNotFound) {
		return fmt.Errorf("%s is not on PATH: %s", t.name, t.install)
	}
	var messages tail
	cmd.Dir = t.dir
	cmd.Env = append(cmd.Environ(), t.env...)
	cmd.Stdout, cmd.Stderr = &messages, &messages
	if result != nil {
		cmd.Stdout = result
	}
	// A group of its own lets cancellation reach the compilers that the tool starts.
	group, err := newTether()
	if err != nil {
		return err
	}
	defer group.release()
	group.join(cmd)
	cmd.Cancel = func() error { return group.signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace

	err = cmd.Run()
	if ctx.Err() != nil {
		_ = group.signal(syscall.SIGKILL) // Usually only its leader is left.
	}
	// ErrWaitDelay is a success whose build daemon still holds the pipes.
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return fmt.Errorf("%s failed in %s (%w)%s", t.name, t.dir, err, messages.block())
}

// tail keeps the end of what is written to it.
type tail struct {
	text  []byte
	total int
}

func (t *tail) Write(p []byte) (int, error) {
	t.total += len(p)
	if t.text = append(t.text, p...); len(t.text) > 2*maxMessages {
		t.text = append(t.text[:0], t.text[len(t.text)-maxMessages:]...)
	}
	return len(p), nil
}

// block returns the text on lines of its own.
func (t *tail) block() string {
	text := bytes.TrimRight(t.text[max(len(t.text)-maxMessages, 0):], "\n")
	switch {
	case len(text) == 0:
		return ""
	case t.total > maxMessages:
		return fmt.Sprintf(":\n[the first %d bytes are left out]\n%s", t.total-maxMessages, text)
	}
	return ":\n" + string(text)
}
