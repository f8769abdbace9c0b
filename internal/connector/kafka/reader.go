package kafka

import (
	"context"
	"sync"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

const (
	// requestTimeout bounds a commit, and a round of questions.
	requestTimeout = 5 * time.Second
	// openTimeout bounds the wait for the ends of the partitions, with start: latest.
	openTimeout = 10 * time.Second
)

// reader is the side of a spout's task that talks to the brokers, on goroutines of its own.
type reader struct {
	*spoutPlan
	task       component.Task
	connection *connection
	holdings   *holdings
	frontiers  frontiers
	health     *health

	cancel context.CancelFunc
	ended  chan struct{}
	// err is why the reader ended, or why its last commit failed. Read it after ended.
	err error
}

func startReader(ctx context.Context, plan *spoutPlan, task component.Task) (*reader, error) {
	connection, err := newConnection(plan.config)
	if err != nil {
		return nil, err
	}
	r := &reader{
		spoutPlan: plan, task: task, connection: connection,
		holdings: newHoldings(task.Wake), health: newHealth(task), ended: make(chan struct{}),
	}
	ctx, r.cancel = context.WithCancel(ctx)
	tried := make(chan struct{})
	go r.run(ctx, sync.OnceFunc(func() { close(tried) }))
	// "Latest" must be fixed before the topology is said to run.
	<-tried
	return r, nil
}

// run keeps a member in the group. A client cannot follow a topic that is deleted and made again, so that takes a new one.
func (r *reader) run(ctx context.Context, tried func()) {
	defer r.task.Wake()
	defer close(r.ended)
	defer tried()
	for first := true; ctx.Err() == nil; first = false {
		m, err := newMember(ctx, r)
		if r.err = err; err != nil {
			return
		}
		if first && r.config.Text("start") == startLatest {
			m.pinEnds(ctx, tried)
		}
		tried()
		r.err = m.run(ctx)
	}
}

// failure is the error of a reader that could not go on.
func (r *reader) failure() error {
	select {
	case <-r.ended:
		return r.err
	default:
		return nil
	}
}

// stop commits what has settled, and leaves the group.
func (r *reader) stop() error {
	r.cancel()
	<-r.ended
	return r.err
}

// repeat calls do at once, and then at each period until ctx ends.
func repeat(ctx context.Context, period time.Duration, do func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for ctx.Err() == nil {
		do()
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}
