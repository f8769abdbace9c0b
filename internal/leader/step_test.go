package leader

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

func running(t *testing.T, n nature) *sim {
	s := newSim(t, "a", "b")
	first := s.deploy(n, 2)
	s.settle()
	s.want("the first deploy", s.outcome(first), "done")
	return s
}

func TestOldWorkersGoOnUntilEveryNewOneIsLoaded(t *testing.T) {
	s := running(t, sound)
	s.want("addresses", []string{s.topology().Run.Workers[0].Address, s.topology().Run.Workers[1].Address}, "[a:0 b:1]")
	s.stuck["b"] = true
	upgrade := s.deploy(sound, 2)
	s.wait(time.Minute)
	s.want("the old run", []any{s.topology().Run.Plan.Version, s.topology().Run.Stop == "", s.outcome(upgrade)}, "[1 true pending]")

	s.stuck["b"] = false
	s.work("b")
	s.lead()
	s.now = s.now.Add(300 * time.Millisecond)
	s.settle()
	s.want("the upgrade", []any{s.outcome(upgrade), s.topology().Change(upgrade).Paused, s.topology().Previous.Version}, "[done 0.3 1]")
	s.want("counts of the old run", s.topology().Past.Spouts["numbers"].Acked, 2)
	s.want("machines", s.where(), "[a b]")
}

func TestAVersionThatCannotStartIsRolledBack(t *testing.T) {
	for n, want := range map[nature]struct {
		code  api.Code
		epoch int
	}{invalid: {api.InvalidTopology, 1}, cannotOpen: {api.CannotStart, 3}, hangsAtOpen: {api.CannotStart, 3}} {
		s := running(t, sound)
		s.deactivate()
		s.settle()
		upgrade := s.deploy(n, 2)
		s.wait(openLimit)
		run := s.topology().Run
		s.want("the change", []any{s.outcome(upgrade), s.topology().Change(upgrade).RolledBack}, []any{want.code, 1})
		s.want("version, epoch, opened and active", []any{run.Plan.Version, run.Epoch, run.Opened, run.Active}, []any{1, want.epoch, true, false})
	}
}

func TestAFirstDeployThatFailsWaitsForItsUser(t *testing.T) {
	s := newSim(t, "a")
	first := s.deploy(cannotOpen, 1)
	s.wait(time.Hour)
	s.want("outcome and epochs", []any{s.outcome(first), s.topology().Epoch}, "[cannot_start 1]")
	s.natures[1] = sound
	again := s.activate()
	s.settle()
	s.want("a second try", []any{s.outcome(again), s.topology().Run.Active}, "[done true]")
}

func TestAnInvalidFirstDeployLeavesNothingBehind(t *testing.T) {
	s := newSim(t, "a")
	first := s.deploy(invalid, 1)
	s.settle()
	s.want("outcome and existence", []any{s.outcome(first), s.topology().Exists()}, "[invalid_topology false]")
	s.wait(goneFor)
	s.want("records", len(s.topologies), 0)
}

func TestALostMachineMovesOnlyItsOwnWorker(t *testing.T) {
	s := running(t, sound)
	s.join("c")
	s.die("a")
	s.settle()
	s.want("machines and epoch", []any{s.where(), s.topology().Run.Epoch, s.topology().Run.Active}, "[[c b] 2 true]")
	s.want("why", s.topology().Trouble.Message, "machine a was lost")
}

func TestAMachineWhoseLeaseComesBackInTimeKeepsItsWorkers(t *testing.T) {
	s := running(t, sound)
	clear(s.reports) // A new lease announces the machine before its reports.
	s.now = s.now.Add(time.Hour)
	s.want("a step", s.lead(), false)
}

func TestFailuresAreRetriedEverMoreSlowly(t *testing.T) {
	s := running(t, failsLater)
	var delays []time.Duration
	for range 8 {
		delays = append(delays, s.wake.Sub(s.now))
		s.wait(s.wake.Sub(s.now))
	}
	s.want("delays", delays, "[1s 2s 4s 8s 16s 32s 1m0s 1m0s]")
	cure := s.deploy(sound, 2)
	s.settle()
	s.want("a new version, at once", []any{s.outcome(cure), s.topology().Trouble.Count}, "[done 0]")
}

func TestADrainWithNowhereToGoWaitsButALeavingMachineDoesNot(t *testing.T) {
	s := running(t, sound)
	s.drained["a"], s.drained["b"] = true, true
	s.wait(time.Hour)
	s.want("epoch and unplaced", []any{s.topology().Run.Epoch, s.topology().Unplaced != ""}, "[1 true]")
	s.machines["a"].Leaving = true
	s.settle()
	s.want("machines and finished", []any{s.where(), s.topology().Finished}, "[[] ]")
	s.drained["b"] = false
	s.settle()
	s.want("machines", s.where(), "[b b]")
}

func TestASupervisorThatStopsByItselfIsNotTheEndOfTheInput(t *testing.T) {
	s := running(t, sound)
	for _, r := range s.reports {
		r.Ended, r.CutShort = true, r.Machine == "a"
	}
	s.settle()
	s.want("epoch and finished", []any{s.topology().Run.Epoch, s.topology().Finished}, "[2 ]")
}

func TestAnUpgradeWithNoRoomDoesNotKeepTheOldVersionDown(t *testing.T) {
	s := running(t, sound)
	s.machines["a"].MaxWorkers, s.machines["b"].MaxWorkers = 2, 2
	upgrade := s.deploy(sound, 5)
	s.wait(time.Second)
	s.die("b")
	s.wait(strandedLimit)
	s.want("outcome, version and machines", []any{s.outcome(upgrade), s.topology().Want.Version, s.where()}, "[cannot_start 1 [a a]]")
}

func TestAFinishedTopologyRunsAgainOnlyForItsDeadLetters(t *testing.T) {
	s := running(t, finite)
	s.die("a")
	s.wait(time.Hour)
	s.want("epochs and run", []any{s.topology().Epoch, s.where()}, "[1 []]")
	replay := s.replay()
	s.settle()
	s.want("replay, epochs and run", []any{s.outcome(replay), s.topology().Change(replay).Replayed, s.topology().Epoch, s.where()}, "[done 1 2 []]")
}

func TestDeactivateEndsAtTheDrainLimit(t *testing.T) {
	s := running(t, sound)
	s.stuck["b"] = true
	order := s.deactivate()
	s.wait(29 * time.Second)
	s.want("before the limit", s.outcome(order), "pending")
	s.wait(time.Second)
	s.want("at it", []any{s.outcome(order), s.topology().Change(order).CutShort}, "[done true]")
}

func TestEveryChangeEndsWhateverHappensInBetween(t *testing.T) {
	names := []string{"a", "b", "c"}
	rapid.Check(t, func(t *rapid.T) {
		s := newSim(t, names...)
		machine := func() string { return rapid.SampledFrom(names).Draw(t, "machine") }
		ifOpen := func(order func() string) func() {
			return func() {
				if s.topology().Exists() && s.topology().Kill == "" {
					order()
				}
			}
		}
		work := func() { s.work(machine()) }
		lead := func() { s.lead() }
		events := []func(){
			lead, lead, lead, lead, work, work, work, work, work, work, s.settle,
			func() {
				if !s.topology().Exists() || s.topology().Kill == "" {
					s.deploy(nature(rapid.IntRange(0, int(hangsAtOpen)).Draw(t, "nature")), rapid.IntRange(1, 4).Draw(t, "workers"))
				}
			},
			ifOpen(s.activate), ifOpen(s.deactivate), ifOpen(s.replay), ifOpen(s.kill),
			func() { s.die(machine()) }, func() { s.join(machine()) },
			func() { name := machine(); s.drained[name] = !s.drained[name] },
			func() { s.now = s.now.Add(40 * time.Second) },
		}
		s.deploy(nature(rapid.IntRange(0, int(finite)).Draw(t, "first")), 2)
		for range 150 {
			events[rapid.IntRange(0, len(events)-1).Draw(t, "event")]()
			if top := s.topology(); top != nil && top.Run != nil && top.Run.Active {
				s.want("an active run has opened before", top.Run.Plan.ID, top.Settled.ID)
			}
		}
		clear(s.drained)
		s.join("spare")
		s.wait(time.Hour)
		s.wantAtRest()
	})
}

func (s *sim) wantAtRest() {
	t := s.topology()
	if t == nil {
		return
	}
	s.want("a record of a topology that is gone, or being killed", []any{t.Exists(), t.Kill}, "[true ]")
	for _, c := range t.Changes {
		s.want(c.Action+" is pending", c.State == api.ChangePending, false)
	}
	s.want("leftovers", []any{t.Next, t.Replay, t.Unplaced}, []any{(*cluster.Run)(nil), (*cluster.Replay)(nil), ""})
	if t.Abandoned == t.Want.ID || t.Finished == t.Want.ID {
		s.want("machines", s.where(), "[]")
		return
	}
	s.want("the run", []any{t.Run.Plan.ID, t.Run.Opened, t.Run.Active, t.Run.Stop}, []any{t.Want.ID, true, t.Active, ""})
}

// until goes on, with the clock standing still, until something holds.
func (s *sim) until(holds func(*cluster.Topology) bool) {
	s.t.Helper()
	for round := 0; ; round++ {
		if s.lead(); holds(s.topology()) {
			return
		} else if round > 100 {
			s.t.Fatalf("it never comes about: %s", s.dump())
		}
		for name := range s.machines {
			s.work(name)
		}
	}
}

// reportOf is a machine's report of a run, for a test to write in.
func (s *sim) reportOf(run *cluster.Run, machine string) *cluster.Report {
	share := cluster.ShareKey{Key: key, Run: run.ID, Machine: machine}
	if s.reports[share] == nil {
		s.reports[share] = &cluster.Report{ShareKey: share}
	}
	return s.reports[share]
}

func TestAVersionThatOpensTooLateStaysGivenUp(t *testing.T) {
	s := running(t, sound)
	s.deploy(hangsAtOpen, 2)
	s.settle()
	s.now = s.now.Add(openLimit)
	s.lead()
	s.reportOf(s.topology().Run, "a").Opened, s.reportOf(s.topology().Run, "b").Opened = true, true
	s.settle()
	s.want("the settled and previous versions", []int{s.topology().Settled.Version, s.topology().Previous.Version}, "[1 0]")
}

func TestAFailedTopologyKeepsNoWorkersOfADeployThatItSuperseded(t *testing.T) {
	s := newSim(t, "a")
	s.deploy(hangsAtOpen, 1)
	s.settle()
	second := s.deploy(sound, 1)
	s.lead()
	report := s.reportOf(s.topology().Next, "a")
	report.Ended, report.CutShort, report.Failure = true, true, "damaged"
	s.lead()
	s.natures[1] = sound
	s.wait(time.Hour)
	s.want("outcome, machines and why", []any{s.outcome(second), s.where(), s.topology().Trouble.Message}, "[cannot_start [] damaged]")
}

func TestALeavingMachineDoesNotWaitForWorkersThatCannotStartElsewhere(t *testing.T) {
	s := running(t, sound)
	s.machines["a"].Leaving = true
	s.lead()
	report := s.reportOf(s.topology().Next, "b")
	report.Ended, report.CutShort, report.Failure = true, true, "the blob store is unavailable"
	s.settle()
	s.want("machines", s.where(), "[]")
	s.wait(firstRetry)
	s.want("machines after another try", s.where(), "[b b]")
}

func TestAReplaySaysThatItsBoltsDidNotFinish(t *testing.T) {
	for _, dies := range []bool{false, true} {
		s := running(t, finite)
		replay := s.replay()
		s.until(func(t *cluster.Topology) bool { return t.Replay == nil })
		if dies {
			s.die("a")
		}
		s.settle()
		s.want("outcome and cut short", []any{s.outcome(replay), s.topology().Change(replay).CutShort}, []any{"done", dies})
	}
}
