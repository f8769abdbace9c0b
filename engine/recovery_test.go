package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
)

func TestATrapIsChargedOnlyToTheTupleThatCausesItAlone(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		r.MaxAttempts = 1
		s := &numbers{count: 50}
		var got tally
		r.spout("s", s.open)
		r.bolt("b", rich{execute: func(n int, in id, out output) error {
			if err := emit(out, n, in); err != nil || n == 20 {
				return errors.Join(errors.New("trap\nstack"), err)
			}
			out.Ack(in)
			return nil
		}}.open, from("s"))
		r.bolt("end", sink(&got).open, from("b"))
		r.run()
		equal(t, "counts", r.spoutCounts("s"), SpoutCounts{Emitted: 50, Acked: 49, Failed: 1, DeadLettered: 1})
		equal(t, "dead", s.dead.seen(), []int{20})
		equal(t, "error", r.stores.dead()[0].Error, "trap")
		equal(t, "a neighbour's deliveries", got.of(21), 1)
	})
}

func TestEdgesFlushedBeforeATrapStayInTheTree(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		var runs, got tally
		s := &numbers{count: 2, settled: func(v component.Verdict) {
			equal(t, "children done at the verdict", got.of(int(v.ID)), runs.of(int(v.ID)))
		}}
		r.spout("s", s.open)
		r.bolt("b", rich{execute: func(n int, in id, out output) error {
			if err := emit(out, n, in); runs.add(n) == 1 && n == 0 {
				return errors.Join(errors.New("trap"), err)
			}
			out.Ack(in)
			return nil
		}}.open, from("s"))
		r.bolt("end", slow(&got, time.Second).open, from("b"))
		r.run()
		equal(t, "counts", r.spoutCounts("s"), SpoutCounts{Emitted: 2, Acked: 2})
	})
}

func TestALeakCostsNoMessageAnAttempt(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.MaxAttempts, r.MaxPending = 1, 1
		r.spout("s", (&numbers{count: 100}).open)
		r.bolt("leaky", func(component.Task) component.Bolt {
			used := 0
			return rich{execute: func(_ int, in id, out output) error {
				if used++; used > 10 {
					return errors.New("out of memory")
				}
				out.Ack(in)
				return nil
			}}
		}, from("s"))
		r.run()
		equal(t, "counts", r.spoutCounts("s"), SpoutCounts{Emitted: 100, Acked: 100})
		equal(t, "restarts", r.boltCounts("leaky").Restarts, 9)
	})
}

func TestTuplesHeldAtATrapReplayFree(t *testing.T) {
	plainAndBulk(t, func(t *testing.T, r *rig, bulk bool) {
		r.MaxAttempts = 1
		s := &numbers{count: 30}
		r.spout("s", s.open)
		r.bolt("b", func(task component.Task) component.Bolt {
			bolt := gathering(100)(task).(rich)
			hold := bolt.execute
			bolt.execute = func(n int, in id, out output) error {
				if n == 29 {
					return fmt.Errorf("spun: %w", component.ErrTimeout)
				}
				return hold(n, in, out)
			}
			return bolt
		}, from("s"))
		r.setBulk("b", bulk)
		r.run()
		equal(t, "dead", s.dead.seen(), []int{29})
		equal(t, "timed out", r.spoutCounts("s").TimedOut, 1)
	})
}

func TestABrokenSpoutGoesOnAfterItsLastEmit(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		var tries, got tally
		r.spout("s", (&numbers{count: 100, edit: func(n int, _ *component.Message) error {
			if n%10 == 5 && tries.add(n) == 1 {
				return errors.New("trap")
			}
			return nil
		}}).open)
		r.bolt("b", slow(&got, time.Millisecond).open, from("s"))
		r.run()
		equal(t, "counts", r.spoutCounts("s"), SpoutCounts{Emitted: 100, Acked: 100, Restarts: 10})
		equal(t, "seen", got.seen(), upTo(100))
	})
}

func TestAComponentThatCannotWorkEndsTheRun(t *testing.T) {
	broken := errors.New("broken")
	for want, breakIt := range map[string]func(r *rig){
		`bolt "b" failed 3 times`: func(r *rig) {
			r.add(topology.Component{Name: "b", Inputs: []topology.Input{from("s")}}, component.Definition{
				OpenBolt: func(context.Context, component.Task) (component.Bolt, error) { return nil, broken },
			})
		},
		`spout "b" failed 3 times`: func(r *rig) {
			r.spout("b", (&numbers{count: 1, edit: func(int, *component.Message) error { return broken }}).open)
		},
		`bolt "b" could not finish`: func(r *rig) {
			r.bolt("b", rich{finish: func(output) error { return broken }, execute: relay.execute}.open, from("s"))
		},
		`bolt "b": broken`: func(r *rig) {
			r.bolt("b", rich{execute: func(int, id, output) error { return component.Fatal(broken) }}.open, from("s"))
		},
	} {
		t.Run(want, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				r.spout("s", (&numbers{count: 1}).open)
				breakIt(r)
				r.start()
				if err := r.awaitEnd(); !errors.Is(err, broken) || !strings.Contains(err.Error(), want) {
					t.Errorf("the run ended with %v", err)
				}
				equal(t, "dead letters", len(r.stores.dead()), 0)
			})
		})
	}
}

// breakLink cuts a connection with a moment's frames still on it.
func breakLink(r *rig, from, to int) {
	wire := r.network.wires[[2]int{from, to}]
	r.network.update(func() { wire.swallow = true })
	time.Sleep(100 * time.Millisecond)
	r.network.cut(from, to)
	r.network.update(func() { wire.swallow = false })
	time.Sleep(time.Second)
	r.network.connect(from, to)
}

func TestNothingIsLostOrChargedWhenWorkersDieOrLinksBreak(t *testing.T) {
	for name, fault := range map[string]func(r *rig){
		"the spout's worker":    func(r *rig) { r.crash(0) },
		"the congested worker":  func(r *rig) { r.crash(2) },
		"a link between others": func(r *rig) { breakLink(r, 1, 2) },
		"the link for the acks": func(r *rig) { breakLink(r, 2, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				r.Workers, r.Ackers, r.MaxAttempts, r.MessageTimeout = 3, 3, 1, 10*time.Hour
				var got tally
				r.spout("s", (&numbers{count: 20_000}).open)
				r.bolt("relay", relay.open, from("s"))
				r.bolt("end", slow(&got, time.Millisecond).open, from("relay"))
				r.start()
				for range 6 {
					time.Sleep(2500 * time.Millisecond)
					fault(r)
				}
				r.wait()
				equal(t, "seen", got.seen(), upTo(20_000))
				equal(t, "dead letters", len(r.stores.dead()), 0)
			})
		})
	}
}

func TestUntrackedMessagesAreNotRepeatedWhenTheSpoutsWorkerDies(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.Workers, r.Ackers = 2, 0
		var got tally
		r.spout("s", (&numbers{count: 20_000, edit: padTo(500)}).open)
		r.bolt("end", slow(&got, 10*time.Microsecond).open, from("s"))
		r.start()
		time.Sleep(50 * time.Millisecond)
		r.crash(0)
		r.wait()
		equal(t, "deliveries", got.total(), len(got.seen()))
		equal(t, "the last came", got.of(19_999), 1)
	})
}

func TestAWorkerThatDiesAfterItsPeersHaveEndedStillFinishes(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.Workers = 2
		var got tally
		r.spout("s", (&numbers{count: 10}).open)
		r.bolt("sum", summing, from("s"))
		r.bolt("end", sink(&got).open, from("sum"))
		r.run()
		r.crash(0)
		r.crash(1)
		r.wait()
		equal(t, "sums", got.seen(), []int{45})
		equal(t, "deliveries", got.total(), 1)
	})
}

func TestAMessageThatKillsWorkersIsFoundAndNoOtherIsBlamed(t *testing.T) {
	for name, c := range map[string]struct {
		workers, culprit int
		dying            time.Duration
	}{
		"its spout's worker": {1, 1500, 0},
		"another worker":     {3, 1500, 0},
		"slowly, with the other task's suspects behind it": {3, 10, 3 * time.Second},
		"slowly, from the other task":                      {3, 11, 3 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				r.Workers, r.MaxAttempts = c.workers, 1
				var got tally
				killed := make(chan struct{}, 1)
				spout := r.spout("s", (&numbers{count: 3000}).open)
				spout.Parallelism, spout.Tasks = 2, 2
				r.add(topology.Component{Name: "b", Inputs: []topology.Input{from("s")}}, component.Definition{
					OpenBolt: func(ctx context.Context, _ component.Task) (component.Bolt, error) {
						return rich{execute: func(n int, in id, out output) error {
							if n == c.culprit && ctx.Err() == nil {
								killed <- struct{}{}
								<-ctx.Done()
							}
							return errors.Join(ctx.Err(), slow(&got, 100*time.Microsecond).execute(n, in, out))
						}}, nil
					},
				})
				r.start()
				for deaths := 0; len(r.stores.dead()) == 0; {
					select {
					case <-killed:
						if deaths++; deaths > 8 {
							t.Fatal("not found after 8 deaths")
						}
						time.Sleep(c.dying)
						r.crash(c.workers - 1)
					case <-time.After(time.Second):
					}
				}
				r.wait()
				dead := r.stores.dead()
				equal(t, "dead letters", len(dead), 1)
				equal(t, "culprit", []any{numberOf(dead[0].Tuple), dead[0].Error}, []any{c.culprit, killsWorkers})
				equal(t, "seen", got.seen(), upTo(3000))
			})
		})
	}
}

func TestBadInputIsADeadLetterAndTheRestGoesOn(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.Ackers = 0
		r.spout("s", (&scripted{next: func(out component.SpoutOutput) (component.Pause, error) {
			return component.Pause{Exhausted: true}, errors.Join(
				out.Reject(&component.BadInput{Raw: []byte("{"), Origin: "in.jsonl:1", Reason: "not JSON"}),
				out.Emit(&component.Message{Task: -1, Tuple: numbered(2), Tracking: component.Tracked}))
		}}).open)
		r.run()
		equal(t, "counts", r.spoutCounts("s"), SpoutCounts{Emitted: 2, Acked: 1, Failed: 1, DeadLettered: 1})
		equal(t, "letters", r.stores.dead(), []DeadLetter{{
			Time: time.Now(), Source: "s", DirectTask: -1, Origin: "in.jsonl:1", Raw: []byte("{"),
			Component: "s", Cause: "reject", Error: "not JSON", Attempts: 1,
		}})
	})
}
