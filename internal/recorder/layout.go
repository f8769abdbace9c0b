package recorder

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/topology"
)

// layout says which tasks a topology has, and where, by component.
type layout map[string]*placedComponent

type placedComponent struct {
	*topology.Component
	// executorOf is by task, and workerOf by executor.
	executorOf, workerOf []int
}

func layOut(t *topology.Topology) layout {
	l, workerOf := layout{}, engine.Senders(t)
	for i := range t.Components {
		c := &placedComponent{Component: &t.Components[i]}
		for executor := range c.Parallelism {
			c.workerOf = append(c.workerOf, workerOf(c.Name, len(c.executorOf)))
			for len(c.executorOf) < (executor+1)*c.Tasks/c.Parallelism {
				c.executorOf = append(c.executorOf, executor)
			}
		}
		l[c.Name] = c
	}
	return l
}

// placeOf is nil unless the topology has that task, on that worker.
func (l layout) placeOf(t *measure.Task) *placedComponent {
	c := l[t.Component]
	if c == nil || t.Index < 0 || t.Index >= len(c.executorOf) || c.workerOf[c.executorOf[t.Index]] != t.Worker {
		return nil
	}
	return c
}

// A worker runs a tenant's code, so nothing that it says is taken on trust.
const (
	// maxCount and maxAmount leave room to add up every task's.
	maxCount  = 1 << 50
	maxAmount = 1e100
	// MaxNames is how many counters a component can have, and how many gauges.
	MaxNames    = 64
	maxNameSize = 128
	maxKeySize  = 512
	maxCores    = 1 << 16
)

// bound returns a reading that has only tasks of the topology, each once, with figures that are safe to add and to show.
func (l layout) bound(r measure.Reading) measure.Reading {
	bounded := measure.Reading{Time: r.Time, Tasks: make([]measure.Task, 0, min(len(r.Tasks), topology.MaxTasks))}
	for _, w := range r.Workers {
		w.CPU, w.AckerWait, w.Memory, w.Cores = amount(w.CPU), amount(w.AckerWait), count(w.Memory), min(max(w.Cores, 0), maxCores)
		bounded.Workers = append(bounded.Workers, w)
	}
	seen := make(map[measure.TaskID]bool, cap(bounded.Tasks))
	for _, t := range r.Tasks {
		c := l.placeOf(&t)
		if c == nil || seen[t.ID()] {
			continue
		}
		seen[t.ID()] = true
		t.Component, t.Executor, t.Work, t.Levels = c.Name, c.executorOf[t.Index], boundWork(t.Work, len(c.Inputs)), boundLevels(t.Levels)
		t.HotKey.Key = measure.Clip(t.HotKey.Key, maxKeySize)
		t.HotKey.Share = min(amount(t.HotKey.Share), 1)
		bounded.Tasks = append(bounded.Tasks, t)
	}
	return bounded
}

func count(n int64) int64 { return min(max(n, 0), maxCount) }

func amount(x float64) float64 { return max(level(x), 0) }

func level(x float64) float64 {
	if math.IsNaN(x) {
		return 0
	}
	return min(max(x, -maxAmount), maxAmount)
}

func boundWork(w measure.Work, inputs int) measure.Work {
	w.Inputs, w.Counters = w.Inputs[:min(len(w.Inputs), inputs)], boundNames(w.Counters, func(x float64) float64 { return x })
	for _, h := range []*measure.Histogram{&w.Execute, &w.Process, &w.Complete} {
		if h.First < 0 || h.First > measure.Buckets-len(h.Counts) {
			*h = measure.Histogram{}
		}
	}
	return mapWork(w, count, amount)
}

func boundLevels(l measure.Levels) measure.Levels {
	if l.Watermark = l.Watermark.UTC(); l.Watermark.Year() < 1 || l.Watermark.Year() > 9999 {
		l.Watermark = time.Time{}
	}
	l.Queued, l.Pending, l.Memory, l.Gauges = count(l.Queued), count(l.Pending), count(l.Memory), boundNames(l.Gauges, level)
	return l
}

func boundNames(values map[string]float64, change func(float64) float64) map[string]float64 {
	if len(values) == 0 {
		return nil
	}
	bounded := map[string]float64{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if len(name) <= maxNameSize && len(bounded) < MaxNames {
			bounded[name] = change(values[name])
		}
	}
	return bounded
}

// mapWork returns a copy with every figure changed.
func mapWork(w measure.Work, count func(int64) int64, amount func(float64) float64) measure.Work {
	counts := func(all []int64) []int64 {
		all = slices.Clone(all)
		for i, n := range all {
			all[i] = count(n)
		}
		return all
	}
	f := &w.Failed
	for _, n := range []*int64{&w.Emitted, &w.Executed, &w.Acked, &w.Replayed, &w.DeadLettered, &w.Restarts, &f.Error, &f.Reject, &f.Unavailable, &f.Timeout, &f.Lost} {
		*n = count(*n)
	}
	for _, x := range []*float64{&w.Busy, &w.Waiting, &w.Blocked, &w.Capped} {
		*x = amount(*x)
	}
	for _, h := range []*measure.Histogram{&w.Execute, &w.Process, &w.Complete} {
		h.Counts, h.Seconds = counts(h.Counts), amount(h.Seconds)
	}
	w.Inputs, w.Counters = counts(w.Inputs), maps.Clone(w.Counters)
	for name, value := range w.Counters {
		w.Counters[name] = amount(value)
	}
	return w
}
