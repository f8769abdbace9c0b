package advise

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/topology"
)

// Nimbus does this for any tenant who asks, and each second for one that autoscales.
func TestTheLongestChainTakesLittleMemory(t *testing.T) {
	k := newSketch()
	for i := len(k.Components); i < topology.MaxTasks; i++ {
		name := fmt.Sprint("b", i)
		k.Components = append(k.Components, api.ComponentMetrics{
			Name: name, Kind: "bolt", Inputs: []api.Edge{{From: k.Components[i-1].Name}}, Autoscale: &api.Autoscale{Min: 1, Max: 2},
		})
		k.busy(name, 0.01)
	}
	k.busy("b4000", 1)
	k.capped(0.9)
	k.Workers[0].RecentCores = 8
	m := k.figures()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	advice := For(m, k.room)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 16<<20 || advice.Component != "b4000" {
		t.Errorf("it took %d MiB to say %+v", used>>20, advice)
	}
}
