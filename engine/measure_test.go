package engine

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

func (r *rig) measured(name string) (work measure.Work, tasks []measure.Task) {
	for _, p := range r.running {
		for _, task := range p.Measure().Tasks {
			if task.Component == name {
				work, tasks = work.Plus(task.Work), append(tasks, task)
			}
		}
	}
	return work, tasks
}

func (r *rig) events() (all measure.Events) {
	for _, p := range r.running {
		e := p.TakeEvents()
		all = measure.Events{Failures: append(all.Failures, e.Failures...), Flights: append(all.Flights, e.Flights...), Hops: append(all.Hops, e.Hops...)}
	}
	return all
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 0.02*want+1e-9 {
		t.Errorf("%s is %v, want about %v", what, got, want)
	}
}

func TestTimeIsPutDownToWorkBackPressureOrMaxPending(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		r.MaxPending, r.WorkerMemory = 10_000, 256<<10
		padded := func(n int, m *component.Message) error {
			m.Tuple = tuple.AppendString(tuple.AppendString(append([]byte{0x82}, numbered(n)[1:]...), "pad"), strings.Repeat("x", 20_000))
			return nil
		}
		r.spout("s", (&numbers{count: 100, untracked: true, edit: padded}).open)
		r.spout("capped", (&numbers{count: 100, edit: padded}).open)
		r.bolt("slow", slowly(100*time.Millisecond).open, from("s"))
		r.bolt("other", slowly(50*time.Millisecond).open, from("capped"))
		r.start()
		time.Sleep(4*time.Second + time.Millisecond)
		slow, tasks := r.measured("slow")
		near(t, "busy", slow.Busy, 4)
		near(t, "execute latency", slow.Execute.Mean(), 0.1)
		near(t, "process latency", slow.Process.Mean(), 0.1)
		equal(t, "queued", tasks[0].Levels.Queued >= 20_000, true)
		spout, _ := r.measured("s")
		near(t, "blocked", spout.Blocked, 4)
		near(t, "the spout's own time", spout.Busy+spout.Capped, 0)
		capped, _ := r.measured("capped")
		near(t, "capped", capped.Capped, 4)
		near(t, "complete latency", capped.Complete.Mean(), 0.05)
	})
}

func TestCountsAreByInputAndCauseAndHeldTuplesCountTheirWait(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.spout("a", (&numbers{count: 3}).open)
		r.spout("b", (&numbers{count: 5}).open)
		var tries tally
		var held []id
		r.bolt("step", rich{
			execute: func(n int, in id, out output) error {
				if n >= 3 && tries.add(n) == 1 {
					out.Fail(in, []component.Cause{component.Unavailable, component.Reject}[n-3], "no")
				} else {
					held = append(held, in)
				}
				return nil
			},
			tick: func(out output) error {
				for ; len(held) > 0; held = held[1:] {
					out.Ack(held[0])
				}
				return nil
			},
		}.open, from("a"), from("b")).Tick = 10 * time.Second
		r.run()
		step, _ := r.measured("step")
		b, _ := r.measured("b")
		equal(t, "inputs", step.Inputs, []int64{3, 6})
		equal(t, "the bolt's failures", step.Failed, measure.Causes{Reject: 1, Unavailable: 1})
		equal(t, "the spout's", b.Failed, step.Failed)
		equal(t, "latencies", []int64{step.Process.Count(), step.Execute.Count(), b.Complete.Count()}, []int64{7, 9, 4})
		near(t, "process latency", step.Process.Mean(), 10)
	})
}

func TestAHotKeyIsFound(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.spout("s", (&numbers{count: 2000, edit: func(n int, m *component.Message) error {
			if n%5 > 0 {
				m.Tuple = numbered(7)
			}
			return nil
		}}).open)
		r.bolt("count", slowly(time.Millisecond).open, grouped("s", topology.Fields, "n"))
		r.run()
		if _, tasks := r.measured("count"); tasks[0].HotKey.Key != "[7]" || math.Abs(tasks[0].HotKey.Share-0.8) > 0.2 {
			t.Errorf("got %+v", tasks[0].HotKey)
		}
	})
}

// draw shows a tree, with each step's children in brackets.
func draw(hops []measure.Hop, root measure.ID, step measure.Step) string {
	var children []string
	for _, child := range step.Children {
		at := slices.IndexFunc(hops, func(h measure.Hop) bool {
			return h.Root == root && h.Edge == child.Edge && h.Component == child.Component
		})
		if at < 0 {
			children = append(children, child.Component+" is missing")
		} else {
			children = append(children, draw(hops, root, hops[at].Step))
		}
	}
	return fmt.Sprint(step.Component, " ", step.Outcome, children)
}

func TestATraceShowsWhichHopFailedAndTheReplay(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		r.TraceRate = 1
		r.spout("a", trickle(0).open)
		r.bolt("b", relay.open, from("a"))
		r.bolt("b2", relay.open, from("a"))
		r.bolt("join", gathering(2), from("b"), from("b2"))
		var tries tally
		c := r.bolt("c", failing(&tries, component.Error, func(_, time int) bool { return time == 1 }).open, grouped("join", topology.Global))
		c.Tasks = 2
		r.start()
		time.Sleep(time.Second)
		e := r.events()
		var trees []string
		for _, f := range e.Flights {
			trees = append(trees, fmt.Sprint(f.Number, f.Message == e.Failures[0].Message, " ", draw(e.Hops, f.Root, f.Step)))
		}
		equal(t, "trees", trees, []string{
			"1 true a error[b acked[join acked[c error[]]] b2 acked[join acked[c error[]]]]",
			"2 true a acked[b acked[join acked[c acked[]]] b2 acked[join acked[c acked[]]]]",
		})
		f := e.Failures[0]
		equal(t, "failure", f, measure.Failure{
			Time: f.Time, Message: e.Flights[0].Root, Root: e.Flights[0].Root, Source: "a", Tuple: `{"n":0}`, Flight: 1, Attempt: 1,
			Component: "c", Cause: "error", Error: "no good", NextRetry: f.Time.Add(firstBackoff),
		})
	})
}

func TestFailuresAreRecordedWithoutSamplingAndBothAreBounded(t *testing.T) {
	for rate, flights := range map[int]int{0: 0, 10: 20} {
		simulate(t, func(t *testing.T, r *rig) {
			r.TraceRate, r.Workers = rate, 2
			r.spout("s", (&numbers{count: 1000, edit: func(_ int, m *component.Message) error { m.Task = 2; return nil }}).open)
			var tries tally
			c := r.bolt("c", failing(&tries, component.Reject, func(int, int) bool { return true }).open, grouped("s", topology.Direct))
			c.Tasks = 3
			r.run()
			e := r.events()
			equal(t, "kept", []int{len(e.Failures), len(e.Flights), len(e.Hops)}, []int{maxFailures, flights, flights})
			equal(t, "the task and the origin are named", slices.ContainsFunc(e.Failures, func(f measure.Failure) bool { return f.Task == 2 && f.DeadLetter && f.Origin == "before 1" }), true)
		})
	}
}

func TestAPreviewOfALargeTupleIsShort(t *testing.T) {
	large := tuple.AppendString(tuple.AppendString(append([]byte{0x82}, numbered(1)[1:]...), "pad"), strings.Repeat("é", 1<<20))
	equal(t, "large", preview(large), `{"n":1,…`)
	equal(t, "long", preview(tuple.AppendString(nil, strings.Repeat("é", 200))), `"`+strings.Repeat("é", 127)+"…")
}
