package engine

import (
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// spread sends count tuples to six tasks on three executors, and returns what each got.
func spread(r *rig, count int, grouping topology.Grouping, edit func(int, *component.Message) error) *[6]tally {
	var got [6]tally
	r.spout("s", (&numbers{count: count, edit: edit}).open)
	b := r.bolt("b", func(task component.Task) component.Bolt { return sink(&got[task.Index]) }, grouped("s", grouping, "n"))
	b.Parallelism, b.Tasks = 3, 6
	r.run()
	return &got
}

func totals(got *[6]tally) (each []int) {
	for i := range got {
		each = append(each, got[i].total())
	}
	return each
}

func TestSixTasksOnThreeExecutorsAreTwoEach(t *testing.T) {
	p := place(&topology.Topology{Workers: 2, Components: []topology.Component{{Parallelism: 3, Tasks: 6}, {Parallelism: 2, Tasks: 3}}})
	var got [][3]int
	for _, n := range p.nodes {
		for _, e := range n.executors {
			got = append(got, [3]int{e.worker, e.first, e.end})
		}
	}
	equal(t, "worker and range of each executor", got, [][3]int{{0, 0, 2}, {1, 2, 4}, {0, 4, 6}, {1, 0, 1}, {0, 1, 3}})
}

func TestGroupingsThatNeedNoKey(t *testing.T) {
	for grouping, want := range map[topology.Grouping][]int{
		topology.Shuffle:        {10, 10, 10, 10, 10, 10},
		topology.LocalOrShuffle: {0, 0, 0, 0, 30, 30},
		topology.None:           {0, 0, 0, 0, 30, 30},
		topology.All:            {60, 60, 60, 60, 60, 60},
		topology.Global:         {60, 0, 0, 0, 0, 0},
		topology.Direct:         {0, 30, 30, 0, 0, 0},
	} {
		t.Run(string(grouping), func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				r.Workers = 3
				got := spread(r, 60, grouping, func(n int, m *component.Message) error { m.Task = 1 + n%2; return nil })
				equal(t, "tuples by task", totals(got), want)
				equal(t, "counts", r.spoutCounts("s"), SpoutCounts{Emitted: 60, Acked: 60})
			})
		})
	}
}

func TestFieldsGroupingSendsEqualNumbersOfAnyWidthToOneTask(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		got := spread(r, 300, topology.Fields, func(n int, m *component.Message) error {
			key := byte(n / 3)
			value := [][]byte{{key}, {0xcc, key}, {0xd3, 0, 0, 0, 0, 0, 0, 0, key}}[n%3]
			m.Tuple = append(tuple.AppendString(tuple.AppendMapHeader(nil, 1), "n"), value...)
			return nil
		})
		for task := range got {
			equal(t, "the task has keys", len(got[task].seen()) > 0, true)
			for _, key := range got[task].seen() {
				equal(t, "tuples of a key on its task", got[task].of(key), 3)
			}
		}
	})
}

func TestPartialKeySplitsAHotKeyBetweenTwoTasks(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		got := spread(r, 1000, topology.PartialKey, func(_ int, m *component.Message) error { m.Tuple = numbered(7); return nil })
		halves := 0
		for _, total := range totals(got) {
			halves += int(flag(total == 500))
		}
		equal(t, "tasks with half", halves, 2)
	})
}

func TestShuffleAvoidsASlowTask(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		var got [3]tally
		r.spout("s", (&numbers{count: 30_000}).open)
		b := r.bolt("b", func(task component.Task) component.Bolt {
			return slow(&got[task.Index], []time.Duration{100 * time.Millisecond, time.Millisecond, time.Millisecond}[task.Index])
		}, from("s"))
		b.Parallelism, b.Tasks = 3, 3
		r.run()
		if share := got[0].total(); share > 1500 {
			t.Errorf("the task that is 100 times slower got %d of 30,000", share)
		}
	})
}

func TestEachSubscriberGetsOnlyItsStream(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		var even, odd tally
		r.spout("s", (&numbers{count: 4, edit: func(n int, m *component.Message) error { m.Stream = n % 2; return nil }}).open)
		r.bolt("even", sink(&even).open, from("s"))
		r.bolt("odd", sink(&odd).open, topology.Input{From: "s", Stream: "side"})
		r.run()
		equal(t, "by stream", [][]int{even.seen(), odd.seen()}, [][]int{{0, 2}, {1, 3}})
	})
}

func TestATupleThatCannotBeSentFailsOnceAndAlone(t *testing.T) {
	tooDeep := append([]byte("\x81\xa1n"+strings.Repeat("\x91", 200)), 0)
	for want, bad := range map[string]component.Message{
		"and the limit is 1000":  {Tuple: padded(1, 1000)},
		`groups by "n"`:          {Tuple: []byte{0x80}},
		"128":                    {Tuple: tooDeep},
		"must name one of its":   {Tuple: numbered(1), Task: component.AnyTask},
		"names task 9, but bolt": {Tuple: numbered(1), Task: 9},
	} {
		for _, emitter := range []string{"s", "b"} {
			t.Run(want+" from "+emitter, func(t *testing.T) {
				simulate(t, func(t *testing.T, r *rig) {
					r.maxTupleSize = 1000
					pick := func(n int) component.Message {
						return []component.Message{{Tuple: numbered(n)}, bad}[flag(n == 1)]
					}
					r.spout("s", (&numbers{count: 3, edit: func(n int, m *component.Message) error {
						if emitter == "s" {
							m.Tuple, m.Task = pick(n).Tuple, pick(n).Task
						}
						return nil
					}}).open)
					r.bolt("b", rich{execute: func(n int, in id, out output) error {
						defer out.Ack(in)
						return out.Emit(0, pick(n).Task, []id{in}, pick(n).Tuple)
					}}.open, from("s"))
					var got tally
					r.bolt("end", sink(&got).open, grouped(emitter, topology.Fields, "n"), grouped(emitter, topology.Direct))
					r.run()
					equal(t, "counts", r.spoutCounts("s"), SpoutCounts{Emitted: 3, Acked: 2, Failed: 1, DeadLettered: 1})
					equal(t, "delivered", got.seen(), []int{0, 2})
					if letter := r.stores.dead()[0]; letter.Component != emitter || !strings.Contains(letter.Error, want) {
						t.Errorf("blamed %q: %s", letter.Component, letter.Error)
					}
				})
			})
		}
	}
}
