package worker

import (
	"context"
	"fmt"
	"net"
	"sync"
	"syscall"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/catalog"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/deadletter"
	"github.com/shamal-stream/shamal/internal/report"
	"github.com/shamal-stream/shamal/transport"
)

// share is this process's part of a topology.
type share struct {
	spec   *control.Spec
	events *control.Writer
	log    *zap.Logger

	// mu also keeps statuses in order on the wire.
	mu       sync.Mutex
	engine   *engine.Worker
	draining bool
	frozen   bool
	status   control.Status
}

func newShare(spec *control.Spec, events *control.Writer, log *zap.Logger) *share {
	return &share{spec: spec, events: events, log: log, draining: spec.Draining}
}

// live runs the tasks until ctx ends or they fail, with a heartbeat throughout.
func (s *share) live(ctx context.Context, modules [][]byte) {
	var heart sync.WaitGroup
	heart.Go(func() { s.beat(ctx) })
	err := s.profiled(func() error { return s.run(ctx, modules) })
	if err != nil && ctx.Err() == nil {
		s.freezeCounts()
		s.send(control.KindFailure, failure(err))
	}
	heart.Wait()
	s.sendStatus(func() { s.status.Halted = true })
}

// run leaves the sandbox and the connections to the end of the process.
func (s *share) run(ctx context.Context, modules [][]byte) error {
	host, err := catalog.NewHost(s.spec.Settings)
	if err != nil {
		return err
	}
	definitions, err := define(ctx, host, s.spec, modules)
	if err != nil {
		return err
	}
	deadLetters := deadletter.Open(s.spec.DeadLetterDir, s.spec.Topology.Name)
	defer deadLetters.Close()
	w, err := engine.New(engine.Config{
		Topology: s.spec.Topology, Index: s.spec.Index, Components: definitions,
		Positions: newPositions(s.spec.Positions, s.events), DeadLetters: deadLetters,
		MaxTupleSize: s.spec.Settings.MaxTupleSize, RecentDeaths: s.spec.RecentDeaths, Log: s.log,
	})
	if err != nil {
		return err
	}
	s.adopt(w)
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	links, err := s.connect(w, fail)
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return w.Run(running, links) })
	group.Go(func() error {
		select {
		case <-w.Done():
			s.sendStatus(func() { s.status.Done = true })
		case <-running.Done():
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// connect starts a mesh that outlives the engine, so that a worker which fails
// or halts first is not reported dead by the others.
func (s *share) connect(w *engine.Worker, fail context.CancelCauseFunc) (engine.Links, error) {
	if len(s.spec.Addresses) < 2 {
		return nil, nil
	}
	socket := inherit(control.ListenerFD)
	defer socket.Close()
	listener, err := net.FileListener(socket)
	if err != nil {
		return nil, fmt.Errorf("taking over the listener: %w", err)
	}
	mesh, err := transport.New(transport.Config{
		Self: s.spec.Index, Addresses: s.spec.Addresses, Listener: listener,
		Secret: s.spec.Secret, Epoch: s.spec.Epoch,
		Window: w.Window(), Channels: w.Tasks(), Handler: w,
		Log: s.log.With(zap.Int("worker", s.spec.Index)),
	})
	if err != nil {
		return nil, err
	}
	go func() { fail(mesh.Run(context.Background())) }()
	return mesh, nil
}

func (s *share) adopt(w *engine.Worker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.engine = w
	if s.draining {
		w.Stop()
	}
}

func (s *share) drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.draining && s.engine != nil {
		s.engine.Stop()
	}
	s.draining = true
}

func (s *share) beat(ctx context.Context) {
	ticker := time.NewTicker(s.spec.Heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			s.sendStatus(func() {})
		}
	}
}

// freezeCounts sends the counts as they are before tearing down changes them.
func (s *share) freezeCounts() { s.sendStatus(func() { s.frozen = true }) }

// sendStatus refreshes the status, lets amend change it, and sends it.
func (s *share) sendStatus(amend func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.engine != nil && !s.frozen {
		s.status.Counts = report.Sum(s.engine.Counts())
	}
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil {
		s.status.MaxRSS = usage.Maxrss
	}
	amend()
	s.send(control.KindStatus, s.status)
}

func (s *share) send(kind control.Kind, message any) {
	// If the supervisor is gone, the end of its orders ends this process.
	if err := s.events.SendJSON(kind, message); err != nil {
		s.log.Debug("cannot reach the supervisor", zap.Error(err))
	}
}
