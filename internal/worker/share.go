package worker

import (
	"context"
	"fmt"
	"net"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/catalog"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/keyedtls"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/pace"
	"github.com/shamal-stream/shamal/internal/report"
	"github.com/shamal-stream/shamal/transport"
)

// share is this process's part of a topology.
type share struct {
	spec   *control.Spec
	events *control.Writer
	log    *zap.Logger
	gate   *grant.Gate

	supervisor *switchboard
	// started delivers the supervisor's word to begin.
	started chan *control.Start

	// mu also keeps statuses in order on the wire.
	mu       sync.Mutex
	engine   *engine.Worker
	draining bool
	inactive bool
	frozen   bool
	status   control.Status
	// measured is when the last reading was sent, and measuredAt the messages and tuples by then.
	measured   time.Time
	measuredAt int64
}

func newShare(spec *control.Spec, events *control.Writer, log *zap.Logger) *share {
	return &share{
		spec: spec, events: events, log: log, gate: grant.NewGate(spec.Settings.Grants),
		supervisor: newSwitchboard(events, log), started: make(chan *control.Start, 1),
	}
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
	s.supervisor.Close() // The last answers of built-ins must leave before the process may.
	s.sendStatus(func() { s.status.Halted = true })
}

// run leaves the sandbox and the connections to the end of the process.
func (s *share) run(ctx context.Context, modules [][]byte) error {
	var throttle func(context.Context)
	if s.spec.Paced {
		account, err := pace.Join(inherit(control.AccountFD))
		if err != nil {
			return fmt.Errorf("joining the account of CPU time: %w", err)
		}
		throttle = account.Pace
	}
	host, err := catalog.NewHost(s.spec.Settings, s.gate, throttle)
	if err != nil {
		return err
	}
	definitions, err := define(ctx, host, s.gate, s.spec, modules)
	if err != nil {
		return err
	}
	if len(modules) > 0 { // An idle worker would keep the garbage of loading for minutes.
		debug.FreeOSMemory()
	}
	s.sendStatus(func() { s.status.Loaded = true })
	var start *control.Start
	select {
	case start = <-s.started:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	store, err := s.restoreState(ctx)
	if err != nil {
		return err
	}
	w, err := engine.New(engine.Config{
		OpenState: func(bolt string, from, to int) engine.TaskState { return store.Table(bolt, from, to) },
		Topology:  s.spec.Topology, Index: s.spec.Index, Components: definitions,
		Positions: newPositions(start.Positions, s.events, s.supervisor.Line), DeadLetters: letterStore{s.supervisor.Line}, Supervisor: s.supervisor, ReplayOnly: s.spec.ReplayOnly,
		MaxTupleSize: s.spec.Settings.MaxTupleSize, RecentDeaths: s.spec.RecentDeaths, Pace: throttle, Log: s.log,
	})
	if err != nil {
		return err
	}
	s.supervisor.Serve(control.Redeliver, redeliverer(w))
	s.steer(func() { s.engine = w })
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	links, err := s.connect(w, start.Peers, fail)
	if err != nil {
		return err
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return w.Run(running, links) })
	group.Go(func() error { s.announce(running, w); return nil })
	if store != nil {
		group.Go(func() error { store.Run(running); return nil })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// announce sends each change of state at once, without waiting for a heartbeat.
func (s *share) announce(ctx context.Context, w *engine.Worker) {
	for done := w.Done(); ctx.Err() == nil; {
		s.sendStatus(func() { s.status.Done = done == nil; s.measureNow() })
		select {
		case <-done:
			done = nil
		case <-w.Changed():
		case <-ctx.Done():
		}
	}
}

// connect starts a mesh that outlives the engine, so that a worker which fails
// or halts first is not reported dead by the others.
func (s *share) connect(w *engine.Worker, peers control.Peers, fail context.CancelCauseFunc) (engine.Links, error) {
	if len(peers.Addresses) < 2 {
		return nil, nil
	}
	socket := inherit(control.ListenerFD)
	defer socket.Close()
	listener, err := net.FileListener(socket)
	if err != nil {
		return nil, fmt.Errorf("taking over the listener: %w", err)
	}
	config := transport.Config{
		Self: s.spec.Index, Addresses: peers.Addresses, Listener: listener, Secret: peers.Secret, Epoch: peers.Epoch,
		Window: w.Window(), Channels: w.Tasks(), Handler: w, Log: s.log.With(zap.Int("worker", s.spec.Index)),
	}
	if peers.Encrypt {
		if config.TLS, err = keyedtls.Config(peers.Secret); err != nil {
			return nil, err
		}
	}
	mesh, err := transport.New(config)
	if err != nil {
		return nil, err
	}
	go func() { fail(mesh.Run(context.Background())) }()
	return mesh, nil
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
func (s *share) freezeCounts() { s.sendStatus(func() { s.frozen = true; s.measureNow() }) }

// sendStatus refreshes the status, lets amend change it, and sends it.
func (s *share) sendStatus(amend func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.engine != nil && !s.frozen {
		s.status.Counts, s.status.State = report.Sum(s.engine.Counts()), s.engine.State()
		s.status.SentBytes = s.engine.SentBytes()
	}
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil {
		s.status.MaxRSS, s.status.CPU = usage.Maxrss, time.Duration(usage.Utime.Nano()+usage.Stime.Nano())
	}
	amend()
	status := s.status
	if s.engine != nil {
		status.Reading = s.reading()
		if events := s.engine.TakeEvents(); len(events.Failures)+len(events.Flights)+len(events.Hops) > 0 {
			status.Events = &events
		}
	}
	s.send(control.KindStatus, status)
}

// A worker that has done nothing is measured less often, to keep an idle topology cheap.
const busyReadings, idleReadings = 900 * time.Millisecond, 5 * time.Second

// reading returns nil unless one is due.
func (s *share) reading() *measure.Reading {
	messages := report.Messages(s.status.Counts)
	work := messages.Emitted + messages.Replayed + messages.Acked
	for _, bolt := range s.status.Counts.Bolts {
		work += bolt.Executed
	}
	age, quiet := time.Since(s.measured), work == s.measuredAt && messages.Pending == 0
	if s.frozen && !s.measured.IsZero() || age < busyReadings || age < idleReadings && quiet {
		return nil
	}
	r := s.engine.Measure()
	s.measured, s.measuredAt, r.Workers[0].CPU = r.Time, work, s.status.CPU.Seconds()
	return &r
}

// measureNow has the status that is being sent carry a reading.
func (s *share) measureNow() { s.measured = time.Time{} }

func (s *share) send(kind control.Kind, message any) {
	// If the supervisor is gone, the end of its orders ends this process.
	if err := s.events.SendJSON(kind, message); err != nil {
		s.log.Debug("cannot reach the supervisor", zap.Error(err))
	}
}
