package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// Worker runs the tasks that a topology places on one worker. Its methods may be
// called from any goroutine.
type Worker struct {
	topology     *topology.Topology
	index        int
	plan         *plan
	budget       budget
	maxTupleSize int
	keepsDying   bool
	cursorMoved  signal
	replayOnly   bool
	positions    Positions
	deadLetters  DeadLetters
	supervisor   component.Supervisor
	openState    func(bolt string, from, to int) TaskState
	pace         func(context.Context)
	log          *zap.Logger
	troubleLog   troubleLog

	spoutExecutors []*spoutExecutor
	boltExecutors  []*boltExecutor
	// inboxes is indexed by task, and nil but for local bolts'.
	inboxes []*inbox
	// sources is too, and nil but for local tasks.
	sources []*source
	shards  []*shard
	// ledgerOf says, by task, where its roots are tracked: a peer's index, or
	// the number of workers plus the index of a local shard.
	ledgerOf    []int
	peerReports []*reports
	markers     *markers
	watermarks  *watermarks
	readiness   *readiness

	peers       atomic.Pointer[Links]
	connections atomic.Uint32
	sentBytes   atomic.Int64
	congestion  congestion
	ackerWait   atomic.Int64
	tracer      tracer
	// periods counts the aging periods so far.
	periods atomic.Uint32
	// probeTurn lets one spout task at a time look for a message that kills the worker.
	probeTurn signal

	// spell numbers the present stretch of activity or inactivity.
	spell        atomic.Uint64
	changed      signal
	redeliveries chan *redelivery

	stopRequested signal
	// stopping ends spouts between calls, and abandoning in the middle of one.
	stopping, abandoning atomic.Bool

	ctx        context.Context
	cancel     context.CancelFunc
	goroutines sync.WaitGroup
	failed     sync.Once
	failure    error
}

// New lays out a worker's executors and loads its tasks' positions. It opens no component.
func New(config Config) (*Worker, error) {
	t := config.Topology
	if config.Index < 0 || config.Index >= t.Workers {
		return nil, fmt.Errorf("there is no worker %d among %d", config.Index, t.Workers)
	}
	p, err := newPlan(t, config.Components)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(p.nodes, func(n *node) bool { return n.definition.Stateful || n.definition.Bulk }) {
		t = new(*t)
		t.MaxPending = max(t.MaxPending, t.BulkPending)
	}
	w := &Worker{
		topology: t, index: config.Index, plan: p, budget: p.budget(t, config.Index),
		maxTupleSize: cmp.Or(config.MaxTupleSize, tuple.MaxSize), keepsDying: config.RecentDeaths >= strikes, cursorMoved: newSignal(),
		positions: config.Positions, deadLetters: config.DeadLetters, supervisor: config.Supervisor, openState: config.OpenState, log: cmp.Or(config.Log, zap.NewNop()),
		inboxes: make([]*inbox, len(p.tasks)), stopRequested: newSignal(), probeTurn: newSignal(),
		sources: make([]*source, len(p.tasks)), replayOnly: config.ReplayOnly, changed: newSignal(), redeliveries: make(chan *redelivery),
	}
	if w.pace = config.Pace; w.pace == nil {
		w.pace = func(context.Context) {}
	}
	w.SetActive(!w.replayOnly)
	w.probeTurn.raise()
	w.troubleLog = troubleLog{log: w.log, kinds: map[string]*allowance{}}
	if err := w.layOut(); err != nil {
		return nil, err
	}
	w.markers, w.watermarks, w.readiness = newMarkers(w), newWatermarks(w), newReadiness(w)
	for range t.Workers {
		w.peerReports = append(w.peerReports, newReports(w))
	}
	return w, nil
}

// Window is the credit, in bytes, that Links must give each peer for each task.
func (w *Worker) Window() int { return w.budget.window }

// Tasks is the number of tasks in the topology, which are numbered from 0.
func (w *Worker) Tasks() int { return len(w.plan.tasks) }

// Done is closed when every local task has ended. Run must go on until all the
// workers are done, to tell any that restart.
func (w *Worker) Done() <-chan struct{} { return w.markers.done }

// Stop deactivates the spouts, and ends the tasks once what is pending has
// settled. Bolts drain but do not finish. It may be called before Run.
func (w *Worker) Stop() {
	w.stopping.Store(true)
	w.stopRequested.raise()
	for _, e := range w.spoutExecutors {
		e.wake.raise()
	}
}

// Run runs the tasks, once, until ctx ends or one of them cannot go on, which
// is its only error. Links may be nil if there is one worker.
func (w *Worker) Run(ctx context.Context, links Links) error {
	if links != nil {
		w.peers.Store(&links)
		for peer := range w.topology.Workers {
			w.readiness.tell(peer) // A worker with no tasks is ready from the start.
		}
	} else if w.topology.Workers > 1 {
		return errors.New("a topology of several workers needs links")
	}
	w.ctx, w.cancel = context.WithCancel(ctx)
	defer w.cancel()
	for _, e := range w.boltExecutors {
		w.spawn(e.run)
	}
	for _, e := range w.spoutExecutors {
		w.spawn(e.run)
	}
	if len(w.spoutExecutors) > 0 {
		w.spawn(w.savePositions)
		w.spawn(w.abandonSlowSpouts)
	}
	if slices.ContainsFunc(w.plan.nodes, func(n *node) bool { return n.timed }) {
		w.spawn(w.keepEventTime)
		w.spawn(w.watermarks.spread)
	}
	w.spawn(w.takeRedeliveries)
	w.goroutines.Go(w.renewTrees)

	<-w.ctx.Done()
	for _, e := range w.boltExecutors {
		e.inbox.close()
	}
	w.goroutines.Wait()
	return w.failure
}

// spawn runs a goroutine whose error stops the worker. What goes wrong once it
// is stopping is a consequence, and is not reported.
func (w *Worker) spawn(run func() error) {
	w.goroutines.Go(func() {
		if err := run(); err != nil && w.ctx.Err() == nil {
			w.failed.Do(func() { w.failure = err })
			w.cancel()
		}
	})
}

// stopGrace is how long a spout may go on emitting in one call after Stop.
const stopGrace = time.Second

func (w *Worker) abandonSlowSpouts() error {
	err := w.wait(w.stopRequested, forever)
	if err == nil {
		err = w.wait(nil, stopGrace)
	}
	w.abandoning.Store(true)
	return err
}

const forever time.Duration = math.MaxInt64

// wait returns after a signal or the time given, or with an error if the worker is going down.
func (w *Worker) wait(s signal, limit time.Duration) error {
	if limit <= 0 {
		return w.ctx.Err()
	}
	var timeout <-chan time.Time
	if limit != forever {
		timer := time.NewTimer(limit)
		defer timer.Stop()
		timeout = timer.C
	}
	select {
	case <-s:
	case <-timeout:
	case <-w.ctx.Done():
	}
	return w.ctx.Err()
}

// links is never nil, since a peer may connect and go again before Run.
func (w *Worker) links() Links {
	if links := w.peers.Load(); links != nil {
		return *links
	}
	return notLinked{}
}

type notLinked struct{ Links }

func (notLinked) Control(int, []byte) {}
