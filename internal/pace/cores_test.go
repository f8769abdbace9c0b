package pace

import (
	"slices"
	"testing"
)

func TestSeatsAreAsFewAsTheQuotaFillsAndTheLeastLoaded(t *testing.T) {
	seating := NewSeating([]int{2, 4, 6})
	take := func(quota float64, want ...int) Seats {
		t.Helper()
		seats := seating.Take(quota)
		if got := slices.Sorted(slices.Values(seating.Cores(seats))); !slices.Equal(got, want) {
			t.Errorf("a quota of %v got cores %v, want %v", quota, got, want)
		}
		return seats
	}
	first := take(0.5, 2)
	take(1.5, 4, 6)
	take(0.5, 2)
	take(0.1, 4)
	take(2.5, 2, 4, 6)
	take(0, 2, 4, 6)
	seating.Free(first)
	take(1, 2)
}
