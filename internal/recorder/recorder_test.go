package recorder

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/topology"
)

// twoWorkers has the bolt's tasks 0 and 1 on one worker, and 2 and 3 on the other.
func twoWorkers(t *testing.T) *topology.Topology {
	parsed, err := topology.Parse(`name: t
workers: 2
spouts: {in: {uses: generate}}
bolts: {out: {uses: stdout, parallelism: 2, tasks: 4, inputs: [{from: in}]}}
`, "topology.yaml", ".", nil)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

// steady is one worker, whose bolt tasks each execute tuples for a quarter of the time that it works.
type steady struct {
	layout    layout
	worker    int
	rate      int64
	latency   time.Duration
	started   time.Time
	worksFor  time.Duration
	refreshes atomic.Int64
	// stuck makes it give no answer, and spoil changes each reading.
	stuck bool
	spoil func(*measure.Reading)
}

func newSteady(t *topology.Topology, worker int) *steady {
	return &steady{layout: layOut(t), worker: worker, rate: 100, latency: time.Millisecond, started: time.Now(), worksFor: 24 * time.Hour}
}

func (s *steady) Refresh(ctx context.Context) {
	if s.refreshes.Add(1); s.stuck {
		<-ctx.Done()
	}
}

func (s *steady) Measure() measure.Reading {
	seconds := min(time.Since(s.started), s.worksFor).Seconds()
	r := measure.Reading{Time: time.Now(), Workers: []measure.Worker{{Index: s.worker, CPU: seconds / 2, Memory: 1000, Cores: 2}}}
	for index := range 4 {
		var latency measure.Tally
		done := int64(seconds * float64(s.rate))
		latency.Observe(s.latency, done)
		task := measure.Task{
			Component: "out", Index: index, Worker: s.worker, Levels: measure.Levels{Memory: 10},
			Work: measure.Work{Executed: done, Acked: done, Busy: seconds / 4, Process: latency.Histogram()},
		}
		if s.layout.placeOf(&task) != nil {
			r.Tasks = append(r.Tasks, task)
		}
	}
	if s.spoil != nil {
		s.spoil(&r)
	}
	return r
}

// pass lets time go by, and the samples that fall due be taken.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1e-6*max(1, want) {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

// carried is a value as nimbus has it from a machine.
func carried[T any](t *testing.T, value T) (received T) {
	t.Helper()
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &received)
	}
	if err != nil {
		t.Fatal(err)
	}
	return received
}

func boltOf(m api.Metrics) api.ComponentMetrics { return m.Components[1] }

func TestRecentFiguresAreOfTheLastSecondsAndOutlastTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r Recorder
		shape := twoWorkers(t)
		if m := Metrics(shape, r.Figures(t.Context())); !m.Time.IsZero() || m.Ended || len(boltOf(m).Tasks) != 4 {
			t.Errorf("before any run, it has %+v", m)
		}
		source := newSteady(shape, 0)
		source.worksFor = time.Minute
		stop := r.Record(source, Run{Topology: shape, Epoch: 7, Machine: "a"})
		for range 55 {
			pass(time.Second)
			m := Metrics(shape, carried(t, r.Figures(t.Context())))
			age := time.Since(source.started).Seconds()
			if m.Seconds < min(age, 7.5) || m.Seconds > 12.5 {
				t.Errorf("after %g s, recent spans %g s", age, m.Seconds)
			}
			near(t, "the total", float64(boltOf(m).Total.Executed), 200*age)
			near(t, "the rate", float64(boltOf(m).Recent.Executed)/m.Seconds, 200)
			near(t, "the capacity", boltOf(m).Capacity, 0.5)
			near(t, "the worker's cores", m.Workers[0].RecentCores, 0.5)
		}
		near(t, "the machine's load", r.Cores(), 0.5)
		pass(20 * time.Second)
		near(t, "the capacity at rest", boltOf(Metrics(shape, r.Figures(t.Context()))).Capacity, 0)
		stop()
		pass(time.Hour)
		if m := Metrics(shape, r.Figures(t.Context())); !m.Ended || m.Epoch != 7 || boltOf(m).Total.Executed != 12000 || r.Cores() != 0 {
			t.Errorf("after the run, it has %+v", m)
		}
	})
}

func TestIdleWorkersAreLeftAsleep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r Recorder
		source := newSteady(twoWorkers(t), 0)
		source.worksFor = 10 * time.Second
		defer r.Record(source, Run{Topology: twoWorkers(t)})()
		pass(10 * time.Minute)
		if woken := source.refreshes.Load(); woken != 2 {
			t.Errorf("two steps of work and 118 of rest woke it %d times", woken)
		}
	})
}

func TestAWorkerThatDoesNotAnswerIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r Recorder
		source := newSteady(twoWorkers(t), 0)
		source.stuck = true
		defer r.Record(source, Run{Topology: twoWorkers(t)})()
		pass(time.Minute + time.Second)
		asked := time.Now()
		if f := r.Figures(t.Context()); time.Since(asked) != refreshLimit || len(f.Total.Tasks) != 2 || len(History(r.Steps()).Points) != 12 {
			t.Errorf("after %s, it has %+v and %d points", time.Since(asked), f, len(History(r.Steps()).Points))
		}
	})
}

func TestMachinesAreMergedByRateAndByBucket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a, b, earlier Recorder
		shape := twoWorkers(t)
		stop := earlier.Record(newSteady(shape, 1), Run{Topology: shape, Epoch: 1, Machine: "earlier"})
		pass(5 * time.Second)
		stop()
		defer a.Record(newSteady(shape, 0), Run{Topology: shape, Epoch: 2, Machine: "a"})()
		pass(2 * time.Second)
		slow := newSteady(shape, 1)
		slow.rate, slow.latency = 10, time.Second
		defer b.Record(slow, Run{Topology: shape, Epoch: 2, Machine: "b"})()
		pass(2 * time.Second)
		m := Metrics(shape, carried(t, a.Figures(t.Context())), carried(t, b.Figures(t.Context())), carried(t, earlier.Figures(t.Context())), Figures{})
		near(t, "the total", float64(boltOf(m).Total.Executed), 200*4+20*2)
		near(t, "the rate", float64(boltOf(m).Recent.Executed)/m.Seconds, 220)
		if m.Ended || m.Epoch != 2 || m.Workers[0].Machine != "a" || m.Workers[1].Machine != "b" {
			t.Errorf("it has %+v", m)
		}

		pass(6 * time.Second)
		ahead, behind := carried(t, a.Steps()), carried(t, b.Steps())
		points := History(ahead, behind).Points
		last := points[len(points)-1]
		near(t, "the last point's rate", last.Components["out"].Executed, 220)
		near(t, "its cores", last.Cores, 1)
		if out := last.Components["out"]; out.LatencyP50 > 0.002 || out.LatencyP99 < 0.5 || last.Memory != 2000 || out.Levels.Memory != 40 {
			t.Errorf("the last point is %+v", last)
		}
		pass(stepLength)
		if got := History(a.Steps(), behind).Points; len(got) != len(points) {
			t.Errorf("a step that one machine has yet to take is shown, as a dip: %+v", got[len(got)-1])
		}
	})
}

func TestHistoryAddsUpOverRunsAndKeepsHalfAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r Recorder
		shape := twoWorkers(t)
		for epoch, length := range []time.Duration{12 * time.Second, time.Second, 22 * time.Second} {
			stop := r.Record(newSteady(shape, 0), Run{Topology: shape, Epoch: uint64(epoch)})
			pass(length)
			stop()
		}
		var executed float64
		for _, point := range History(r.Steps()).Points {
			if executed += point.Components["out"].Executed * stepLength.Seconds(); point.Memory > 1000 {
				t.Errorf("two runs' memory is added: %+v", point)
			}
		}
		near(t, "the sum of the points", executed, 200*35)

		defer r.Record(newSteady(shape, 0), Run{Topology: shape})()
		pass(2 * time.Hour)
		if h := History(r.Steps()); len(r.Steps().Steps) != 360 || len(h.Points) != 360 || !h.Points[359].Time.Equal(time.Now()) {
			t.Errorf("it keeps %d steps, and shows %d", len(r.Steps().Steps), len(h.Points))
		}
	})
}

func TestALargeTopologyHasAShorterHistory(t *testing.T) {
	step := Step{Components: map[string]ComponentStep{}}
	for i := range 640 {
		step.Components[fmt.Sprint(i)] = ComponentStep{}
	}
	var h history
	for range 100 {
		step.Time = step.Time.Add(stepLength)
		h.add(step)
	}
	if len(h.steps) != 36 || !h.steps[35].time.Equal(step.Time) {
		t.Errorf("it keeps %d steps", len(h.steps))
	}
}

func TestMaxPendingIsThatInForce(t *testing.T) {
	shape := twoWorkers(t)
	if shape.BulkPending <= shape.MaxPending {
		t.Fatalf("max_pending is %d, and would be %d", shape.MaxPending, shape.BulkPending)
	}
	for _, d := range []component.Description{{}, {Stateful: true}, {Bulk: true}} {
		var r Recorder
		r.Record(newSteady(shape, 0), Run{Topology: shape, Descriptions: map[string]component.Description{"out": d}})()
		if got := Metrics(shape, r.Figures(t.Context())).MaxPending; (got == shape.BulkPending) != (d.Stateful || d.Bulk) {
			t.Errorf("with %+v, it is %d", d, got)
		}
	}
}

func TestABrokenWorkersFiguresAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r Recorder
		shape := twoWorkers(t)
		source := newSteady(shape, 0)
		source.spoil = func(reading *measure.Reading) {
			names := map[string]float64{strings.Repeat("a", 1000): 1}
			for i := range 500 {
				names[fmt.Sprint("n", i)] = math.MaxFloat64
			}
			for i := range reading.Tasks {
				task := &reading.Tasks[i]
				task.Work = measure.Work{
					Executed: math.MaxInt64, Acked: -1, Busy: math.MaxFloat64, Blocked: math.NaN(), Counters: names, Inputs: make([]int64, 99),
					Process: measure.Histogram{First: math.MaxInt, Counts: []int64{1}},
				}
				task.Levels = measure.Levels{Gauges: names, Watermark: time.Unix(1<<50, 0)}
				task.HotKey = measure.HotKey{Key: strings.Repeat("é", 1000), Share: 9}
			}
			reading.Tasks = append(reading.Tasks, reading.Tasks[0], measure.Task{Component: "other"}, measure.Task{Component: "out", Index: -1})
			for index := range 5 {
				reading.Tasks = append(reading.Tasks, measure.Task{Component: "out", Index: index, Work: measure.Work{Emitted: 1}})
			}
		}
		defer r.Record(source, Run{Topology: shape})()
		pass(7 * time.Second)
		carried(t, History(carried(t, r.Steps())))
		out := boltOf(carried(t, Metrics(shape, carried(t, r.Figures(t.Context())))))
		if w := out.Total; w.Executed != 2*maxCount || w.Acked != 0 || w.Emitted != 0 || len(w.Inputs) != 1 || w.Process.Count() != 0 || out.Capacity != 1 {
			t.Errorf("the bolt has %+v", out.Figures)
		}
		for _, task := range out.Tasks {
			if len(task.Total.Counters) > MaxNames || len(task.Levels.Gauges) > MaxNames || len(task.HotKey.Key) > maxKeySize+3 || task.HotKey.Share > 1 {
				t.Errorf("a task has %+v", task)
			}
		}
	})
}
