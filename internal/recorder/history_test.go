package recorder

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
)

func busyStep(end time.Time, components int) Step {
	step := Step{Time: end, Cores: 0.3, Memory: 100 << 20, Components: map[string]ComponentStep{}}
	for i := range components {
		step.Components[fmt.Sprint("bolt", i)] = ComponentStep{
			api.ComponentPoint{
				Emitted: 200.1, Executed: 200.2, Acked: 200.3, Capacity: 0.01,
				Levels: measure.Levels{Pending: 20, Memory: 1 << 20, Watermark: end, Gauges: map[string]float64{"lag": 5}},
			},
			measure.Histogram{First: 12, Counts: []int64{1, 20, 100, 300, 300, 100, 20, 5, 0, 1}, Seconds: 0.7},
		}
	}
	return step
}

func heapSize() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// A supervisor grows by this much for each topology, over its first half hour.
func TestAFullHistoryIsSmallAndExact(t *testing.T) {
	const components = 10
	var r Recorder
	end, before := time.Unix(1_700_000_000, 0).UTC(), heapSize()
	for range 2 * historyLength / stepLength {
		end = end.Add(stepLength)
		r.history.add(busyStep(end, components))
	}
	if grown := heapSize() - before; grown > components*64<<10 {
		t.Errorf("the history holds %d bytes", grown)
	}
	steps := r.Steps().Steps
	sameZoneToo := cmp.Comparer(func(a, b time.Time) bool { return a.Equal(b) && a.Location() == b.Location() })
	if diff := cmp.Diff(busyStep(end, components), steps[len(steps)-1], sameZoneToo); diff != "" {
		t.Error(diff)
	}
}
