package leader

import (
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

const (
	firstRetry = time.Second
	maxRetry   = time.Minute
	// provenAge is how long a run must last for its failure to count as the first in a row.
	provenAge = time.Minute
)

// failed gives up a plan that has never opened, and tries any other again later.
func (s *step) failed(run *cluster.Run, machine, why string, invalid bool) {
	if run.Plan.ID != s.Settled.ID {
		if run.Plan.ID == s.Want.ID {
			s.abandon(why, invalid)
		}
		return
	}
	if run.ReplayOnly {
		s.endReplay(api.Errorf(api.CannotStart, "%s", why))
		return
	}
	if run.Opened && s.now.Sub(run.Since) > provenAge {
		s.Trouble.Count = 0
	}
	delay := min(firstRetry<<min(s.Trouble.Count, 16), maxRetry)
	s.Trouble = cluster.Trouble{Message: why, Machine: machine, Count: s.Trouble.Count + 1}
	if s.Want.ID == s.Settled.ID { // Otherwise a new plan is on its way, and need not wait.
		s.Trouble.RetryAt = s.now.Add(delay)
	}
	s.letLeave()
}

// abandon goes back to the plan that last ran, if there is one.
func (s *step) abandon(why string, invalid bool) {
	failure := api.Errorf(api.CannotStart, "%s", why)
	if invalid {
		failure.Code = api.InvalidTopology
	}
	if change := s.Change(s.Want.ID); change != nil && change.State == api.ChangePending {
		change.Error = failure
		if s.Settled.ID != "" {
			change.RolledBack = s.Settled.Version
			s.Active = s.activeWithout(change)
		}
	}
	switch {
	case s.Settled.ID != "":
		s.Want = s.Settled
	case invalid && s.Change(s.Want.ID) != nil && s.Change(s.Want.ID).State == api.ChangePending:
		s.Kill = cluster.Halt // It was refused, and leaves nothing behind.
	default:
		s.Abandoned, s.Trouble = s.Want.ID, cluster.Trouble{Message: why}
	}
}

// activeWithout is what Active would be had a change not been ordered.
func (s *step) activeWithout(change *cluster.Change) bool {
	for i := len(s.Changes) - 1; s.Changes[i].ID != change.ID; i-- {
		if action := s.Changes[i].Action; action == cluster.ActionActivate || action == cluster.ActionDeactivate {
			return s.Active
		}
	}
	return change.WasActive
}
