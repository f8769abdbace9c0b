package nats

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/component"
)

// maxLoggedCauses bounds the log of one outage.
const maxLoggedCauses = 16

// reader keeps a task's holdings filled and acked, through one session after another.
type reader struct {
	plan     *spoutPlan
	task     component.Task
	cluster  *cluster
	holdings *holdings
	timeline timeline
	// stop ends the goroutine, and waits for it.
	stop func()

	// The rest is the goroutine's.
	opened time.Time
	// tried is called once the first session has begun or failed.
	tried func()
	// late says that it failed, so that `latest` can no longer mean now.
	late bool
	// consumerID is the identity of the consumer that the holdings came from.
	consumerID string
	// failures counts the sessions of this outage, and logged has their causes.
	failures int
	logged   map[string]bool
	warned   map[string]bool
}

// startReader waits a little for the consumer, so that `latest` is fixed when the topology starts.
func startReader(ctx context.Context, plan *spoutPlan, task component.Task) (*reader, error) {
	c, err := newCluster(plan.config)
	if err != nil {
		return nil, err
	}
	r := &reader{plan: plan, task: task, cluster: c, holdings: newHoldings(), opened: time.Now(), logged: map[string]bool{}, warned: map[string]bool{}}
	task.Metrics.Set("unavailable", 0)
	ctx, cancel := context.WithCancel(ctx)
	first, tried := context.WithTimeout(ctx, requestTimeout)
	var running sync.WaitGroup
	r.tried, r.stop = tried, func() { cancel(); running.Wait() }
	running.Go(func() { r.run(ctx) })
	<-first.Done()
	return r, nil
}

func (r *reader) run(ctx context.Context) {
	for {
		err := r.serve(ctx)
		r.timeline.loseTouch()
		if ctx.Err() != nil {
			return
		}
		r.noteOutage(err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(backOff(r.failures - 1)):
		}
	}
}

func (r *reader) noteOutage(err error) {
	r.task.Metrics.Set("unavailable", 1)
	if cause := err.Error(); !r.logged[cause] && len(r.logged) < maxLoggedCauses {
		r.logged[cause] = true
		r.task.Log.Warn("NATS is unavailable; trying again", zap.Error(err))
	}
	r.failures++
	r.late = true
	r.tried()
}

// noteWorking is for a session that has lasted a round, since one that fails at its first pull is the same outage.
func (r *reader) noteWorking() {
	if r.failures > 0 {
		r.task.Log.Info("NATS is available again")
		r.task.Metrics.Set("unavailable", 0)
		r.failures = 0
		clear(r.logged)
	}
}

func (r *reader) warnOnce(message string, fields ...zap.Field) {
	if !r.warned[message] {
		r.warned[message] = true
		r.task.Log.Warn(message, fields...)
	}
}
