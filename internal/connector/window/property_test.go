package window_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/shamal-stream/shamal/internal/component"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "60")
	os.Exit(m.Run())
}

// event has its time in seconds. N is its place in the input.
type event struct {
	K, N, Side int
	At, Mark   int64
}

const lag = 6

// play sends events in no strict order, while the watermark trails them, room is short,
// verdicts come late and the bolt restarts. It ends with every window closed.
func play(t *rapid.T, uses, config string) (r *rig, events []event) {
	r = newRig(t, uses, config)
	now, latest := rapid.Int64Range(-50, 50).Draw(t, "start"), int64(-1000)
	for n := range rapid.IntRange(1, 120).Draw(t, "events") {
		now += rapid.Int64Range(0, 3).Draw(t, "step")
		e := event{K: rapid.IntRange(0, 2).Draw(t, "key"), N: n, At: now - rapid.Int64Range(0, 3*lag).Draw(t, "delay"), Mark: latest - lag}
		if uses == "join" {
			e.Side = rapid.IntRange(0, 1).Draw(t, "side")
		}
		r.execute(e.Side, component.Stamp{Time: e.At * 1000, Watermark: e.Mark * 1000}, r.tuple(fmt.Sprintf(`{"k":%d,"n":%d}`, e.K, e.N)))
		events, latest = append(events, e), max(latest, e.At)
		switch rapid.IntRange(0, 19).Draw(t, "action") {
		case 19:
			r.restart(uses, config)
		case 18:
			r.fire(component.EndOfTime) // A run with a data directory ends, and another begins.
			r.restart(uses, config)
		case 0, 1, 2, 3, 4, 5:
			r.watermark = (latest - lag) * 1000
		}
		for len(r.flying) > 0 && rapid.Bool().Draw(t, "settle") {
			r.settle(rapid.IntRange(0, len(r.flying)-1).Draw(t, "which"))
		}
		r.advance(rapid.IntRange(0, 3).Draw(t, "room"))
	}
	r.fire(now + 1000)
	return r, events
}

type span struct {
	K          int
	Start, End int64
}

type windowResult struct {
	Start      time.Time `json:"window_start"`
	End        time.Time `json:"window_end"`
	K, Size, N int
	Sum        int
	Right      *int `json:"right_n"`
	All        []struct{ N int }
}

const aggregates = "aggregate: {size: count, sum: sum(n), all: collect}"

// lastResults has the events in the last result of each window, and checks that its totals are theirs.
func lastResults(r *rig) map[span][]int {
	last := map[span][]int{}
	for _, text := range r.delivered {
		w := decode[windowResult](r, text)
		var ns []int
		for _, e := range w.All {
			ns, w.Sum = append(ns, e.N), w.Sum-e.N
		}
		at := span{w.K, w.Start.Unix(), w.End.Unix()}
		if w.Sum != 0 || w.Size != len(ns) || len(ns) < len(last[at]) {
			r.Fatalf("%s does not add up, or follows a result with %v", text, last[at])
		}
		last[at] = slices.Sorted(slices.Values(ns))
	}
	return last
}

func wantSame(r *rig, want, got any) {
	if r.Helper(); !cmp.Equal(want, got) {
		r.Fatalf("(-want +got):\n%s", cmp.Diff(want, got))
	}
}

// wantForgotten allows a mark for each key group.
func wantForgotten(r *rig, late int) {
	r.Helper()
	for key := range r.entries() {
		if len(key) != 4 {
			r.Fatalf("state still has %q", key)
		}
	}
	r.wantRejected(slices.Repeat([]string{"it is late"}, late)...)
}

func windowsByTime(events []event, size, slide, lateness int64) (windows map[span][]int, late int) {
	windows = map[span][]int{}
	for _, e := range events {
		placed := false
		for start := e.At - size + 1; start <= e.At; start++ {
			if at := (span{e.K, start, start + size}); start%slide == 0 && at.End+lateness > e.Mark {
				windows[at], placed = append(windows[at], e.N), true
			}
		}
		if !placed {
			late++
		}
	}
	return windows, late
}

// With slide equal to size, this is STORM-2489.
func TestEachTupleIsInExactlyItsWindowsWhenTriggersFireLate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size, lateness := rapid.Int64Range(1, 12).Draw(t, "size"), rapid.Int64Range(0, 8).Draw(t, "lateness")
		slide := size - rapid.Int64Range(0, size-1).Draw(t, "overlap")
		r, events := play(t, "window", fmt.Sprintf("{size: %ds, slide: %ds, allowed_lateness: %ds, %s}", size, slide, lateness, aggregates))
		want, late := windowsByTime(events, size, slide, lateness)
		wantSame(r, want, lastResults(r))
		wantForgotten(r, late)
	})
}

func TestSessionsEndAtEachSilence(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gap, lateness := rapid.Int64Range(1, 9).Draw(t, "gap"), rapid.Int64Range(0, 12).Draw(t, "lateness")
		r, events := play(t, "window", fmt.Sprintf("{gap: %ds, allowed_lateness: %ds, %s}", gap, lateness, aggregates))
		all := len(events)
		events = slices.DeleteFunc(events, func(e event) bool { return e.At+lateness < e.Mark })
		slices.SortFunc(events, func(a, b event) int { return (a.K-b.K)*1e6 + int(a.At-b.At) })
		want, at, ns := map[span][]int{}, span{K: -1}, []int(nil)
		for _, e := range events {
			if e.K != at.K || e.At >= at.End {
				at, ns = span{K: e.K, Start: e.At}, nil
			}
			delete(want, at)
			at.End, ns = e.At+gap, append(ns, e.N)
			want[at] = slices.Sorted(slices.Values(ns))
		}
		// A session that grew after it fired is emitted again with wider bounds.
		got := lastResults(r)
		maps.DeleteFunc(got, func(part span, _ []int) bool {
			return slices.ContainsFunc(slices.Collect(maps.Keys(want)), func(whole span) bool {
				return whole != part && whole.K == part.K && whole.Start <= part.Start && part.End <= whole.End
			})
		})
		wantSame(r, want, got)
		wantForgotten(r, all-len(events))
	})
}

func TestWindowsByCountHaveEachRunOfTuples(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(1, 7).Draw(t, "count")
		every := count - rapid.IntRange(0, count-1).Draw(t, "overlap")
		r, events := play(t, "window", fmt.Sprintf("{count: %d, every: %d, %s}", count, every, aggregates))
		r.fire(component.EndOfTime)
		byKey, want, got := map[int][]int{}, map[int][]int{}, map[int][]int{}
		for _, e := range events {
			byKey[e.K] = append(byKey[e.K], e.N)
		}
		for _, ns := range byKey {
			for first := 0; first < len(ns); first += every {
				want[ns[first]] = ns[first:min(first+count, len(ns))]
			}
		}
		for _, text := range r.delivered {
			all := decode[windowResult](r, text).All
			got[all[0].N] = nil
			for _, e := range all {
				got[all[0].N] = append(got[all[0].N], e.N)
			}
		}
		wantSame(r, want, got)
		r.wantRejected()
	})
}

func TestJoinEmitsEveryPairOfAWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size, lateness := rapid.Int64Range(1, 20).Draw(t, "size"), rapid.Int64Range(0, 8).Draw(t, "lateness")
		kind := rapid.SampledFrom([]string{"inner", "left"}).Draw(t, "type")
		r, events := play(t, "join", fmt.Sprintf("{size: %ds, allowed_lateness: %ds, type: %s}", size, lateness, kind))
		windows, late := windowsByTime(events, size, size, lateness)
		want, got, matched := map[[2]int]bool{}, map[[2]int]bool{}, map[int]bool{}
		for _, ns := range windows {
			for _, left := range ns {
				for _, right := range ns {
					if events[left].Side == 0 && events[right].Side == 1 {
						want[[2]int{left, right}], matched[left] = true, true
					}
				}
				if events[left].Side == 0 && !matched[left] && kind == "left" {
					want[[2]int{left, -1}] = true
				}
			}
		}
		for _, text := range r.delivered {
			// A tuple may be emitted alone before a late one matches it.
			if w := decode[windowResult](r, text); w.Right != nil {
				got[[2]int{w.N, *w.Right}] = true
			} else if !matched[w.N] || kind == "inner" {
				got[[2]int{w.N, -1}] = true
			}
		}
		wantSame(r, want, got)
		wantForgotten(r, late)
	})
}
