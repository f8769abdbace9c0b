package advise

import (
	"slices"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
)

const span = 10

// sketch is ten seconds of the chain in → parse → work → out, at 1,000 messages a second, for a test to alter.
type sketch struct {
	api.Metrics
	room Room
}

// newSketch keeps up with ease, on one machine of eight cores.
func newSketch() *sketch {
	k := &sketch{Metrics: api.Metrics{Name: "shop", Seconds: span, Ackers: 1, MaxPending: 100}, room: Room{Machines: []Machine{{Name: "a", Cores: 8}}}}
	k.Workers = []api.WorkerMetrics{{Machine: "a", Worker: measure.Worker{Cores: 8}, RecentCores: 0.3}}
	for i, name := range []string{"in", "parse", "work", "out"} {
		c := api.ComponentMetrics{Name: name, Kind: "spout"}
		if i > 0 {
			c.Kind, c.Inputs = "bolt", []api.Edge{{From: k.Components[i-1].Name, Grouping: "shuffle"}}
		}
		k.Components = append(k.Components, c)
		k.busy(name, 0.05)
	}
	return k
}

func (k *sketch) of(name string) *api.ComponentMetrics {
	return &k.Components[slices.IndexFunc(k.Components, func(c api.ComponentMetrics) bool { return c.Name == name })]
}

// busy gives a component a task and an executor for each share.
func (k *sketch) busy(name string, shares ...float64) {
	c := k.of(name)
	c.Tasks = nil
	for i, share := range shares {
		n := int64(1000 * span / len(shares))
		work := measure.Work{Emitted: n, Executed: n, Acked: n, Busy: share * span, Complete: measure.Histogram{Counts: []int64{n}, Seconds: 0.1 * float64(n)}}
		c.Tasks = append(c.Tasks, api.TaskMetrics{Task: i, Executor: i, Figures: api.Figures{Recent: work}})
	}
}

func (k *sketch) each(name string, change func(*api.TaskMetrics)) {
	for i := range k.of(name).Tasks {
		change(&k.of(name).Tasks[i])
	}
}

// capped holds the spout at max_pending.
func (k *sketch) capped(share float64) {
	k.each("in", func(t *api.TaskMetrics) { t.Recent.Capped = share * span })
}

func (k *sketch) blocked(name string, share float64) {
	k.each(name, func(t *api.TaskMetrics) { t.Recent.Blocked = share * span })
}

// computing makes work the bottleneck, with all the CPU that it asks for.
func (k *sketch) computing(shares ...float64) {
	k.busy("work", shares...)
	k.blocked("in", 0.9)
	k.blocked("parse", 0.9)
	for _, share := range shares {
		k.Workers[0].RecentCores += share
	}
}

// waiting makes work the bottleneck, by sleeping.
func (k *sketch) waiting(shares ...float64) {
	k.busy("work", shares...)
	k.capped(0.9)
	k.each("work", func(t *api.TaskMetrics) { t.Recent.Waiting = 0.99 * t.Recent.Busy })
}

// keyed groups work's input, and gives the first task's commonest key a share.
func (k *sketch) keyed(grouping string, share float64) {
	in := &k.of("work").Inputs[0]
	in.Grouping, in.Fields = grouping, []string{"user"}
	k.of("work").Tasks[0].HotKey = measure.HotKey{Key: `["star"]`, Share: share}
}

// asWindow makes a component the window of the one after it.
func (k *sketch) asWindow(name, of string) {
	k.of(name).Uses, k.of(name).WindowOf = "window", of
}

// figures adds tasks up into executors and components.
func (k *sketch) figures() api.Metrics {
	for i := range k.Components {
		c := &k.Components[i]
		c.Figures, c.Executors = api.Figures{}, nil
		for _, t := range c.Tasks {
			if t.Executor == len(c.Executors) {
				c.Executors = append(c.Executors, api.ExecutorMetrics{Executor: t.Executor, Worker: t.Worker})
			}
			e := &c.Executors[t.Executor]
			e.Recent, c.Recent, c.Levels = e.Recent.Plus(t.Recent), c.Recent.Plus(t.Recent), c.Levels.Plus(t.Levels)
			e.Capacity = e.Recent.Busy / span
			c.Capacity = max(c.Capacity, e.Capacity)
		}
	}
	return k.Metrics
}
