package advise

import (
	"slices"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
)

const cooldown = time.Minute

var start = time.Unix(1e9, 0)

// firstStep looks every ten seconds for five minutes after a change. It returns a zero Step if there is none.
func firstStep(bounds api.Autoscale, plant func(k *sketch, second int)) (step Step, second int) {
	var scaler Scaler
	bounds.Cooldown = cooldown.Seconds()
	for second = span; second <= 300; second += span {
		k := newSketch()
		plant(k, second)
		k.of("work").Autoscale = &bounds
		if step, due := scaler.Next(k.figures(), k.room, start, start.Add(time.Duration(second)*time.Second)); due {
			return step, second
		}
	}
	return Step{}, 0
}

func evenly(share float64, executors int) []float64 {
	return slices.Repeat([]float64{share}, executors)
}

func TestSteps(t *testing.T) {
	for name, c := range map[string]struct {
		plant      func(k *sketch, second int)
		to, second int
	}{
		"up after the cool-down": {func(k *sketch, _ int) { k.waiting(1, 1) }, 8, 60},
		"up to max":              {func(k *sketch, _ int) { k.waiting(evenly(1, 4)...) }, 10, 60},
		"not past max":           {func(k *sketch, _ int) { k.waiting(evenly(1, 10)...) }, 0, 0},
		"up to the quota":        {func(k *sketch, _ int) { k.computing(1, 1); k.room.CPUQuota = 3.2 }, 3, 60},
		"not past the quota":     {func(k *sketch, _ int) { k.computing(1, 1); k.room.CPUQuota = 2.5 }, 0, 0},
		"never a worker":         {func(k *sketch, _ int) { k.computing(1, 1); k.room.Machines = []Machine{{"a", 2, 0}, {"b", 8, 0}} }, 0, 0},
		"not for a hot key":      {func(k *sketch, _ int) { k.waiting(1, 0.1); k.keyed("fields", 0.9) }, 0, 0},
		"not for bursts":         {func(k *sketch, _ int) { k.waiting(0.5, 0.5); k.capped(0.45) }, 0, 0},
		"up for its window": {func(k *sketch, _ int) {
			k.busy("work", 0.1, 0.1)
			k.busy("parse", 1, 1)
			k.asWindow("parse", "work")
			k.blocked("in", 0.9)
			k.Workers[0].RecentCores = 2.3
		}, 8, 60},
		"up to min":   {func(k *sketch, _ int) { k.busy("work", 0.5) }, 2, 60},
		"down to max": {func(k *sketch, _ int) { k.busy("work", evenly(0.5, 12)...) }, 10, 60},

		"down by half at most":     {func(k *sketch, _ int) { k.busy("work", evenly(0, 9)...) }, 5, 70},
		"down by the busiest":      {func(k *sketch, _ int) { k.busy("work", append(evenly(0, 9), 0.29)...) }, 6, 70},
		"down by the peak":         {func(k *sketch, at int) { k.busy("work", evenly(map[int]float64{30: 0.29}[at], 10)...) }, 6, 70},
		"down a while after work":  {func(k *sketch, at int) { k.busy("work", evenly(map[int]float64{50: 0.5}[at], 4)...) }, 2, 120},
		"down a while after a gap": {func(k *sketch, at int) { k.busy("work", evenly(0, 4)...); k.Ended = at == 50 }, 2, 120},
		"not for a silent worker":  {func(k *sketch, _ int) { k.busy("work", evenly(0, 4)...); k.Workers[0].Cores = 0 }, 0, 0},
		"not below min":            {func(k *sketch, _ int) { k.busy("work", 0, 0) }, 0, 0},
		"not when in use":          {func(k *sketch, _ int) { k.busy("work", evenly(0.35, 8)...) }, 0, 0},
		"not behind a bottleneck":  {func(k *sketch, _ int) { k.busy("work", evenly(0.1, 8)...); k.busy("out", 1); k.capped(0.9) }, 0, 0},
		"not in an outage": {func(k *sketch, _ int) {
			k.busy("work", evenly(0, 8)...)
			k.each("out", func(t *api.TaskMetrics) { t.Recent.Acked, t.Recent.Failed.Error = 0, 5000 })
		}, 0, 0},
	} {
		if step, second := firstStep(api.Autoscale{Min: 2, Max: 10}, c.plant); step.To != c.to || second != c.second || c.to > 0 && (step.Bolt != "work" || step.Why == "") {
			t.Errorf("%s: got %+v after %d s, want %d executors after %d s", name, step, second, c.to, c.second)
		}
	}
}

func TestASteadyLoadSettlesWithoutFlapping(t *testing.T) {
	for load := 0.05; load < 30; load *= 1.1 {
		for _, executors := range []int{1, 2, 3, 7, 20, 64} {
			sizes := []int{executors}
			for len(sizes) < 20 {
				step, _ := firstStep(api.Autoscale{Min: 1, Max: 64}, func(k *sketch, _ int) {
					if k.waiting(evenly(min(load/float64(executors), 1), executors)...); load < float64(executors) {
						k.capped(0)
					}
				})
				if step.To == 0 {
					break
				}
				executors, sizes = step.To, append(sizes, step.To)
			}
			// It may overshoot once, and then only comes down.
			top, share := slices.Index(sizes, slices.Max(sizes)), load/float64(executors)
			falls := slices.IsSortedFunc(sizes[top:], func(a, b int) int { return b - a })
			if !slices.IsSorted(sizes[:top]) || !falls || share > 1 || share < 0.25 && executors > 1 {
				t.Errorf("with work for %.2f executors it goes %v", load, sizes)
			}
		}
	}
}
