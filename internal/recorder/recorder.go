// Package recorder keeps a topology's recent figures and its history on one
// machine, and merges what any number of machines have kept. It knows nothing
// of clusters, or of who asks.
//
// With one machine:
//
//	var r recorder.Recorder
//	stop := r.Record(group, recorder.Run{Topology: t, Descriptions: checked.Descriptions})
//	metrics := recorder.Metrics(t, r.Figures(ctx))
//	history := recorder.History(r.Steps())
//	stop() // once the group's Run has returned
package recorder

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/topology"
)

const (
	// stepLength is the time between samples, which are taken when the clock is at a multiple of it.
	stepLength = 5 * time.Second
	// "Recent" starts at the latest sample that is this old, and so spans ten seconds on average.
	leastRecent = 7500 * time.Millisecond
	// refreshLimit is how long a reading waits for workers to send fresh figures.
	refreshLimit = 300 * time.Millisecond
)

// Source is a run's workers on this machine, as a *supervisor.Group is.
type Source interface {
	Refresh(context.Context)
	Measure() measure.Reading
}

// Run is what a Source runs.
type Run struct {
	Topology *topology.Topology
	// Descriptions tell whether a bolt keeps state or writes in bulk, which raises max_pending.
	Descriptions map[string]component.Description
	// Epoch and Machine are passed on. Outside a cluster they are empty.
	Epoch   uint64
	Machine string
}

// Recorder is one topology's figures on this machine, over all of its runs.
// The zero value is ready, and several goroutines may use it.
type Recorder struct {
	mu sync.Mutex
	// live is nil between runs, when last has the figures at the end of the one before.
	live    *recording
	last    Figures
	history history
}

// recording is one run.
type recording struct {
	Run
	source Source
	layout layout
	// samples are oldest first, and never empty. The first of a run is a reading of nothing.
	// Only the run's sampler changes them, under the Recorder's lock.
	samples []measure.Reading
}

// Figures is one machine's part of a topology's metrics. The zero value says that it has none.
type Figures struct {
	Machine    string `json:"machine,omitempty"`
	Epoch      uint64 `json:"epoch,omitempty"`
	MaxPending int    `json:"max_pending,omitempty"`
	Ended      bool   `json:"ended,omitempty"`
	// Recent is the part of Total that was done in the last Seconds. It has no levels.
	Total   measure.Reading `json:"total"`
	Recent  measure.Reading `json:"recent,omitzero"`
	Seconds float64         `json:"seconds,omitempty"`
}

// Record samples a run from the moment that its workers start. It takes over
// from any run before it. Call stop once, when the workers have ended.
func (r *Recorder) Record(source Source, run Run) (stop func()) {
	live := &recording{Run: run, source: source, layout: layOut(run.Topology), samples: []measure.Reading{{Time: time.Now()}}}
	r.mu.Lock()
	r.live, r.last = live, Figures{}
	r.mu.Unlock()
	ctx, cancel := context.WithCancel(context.Background())
	var sampler sync.WaitGroup
	sampler.Go(func() { r.keepSampling(ctx, live) })
	return func() {
		cancel()
		sampler.Wait()
		r.finish(live)
	}
}

func (r *Recorder) keepSampling(ctx context.Context, live *recording) {
	var end time.Time
	for whole := false; ; whole = true {
		// A timer may fire a moment before the clock says so, and no step may be taken twice.
		if next := endOfStep(time.Now()); next.Equal(end) {
			end = next.Add(stepLength)
		} else {
			end = next
		}
		select {
		case <-time.After(time.Until(end)):
		case <-ctx.Done():
			return
		}
		now, before := live.read(), live.samples[len(live.samples)-1]
		// Waking idle workers would cost more than all the rest.
		if !isIdle(now, before) {
			live.refresh(ctx)
			now = live.read()
		}
		step := live.layout.step(end, now, before, whole)
		r.mu.Lock()
		if len(now.Tasks) == 0 {
			live.samples = nil // The workers are still loading, which is no part of a rate.
		}
		live.samples = append(slices.Clone(live.samples[live.baseline(now.Time):]), now)
		r.history.add(step)
		r.mu.Unlock()
	}
}

func endOfStep(t time.Time) time.Time { return t.Truncate(stepLength).Add(stepLength) }

func (r *Recorder) finish(live *recording) {
	now := live.read()
	step := live.layout.step(endOfStep(now.Time), now, live.samples[len(live.samples)-1], false)
	figures := live.figures(now, live.samples[live.baseline(now.Time)])
	figures.Ended = true
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history.add(step.withoutLevels())
	if r.live == live {
		r.live, r.last = nil, figures
	}
}

// Figures asks the workers for theirs, and waits a moment for them. Between runs it has those of the last.
func (r *Recorder) Figures(ctx context.Context) Figures {
	r.mu.Lock()
	live, last := r.live, r.last
	if live == nil {
		r.mu.Unlock()
		return last
	}
	baseline := live.samples[live.baseline(time.Now())]
	r.mu.Unlock()
	live.refresh(ctx)
	return live.figures(live.read(), baseline)
}

// Steps has the history.
func (r *Recorder) Steps() Steps {
	var steps Steps
	r.mu.Lock()
	kept := slices.Clone(r.history.steps)
	if r.live != nil {
		steps.Until = r.live.samples[len(r.live.samples)-1].Time
	}
	r.mu.Unlock()
	for _, k := range kept {
		steps.Steps = append(steps.Steps, k.unpack())
	}
	return steps
}

// Cores is the CPU seconds a second that the workers used between the recent samples. It asks nobody.
func (r *Recorder) Cores() float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.live == nil {
		return 0
	}
	first, last := r.live.samples[0], r.live.samples[len(r.live.samples)-1]
	return per(cpuOf(last)-cpuOf(first), last.Time.Sub(first.Time).Seconds())
}

func (l *recording) refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, refreshLimit)
	defer cancel()
	l.source.Refresh(ctx)
}

func (l *recording) read() measure.Reading { return l.layout.bound(l.source.Measure()) }

// baseline is the index of the sample at which "recent" starts.
func (l *recording) baseline(now time.Time) (index int) {
	for i, sample := range l.samples {
		if now.Sub(sample.Time) >= leastRecent {
			index = i
		}
	}
	return index
}

func (l *recording) figures(now, baseline measure.Reading) Figures {
	f := Figures{
		Machine: l.Machine, Epoch: l.Epoch, MaxPending: l.Topology.MaxPending,
		Total: now, Recent: now.Since(baseline), Seconds: max(0, now.Time.Sub(baseline.Time).Seconds()),
	}
	for i := range f.Recent.Tasks {
		f.Recent.Tasks[i].Levels, f.Recent.Tasks[i].HotKey = measure.Levels{}, measure.HotKey{}
	}
	for _, d := range l.Descriptions {
		if d.Stateful || d.Bulk {
			f.MaxPending = max(f.MaxPending, l.Topology.BulkPending)
		}
	}
	return f
}

// isIdle reports whether nothing has moved between two readings, and nothing waits to.
func isIdle(now, before measure.Reading) bool {
	return slices.EqualFunc(now.Tasks, before.Tasks, func(a, b measure.Task) bool {
		return a.Work.Emitted == b.Work.Emitted && a.Work.Executed == b.Work.Executed && a.Work.Acked == b.Work.Acked &&
			a.Levels.Pending == 0 && a.Levels.Queued == 0
	})
}

func cpuOf(r measure.Reading) (seconds float64) {
	for _, w := range r.Workers {
		seconds += w.CPU
	}
	return seconds
}

// per is a rate that is never negative, infinite or NaN.
func per(amount, seconds float64) float64 {
	if seconds < time.Millisecond.Seconds() {
		return 0
	}
	return max(0, amount) / seconds
}
