package engine

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

func TestAFailureAfterAnUpstreamAckReplaysFromTheSpout(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		var atC, atD tally
		a := &numbers{count: 1}
		a.settled = func(component.Verdict) { equal(t, "tuples at D when A heard", atD.total(), 1) }
		r.spout("a", a.open)
		r.bolt("b", relay.open, from("a"))
		r.bolt("c", rich{execute: func(n int, in id, out output) error {
			if atC.add(n) > 1 {
				return relay.execute(n, in, out)
			}
			time.Sleep(time.Second)
			equal(t, "B's acks before C fails", r.boltCounts("b").Acked, 1)
			out.Fail(in, component.Error, "not yet")
			return nil
		}}.open, from("b"))
		r.bolt("d", sink(&atD).open, from("c"))
		r.run()
		equal(t, "a", r.spoutCounts("a"), SpoutCounts{Emitted: 1, Acked: 1, Failed: 1, Replayed: 1})
		equal(t, "b", r.boltCounts("b"), BoltCounts{Executed: 2, Emitted: 2, Acked: 2})
		equal(t, "verdicts", a.acked.total(), 1)
	})
}

func TestTwoPathsThatMeetAreAckedTogether(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		sent := 0
		r.spout("s", (&scripted{next: func(out component.SpoutOutput) (component.Pause, error) {
			if sent == 2 {
				return component.Pause{Wait: time.Hour}, nil
			}
			sent++
			return component.Pause{Wait: 10 * time.Second}, out.Emit(&component.Message{Task: -1, Tuple: numbered(sent), Tracking: component.Tracked})
		}}).open)
		r.bolt("left", relay.open, from("s"))
		r.bolt("right", relay.open, from("s"))
		r.bolt("meet", gathering(4), from("left"), from("right"))
		r.bolt("end", sink(new(tally)).open, from("meet"))
		r.start()
		time.Sleep(9 * time.Second)
		equal(t, "after one message", r.spoutCounts("s"), SpoutCounts{Emitted: 1, Pending: 1})
		time.Sleep(2 * time.Second)
		equal(t, "after two", r.spoutCounts("s"), SpoutCounts{Emitted: 2, Acked: 2})
	})
}

func TestATupleListedTwiceAsAnAnchorIsAckedOnceAfterItsChild(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		s, release := &numbers{count: 1}, make(chan struct{})
		r.spout("s", s.open)
		r.bolt("twice", rich{execute: func(n int, in id, out output) error {
			defer out.Ack(in)
			return emit(out, n, in, in)
		}}.open, from("s"))
		r.bolt("relay", relay.open, from("twice"))
		r.bolt("child", rich{execute: func(_ int, in id, out output) error {
			<-release
			out.Ack(in)
			return nil
		}}.open, from("relay"))
		r.start()
		synctest.Wait()
		equal(t, "acks before the child's", s.acked.total(), 0)
		close(release)
		r.wait()
		equal(t, "acks", s.acked.total(), 1)
	})
}

func TestAnExtendedTupleIsAckedWhileItsNeighbourTimesOut(t *testing.T) {
	plainAndBulk(t, func(t *testing.T, r *rig, bulk bool) {
		r.MaxAttempts = 1
		s, held, began := &numbers{count: 2}, map[int]id{}, time.Now()
		r.spout("s", s.open)
		r.bolt("holder", rich{
			execute: func(n int, in id, _ output) error { held[n] = in; return nil },
			tick: func(out output) error {
				if time.Since(began) < 5*r.MessageTimeout {
					out.Extend(held[0])
					return nil
				}
				equal(t, "the late ack counts", out.Ack(held[1]), false)
				out.Ack(held[0])
				return nil
			},
		}.open, from("s")).Tick = 10 * time.Second
		r.setBulk("holder", bulk)
		r.run()
		equal(t, "acked", s.acked.seen(), []int{0})
		equal(t, "counts", r.spoutCounts("s"), SpoutCounts{Emitted: 2, Acked: 1, TimedOut: 1, DeadLettered: 1})
		equal(t, "a late ack is called a double one", r.logged("already settled"), false)
	})
}

func TestAnEmitWithNoSubscriberIsAckedOnce(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		s := &numbers{count: 4, edit: func(n int, m *component.Message) error { m.Stream = n % 2; return nil }}
		r.spout("s", s.open)
		r.bolt("last", relay.open, from("s"))
		r.run()
		equal(t, "acked", s.acked.seen(), upTo(4))
		equal(t, "verdicts", s.acked.total(), 4)
		equal(t, "executed", r.boltCounts("last").Executed, 2)
	})
}

func TestABoltThatNeverAcksIsNamedAndCountedApartFromFailures(t *testing.T) {
	plainAndBulk(t, func(t *testing.T, r *rig, bulk bool) {
		r.MaxAttempts = 2
		r.spout("s", (&numbers{count: 1}).open)
		r.bolt("fine", relay.open, from("s"))
		r.bolt("hoarder", rich{}.open, from("fine"))
		r.setBulk("hoarder", bulk)
		began := time.Now()
		r.run()
		if took := time.Since(began); took < 2*r.MessageTimeout || took > 3*r.MessageTimeout {
			t.Errorf("two timeouts took %v", took)
		}
		equal(t, "s", r.spoutCounts("s"), SpoutCounts{Emitted: 1, TimedOut: 2, Replayed: 1, DeadLettered: 1})
		equal(t, "hoarder", r.boltCounts("hoarder"), BoltCounts{Executed: 2, TimedOut: 2})
		letter := r.stores.dead()[0]
		equal(t, "blame", []string{letter.Component, letter.Cause}, []string{"hoarder", "timeout"})
		equal(t, "the error names it", strings.Contains(letter.Error, `bolt "hoarder" held`), true)
	})
}

func TestOnlyAMessagesOwnFailuresCountAsAttempts(t *testing.T) {
	for cause, want := range map[component.Cause]SpoutCounts{
		component.Error:       {Emitted: 10, Acked: 9, Failed: 5, Replayed: 4, DeadLettered: 1},
		component.Reject:      {Emitted: 10, Acked: 9, Failed: 1, DeadLettered: 1},
		component.Unavailable: {Emitted: 10, Acked: 10, Failed: 20, Replayed: 20},
	} {
		t.Run(cause.String(), func(t *testing.T) {
			onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
				s := &numbers{count: 10}
				r.spout("s", s.open)
				r.bolt("b", failing(new(tally), cause, func(n, time int) bool { return n == 3 && time <= 20 }).open, from("s"))
				began := time.Now()
				r.run()
				equal(t, "counts", r.spoutCounts("s"), want)
				if cause == component.Unavailable {
					// 50 ms doubles eight times, and then stays at 10 s.
					equal(t, "back-off", time.Since(began), 12750*time.Millisecond+12*maxBackoff)
					return
				}
				equal(t, "dead verdicts", s.dead.seen(), []int{3})
				equal(t, "letters", r.stores.dead(), []DeadLetter{{
					Time: time.Now(), Source: "s", Stream: "default", DirectTask: -1, Origin: "before 4", Tuple: numbered(3),
					Component: "b", Cause: cause.String(), Error: "no good", Attempts: int(want.Failed),
				}})
			})
		})
	}
}

func TestASharedFailureIsRetriedApartBeforeAnyoneIsCharged(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		r.MaxAttempts = 1
		s := &numbers{count: 24}
		spout := r.spout("s", s.open)
		spout.Parallelism, spout.Tasks = 3, 3
		r.bolt("gather", gathering(8), from("s"))
		r.bolt("end", failing(new(tally), component.Reject, func(bits, _ int) bool { return bits&(1<<5) != 0 }).open, from("gather"))
		r.run()
		equal(t, "dead", s.dead.seen(), []int{5})
		equal(t, "acked", s.acked.total(), 23)
	})
}

func TestAFailureThatIsAlwaysSharedStillEnds(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.MaxAttempts = 1
		r.spout("s", (&numbers{count: 1}).open)
		r.bolt("holder", func(component.Task) component.Bolt {
			holding := false
			return rich{
				execute: func(int, id, output) error { holding = true; return nil },
				drain: func(output) error {
					if holding {
						return errors.New("trap in drain")
					}
					return nil
				},
			}
		}, from("s"))
		r.run()
		equal(t, "error", r.stores.dead()[0].Error, "trap in drain")
	})
}

func TestAMessageStaysPendingWhileTheDeadLetterStoreIsDown(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.stores.setOutage(errors.New("disk full"))
		s := &numbers{count: 3}
		r.spout("s", s.open)
		r.bolt("b", failing(new(tally), component.Reject, func(n, _ int) bool { return n == 1 }).open, from("s"))
		r.start()
		time.Sleep(10 * time.Minute)
		equal(t, "counts", r.spoutCounts("s"), SpoutCounts{Emitted: 3, Acked: 2, Failed: 1, Pending: 1})
		equal(t, "cursor", savedCursor(r), 1)
		equal(t, "logged", r.logged("disk full"), true)
		r.stores.setOutage(nil)
		r.wait()
		equal(t, "dead", s.dead.seen(), []int{1})
		equal(t, "cursor", savedCursor(r), 3)
	})
}

func savedCursor(r *rig) int {
	p, err := parsePosition(r.stores.Load("s", 0))
	if err != nil || len(p.cursor) == 0 {
		return -1
	}
	return int(little.Uint64(p.cursor))
}

func TestAtMostOnceByEachOfItsThreeRoutes(t *testing.T) {
	for _, route := range []string{"no id", "no ackers", "no anchor"} {
		t.Run(route, func(t *testing.T) {
			onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
				middle, s := relay, &numbers{count: 3000, untracked: route == "no id"}
				if route == "no ackers" {
					r.Ackers = 0
				}
				if route == "no anchor" {
					middle.execute = func(n int, in id, out output) error { out.Ack(in); return emit(out, n) }
				}
				var got tally
				r.spout("s", s.open)
				r.bolt("middle", middle.open, from("s"))
				r.bolt("end", failing(&got, component.Error, func(int, int) bool { return true }).open, from("middle"))
				r.run()
				equal(t, "seen", got.seen(), upTo(3000))
				equal(t, "deliveries", got.total(), 3000)
				want := SpoutCounts{Emitted: 3000, Acked: 3000}
				if s.untracked {
					want.Acked = 0
				}
				equal(t, "counts", r.spoutCounts("s"), want)
				equal(t, "verdicts", int64(s.acked.total()), want.Acked)
			})
		})
	}
}

func TestADoubleAckIsReportedAndLeavesTheTreeWhole(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.spout("s", (&numbers{count: 5}).open)
		r.bolt("b", rich{execute: func(n int, in id, out output) error {
			err := relay.execute(n, in, out)
			equal(t, "settled again", []bool{out.Ack(in), out.Fail(in, component.Error, "x"), out.Ack(in + 1000)}, make([]bool, 3))
			return err
		}}.open, from("s"))
		r.bolt("end", sink(new(tally)).open, from("b"))
		r.run()
		equal(t, "counts", r.spoutCounts("s"), SpoutCounts{Emitted: 5, Acked: 5})
		equal(t, "logged", r.logged("already settled"), true)
	})
}

func TestAnchoringToAnAckedTupleFailsItsMessage(t *testing.T) {
	ackThenEmit := func(n int, in id, out output) error { out.Ack(in); return emit(out, n, in) }
	var held id
	for name, bolt := range map[string]rich{
		"in its call": {execute: ackThenEmit},
		"held": {
			execute: func(_ int, in id, _ output) error { held = in; return nil },
			drain:   func(out output) error { return ackThenEmit(0, held, out) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				r.spout("s", (&numbers{count: 1}).open)
				r.bolt("b", bolt.open, from("s"))
				r.bolt("end", rich{}.open, from("b"))
				r.run()
				equal(t, "error", strings.Contains(r.stores.dead()[0].Error, "emit first, then ack"), true)
				equal(t, "executed downstream", r.boltCounts("end").Executed, 0)
			})
		})
	}
}
