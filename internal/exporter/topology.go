package exporter

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
)

// Topology is one topology's state and figures.
type Topology struct {
	api.Standing
	Name string
	// Placed is how many workers it should have now.
	Placed int
	// Metrics is empty if they could not be read.
	Metrics api.Metrics
}

// Detail is how finely a component's counters and gauges are split.
type Detail string

// A series never spans workers. If it did, one that was silent would lower a
// counter, and Prometheus would count all of the others' work again.
const (
	ByWorker   Detail = "worker"
	ByExecutor Detail = "executor"
	ByTask     Detail = "task"
)

// maxTenantSeries keeps one tenant from filling nimbus's memory, or passing the sample_limit of the operator's scrape.
const maxTenantSeries = 100_000

func (t *Topology) collect(root scope, detail Detail) {
	s, m := root.with("tenant", t.Tenant).with("topology", t.Name), &t.Metrics
	s.state("topology_state", "1 for the state that a topology is in.", t.State, api.StateStarting, api.StateRunning, api.StateInactive,
		api.StateChanging, api.StateRestarting, api.StateUnplaced, api.StateFinished, api.StateFailed, api.StateKilling)
	s.gauge("topology_version", "The version that runs, or last did.", float64(t.Version))
	heard := map[int]bool{}
	for _, w := range m.Workers {
		if w.Cores > 0 {
			heard[w.Index] = true
			collectWorker(s.with("worker", strconv.Itoa(w.Index)).with("machine", w.Machine), w, m.Ended)
		}
	}
	s.gauge("topology_silent_workers", "Workers whose figures are missing from this scrape.", float64(max(0, t.Placed-len(heard))))
	if len(heard) > 0 {
		s.gauge("topology_epoch", "Rises with each new set of workers, whose counters start from zero.", float64(m.Epoch))
		s.gauge("topology_max_pending", "The max_pending of each spout task, as it is in force.", float64(m.MaxPending))
	}
	shown := 0
	for ; shown < len(m.Components) && *s.sent < maxTenantSeries; shown++ {
		c := component{&m.Components[shown], m.Ended}
		c.collect(s.with("component", c.Name).with("kind", c.Kind), heard, detail)
	}
	s.gauge("topology_omitted_components", "Components that are left out, since the tenant has too many series for one scrape.", float64(len(m.Components)-shown))
}

func collectWorker(s scope, w api.WorkerMetrics, ended bool) {
	s.counter("worker_cpu_seconds_total", "CPU time of a worker's processes.", w.CPU)
	s.counter("worker_acker_wait_seconds_total", "Time that executors waited for their turn at an acker.", w.AckerWait)
	s.counter("worker_restarts_total", "Times that a worker's process was replaced on its machine.", float64(w.Restarts))
	if !ended {
		s.gauge("worker_memory_bytes", "A worker's resident memory.", float64(w.Memory))
	}
}

type component struct {
	*api.ComponentMetrics
	// ended says that its workers are gone, and so that it has no levels.
	ended bool
}

func (c component) collect(s scope, heard map[int]bool, detail Detail) {
	s.gauge("executors", "A component's parallelism.", float64(len(c.Executors)))
	s.gauge("tasks", "A component's tasks.", float64(len(c.Tasks)))
	on := func(worker int) scope { return s.with("worker", strconv.Itoa(worker)) }
	byWorker := map[int]api.Figures{}
	for _, e := range c.Executors {
		if !heard[e.Worker] {
			continue
		}
		sum := byWorker[e.Worker]
		byWorker[e.Worker] = api.Figures{Total: sum.Total.Plus(e.Total), Levels: sum.Levels.Plus(e.Levels), Capacity: max(sum.Capacity, e.Capacity)}
		if detail == ByExecutor {
			c.collectWork(on(e.Worker).with("executor", strconv.Itoa(e.Executor)), e.Figures)
		}
	}
	for _, t := range c.Tasks {
		if detail == ByTask && heard[t.Worker] {
			c.collectWork(on(t.Worker).with("executor", strconv.Itoa(t.Executor)).with("task", strconv.Itoa(t.Task)), t.Figures)
		}
	}
	for worker, figures := range byWorker {
		if c.collectWide(on(worker), figures); detail != ByExecutor && detail != ByTask {
			c.collectWork(on(worker), figures)
		}
	}
}

func (c component) isSpout() bool { return c.Kind == "spout" }

func (c component) collectWork(s scope, f api.Figures) {
	w := f.Total
	s.counter("emitted_total", "Tuples of a bolt, or messages of a spout, each once however often it is replayed.", float64(w.Emitted))
	s.counter("acked_total", "Tuples that a bolt acked, or messages of a spout that are done.", float64(w.Acked))
	for cause, count := range map[string]int64{
		"error": w.Failed.Error, "reject": w.Failed.Reject, "unavailable": w.Failed.Unavailable, "timeout": w.Failed.Timeout, "lost": w.Failed.Lost,
	} {
		s.with("cause", cause).counter("failed_total", "Tuples that a bolt failed, or flights of a spout's messages that failed.", float64(count))
	}
	s.counter("replayed_total", "Times that a message, or a bolt's result, was sent again.", float64(w.Replayed))
	s.counter("dead_lettered_total", "Messages, or a bolt's results, that became dead letters.", float64(w.DeadLettered))
	s.counter("busy_seconds_total", "Time in calls of the component, less the time blocked or capped.", w.Busy)
	s.counter("waiting_seconds_total", "The part of the busy time in which a guest slept or waited for HTTP.", w.Waiting)
	s.counter("blocked_seconds_total", "Time under back-pressure.", w.Blocked)
	s.counter("capped_seconds_total", "Time at max_pending.", w.Capped)
	s.counter("guest_restarts_total", "Instances that were replaced.", float64(w.Restarts))
	if !c.isSpout() {
		s.counter("executed_total", "Tuples that a bolt was given, replays included.", float64(w.Executed))
	}
	if !c.ended {
		c.collectLevels(s, f)
	}
}

func (c component) collectLevels(s scope, f api.Figures) {
	l := f.Levels
	s.gauge("capacity_ratio", "The share of the last ten seconds in which the busiest executor was busy.", f.Capacity)
	s.gauge("pending_messages", "Messages, or a bolt's results, that have not settled.", float64(l.Pending))
	if !c.isSpout() {
		s.gauge("queued_bytes", "Tuples that wait for a bolt.", float64(l.Queued))
	} else if lag, known := l.Gauges["lag"]; known {
		s.gauge("source_lag", "A spout's backlog, as its gauge lag has it.", lag)
	}
	if c.Module != "" {
		s.gauge("guest_memory_bytes", "Guests' linear memory.", float64(l.Memory))
	}
	if !l.Watermark.IsZero() {
		s.gauge("watermark_timestamp_seconds", "The earliest of the tasks' watermarks.", float64(l.Watermark.UnixMilli())/1000)
	}
}

// collectWide has what takes many series, and so is never split below a worker.
func (c component) collectWide(s scope, f api.Figures) {
	w := f.Total
	if !c.isSpout() {
		s.histogram("execute_latency_seconds", "A call's busy time, shared out between its tuples.", w.Execute)
		s.histogram("process_latency_seconds", "From the start of a tuple's call until its ack.", w.Process)
	}
	if c.isSpout() || w.Complete.Count() > 0 {
		s.histogram("complete_latency_seconds", "From the start of a message's last flight until its tree was acked.", w.Complete)
	}
	for name, value := range w.Counters {
		s.with("name", name).counter("custom_total", "A component's own counter.", value)
	}
	if !c.ended {
		for name, value := range f.Levels.Gauges {
			s.with("name", name).gauge("custom_value", "A component's own gauge.", value)
		}
	}
}

// The buckets that are shown are the same for every histogram: from 1 µs to 69 s.
const firstBucket, lastBucket = 10, 36

func (s scope) histogram(name, help string, h measure.Histogram) {
	buckets, below := map[float64]uint64{}, int64(0)
	for bucket := range lastBucket + 1 {
		if below += h.At(bucket); bucket >= firstBucket {
			buckets[measure.Bound(bucket).Seconds()] = uint64(below)
		}
	}
	*s.sent += len(buckets) + 2 // Those, +Inf and the sum. send adds one for the count.
	s.send(prometheus.NewConstHistogram(s.describe(name, help), uint64(h.Count()), h.Seconds, buckets, s.values...))
}
