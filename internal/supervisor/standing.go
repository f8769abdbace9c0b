package supervisor

import (
	"context"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/report"
	"github.com/shamal-stream/shamal/internal/wait"
)

// Stage says what is true of every worker of a group.
type Stage struct {
	// Loaded workers need only Start, and Done ones have ended all their tasks.
	// Opened ones have also reached all the others.
	Loaded, Opened, Done bool
	// Active and Resting are of the spouts: reading, or stopped with nothing pending.
	Active, Resting bool
}

func (s *slotState) stage() Stage {
	status := s.status
	return Stage{
		Loaded: status.Loaded, Opened: status.Joined, Done: status.Done,
		Active: status.Opened && !status.Inactive, Resting: status.Resting,
	}
}

// Stage is as the workers last said.
func (g *Group) Stage() Stage {
	all := Stage{true, true, true, true, true}
	for _, s := range g.slots {
		state := s.snapshot()
		one := state.stage()
		all = Stage{all.Loaded && one.Loaded, all.Opened && one.Opened, all.Done && one.Done, all.Active && one.Active, all.Resting && one.Resting}
	}
	return all
}

// Workers describes each worker's latest process.
func (g *Group) Workers() []report.Worker {
	var workers []report.Worker
	for _, s := range g.slots {
		workers = append(workers, s.snapshot().worker)
	}
	return workers
}

// Counts adds up every worker, with its dead processes as they were last heard.
func (g *Group) Counts() engine.Counts {
	var parts []engine.Counts
	for _, s := range g.slots {
		state := s.snapshot()
		parts = append(parts, state.past, state.status.Counts)
	}
	return report.Sum(parts...)
}

// Refresh asks the workers for their counts, and waits for them until ctx ends.
func (g *Group) Refresh(ctx context.Context) {
	var asked []slotState
	for _, s := range g.slots {
		if state := s.snapshot(); state.process != nil {
			state.process.order(control.KindReport, nil)
			asked = append(asked, state)
		}
	}
	for _, state := range asked {
		select {
		case <-state.heard:
		case <-state.process.exited:
		case <-ctx.Done():
		}
	}
}

// LivePIDs has the processes that are running now.
func (g *Group) LivePIDs() (pids []int) {
	for _, s := range g.slots {
		if p := s.snapshot().process; p != nil && !wait.Closed(p.exited) {
			pids = append(pids, p.pid())
		}
	}
	return pids
}
