package pace

import (
	"cmp"
	"math"
	"slices"
)

// Seating deals a machine's cores to the accounts that are being throttled.
//
// An account's processes wake together when its debt is paid, and would take
// every core for a moment. Held to the cores that its quota can fill, it gets as
// much time and leaves the others alone. One goroutine at a time may use it.
type Seating struct {
	cores []int
	// load is by index in cores.
	load []float64
}

// Seats are the cores that one account may use. The zero value holds none.
type Seats struct {
	indexes []int
	each    float64
}

// NewSeating takes the numbers of the cores that there are.
func NewSeating(cores []int) *Seating { return &Seating{cores, make([]float64, len(cores))} }

// Take returns the least loaded cores that can hold a quota, or none if it needs them all.
func (s *Seating) Take(quota float64) Seats {
	count := int(math.Ceil(quota))
	if count == 0 || count >= len(s.cores) {
		return Seats{}
	}
	indexes := make([]int, len(s.cores))
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortStableFunc(indexes, func(a, b int) int { return cmp.Compare(s.load[a], s.load[b]) })
	seats := Seats{indexes[:count], quota / float64(count)}
	for _, i := range seats.indexes {
		s.load[i] += seats.each
	}
	return seats
}

// Free gives seats back.
func (s *Seating) Free(seats Seats) {
	for _, i := range seats.indexes {
		s.load[i] -= seats.each
	}
}

// Cores has the numbers of the seats' cores. With no seats, it has every core.
func (s *Seating) Cores(seats Seats) []int {
	if seats.indexes == nil {
		return s.cores
	}
	cores := make([]int, len(seats.indexes))
	for at, i := range seats.indexes {
		cores[at] = s.cores[i]
	}
	return cores
}
