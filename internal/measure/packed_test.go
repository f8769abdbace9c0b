package measure

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func unchangedByPacking[T any](t *testing.T, value T) {
	t.Helper()
	if diff := cmp.Diff(value, Pack(value).Unpack()); diff != "" {
		t.Error(diff)
	}
}

func TestPackingChangesNothing(t *testing.T) {
	at := time.Unix(1_700_000_000, 123_456_789)
	step := Step{"a", 1, 2, at, time.Time{}, "error", "not \xff text", "{}", []Child{{math.MaxUint64, "b", 3, at}}, 1 << 30}
	unchangedByPacking(t, Events{
		Failures: []Failure{{at, 1, 2, "s", "o", "t", 3, 4, "c", -1, "m", "lost", "e", at, true}},
		Flights:  []Flight{{1 << 63, 2, 3, "o", true, step}},
		Hops:     []Hop{{0, 1, step}},
	})
	unchangedByPacking(t, Events{})
	unchangedByPacking(t, histogramOf(0, time.Second, time.Hour))
	unchangedByPacking(t, Levels{1, math.MaxInt64, -1, time.Date(9999, 1, 1, 0, 0, 0, 1, time.UTC),
		map[string]float64{"zero": 0, "whole": -300, "part": 0.1, "edge": 1 << 63, "vast": -1e100}})
}
