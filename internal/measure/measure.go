// Package measure has what workers measure and trace, as it travels to whoever
// shows it, and the arithmetic on that. It knows nothing of how it is gathered.
// Its JSON is part of the API. Times are in seconds. Values are never changed
// in place, so copies may share their slices and maps.
package measure

import (
	"maps"
	"time"
)

// Work is what adds up over tasks and over time.
type Work struct {
	Emitted      int64   `json:"emitted,omitempty" doc:"Tuples of a bolt, or messages of a spout, each once however often it is replayed"`
	Executed     int64   `json:"executed,omitempty"`
	Inputs       []int64 `json:"inputs,omitempty" doc:"Executed, by input"`
	Acked        int64   `json:"acked,omitempty"`
	Failed       Causes  `json:"failed,omitzero" doc:"Tuples of a bolt, or flights of a spout's messages"`
	Replayed     int64   `json:"replayed,omitempty"`
	DeadLettered int64   `json:"dead_lettered,omitempty"`
	Restarts     int64   `json:"restarts,omitempty" doc:"Instances that were replaced"`

	Busy    float64 `json:"busy_seconds,omitempty" doc:"In calls of the component, less the time blocked or capped"`
	Waiting float64 `json:"waiting_seconds,omitempty" doc:"The part of busy in which a guest slept or waited for HTTP. The rest is its CPU time, with any wait for a core"`
	Blocked float64 `json:"blocked_seconds,omitempty" doc:"Under back-pressure: waiting for room in a queue downstream"`
	Capped  float64 `json:"capped_seconds,omitempty" doc:"At max_pending"`

	Execute  Histogram `json:"execute,omitzero" doc:"A call's busy time, shared out between its tuples"`
	Process  Histogram `json:"process,omitzero" doc:"From the start of a tuple's call until its ack"`
	Complete Histogram `json:"complete,omitzero" doc:"From the start of a message's last flight until its tree was acked"`

	Counters map[string]float64 `json:"counters,omitempty" doc:"The component's own"`
}

// Causes counts failures.
type Causes struct {
	Error       int64 `json:"error,omitempty"`
	Reject      int64 `json:"reject,omitempty"`
	Unavailable int64 `json:"unavailable,omitempty"`
	Timeout     int64 `json:"timeout,omitempty"`
	Lost        int64 `json:"lost,omitempty"`
}

// Total is of every cause.
func (c Causes) Total() int64 { return c.Error + c.Reject + c.Unavailable + c.Timeout + c.Lost }

// Plus adds.
func (w Work) Plus(other Work) Work { return w.plus(other, 1) }

// Since is what was done after an earlier reading. Nothing in it is below zero.
func (w Work) Since(earlier Work) Work { return w.plus(earlier, -1) }

func (w Work) plus(o Work, sign int64) Work {
	count := func(a, b int64) int64 { return max(0, a+sign*b) }
	amount := func(a, b float64) float64 { return max(0, a+float64(sign)*b) }
	inputs := make([]int64, max(len(w.Inputs), len(o.Inputs)))
	copy(inputs, w.Inputs)
	for i, n := range o.Inputs {
		inputs[i] = count(inputs[i], n)
	}
	f, g := w.Failed, o.Failed
	return Work{
		Emitted: count(w.Emitted, o.Emitted), Executed: count(w.Executed, o.Executed), Inputs: inputs, Acked: count(w.Acked, o.Acked),
		Failed: Causes{
			count(f.Error, g.Error), count(f.Reject, g.Reject), count(f.Unavailable, g.Unavailable), count(f.Timeout, g.Timeout), count(f.Lost, g.Lost),
		},
		Replayed: count(w.Replayed, o.Replayed), DeadLettered: count(w.DeadLettered, o.DeadLettered), Restarts: count(w.Restarts, o.Restarts),
		Busy: amount(w.Busy, o.Busy), Waiting: amount(w.Waiting, o.Waiting), Blocked: amount(w.Blocked, o.Blocked), Capped: amount(w.Capped, o.Capped),
		Execute: w.Execute.plus(o.Execute, sign), Process: w.Process.plus(o.Process, sign), Complete: w.Complete.plus(o.Complete, sign),
		Counters: combine(w.Counters, o.Counters, amount),
	}
}

// maxNames bounds a component's own figures, whose names could differ in every process.
const maxNames = 64

func combine(a, b map[string]float64, op func(a, b float64) float64) map[string]float64 {
	if len(b) == 0 {
		return a
	}
	all := map[string]float64{}
	maps.Copy(all, a)
	for name, value := range b {
		if _, known := all[name]; known || len(all) < maxNames {
			all[name] = op(all[name], value)
		}
	}
	return all
}

// Levels is how things stand at one moment.
type Levels struct {
	Queued    int64              `json:"queued_bytes,omitempty" doc:"Of tuples that wait for a bolt"`
	Pending   int64              `json:"pending,omitempty" doc:"Messages, or a bolt's results, that have not settled"`
	Memory    int64              `json:"memory_bytes,omitempty" doc:"A guest's linear memory"`
	Watermark time.Time          `json:"watermark,omitzero" doc:"What a spout gives the windows downstream, or what a bolt has from its inputs. The earliest of the tasks'"`
	Gauges    map[string]float64 `json:"gauges,omitempty" doc:"The component's own. A source's backlog is lag"`
}

// Plus adds the levels of two tasks.
func (l Levels) Plus(o Levels) Levels {
	if l.Watermark.IsZero() || !o.Watermark.IsZero() && o.Watermark.Before(l.Watermark) {
		l.Watermark = o.Watermark
	}
	return Levels{l.Queued + o.Queued, l.Pending + o.Pending, l.Memory + o.Memory, l.Watermark, combine(l.Gauges, o.Gauges, func(a, b float64) float64 { return a + b })}
}

// Task is one task's figures.
type Task struct {
	Component string `json:"component"`
	Index     int    `json:"task"`
	Executor  int    `json:"executor" doc:"Within the component"`
	Worker    int    `json:"worker"`
	Work      Work   `json:"work"`
	Levels    Levels `json:"levels"`
	HotKey    HotKey `json:"hot_key,omitzero"`
}

// HotKey is the commonest key among the latest samples of a task's input that is grouped by fields.
type HotKey struct {
	Key   string  `json:"key" doc:"The values of the grouping fields, as JSON. It may be cut short"`
	Share float64 `json:"share" doc:"Of the task's tuples"`
}

// Worker is one worker's figures. CPU and AckerWait add up over time.
type Worker struct {
	Index     int     `json:"worker"`
	CPU       float64 `json:"cpu_seconds"`
	AckerWait float64 `json:"acker_wait_seconds" doc:"What executors spent waiting for their turn at a ledger"`
	Memory    int64   `json:"memory_bytes" doc:"Resident"`
	Cores     int     `json:"cores" doc:"That it may use"`
	Restarts  int     `json:"restarts,omitempty" doc:"Processes that were replaced within the epoch"`
}

// Reading is some workers' figures at one moment, counted from the start of their run.
type Reading struct {
	Time    time.Time `json:"time"`
	Workers []Worker  `json:"workers"`
	Tasks   []Task    `json:"tasks"`
}

// TaskID names a task within a topology.
type TaskID struct {
	Component string
	Index     int
}

// ID names the task.
func (t *Task) ID() TaskID { return TaskID{t.Component, t.Index} }

// Carry returns a reading with the work of an earlier process of the same worker added in.
func (r Reading) Carry(past Reading) Reading { return r.plus(past, 1) }

// Since returns a reading whose work is what was done after an earlier one.
func (r Reading) Since(earlier Reading) Reading { return r.plus(earlier, -1) }

func (r Reading) plus(other Reading, sign int64) Reading {
	work, workers := map[TaskID]Work{}, map[int]Worker{}
	for _, t := range other.Tasks {
		work[t.ID()] = t.Work
	}
	for _, w := range other.Workers {
		workers[w.Index] = w
	}
	sum := Reading{Time: r.Time}
	for _, t := range r.Tasks {
		t.Work = t.Work.plus(work[t.ID()], sign)
		sum.Tasks = append(sum.Tasks, t)
	}
	for _, w := range r.Workers {
		o := workers[w.Index]
		w.CPU, w.AckerWait = max(0, w.CPU+float64(sign)*o.CPU), max(0, w.AckerWait+float64(sign)*o.AckerWait)
		sum.Workers = append(sum.Workers, w)
	}
	return sum
}
