package supervisor

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/checkpoint"
	"github.com/shamal-stream/shamal/internal/child"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/report"
	"github.com/shamal-stream/shamal/internal/wait"
)

// slot is one worker, through all the processes that it takes.
type slot struct {
	group    *Group
	index    int
	listener *os.File
	port     int
	log      *zap.Logger
	// nudged says that the group was activated or deactivated.
	nudged chan struct{}
	// regranted says that its grants changed.
	regranted chan struct{}
	// checkpoints is nil if the worker has no state. checkpointing takes its calls in turn.
	checkpoints   *checkpoint.Log
	checkpointing sync.Mutex

	mu    sync.Mutex
	state slotState
}

// slotState's maps are replaced and never changed, so that a copy can be read freely.
type slotState struct {
	worker  report.Worker
	running bool
	// process is nil between one and the next.
	process *process
	// heard is closed by the next status.
	heard chan struct{}
	// status is the latest process's, and past the counts of those before it.
	status   control.Status
	beats    int
	past     engine.Counts
	pastCost Cost
	// reading includes pastReading, which is that of the processes before this one.
	reading, pastReading measure.Reading
	weighed              time.Time
	failure              error
}

func (s *slot) snapshot() slotState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

func (s *slot) update(change func(*slotState)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.state.stage()
	change(&s.state)
	wait.Raise(s.group.changed)
	if share := s.group.config.Share; share != nil && s.state.stage() != before {
		wait.Raise(share.Changed)
	}
}

func (s *slot) fail(err error) {
	s.update(func(state *slotState) {
		if state.failure == nil {
			state.failure = err
		}
	})
}

// keepAlive runs one process after another, until the group halts or the worker fails.
func (s *slot) keepAlive() {
	deaths := deathRecord{progress: s.group.progress()}
	for {
		born := time.Now()
		cause, err := s.incarnate(deaths.recent)
		if err != nil {
			s.fail(fmt.Errorf("cannot start worker %d: %w", s.index, err))
		}
		if s.snapshot().failure != nil || wait.Closed(s.group.halting) {
			return
		}
		delay, hopeless := deaths.add(time.Since(born), s.group.progress())
		if hopeless {
			s.fail(fmt.Errorf("worker %d died %d times in a row with no progress; the last time it %s", s.index, deaths.fruitless, cause))
			return
		}
		s.group.config.Log.Warn(fmt.Sprintf("worker %d (pid %d) %s; restarting it", s.index, s.snapshot().worker.PID, cause))
		select {
		case <-time.After(delay):
		case <-s.group.halting:
			return
		}
	}
}

// incarnate runs one process, and says how it ended. By then everything that
// the process sent has been read.
func (s *slot) incarnate(recentDeaths int) (cause string, err error) {
	spec, modules := s.spec(recentDeaths)
	s.update(func(state *slotState) {
		state.past = report.Sum(state.past, report.Past(state.status.Counts))
		state.pastReading = state.reading
		state.pastCost.CPU += state.status.CPU
		state.pastCost.SentBytes += state.status.SentBytes
		state.status, state.running, state.weighed = control.Status{}, true, time.Now()
	})
	defer s.update(func(state *slotState) {
		state.running, state.process = false, nil
		// Peers may still need to hear from it, unless the run is over.
		state.status.Done = false
	})
	config := &s.group.config
	p, err := start(launch{
		args: config.Args, env: config.Env, listener: s.listener, account: config.Account,
		stdin: s.stdin(), stdout: config.Stdout, stderr: config.Redactor.Writer(config.Stderr),
		spec: spec, modules: modules, hear: s.hear, refuse: s.fail, service: s.service,
	})
	if err != nil {
		return "", err
	}
	s.update(func(state *slotState) {
		if state.worker.PID != 0 {
			state.worker.Restarts++
		}
		state.worker.PID, state.process = p.pid(), p
	})
	s.log.Info("worker started", zap.Int("pid", p.pid()))
	if config.Started != nil {
		config.Started(p.pid())
	}
	cause = s.watch(p, spec)
	if end := p.cmd.ProcessState; end != nil {
		s.update(func(state *slotState) { state.status.CPU = max(state.status.CPU, end.UserTime()+end.SystemTime()) })
	}
	return cause, nil
}

func (s *slot) spec(recentDeaths int) (*control.Spec, [][]byte) {
	g := s.group
	spec := &control.Spec{
		Topology: g.config.Topology, Descriptions: g.config.Checked.Descriptions,
		Index: s.index, RecentDeaths: recentDeaths, ReplayOnly: g.config.ReplayOnly, Paced: g.config.Account != nil,
		Heartbeat: g.config.Heartbeat, Settings: g.config.Settings,
		StateDir: filepath.Join(g.config.ScratchDir, fmt.Sprint("state-", s.index)),
	}
	spec.Settings.Grants = g.grants.Load()
	spec.Wall = g.wall(spec.Settings.Grants)
	var modules [][]byte
	for _, module := range g.config.Checked.Modules {
		users := slices.DeleteFunc(slices.Clone(module.Components), func(name string) bool { return !s.hosts(name) })
		if len(users) > 0 {
			spec.Modules, modules = append(spec.Modules, users), append(modules, module.Wasm)
		}
	}
	return spec, modules
}

func (s *slot) hosts(component string) bool {
	return engine.Hosts(s.group.config.Topology, s.index, component)
}

func (s *slot) stdin() *os.File {
	if slices.ContainsFunc(s.group.config.StdinReaders, s.hosts) {
		return s.group.config.Stdin
	}
	return nil
}

func (s *slot) hear(p *process, kind control.Kind, payload []byte) error {
	switch kind {
	case control.KindPosition:
		position, err := control.ParsePosition(payload)
		if err != nil {
			return err
		}
		s.group.config.Positions.Set(position)
	case control.KindStatus:
		var status control.Status
		if err := json.Unmarshal(payload, &status); err != nil {
			return err
		}
		resident := max(child.ResidentBytes(p.pid()), child.ReportedBytes(status.MaxRSS))
		s.group.passOn(status.Events)
		s.update(func(state *slotState) {
			if state.weigh(resident); status.Reading != nil {
				s.takeReading(state, *status.Reading, resident)
			}
			status.Reading, status.Events = nil, nil
			close(state.heard)
			state.status, state.beats, state.heard = status, state.beats+1, make(chan struct{})
		})
	case control.KindCall, control.KindAnswer, control.KindCancel:
		return p.line.Hear(kind, payload)
	case control.KindFailure:
		failure := new(control.Failure)
		if err := json.Unmarshal(payload, failure); err != nil {
			return err
		}
		failure.Message = s.group.config.Redactor.Text(failure.Message)
		s.fail(failure)
	default:
		return fmt.Errorf("%w: a message of unknown kind %d", control.ErrProtocol, kind)
	}
	return nil
}
