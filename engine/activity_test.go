package engine

import (
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

func (r *rig) setActive(active bool) {
	for _, p := range r.running {
		p.SetActive(active)
	}
}

func (r *rig) resting() bool {
	return !slices.ContainsFunc(r.running, func(p *process) bool { return !p.State().Resting })
}

func (r *rig) stop() {
	for _, p := range r.running {
		p.Stop()
	}
	r.wait()
}

// slowSink takes a millisecond for each tuple, so that the fake clock moves.
func slowSink(got *tally) rich {
	return rich{execute: func(n int, in id, out output) error {
		time.Sleep(time.Millisecond)
		return sink(got).execute(n, in, out)
	}}
}

func TestDeactivatedSpoutsRestAndThenGoOnWhereTheyWere(t *testing.T) {
	for name, burst := range map[string]bool{"between calls": false, "in one endless call": true} {
		t.Run(name, func(t *testing.T) {
			onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
				var got tally
				r.MaxPending = 64
				r.spout("numbers", (&numbers{count: math.MaxInt, burst: burst}).open)
				r.bolt("sink", slowSink(&got).open, from("numbers"))
				r.start()
				for range 3 {
					before := got.total()
					time.Sleep(time.Second)
					r.setActive(false)
					equal(t, "resting with messages in flight", r.resting(), false)
					time.Sleep(2 * stopGrace)
					equal(t, "resting", r.resting(), true)
					rested := got.total()
					time.Sleep(time.Hour)
					equal(t, "tuples after an hour's rest", got.total(), rested)
					equal(t, "pending", r.spoutCounts("numbers").Pending, 0)
					equal(t, "it had gone on", rested > before, true)
					r.setActive(true)
				}
				r.setActive(false)
				time.Sleep(2 * stopGrace)
				r.stop()
				equal(t, "numbers", got.seen(), upTo(got.total()))
			})
		})
	}
}

func TestDeactivatingAsksBoltsToFlush(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		r.MaxPending = 3
		r.spout("numbers", (&numbers{count: 50}).open)
		r.bolt("gather", gathering(10), from("numbers"))
		r.start()
		time.Sleep(time.Second)
		r.setActive(false)
		time.Sleep(time.Second)
		equal(t, "resting", r.resting(), true)
		equal(t, "counts", r.spoutCounts("numbers"), SpoutCounts{Emitted: 3, Acked: 3})
	})
}

// lifeCycle is a spout with nothing to say, which notes what it is told.
type lifeCycle struct {
	component.Forgetful
	mu    sync.Mutex
	calls []string
}

func (s *lifeCycle) note(call string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = slices.Compact(append(s.calls, call))
	return nil
}

func (s *lifeCycle) Activate() error   { return s.note("activate") }
func (s *lifeCycle) Deactivate() error { return s.note("deactivate") }
func (s *lifeCycle) Close() error      { return s.note("close") }

func (s *lifeCycle) Next(int, component.SpoutOutput) (component.Pause, error) {
	return component.Pause{Wait: time.Minute}, s.note("next")
}

func TestASpoutHearsEachChangeOnce(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		spout := new(lifeCycle)
		r.spout("quiet", func(component.Task) component.Spout { _ = spout.note("open"); return spout })
		r.start()
		for _, active := range []bool{true, false, false, true, false} {
			time.Sleep(2 * time.Minute)
			r.setActive(active)
		}
		time.Sleep(time.Second)
		r.stop()
		equal(t, "calls", spout.calls, []string{"open", "activate", "next", "deactivate", "activate", "next", "deactivate", "close"})
	})
}
