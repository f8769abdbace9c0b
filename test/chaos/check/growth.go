package check

import "slices"

// spans is how many parts a series is cut into. The first is warm-up, when caches fill.
const spans = 5

// FewestSamples is what Trend needs.
const FewestSamples = 3 * spans

// Trend cuts a series of at least FewestSamples into equal spans, and returns
// the median of each after the first. It is rising if they never fall, rise in
// more than one step, and gain more than slack in all. A leak does that, and
// neither a spike nor a pool that grows once does.
func Trend(series []int64, slack int64) (levels []int64, rising bool) {
	for span := 1; span < spans; span++ {
		levels = append(levels, median(series[span*len(series)/spans:(span+1)*len(series)/spans]))
	}
	steps := len(slices.Compact(slices.Clone(levels))) - 1
	return levels, slices.IsSorted(levels) && steps > 1 && levels[len(levels)-1]-levels[0] > slack
}
