package engine

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
)

func TestAWorkerThatDiesOfOpeningGetsNoMessageBlamed(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		r.MaxAttempts = 1
		var got, opens tally
		r.spout("s", (&numbers{count: 5}).open)
		r.bolt("relay", relay.open, from("s"))
		r.add(topology.Component{Name: "heavy", Inputs: []topology.Input{from("relay")}}, component.Definition{
			OpenBolt: func(ctx context.Context, _ component.Task) (component.Bolt, error) {
				if opens.add(0) <= 15 {
					<-ctx.Done()
				}
				return sink(&got), ctx.Err()
			},
		})
		r.start()
		for range 15 {
			time.Sleep(5 * time.Second)
			r.crash(r.Workers - 1)
		}
		r.wait()
		equal(t, "dead letters", len(r.stores.dead()), 0)
		equal(t, "seen", got.seen(), upTo(5))
	})
}

func TestAWorkerThatDiesWhileABoltEmitsItsResultsFailsTheRun(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.spout("s", (&numbers{count: 10}).open)
		r.bolt("sum", summing, from("s"))
		r.bolt("end", slow(new(tally), time.Minute).open, from("sum"))
		r.start()
		time.Sleep(time.Second)
		r.crash(0)
		if err := r.awaitEnd(); err == nil || !strings.Contains(err.Error(), `bolt "sum" could not finish`) {
			t.Errorf("the run ended with %v", err)
		}
	})
}

func TestResultsFromABoltThatLostItsMemoryAreMarkedIncomplete(t *testing.T) {
	for _, loss := range []string{"none", "trap", "worker"} {
		t.Run(loss, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				r.MaxPending = 1
				var traps tally
				r.spout("s", (&numbers{count: 10}).open)
				r.bolt("slow", slow(new(tally), time.Second).open, from("s"))
				r.bolt("sum", func(task component.Task) component.Bolt {
					bolt := summing(task).(rich)
					add := bolt.execute
					bolt.execute = func(n int, in id, out output) error {
						if loss == "trap" && n == 5 && traps.add(n) == 1 {
							return errors.New("trap")
						}
						return add(n, in, out)
					}
					return bolt
				}, from("s"))
				r.start()
				if time.Sleep(5 * time.Second); loss == "worker" {
					r.crash(0)
				}
				r.wait()
				equal(t, "incomplete", []bool{r.boltCounts("sum").Incomplete, r.boltCounts("slow").Incomplete}, []bool{loss != "none", false})
			})
		})
	}
}

func TestATrapRepeatsNoEmitOfAnUntrackedTuple(t *testing.T) {
	for name, anchors := range map[string]int{"anchored": 1, "anchored twice": 2, "unanchored": 0} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				r.Ackers = 0
				var got tally
				r.spout("s", (&numbers{count: 20}).open)
				r.bolt("late to ack", rich{execute: func(n int, in id, out output) error {
					if n == 5 {
						return errors.New("trap")
					}
					return emit(out, n, []id{in, in}[:anchors]...)
				}}.open, from("s"))
				r.bolt("end", sink(&got).open, from("late to ack"))
				r.run()
				equal(t, "deliveries", got.total(), len(got.seen()))
				equal(t, "the first and the last", []int{got.of(0), got.of(19)}, []int{1, 1})
			})
		})
	}
}

func TestTrapsInTicksFarApartDoNotEndTheRun(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		ticks := 0
		r.spout("s", (&scripted{next: func(component.SpoutOutput) (component.Pause, error) {
			return component.Pause{Wait: time.Minute}, nil
		}}).open)
		r.bolt("b", rich{tick: func(output) error {
			if ticks++; ticks%10 == 0 {
				return errors.New("trap")
			}
			return nil
		}}.open, from("s")).Tick = time.Second
		r.start()
		time.Sleep(59 * time.Second)
		r.running[0].Stop()
		r.wait()
		equal(t, "restarts", r.boltCounts("b").Restarts, 5)
	})
}

func TestAnEmitWhoseCopiesPassTheBudgetIsRefused(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.WorkerMemory = 64 << 20
		s := &numbers{count: 2, edit: func(n int, m *component.Message) error { m.Tuple = padded(n, n<<20); return nil }}
		r.spout("s", s.open)
		r.bolt("b", sink(new(tally)).open, grouped("s", topology.All)).Tasks = 8
		r.run()
		equal(t, "verdicts", [][]int{s.acked.seen(), s.dead.seen()}, [][]int{{0}, {1}})
		equal(t, "the error names the limit", strings.Contains(r.stores.dead()[0].Error, "8388608 bytes, an eighth of worker_memory"), true)
	})
}
