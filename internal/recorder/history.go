package recorder

import (
	"maps"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
)

const (
	historyLength = 30 * time.Minute
	// maxWeight has room for the whole length at 64 components. A larger topology has a shorter history.
	maxWeight = 64 * int(historyLength/stepLength)
	// gaugesPerComponent is how many gauges take about the room of a component.
	gaugesPerComponent = 8
)

// Steps is one machine's part of a topology's history.
type Steps struct {
	Steps []Step `json:"steps"`
	// Until is the time of the last sample, if more are to come.
	Until time.Time `json:"until,omitzero"`
}

// Step is a machine's part of an api.Point. It is never changed.
type Step struct {
	Time       time.Time                `json:"time"`
	Cores      float64                  `json:"cores,omitempty"`
	Memory     int64                    `json:"memory,omitempty"`
	Components map[string]ComponentStep `json:"components,omitempty"`
}

// ComponentStep has a histogram in place of quantiles, which cannot be merged.
type ComponentStep struct {
	api.ComponentPoint
	Latency measure.Histogram `json:"latency,omitzero"`
}

func (c ComponentStep) plus(o ComponentStep) ComponentStep {
	c.Emitted, c.Executed, c.Acked, c.Failed = c.Emitted+o.Emitted, c.Executed+o.Executed, c.Acked+o.Acked, c.Failed+o.Failed
	c.Capacity, c.Blocked, c.Levels = max(c.Capacity, o.Capacity), max(c.Blocked, o.Blocked), c.Levels.Plus(o.Levels)
	c.Latency = measure.Work{Process: c.Latency}.Plus(measure.Work{Process: o.Latency}).Process
	return c
}

// step is what happened between two readings. One that is not whole, at either
// end of a run, has its rates spread over a whole step, so that those of two runs add up.
func (l layout) step(end time.Time, now, before measure.Reading, whole bool) Step {
	span := now.Time.Sub(before.Time).Seconds()
	length := span
	if !whole {
		length = max(span, stepLength.Seconds())
	}
	step := Step{Time: end.UTC(), Cores: per(cpuOf(now)-cpuOf(before), length), Components: map[string]ComponentStep{}}
	for _, w := range now.Workers {
		step.Memory += w.Memory
	}
	type executor struct {
		component string
		index     int
	}
	busy, blocked := map[executor]float64{}, map[executor]float64{}
	for _, t := range now.Since(before).Tasks {
		w, e := &t.Work, executor{t.Component, t.Executor}
		busy[e], blocked[e] = busy[e]+w.Busy, blocked[e]+w.Blocked
		part := ComponentStep{Latency: w.Process, ComponentPoint: api.ComponentPoint{
			Emitted: per(float64(w.Emitted), length), Executed: per(float64(w.Executed), length),
			Acked: per(float64(w.Acked), length), Failed: per(float64(w.Failed.Total()), length),
			Capacity: shareOf(busy[e], span), Blocked: shareOf(blocked[e], span), Levels: t.Levels,
		}}
		if l[t.Component].Spout {
			part.Latency = w.Complete
		}
		step.Components[t.Component] = step.Components[t.Component].plus(part)
	}
	return step
}

// shareOf is at most 1, though a worker's reading may be a little older than it seems.
func shareOf(part, seconds float64) float64 { return min(per(part, seconds), 1) }

// withoutLevels is for the end of a run, whose levels would be added to those of the next.
func (s Step) withoutLevels() Step {
	s.Memory, s.Components = 0, maps.Clone(s.Components)
	for name, c := range s.Components {
		c.Levels = measure.Levels{}
		s.Components[name] = c
	}
	return s
}

func (s Step) weight() int {
	gauges := 0
	for _, c := range s.Components {
		gauges += len(c.Levels.Gauges)
	}
	return max(1, len(s.Components)+gauges/gaugesPerComponent)
}

// history is oldest first. Two runs may each have a step of the same time.
type history struct {
	steps  []keptStep
	weight int
}

type keptStep struct {
	time   time.Time
	weight int
	packed measure.Packed[Step]
}

func (k keptStep) unpack() Step {
	step := k.packed.Unpack()
	step.Time = k.time
	for name, c := range step.Components {
		c.Levels.Watermark = c.Levels.Watermark.UTC()
		step.Components[name] = c
	}
	return step
}

func (h *history) add(step Step) {
	if len(step.Components) == 0 {
		return
	}
	kept := keptStep{step.Time, step.weight(), measure.Pack(step)}
	h.steps, h.weight = append(h.steps, kept), h.weight+kept.weight
	old := 0
	for ; old < len(h.steps)-1 && (h.weight > maxWeight || step.Time.Sub(h.steps[old].time) >= historyLength); old++ {
		h.weight -= h.steps[old].weight
	}
	h.steps = slices.Delete(h.steps, 0, old)
}

// History merges the machines' steps. It ends at the last step that all who are still recording have taken.
func History(machines ...Steps) api.History {
	merged := map[int64]Step{}
	for _, m := range machines {
		for _, step := range m.Steps {
			if slices.ContainsFunc(machines, func(other Steps) bool { return other.lacks(step.Time) }) {
				continue
			}
			sum, known := merged[step.Time.Unix()]
			if !known {
				sum = Step{Time: step.Time, Components: map[string]ComponentStep{}}
			}
			sum.Cores, sum.Memory = sum.Cores+step.Cores, sum.Memory+step.Memory
			for name, c := range step.Components {
				sum.Components[name] = sum.Components[name].plus(c)
			}
			merged[step.Time.Unix()] = sum
		}
	}
	h, times := api.History{Step: stepLength.Seconds(), Points: []api.Point{}}, slices.Sorted(maps.Keys(merged))
	for _, at := range times {
		if time.Duration(times[len(times)-1]-at)*time.Second < historyLength {
			h.Points = append(h.Points, merged[at].point())
		}
	}
	return h
}

// lacks allows for a timer that fired a moment before the clock said so.
func (s Steps) lacks(end time.Time) bool {
	return !s.Until.IsZero() && end.Sub(s.Until) > 10*time.Millisecond
}

func (s Step) point() api.Point {
	point := api.Point{Time: s.Time, Cores: s.Cores, Memory: s.Memory, Components: map[string]api.ComponentPoint{}}
	for name, c := range s.Components {
		c.LatencyP50, c.LatencyP99 = c.Latency.Quantile(0.5), c.Latency.Quantile(0.99)
		point.Components[name] = c.ComponentPoint
	}
	return point
}
