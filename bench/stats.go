//go:build linux

package main

import (
	"math"
	"slices"
)

// spread is a figure over the rounds.
type spread struct {
	Median float64 `json:"median"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
}

// spreadOf is nil when nothing was measured.
func spreadOf(values []float64) *spread {
	n := len(values)
	if n == 0 {
		return nil
	}
	sorted := slices.Sorted(slices.Values(values))
	return &spread{Median: (sorted[(n-1)/2] + sorted[n/2]) / 2, Min: sorted[0], Max: sorted[n-1]}
}

// percentile is the least value that the given percentage of the values do not exceed.
func percentile(values []float64, percent float64) float64 {
	rank := int(math.Ceil(percent * float64(len(values)) / 100))
	return slices.Sorted(slices.Values(values))[max(rank, 1)-1]
}

// ratio divides two medians. It is nil unless both were measured.
func ratio(a, b *spread) *float64 {
	if a == nil || b == nil || b.Median == 0 {
		return nil
	}
	return new(a.Median / b.Median)
}
