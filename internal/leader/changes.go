package leader

import (
	"cmp"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

// steady reports whether the wanted plan is running, with no end in sight.
func (s *step) steady() bool {
	return s.Run != nil && s.Run.Opened && s.Run.Stop == "" && s.Run.Plan.ID == s.Want.ID
}

func (s *step) settleChanges() {
	if s.Abandoned == s.Want.ID {
		s.endReplay(api.Errorf(api.CannotStart, "%s", s.Trouble.Message))
	}
	for i := range s.Changes {
		if c := &s.Changes[i]; c.State == api.ChangePending && s.isThrough(c) {
			if c.State = api.ChangeDone; c.Error != nil {
				c.State = api.ChangeFailed
			}
		}
	}
	if c := s.Change(s.Want.ID); (c == nil || c.State != api.ChangePending) && (s.steady() || s.Run == nil && !s.needsRun()) {
		s.PausedAt = time.Time{}
	}
}

func (s *step) isThrough(c *cluster.Change) bool {
	switch {
	case !s.Exists():
		c.CutShort = c.Action == cluster.ActionKill && s.CutShort && (s.Kill == cluster.Drain || c.CutShort)
		return true
	case c.Action == cluster.ActionReplay:
		// Bolts emit what they gathered from the letters only when a run of their own ends.
		return (s.Replay == nil || s.Replay.ID != c.ID) && (s.Run == nil || !s.Run.ReplayOnly || s.Replay != nil)
	case c.Error != nil:
		// A failure is told once the rollback has come to something.
		return s.Kill == "" && (s.steady() || !s.needsRun() || s.Unplaced != "" || s.Trouble.RetryAt.After(s.now)) && s.isFlowing(c)
	case c.Action == cluster.ActionActivate:
		return s.isActivated(c)
	case c.Action == cluster.ActionDeactivate:
		return s.isDeactivated(c)
	}
	return s.Settled.ID == c.ID && s.isFlowing(c)
}

// isFlowing waits for the spouts of a plan that has opened, and notes how long they were stopped.
func (s *step) isFlowing(c *cluster.Change) bool {
	if s.steady() && s.Run.Active {
		if p := s.world.progress(s.Key, s.Run); !p.all(isActive) {
			return false
		}
	}
	if !s.PausedAt.IsZero() {
		c.Paused, c.CutShort = max(s.now.Sub(s.PausedAt), time.Millisecond).Round(time.Millisecond).Seconds(), s.CutShort
	}
	return true
}

func (s *step) isActivated(c *cluster.Change) bool {
	if s.Abandoned == s.Want.ID {
		c.Error = api.Errorf(api.CannotStart, "%s", s.Trouble.Message)
		return true
	}
	if !s.steady() || s.Run.ReplayOnly {
		return s.Finished == s.Want.ID
	}
	p := s.world.progress(s.Key, s.Run)
	return p.all(isActive)
}

func (s *step) isDeactivated(c *cluster.Change) bool {
	if s.Run == nil {
		return true
	}
	if p := s.world.progress(s.Key, s.Run); p.all(isResting) {
		return true
	}
	c.CutShort = !s.until(c.Ordered.Add(s.Run.Plan.DrainLimit))
	return c.CutShort
}

// followReplay hands the replay to a steady run, and adds up its machines' results.
func (s *step) followReplay() {
	if s.Run.Replay = nil; s.Replay == nil || !s.steady() {
		return
	}
	p := s.world.progress(s.Key, s.Run)
	if !p.all(func(r *cluster.Report) bool { return r.ReplayID == s.Replay.ID }) {
		s.Run.Replay = s.Replay
		return
	}
	var succeeded, failed int
	var why string
	for _, name := range s.Run.Machines() {
		result := p.reports[name].Replayed
		succeeded, failed, why = succeeded+result.Succeeded, failed+result.Failed, cmp.Or(why, result.Error)
	}
	if c := s.Change(s.Replay.ID); c != nil {
		c.Replayed, c.ReplayFailed = succeeded, failed
	}
	switch {
	case failed > 0:
		s.endReplay(api.Errorf(api.ReplayFailed, "%s failed again, and stayed: %s", english.Plural(failed, "dead letter", ""), why))
	case why != "":
		s.endReplay(api.Errorf(api.Unavailable, "the replay stopped short, and what it did not finish is kept: %s", why))
	default:
		s.endReplay(nil)
	}
}

func (s *step) endReplay(failure *api.Error) {
	if s.Replay == nil {
		return
	}
	if c := s.Change(s.Replay.ID); c != nil {
		c.Error = failure
	}
	s.Replay = nil
}
