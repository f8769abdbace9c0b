package recorder

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/topology"
)

// Latest has the figures of the latest run that any machine has had.
func Latest(machines []Figures) []Figures {
	var epoch uint64
	for _, f := range machines {
		epoch = max(epoch, f.Epoch)
	}
	return slices.DeleteFunc(slices.Clone(machines), func(f Figures) bool { return f.Epoch != epoch || f.Total.Time.IsZero() })
}

// Metrics merges the machines' figures of their latest run. It has every
// component, executor, task and worker of t, whether or not it was heard from.
// Its Time is zero if none was.
func Metrics(t *topology.Topology, machines ...Figures) api.Metrics {
	machines = Latest(machines)
	m := api.Metrics{Name: t.Name, Ackers: t.Ackers, MaxPending: t.MaxPending, Ended: len(machines) > 0, Workers: make([]api.WorkerMetrics, t.Workers)}
	for _, f := range machines {
		m.Epoch, m.MaxPending, m.Seconds, m.Ended = f.Epoch, f.MaxPending, max(m.Seconds, f.Seconds), m.Ended && f.Ended
		m.Time = slices.MaxFunc([]time.Time{m.Time, f.Total.Time.UTC()}, time.Time.Compare)
	}
	for i := range m.Workers {
		m.Workers[i].Index = i
	}
	l, tasks := layOut(t), map[string][]api.TaskMetrics{}
	for i := range t.Components {
		c := l[t.Components[i].Name].describe()
		m.Components, tasks[c.Name] = append(m.Components, c), c.Tasks
	}
	for _, f := range machines {
		f.fillWorkers(m.Workers)
		for _, task := range f.Total.Tasks {
			if l.placeOf(&task) != nil {
				shown := &tasks[task.Component][task.Index]
				shown.Total, shown.Levels, shown.HotKey = task.Work, task.Levels, task.HotKey
			}
		}
		for _, task := range f.Recent.Tasks {
			if l.placeOf(&task) != nil {
				tasks[task.Component][task.Index].Recent = stretch(task.Work, f.Seconds, m.Seconds)
			}
		}
	}
	for i := range m.Components {
		addUp(&m.Components[i], m.Seconds)
	}
	return m
}

func (c *placedComponent) describe() api.ComponentMetrics {
	shown := api.ComponentMetrics{Name: c.Name, Kind: "bolt", Uses: c.Uses, Module: cmp.Or(c.ModuleAsWritten, c.Module), WindowOf: c.WindowOf}
	if c.Spout {
		shown.Kind = "spout"
	}
	for _, in := range c.Inputs {
		shown.Inputs = append(shown.Inputs, api.Edge{From: in.From, Stream: in.Stream, Grouping: string(in.Grouping), Fields: in.Fields})
	}
	if a := c.Autoscale; a != nil {
		shown.Autoscale = &api.Autoscale{Min: a.Min, Max: a.Max, Cooldown: a.Cooldown.Seconds()}
	}
	for executor, worker := range c.workerOf {
		shown.Executors = append(shown.Executors, api.ExecutorMetrics{Executor: executor, Worker: worker})
	}
	for task, executor := range c.executorOf {
		shown.Tasks = append(shown.Tasks, api.TaskMetrics{Task: task, Executor: executor, Worker: c.workerOf[executor]})
	}
	return shown
}

func (f Figures) fillWorkers(workers []api.WorkerMetrics) {
	for _, w := range f.Total.Workers {
		if w.Index >= 0 && w.Index < len(workers) {
			workers[w.Index] = api.WorkerMetrics{Worker: w, Machine: f.Machine}
		}
	}
	for _, w := range f.Recent.Workers {
		if w.Index >= 0 && w.Index < len(workers) {
			workers[w.Index].RecentCores, workers[w.Index].RecentAckerWait = per(w.CPU, f.Seconds), per(w.AckerWait, f.Seconds)
		}
	}
}

// stretch keeps the rates of a machine whose "recent" is shorter than another's.
func stretch(w measure.Work, from, to float64) measure.Work {
	if from == to {
		return w
	}
	factor := per(to, from)
	return mapWork(w,
		func(n int64) int64 { return int64(min(math.Round(float64(n)*factor), maxCount)) },
		func(x float64) float64 { return amount(x * factor) })
}

// addUp sums tasks into executors, and those into the component.
func addUp(c *api.ComponentMetrics, seconds float64) {
	add := func(sum *api.Figures, part api.Figures) {
		sum.Total, sum.Recent, sum.Levels = sum.Total.Plus(part.Total), sum.Recent.Plus(part.Recent), sum.Levels.Plus(part.Levels)
	}
	for i := range c.Tasks {
		task := &c.Tasks[i]
		task.Capacity = shareOf(task.Recent.Busy, seconds)
		add(&c.Executors[task.Executor].Figures, task.Figures)
	}
	for i := range c.Executors {
		executor := &c.Executors[i]
		executor.Capacity = shareOf(executor.Recent.Busy, seconds)
		c.Capacity = max(c.Capacity, executor.Capacity)
		add(&c.Figures, executor.Figures)
	}
}
