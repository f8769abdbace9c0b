package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/shamal-stream/shamal/internal/child"
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/wait"
)

// launch is what one process starts with.
type launch struct {
	args, env                []string
	listener, account, stdin *os.File
	stdout, stderr           io.Writer
	spec                     *control.Spec
	modules                  [][]byte
	// hear takes each of the worker's messages, and refuse the error of one that cannot be read.
	hear   func(*process, control.Kind, []byte) error
	refuse func(error)
	// service finds what answers the worker's calls.
	service func(method string) component.Service
}

// process is one incarnation of a worker.
type process struct {
	cmd *exec.Cmd
	// orders wait here, so that no sender waits on a stuck worker.
	mu        sync.Mutex
	orders    []order
	ordered   chan struct{}
	line      *control.Line
	dismissed chan struct{}
	// exited is closed when the process is gone, and ended once all it wrote has been read.
	exited, ended chan struct{}
}

func start(l launch) (*process, error) {
	cmd, err := l.command()
	if err != nil {
		return nil, err
	}
	theirOrders, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirOrders.Close()
	events, theirEvents, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, orders.Close())
	}
	defer theirEvents.Close()
	cmd.ExtraFiles = []*os.File{theirOrders, theirEvents, l.listener, l.account} // A nil one is left closed.
	p := &process{
		cmd: cmd, ordered: make(chan struct{}, 1),
		dismissed: make(chan struct{}), exited: make(chan struct{}), ended: make(chan struct{}),
	}
	p.line = control.NewLine(func(kind control.Kind, payload []byte) { p.order(kind, payload) }, l.service)
	started := make(chan error)
	go p.live(started, func() { p.instruct(orders, &l) }, func() { p.listen(events, &l) })
	if err := <-started; err != nil {
		return nil, errors.Join(err, orders.Close(), events.Close())
	}
	return p, nil
}

// command leaves the worker in this process group, so that it can read the
// terminal, and stops and goes on with the rest of the job.
func (l *launch) command() (*exec.Cmd, error) {
	path, err := child.Executable()
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{
		Path: path, Args: append([]string{os.Args[0]}, l.args...), Env: l.env,
		Stdout: l.stdout, Stderr: &wholeLines{to: l.stderr}, SysProcAttr: child.DieWithParent(),
	}
	if _, isFile := l.stdout.(*os.File); !isFile {
		cmd.Stdout = &wholeLines{to: l.stdout}
	}
	if l.stdin != nil {
		cmd.Stdin = l.stdin
	}
	return cmd, l.spec.Wall.Prepare(cmd)
}

func (p *process) live(started chan<- error, instruct, listen func()) {
	// Linux signals the child when the thread that started it ends, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := p.cmd.Start()
	started <- err
	if err != nil {
		return
	}
	var pipes sync.WaitGroup
	pipes.Go(instruct)
	pipes.Go(listen)
	_ = p.cmd.Wait() // ProcessState tells how it ended.
	pipes.Wait()
	p.line.Close()
	close(p.ended)
}

// instruct sends the spec, then each order. A worker that cannot be written to
// is dying, which the watch will see.
func (p *process) instruct(pipe *os.File, l *launch) {
	defer pipe.Close()
	writer := control.NewWriter(pipe)
	err := writer.SendJSON(control.KindSpec, l.spec)
	for i := 0; err == nil && i < len(l.modules); i++ {
		err = writer.Send(control.KindModule, l.modules[i])
	}
	for err == nil {
		select {
		case <-p.ordered:
			err = p.sendOrders(writer)
		case <-p.dismissed:
			return
		case <-p.exited:
			return
		}
	}
	if !errors.Is(err, syscall.EPIPE) {
		l.refuse(fmt.Errorf("cannot instruct worker %d: %w", l.spec.Index, err))
	}
}

// listen reads to the end of the pipe, which comes with the end of the process.
func (p *process) listen(pipe *os.File, l *launch) {
	defer close(p.exited)
	defer pipe.Close()
	reader := control.NewReader(pipe)
	for {
		kind, payload, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return
		} else if err == nil {
			err = l.hear(p, kind, payload)
		}
		if err != nil {
			l.refuse(fmt.Errorf("cannot understand worker %d: %w", l.spec.Index, err))
			p.kill()
			return
		}
	}
}

func (p *process) pid() int { return p.cmd.Process.Pid }

// order is a message for the worker. A body that is not bytes goes as JSON.
type order struct {
	kind control.Kind
	body any
}

func (p *process) order(kind control.Kind, body any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.orders = append(p.orders, order{kind, body})
	wait.Raise(p.ordered)
}

func (p *process) sendOrders(writer *control.Writer) error {
	p.mu.Lock()
	orders := p.orders
	p.orders = nil
	p.mu.Unlock()
	for _, o := range orders {
		var err error
		if payload, isBytes := o.body.([]byte); isBytes {
			err = writer.Send(o.kind, payload)
		} else {
			err = writer.SendJSON(o.kind, o.body)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dismiss ends the process: by ending its orders if it waits for that, else by force.
func (p *process) dismiss(waiting bool) {
	close(p.dismissed)
	if !waiting {
		p.kill()
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It fails only if the process has ended.
}

func (p *process) howItEnded() string {
	state := p.cmd.ProcessState
	if state == nil {
		return "ended"
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return "was killed by " + unix.SignalName(status.Signal())
	}
	return fmt.Sprintf("exited with status %d", state.ExitCode())
}

// wholeLines passes on only complete lines, so that those of several workers
// do not mix, and half a line from a dying one is not shown.
type wholeLines struct {
	to      io.Writer
	partial []byte
}

func (w *wholeLines) Write(p []byte) (int, error) {
	end := bytes.LastIndexByte(p, '\n') + 1
	if end > 0 {
		w.partial = append(w.partial, p[:end]...)
		if _, err := w.to.Write(w.partial); err != nil {
			return 0, err
		}
		w.partial = w.partial[:0]
	}
	w.partial = append(w.partial, p[end:]...)
	return len(p), nil
}
