package engine

import (
	"runtime"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/measure"
)

// byCause counts failures.
type byCause [component.Lost + 1]int64

func (c byCause) causes() measure.Causes {
	return measure.Causes{
		Error: c[component.Error], Reject: c[component.Reject], Unavailable: c[component.Unavailable], Timeout: c[component.Timeout], Lost: c[component.Lost],
	}
}

// Measure reads every local task. Its one worker lacks what only the process knows: CPU and memory.
func (w *Worker) Measure() measure.Reading {
	now := time.Now()
	r := measure.Reading{Time: now, Workers: []measure.Worker{{
		Index: w.index, AckerWait: time.Duration(w.ackerWait.Load()).Seconds(), Cores: runtime.GOMAXPROCS(0),
	}}}
	for _, e := range w.spoutExecutors {
		for _, t := range e.tasks {
			r.Tasks = append(r.Tasks, t.measure(now))
		}
	}
	for _, e := range w.boltExecutors {
		for _, t := range e.tasks {
			r.Tasks = append(r.Tasks, t.measureBolt(now))
		}
	}
	return r
}

// measure takes the counts from the task's source, which for a bolt is that of its results.
func (t *task) measure(now time.Time) measure.Task {
	s, m := t.source, &t.meter
	s.shard.mu.Lock()
	counts := s.counts
	work := measure.Work{
		Emitted: counts.Emitted, Acked: counts.Acked, Failed: s.failed.causes(), Replayed: counts.Replayed, DeadLettered: counts.DeadLettered,
		Restarts: t.restarts.Load(), Complete: s.complete.Histogram(),
	}
	s.shard.mu.Unlock()
	levels := measure.Levels{Pending: counts.Pending}
	work.Counters, levels.Gauges = t.metrics.addTo(nil, nil)

	m.mu.Lock()
	defer m.mu.Unlock()
	work.Busy, work.Waiting = m.busy(now).Seconds(), min(m.busy(now), m.pastWaits+m.usage.Waited).Seconds()
	work.Blocked, work.Capped = m.blocked.read(now).Seconds(), (m.capped.read(now) + m.cappedInCalls.read(now)).Seconds()
	work.Inputs, work.Execute, work.Process = slices.Clone(m.inputs), m.execute.Histogram(), m.process.Histogram()
	if levels.Memory = m.usage.Memory; m.watermark > yearOne && m.watermark < yearTenThousand {
		levels.Watermark = time.UnixMilli(m.watermark).UTC()
	}
	executor := slices.IndexFunc(t.node.executors, func(e placedExecutor) bool { return t.index < e.end })
	return measure.Task{Component: t.node.Name, Index: t.index, Executor: executor, Worker: t.worker.index, Work: work, Levels: levels, HotKey: m.keys.hottest()}
}

var yearTenThousand = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()

func (t *boltTask) measureBolt(now time.Time) measure.Task {
	task := t.measure(now)
	work := &task.Work
	work.Emitted, work.Executed, work.Acked = t.totals.emitted.Load(), t.totals.executed.Load(), t.totals.acked.Load()
	work.Failed = t.failures().causes()
	task.Levels.Queued = t.executor.inbox.lane(t.node.firstTask + t.index).backlog.Load()
	return task
}

func (t *boltTask) failures() (failed byCause) {
	for cause := range failed {
		failed[cause] = t.totals.failed[cause].Load()
	}
	return failed
}
