package leader

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can override it.
	m.Run()
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// How a simulated version behaves.
type nature int

const (
	sound nature = iota
	finite
	invalid
	cannotOpen
	hangsAtOpen
	failsLater
)

// sim is one topology on simulated machines. Each step is a new leader's, which knows only the records.
type sim struct {
	t failer
	*world
	now     time.Time
	wake    time.Time
	natures map[int]nature
	// started has the runs that machines have been told to start.
	started map[cluster.ShareKey]bool
	// stuck machines make no progress.
	stuck map[string]bool
}

var key = cluster.Key{Tenant: "tenant", Name: "numbers"}

func newSim(t failer, machines ...string) *sim {
	s := &sim{t: t, world: newWorld(), now: time.Unix(1e9, 0), natures: map[int]nature{}, started: map[cluster.ShareKey]bool{}, stuck: map[string]bool{}}
	for _, name := range machines {
		s.join(name)
	}
	return s
}

func (s *sim) topology() *cluster.Topology { return s.topologies[key] }

func (s *sim) join(name string) {
	s.die(name)
	s.machines[name] = &cluster.Machine{Name: name, Session: cluster.NewID(), Memory: 8 << 30, FreeMemory: 8 << 30, CPUs: 4, FreeCPUs: 4}
}

func (s *sim) die(name string) {
	delete(s.machines, name)
	maps.DeleteFunc(s.reports, func(k cluster.ShareKey, _ *cluster.Report) bool { return k.Machine == name })
	maps.DeleteFunc(s.started, func(k cluster.ShareKey, _ bool) bool { return k.Machine == name })
}

// order stands in for the API. It returns the change's id.
func (s *sim) order(action string, supersedes []string, edit func(t *cluster.Topology, id string)) string {
	if !s.topology().Exists() {
		s.topologies[key] = &cluster.Topology{Key: key, ID: cluster.NewID(), Created: s.now}
	}
	t := s.topology()
	for i := range t.Changes {
		if c := &t.Changes[i]; c.State == api.ChangePending && slices.Contains(supersedes, c.Action) {
			c.State, c.Error = api.ChangeFailed, api.Errorf(api.Superseded, "superseded")
		}
	}
	id := cluster.NewID()
	t.Changes = append(t.Changes, cluster.Change{Change: api.Change{ID: id, Action: action, Ordered: s.now, State: api.ChangePending}, WasActive: t.Active})
	edit(t, id)
	return id
}

func (s *sim) deploy(n nature, workers int) string {
	return s.order(cluster.ActionDeploy, []string{cluster.ActionDeploy, cluster.ActionDeactivate}, func(t *cluster.Topology, id string) {
		version := len(s.natures) + 1
		s.natures[version] = n
		t.Want = cluster.Plan{ID: id, Version: version, Workers: workers, WorkerMemory: 1 << 30, DrainLimit: 30 * time.Second}
		t.Active, t.Trouble.RetryAt = true, time.Time{}
	})
}

func (s *sim) activate() string {
	return s.order(cluster.ActionActivate, []string{cluster.ActionDeactivate}, func(t *cluster.Topology, _ string) { t.Active, t.Abandoned = true, "" })
}

func (s *sim) deactivate() string {
	return s.order(cluster.ActionDeactivate, []string{cluster.ActionActivate}, func(t *cluster.Topology, _ string) { t.Active = false })
}

func (s *sim) kill() string {
	all := []string{cluster.ActionDeploy, cluster.ActionActivate, cluster.ActionReplay}
	return s.order(cluster.ActionKill, all, func(t *cluster.Topology, _ string) { t.Kill, t.Replay = cluster.Drain, nil })
}

func (s *sim) replay() string {
	return s.order(cluster.ActionReplay, []string{cluster.ActionReplay}, func(t *cluster.Topology, id string) { t.Replay = &cluster.Replay{ID: id} })
}

// lead takes one step, and reports whether it changed the record.
func (s *sim) lead() bool {
	before := s.topology()
	if before == nil {
		return false
	}
	next := &step{Topology: before.Clone(), world: s.world, now: s.now}
	s.advance([]*step{next})
	if s.topologies[key] = next.Topology; next.expired() {
		delete(s.topologies, key)
	}
	s.wake = next.wake
	return !next.Equal(before)
}

// work moves each of a machine's shares on by one stage, and reports whether any moved.
func (s *sim) work(name string) (moved bool) {
	m, t := s.machines[name], s.topology()
	if m == nil || t == nil || s.stuck[name] {
		return false
	}
	for _, run := range t.Runs() {
		var addresses []string
		for index, w := range run.Workers {
			if w.Session == m.Session {
				addresses = append(addresses, fmt.Sprintf("%s:%d", name, index))
			}
		}
		if share := (cluster.ShareKey{Key: key, Run: run.ID, Machine: name}); addresses != nil {
			if s.reports[share] == nil {
				s.reports[share] = &cluster.Report{ShareKey: share}
			}
			before := *s.reports[share]
			s.move(s.reports[share], run, addresses)
			moved = moved || !reflect.DeepEqual(before, *s.reports[share])
		}
	}
	return moved
}

func (s *sim) move(r *cluster.Report, run *cluster.Run, addresses []string) {
	n := s.natures[run.Plan.Version]
	end := func(failure string, cutShort bool) {
		r.Ended, r.CutShort, r.Failure, r.Invalid = true, cutShort, failure, n == invalid
		r.Counts = engine.Counts{Spouts: map[string]engine.SpoutCounts{"numbers": {Acked: 1}}}
	}
	if r.Addresses != nil && run == s.topology().Run && !s.started[r.ShareKey] {
		s.start(r.ShareKey)
	}
	switch {
	case r.Ended:
	case run.Stop != "":
		end("", run.Stop == cluster.Halt || !r.Opened)
	case n == invalid:
		end("no such stream", true)
	case !s.started[r.ShareKey]:
		r.Addresses = addresses
	case n == cannotOpen:
		end("cannot open", true)
	case n == hangsAtOpen:
	case !r.Opened || r.Active != (run.Active && !run.ReplayOnly):
		r.Opened, r.Active = true, run.Active && !run.ReplayOnly
		r.Resting = !r.Active
	case n == finite && r.Active:
		end("", false)
	case run.Replay != nil && r.ReplayID != run.Replay.ID:
		r.ReplayID, r.Replayed.Succeeded = run.Replay.ID, 1
	case n == failsLater && r.Active:
		end("broke", true)
	}
}

// start holds the leader to its main promise: a live machine never runs an old epoch beside a new one.
func (s *sim) start(share cluster.ShareKey) {
	for other := range s.started {
		if other.Run != share.Run && !s.reports[other].Ended {
			s.t.Fatalf("%s starts a run while %s still has another", share.Machine, other.Machine)
		}
	}
	s.started[share] = true
}

// settle goes on until nothing moves, with the clock standing still.
func (s *sim) settle() {
	s.t.Helper()
	for round, moved := 0, true; moved; round++ {
		if moved = s.lead(); round > 1000 {
			s.t.Fatalf("it never comes to rest: %s", s.dump())
		}
		for _, name := range slices.Sorted(maps.Keys(s.machines)) {
			moved = s.work(name) || moved
		}
	}
}

// wait lets time pass, and steps only when the leader has asked to be woken.
func (s *sim) wait(length time.Duration) {
	s.t.Helper()
	end := s.now.Add(length)
	for s.settle(); !s.wake.IsZero() && !s.wake.After(end) && s.topology() != nil; s.settle() {
		s.now = s.wake
	}
	s.now = end
}

func (s *sim) where() (names []string) {
	for i := 0; s.topology().Run != nil && i < len(s.topology().Run.Workers); i++ {
		names = append(names, s.topology().Run.Workers[i].Machine)
	}
	return names
}

func (s *sim) want(what string, got, want any) {
	s.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.t.Fatalf("%s: got %v, want %v\n%s", what, got, want, s.dump())
	}
}

func (s *sim) dump() []byte {
	text, _ := json.Marshal(s.topology())
	return text
}

// outcome is a change's state, or the code of its failure.
func (s *sim) outcome(id string) string {
	c := s.topology().Change(id)
	if c.State == api.ChangeFailed {
		return string(c.Error.Code)
	}
	return c.State
}
