// Package worker is the body of a worker process: it plugs the engine into the
// sandbox, the connectors, the transport and its supervisor. It knows nothing of
// who that supervisor is, or of the other workers' processes.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/shamal-stream/shamal/internal/console"
	"github.com/shamal-stream/shamal/internal/control"
)

// Main serves the supervisor that started this process. It returns as soon as
// that supervisor lets go or dies, and the process must then exit: whatever
// still runs may be stuck, and nobody is left to stop it.
func Main() error {
	// These reach the whole process group, and what they mean is for the
	// supervisor to say. A closed stdout must be an error that can be reported.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGPIPE)
	if !isPipe(control.OrdersFD) || !isPipe(control.EventsFD) {
		return errors.New("a worker is started by shamal itself; use `shamal run`")
	}
	orders := control.NewReader(inherit(control.OrdersFD))
	events := control.NewWriter(inherit(control.EventsFD))
	err := serve(orders, events)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return events.SendJSON(control.KindFailure, failure(err))
}

func isPipe(fd int) bool {
	var stat syscall.Stat_t
	return syscall.Fstat(fd, &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFIFO
}

func inherit(fd int) *os.File {
	syscall.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), fmt.Sprintf("descriptor %d", fd))
}

// serve follows orders until they end.
func serve(orders *control.Reader, events *control.Writer) error {
	spec, modules, err := receive(orders)
	if err != nil {
		return err
	}
	// Guests' memories and compiled code are outside the Go heap, and need the rest.
	debug.SetMemoryLimit(spec.Topology.WorkerMemory / 4 * 3)
	level := zap.NewAtomicLevelAt(spec.Settings.LogLevel)
	s := newShare(spec, events, console.NewLogger(os.Stderr, level))
	ctx, halt := context.WithCancel(context.Background())
	defer halt()
	go s.live(ctx, modules)
	for {
		kind, payload, err := orders.Next()
		if err != nil {
			return err
		}
		if kind == control.KindHalt {
			level.SetLevel(zapcore.FatalLevel) // What breaks from here on is not news.
			s.freezeCounts()
			halt()
		} else if err := s.obey(kind, payload); err != nil {
			return err
		}
	}
}

func receive(orders *control.Reader) (*control.Spec, [][]byte, error) {
	payload, err := orders.Expect(control.KindSpec)
	if err != nil {
		return nil, nil, err
	}
	var spec control.Spec
	if err := json.Unmarshal(payload, &spec); err != nil {
		return nil, nil, fmt.Errorf("%w: %w", control.ErrProtocol, err)
	}
	if err := spec.Wall.Enter(); err != nil {
		return nil, nil, err
	}
	modules := make([][]byte, len(spec.Modules))
	for i := range modules {
		if payload, err = orders.Expect(control.KindModule); err != nil {
			return nil, nil, err
		}
		modules[i] = append(modules[i], payload...)
	}
	return &spec, modules, nil
}

func failure(err error) control.Failure {
	return control.Failure{Message: err.Error(), OutputClosed: errors.Is(err, syscall.EPIPE)}
}
