package leader

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/report"
	"github.com/shamal-stream/shamal/internal/scheduler"
)

const (
	// loadLimit allows for a queue of compilations.
	loadLimit = 5 * time.Minute
	openLimit = time.Minute
	// goneFor is how long the record of a killed topology answers for its last changes.
	goneFor = time.Minute
	// strandedLimit is how long a topology stays down for a new plan that has no room.
	strandedLimit = time.Minute
	keptMachines  = 300
)

// step moves one topology on as far as the world allows. It reads no clock and
// does no I/O, and all that it knows is in the record, so any leader can take the next.
//
// A change goes: place Next; wait until its workers are loaded; drain Run; make
// Next the Run; wait until it has opened.
type step struct {
	*cluster.Topology
	world *world
	now   time.Time
	// wake is when to look again even if nothing happens, or zero.
	wake time.Time
}

// until reports whether a time is still to come, and if so asks to be woken then.
func (s *step) until(when time.Time) bool {
	if !s.now.Before(when) {
		return false
	}
	if s.wake.IsZero() || when.Before(s.wake) {
		s.wake = when
	}
	return true
}

// begin returns a request if the topology needs machines. end must follow.
func (s *step) begin() *scheduler.Request {
	if !s.Exists() {
		return nil
	}
	if s.Run != nil {
		s.watchRun()
	}
	if s.Next != nil {
		s.watchNext()
	}
	if s.Next != nil || !s.needsNext() {
		s.Unplaced = ""
		return nil
	}
	request := &scheduler.Request{Workers: s.Want.Workers, WorkerMemory: s.Want.WorkerMemory, Avoid: s.Trouble.Machine}
	for i := 0; s.Run != nil && i < len(s.Run.Workers); i++ {
		request.Current = append(request.Current, s.Run.Workers[i].Machine)
	}
	return request
}

func (s *step) needsRun() bool {
	return s.Kill == "" && s.Abandoned != s.Want.ID && (s.Finished != s.Want.ID || s.Replay != nil)
}

func (s *step) needsNext() bool {
	if !s.needsRun() || s.until(s.Trouble.RetryAt) {
		return false
	}
	return s.Run == nil || s.Run.Stop != "" || s.Run.Plan.ID != s.Want.ID || s.world.progress(s.Key, s.Run).evicted
}

func (s *step) watchRun() {
	run, p := s.Run, s.world.progress(s.Key, s.Run)
	if !run.Opened && run.Stop != cluster.Halt && p.failed == nil && p.all(isOpened) {
		s.opened()
	}
	switch {
	case run.Stop == cluster.Halt:
	case p.failed != nil:
		if run.Stop == "" {
			s.failed(run, p.failed.Machine, p.failed.Failure, p.failed.Invalid)
		}
		run.Stop = cluster.Halt
	case run.Stop == "" && p.all(isWhole):
		s.Finished, run.Stop = run.Plan.ID, cluster.Drain
	case p.lost != "":
		if run.Stop == "" {
			s.Trouble.Message = fmt.Sprintf("machine %s was lost", p.lost)
		}
		run.Stop = cluster.Halt
	case run.Stop == "" && !run.Opened && !s.until(run.Since.Add(openLimit)):
		s.failed(run, "", s.notOpened(), false)
		run.Stop = cluster.Halt
	}
	if run.Stop != "" && p.over {
		s.retire(&p)
	}
}

func (s *step) notOpened() string {
	besides := ""
	if len(s.Run.Machines()) > 1 {
		besides = ", or its workers cannot reach each other (check --advertise and the firewall)"
	}
	return fmt.Sprintf("its components did not all open within %s%s; see `shamal logs %s`", openLimit, besides, s.Name)
}

func (s *step) opened() {
	s.Run.Opened = true
	plan := s.Run.Plan
	if plan.ID == s.Settled.ID {
		return
	}
	if plan.Version != s.Settled.Version {
		s.Previous = s.Settled
	}
	s.Settled, s.Trouble = plan, cluster.Trouble{}
}

func (s *step) retire(p *progress) {
	for _, r := range p.reports {
		s.Past = cluster.Storable(report.Sum(s.Past, report.Past(r.Counts)))
	}
	// A run that never opened had nothing in flight, and must not hide how the drain before it went.
	if s.Run.Opened || s.PausedAt.IsZero() {
		s.CutShort = s.Run.Opened && !p.all(isWhole)
	}
	for i := range s.Changes {
		// Its letters are deleted, and bolts may not have passed on what they made of them.
		if c := &s.Changes[i]; s.Run.ReplayOnly && c.Action == cluster.ActionReplay && c.State == api.ChangePending {
			c.CutShort = c.CutShort || s.Run.Opened && s.CutShort
		}
	}
	s.Run = nil
}

func (s *step) watchNext() {
	next, p := s.Next, s.world.progress(s.Key, s.Next)
	switch {
	case !s.needsRun() || next.Plan.ID != s.Want.ID || next.ReplayOnly != (s.Finished == s.Want.ID):
	case p.failed != nil:
		s.failed(next, p.failed.Machine, p.failed.Failure, p.failed.Invalid)
	case p.lost != "" || p.evicted:
	case !p.all(isLoaded):
		if s.until(next.Since.Add(loadLimit)) {
			return
		}
		s.failed(next, "", fmt.Sprintf("its workers were not ready within %s; see the supervisors' logs", loadLimit), false)
	case s.Run != nil:
		if s.Run.Stop == "" {
			s.Run.Stop, s.PausedAt = cluster.Drain, s.now
		}
		return
	default:
		s.promote(&p)
	}
	s.Next = nil
}

func (s *step) promote(p *progress) {
	s.Run = s.Next
	s.Run.Since = s.now
	taken := map[string]int{}
	for i := range s.Run.Workers {
		w := &s.Run.Workers[i]
		if addresses := p.reports[w.Machine].Addresses; taken[w.Machine] < len(addresses) {
			w.Address = addresses[taken[w.Machine]]
		}
		taken[w.Machine]++
	}
	s.until(s.now.Add(openLimit))
}

// place takes the answer to begin's request.
func (s *step) place(placement scheduler.Placement) {
	if s.Unplaced = placement.Unplaced; s.Unplaced != "" {
		s.leaveUnplaced()
		return
	}
	s.Epoch++
	s.Next = &cluster.Run{
		ID: cluster.NewID(), Secret: []byte(cluster.NewID()), Epoch: s.Epoch, Plan: s.Want, ReplayOnly: s.Finished == s.Want.ID, Since: s.now,
	}
	for _, name := range placement.Machines {
		s.Next.Workers = append(s.Next.Workers, cluster.Placed{Machine: name, Session: s.world.machines[name].Session})
		s.Machines = append(slices.DeleteFunc(s.Machines, func(old string) bool { return old == name }), name)
	}
	s.Machines, s.Trouble.Machine = s.Machines[max(0, len(s.Machines)-keptMachines):], ""
	s.until(s.now.Add(loadLimit))
}

func (s *step) leaveUnplaced() {
	if s.Run != nil {
		s.letLeave()
		return
	}
	change := s.Change(s.Want.ID)
	if change != nil && s.Settled.ID != "" && s.Settled.ID != s.Want.ID && len(s.world.machines) > 0 && !s.until(change.Ordered.Add(strandedLimit)) {
		s.abandon(s.Unplaced, false)
		s.wake = s.now
	}
}

// letLeave drains a run that cannot be moved now, if a supervisor is waiting to stop.
func (s *step) letLeave() {
	if s.Run != nil && s.world.progress(s.Key, s.Run).leaving {
		s.Run.Stop = cmp.Or(s.Run.Stop, cluster.Drain)
	}
}

// end passes the user's orders on to the run, and settles the changes that are through.
func (s *step) end() {
	if run := s.Run; run != nil {
		s.followReplay()
		if s.Kill == cluster.Halt || s.Abandoned == s.Want.ID {
			run.Stop = cluster.Halt
		} else if s.Kill != "" || run.ReplayOnly && s.Replay == nil {
			run.Stop = cmp.Or(run.Stop, cluster.Drain)
		}
		// A plan reads nothing until it has proved that it opens, and is not activated on its way out.
		proven, wanted := run.Plan.ID == s.Settled.ID, run.Plan.ID == s.Want.ID
		run.Active = s.Active && (run.Active || proven && wanted)
	} else if s.Kill != "" && s.Exists() {
		s.Gone, s.Next = s.now, nil
	}
	s.settleChanges()
}

// expired reports whether the record may be deleted.
func (s *step) expired() bool { return !s.Exists() && !s.until(s.Gone.Add(goneFor)) }
