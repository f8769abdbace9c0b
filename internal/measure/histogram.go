package measure

import (
	"math/bits"
	"slices"
	"time"
)

// Histogram counts durations in buckets whose bounds double. Bucket i is for
// those below Bound(i) that no earlier one takes. The zero value is empty.
type Histogram struct {
	// Counts starts at bucket First, and leaves out the empty ones at both ends.
	First   int     `json:"first,omitempty"`
	Counts  []int64 `json:"counts,omitempty" doc:"Bucket first+i has durations from half of its bound up to that bound, which is 2^(first+i) nanoseconds"`
	Seconds float64 `json:"seconds,omitempty" doc:"The sum"`
}

// Buckets is how many there are. The last takes everything from 9 minutes up.
const Buckets = 41

// Bound is the upper end of a bucket.
func Bound(bucket int) time.Duration { return 1 << bucket }

// Tally is a Histogram for the hot path, where it never allocates.
type Tally struct {
	counts [Buckets]int64
	sum    float64
}

// Observe counts a duration that many times.
func (t *Tally) Observe(d time.Duration, times int64) {
	d = max(d, 0)
	t.counts[min(bits.Len64(uint64(d)), Buckets-1)] += times
	t.sum += float64(d) * float64(times)
}

// Histogram is a copy of the counts.
func (t *Tally) Histogram() Histogram { return trimmed(t.counts, t.sum/float64(time.Second)) }

func trimmed(counts [Buckets]int64, seconds float64) Histogram {
	first, end := 0, Buckets
	for first < end && counts[first] == 0 {
		first++
	}
	for end > first && counts[end-1] == 0 {
		end--
	}
	if first == end {
		return Histogram{}
	}
	return Histogram{first, slices.Clone(counts[first:end]), seconds}
}

// At is the count of one bucket.
func (h Histogram) At(bucket int) int64 {
	if i := bucket - h.First; i >= 0 && i < len(h.Counts) {
		return h.Counts[i]
	}
	return 0
}

func (h Histogram) plus(other Histogram, sign int64) Histogram {
	var counts [Buckets]int64
	for bucket := range counts {
		counts[bucket] = max(0, h.At(bucket)+sign*other.At(bucket))
	}
	return trimmed(counts, max(0, h.Seconds+float64(sign)*other.Seconds))
}

// Count is how many durations it has.
func (h Histogram) Count() (count int64) {
	for _, n := range h.Counts {
		count += n
	}
	return count
}

// Mean is in seconds, and 0 if it is empty.
func (h Histogram) Mean() float64 { return h.Seconds / float64(max(h.Count(), 1)) }

// Quantile is in seconds, and takes a bucket's durations as evenly spread.
func (h Histogram) Quantile(q float64) float64 {
	rank := q * float64(h.Count())
	for bucket := range Buckets {
		count := float64(h.At(bucket))
		if count > 0 && rank <= count {
			return Bound(bucket).Seconds() * (1 + rank/count) / 2
		}
		rank -= count
	}
	return 0
}
