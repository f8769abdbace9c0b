package localapi

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/catalog"
	"github.com/shamal-stream/shamal/internal/deadletter"
	"github.com/shamal-stream/shamal/internal/recorder"
	"github.com/shamal-stream/shamal/internal/report"
	"github.com/shamal-stream/shamal/internal/supervisor"
	"github.com/shamal-stream/shamal/internal/topology"
)

// tenant is the name that a cluster gives to its operator's own.
const tenant = "default"

// refreshLimit is how long a status waits for workers to send fresh counts.
const refreshLimit = 300 * time.Millisecond

// Run is a topology whose workers are about to start.
type Run struct {
	Topology    *topology.Topology
	Checked     *catalog.Checked
	Group       *supervisor.Group
	DeadLetters *deadletter.Archive
	// Set has the arguments of --set.
	Set []string
}

type shownRun struct {
	Run
	// version counts the runs, and stands for the epoch too.
	version int
	started time.Time
	modules map[string]string
	ended   atomic.Pointer[ending]
}

type ending struct {
	at  time.Time
	err error
}

// Show makes run the one that is served. Call end with its outcome, before the next Show.
func (s *Server) Show(run Run) (end func(error)) {
	shown := &shownRun{Run: run, version: 1, started: time.Now(), modules: modulesOf(run)}
	if before := s.latest.Load(); before != nil {
		shown.version = before.version + 1
	}
	stopRecording := s.figures.Record(run.Group, recorder.Run{Topology: run.Topology, Descriptions: run.Checked.Descriptions, Epoch: uint64(shown.version)})
	s.latest.Store(shown)
	s.start.Do(func() {
		s.serving.Go(func() { _ = s.http.Serve(s.listener) }) // It returns at Close.
	})
	return func(err error) {
		stopRecording()
		shown.ended.Store(&ending{time.Now(), err})
	}
}

// modulesOf is by component, and has a file's name where a cluster has an upload's.
func modulesOf(run Run) map[string]string {
	modules := map[string]string{}
	for _, module := range run.Checked.Modules {
		digest := sha256.Sum256(module.Wasm)
		for _, c := range run.Topology.Components {
			if slices.Contains(module.Components, c.Name) {
				modules[c.Name] = fmt.Sprintf("%s@sha256:%x", filepath.Base(c.Module), digest)
			}
		}
	}
	return modules
}

func (r *shownRun) standing() api.Standing {
	standing := api.Standing{Tenant: tenant, State: api.StateRunning, Version: r.version, Created: r.started.UTC()}
	switch ended := r.ended.Load(); {
	case ended != nil && ended.err != nil:
		standing.State, standing.Reason = api.StateFailed, ended.err.Error()
	case ended != nil:
		standing.State = api.StateFinished
	case !r.Group.Stage().Opened:
		standing.State = api.StateStarting
	}
	return standing
}

func (r *shownRun) status(ctx context.Context) api.Status {
	until := time.Now()
	if ended := r.ended.Load(); ended != nil {
		until = ended.at
	} else {
		ctx, cancel := context.WithTimeout(ctx, refreshLimit)
		defer cancel()
		r.Group.Refresh(ctx)
	}
	return api.Status{
		Standing: r.standing(), Report: *report.New(r.Topology, until.Sub(r.started), r.Group.Workers(), r.Group.Counts()),
		Epoch: uint64(r.version), Modules: r.modules, Versions: []int{r.version}, Changes: []api.Change{},
	}
}

func (s *Server) metrics(ctx context.Context, run *shownRun) api.Metrics {
	if figures := s.figures.Figures(ctx); figures.Epoch == uint64(run.version) {
		return recorder.Metrics(run.Topology, figures)
	}
	return recorder.Metrics(run.Topology) // The next run has just begun, and may have another shape.
}
