package sink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
)

// stdoutTurn is held by the one task of this process that is writing.
var stdoutTurn = make(chan struct{}, 1)

// DefineStdout makes the stdout bolt, which has no settings.
func DefineStdout(*setting.Config) (component.Definition, error) {
	open := func(ctx context.Context, _ component.Task) (component.Bolt, error) {
		return newStdoutBolt(ctx, unix.Stdout), nil
	}
	return component.Definition{Description: description, OpenBolt: open, WholeBatches: true}, nil
}

// stdoutBolt writes to the descriptor itself: os.Stdout would end the process on a closed pipe.
type stdoutBolt struct {
	component.Stateless
	ctx     context.Context
	fd      int
	regular bool
	batch   lines
}

func newStdoutBolt(ctx context.Context, fd int) *stdoutBolt {
	var stat unix.Stat_t
	regular := unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG
	return &stdoutBolt{ctx: ctx, fd: fd, regular: regular}
}

func (b *stdoutBolt) Execute(in *component.Input, out component.Output) error {
	b.batch.encode(in, out)
	if err := b.writeAlone(b.batch.text); b.ctx.Err() != nil && err != nil {
		return b.ctx.Err()
	} else if err != nil {
		return component.Fatal(fmt.Errorf("writing to stdout: %w", err))
	}
	b.batch.ack(out)
	return nil
}

// writeAlone keeps out other tasks and other workers. Workers share one open
// file, so flock would not tell them apart; a record lock belongs to a process.
func (b *stdoutBolt) writeAlone(text []byte) error {
	select {
	case stdoutTurn <- struct{}{}:
		defer func() { <-stdoutTurn }()
	case <-b.ctx.Done():
		return b.ctx.Err()
	}
	// Where the descriptor cannot be locked, writes of whole lines are what is left.
	if acquire(b.ctx, func() error { return b.setLock(unix.F_WRLCK) }) == nil {
		defer func() { _ = b.setLock(unix.F_UNLCK) }()
	}
	for len(text) > 0 {
		if err := b.awaitRoom(); err != nil {
			return err
		}
		n, err := unix.Write(b.fd, b.nextWrite(text))
		if err != nil && !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.EAGAIN) {
			return err
		}
		text = text[max(n, 0):]
	}
	return nil
}

func (b *stdoutBolt) setLock(kind int16) error {
	return unix.FcntlFlock(uintptr(b.fd), unix.F_SETLK, &unix.Flock_t{Type: kind})
}

// nextWrite takes as many whole lines as a pipe accepts in one piece. Such a
// write does not block once there is room, and a kill cannot tear it.
func (b *stdoutBolt) nextWrite(text []byte) []byte {
	pipeBuf := 512
	if runtime.GOOS == "linux" {
		pipeBuf = 4096
	}
	if b.regular || len(text) <= pipeBuf {
		return text
	}
	if end := bytes.LastIndexByte(text[:pipeBuf], '\n'); end >= 0 {
		return text[:end+1]
	}
	return text[:pipeBuf]
}

// awaitRoom waits for a slow reader without becoming deaf to cancellation.
func (b *stdoutBolt) awaitRoom() error {
	const checkEveryMillis = 100
	for b.ctx.Err() == nil {
		fds := [1]unix.PollFd{{Fd: int32(b.fd), Events: unix.POLLOUT}}
		if ready, err := unix.Poll(fds[:], checkEveryMillis); ready > 0 || err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
	}
	return b.ctx.Err()
}
