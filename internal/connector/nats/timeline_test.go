package nats

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/shamal-stream/shamal/internal/component"
)

// Messages arrive and settle in any order, and the task may crash at any step.
func TestNoOrderOfDeliveryMakesAMessageLateOrLosesItsTime(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		_ = seed.Value.Set("1") // The command line can override it.
	}
	rapid.Check(t, func(t *rapid.T) {
		times := rapid.SliceOfN(rapid.Int64Range(0, 50), 1, 12).Draw(t, "times")
		greatest := func(count int) int64 { return slices.Max(append([]int64{component.NoTime}, times[:count]...)) }
		acked, told, stored := make([]bool, len(times), len(times)+1), map[int]int64{}, noBookmark
		var line timeline
		line.restore(stored)
		survey := func() {
			floor := slices.Index(append(acked, false), false)
			stored = parseBookmark(line.advance(uint64(floor + 1)).String())
			for i, latest := range told {
				if stored.base > latest {
					t.Fatalf("the frontier %d passed the %d that pending message %d was told", stored.base, latest, i)
				}
			}
		}
		work := func(i int) {
			if _, pending := told[i]; pending {
				survey()
				acked[i] = true
				delete(told, i)
			} else if !acked[i] {
				if told[i] = line.before(uint64(i + 1)); told[i] > greatest(i) {
					t.Fatalf("message %d was told %d, and in order it would be told %d", i, told[i], greatest(i))
				}
				line.record(uint64(i+1), max(told[i], times[i]))
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"work":   func(t *rapid.T) { work(rapid.IntRange(0, len(times)-1).Draw(t, "message")) },
			"survey": func(*rapid.T) { survey() },
			"crash":  func(*rapid.T) { line.restore(stored); clear(told) },
		})
		for i := range 2 * len(times) {
			work(i / 2)
		}
		if survey(); stored.base != greatest(len(times)) {
			t.Fatalf("the frontier ends at %d, want %d", stored.base, greatest(len(times)))
		}
	})
}
