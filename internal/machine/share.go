package machine

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/console"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/logbook"
	"github.com/shamal-stream/shamal/internal/recorder"
	"github.com/shamal-stream/shamal/internal/secret"
	"github.com/shamal-stream/shamal/internal/supervisor"
	"github.com/shamal-stream/shamal/internal/vet"
	"github.com/shamal-stream/shamal/internal/wait"
)

// share is this machine's workers of one run, from their preparation until the
// records no longer mention them.
type share struct {
	machine *Machine
	key     cluster.ShareKey
	// topology is as it was when the share began, and workers are the indexes placed here.
	topology *cluster.Topology
	plan     cluster.Plan
	workers  []int
	book     *logbook.Book
	record   *record
	// log goes to the topology's log, where its owner reads it.
	log     *zap.Logger
	dismiss context.CancelFunc

	// changed is raised by new orders, and by news from the workers.
	changed chan struct{}
	orders  atomic.Pointer[orders]
	leaving atomic.Bool
	group   atomic.Pointer[supervisor.Group]
	ended   atomic.Bool
	metered metered

	// Only the share's own goroutine uses these.
	report  cluster.Report
	cursors *cursors
	// recorded is what the workers run, and stopRecording is set once they have started.
	recorded      recorder.Run
	stopRecording func()
	// tenant and redactor are set before there are workers.
	tenant   *tenant
	redactor *secret.Redactor
	// grants are those that the workers know of, and paths the files that they use.
	grants *grant.Grants
	paths  []string
}

// orders is the run as the leader last wrote it.
type orders struct {
	*cluster.Run
	// started says that the run before it has ended.
	started bool
}

var (
	errHalted   = errors.New("halted")
	errReplaced = errors.New("replaced")
)

func (m *Machine) startShare(ctx context.Context, t *cluster.Topology, run *cluster.Run) *share {
	s := &share{
		machine: m, key: cluster.ShareKey{Key: t.Key, Run: run.ID, Machine: m.config.Name},
		topology: t, plan: run.Plan, record: m.records.open(t), changed: make(chan struct{}, 1),
	}
	for index, w := range run.Workers {
		if m.isHere(w) {
			s.workers = append(s.workers, index)
		}
	}
	s.report.ShareKey = s.key
	s.orders.Store(&orders{Run: run})
	book, giveBack := m.logs.borrow(t)
	s.book, s.log = book, console.NewLogger(book.Writer("log"), zap.InfoLevel)
	ctx, dismiss := context.WithCancelCause(ctx)
	s.dismiss = func() { dismiss(errReplaced) }
	m.living.Go(func() {
		defer giveBack()
		defer m.presence.withdraw(s.key)
		s.live(ctx)
	})
	return s
}

func (s *share) direct(o orders) {
	s.orders.Store(&o)
	wait.Raise(s.changed)
}

// leave drains the workers without the leader's word.
func (s *share) leave() {
	if !s.leaving.Swap(true) {
		wait.Raise(s.changed)
	}
}

func (s *share) publish() {
	s.ended.Store(s.report.Ended)
	s.machine.presence.report(s.report)
}

// work runs the workers, and says why they stopped.
func (s *share) work(ctx context.Context) (err error) {
	if s.tenant, err = s.machine.tenants.enter(s.key.Tenant); err != nil {
		return err
	}
	defer s.machine.tenants.leave(s.tenant)
	defer os.RemoveAll(s.machine.workDir(s.key.Run))
	group, err := s.prepare(ctx)
	if err != nil {
		return err
	}
	s.group.Store(group)
	err = s.supervise(ctx, group)
	s.report.Counts = cluster.Storable(group.Counts())
	// What workers use after their end was reported could land on a later tenant of the name.
	if !s.report.Ended {
		s.meter()
	}
	return err
}

func (s *share) live(ctx context.Context) {
	err := s.work(ctx)
	err = s.redactor.Error(err)
	epoch := zap.Uint64("epoch", s.orders.Load().Epoch)
	switch {
	case s.fenced(ctx, err):
		const what = "fenced: the topology has moved on without this machine, so its workers here were stopped"
		s.log.Warn(what, epoch)
		s.machine.config.Log.Warn(what, zap.Stringer("topology", s.key.Key), epoch)
	case ctx.Err() == nil && !errors.Is(err, errHalted):
		s.log.Error("cannot run", zap.Int("version", s.plan.Version), epoch, zap.Error(err))
		_, s.report.Invalid = errors.AsType[*vet.Refusal](err)
		s.report.Failure = clip(err.Error())
	}
	s.report.Ended, s.report.CutShort = true, s.report.CutShort || !s.report.Ended
	s.publish()
	<-ctx.Done()
}

// fenced says whether the topology went on while this machine's workers ran.
// A machine that wakes may read its run's halt before the run that replaced it, so etcd is asked.
func (s *share) fenced(ctx context.Context, stopped error) bool {
	if s.stopRecording == nil || s.report.Ended {
		return errors.Is(stopped, cluster.ErrFenced)
	}
	if errors.Is(stopped, errHalted) && s.orders.Load().Stop == cluster.Halt {
		stopped = errors.Join(s.machine.config.Store.CheckRun(ctx, s.topology.ID, s.key.Run), context.Cause(ctx))
	}
	return errors.Is(stopped, cluster.ErrFenced) || errors.Is(stopped, errReplaced)
}

// supervise returns why the workers have stopped, once their last cursors are stored.
func (s *share) supervise(ctx context.Context, group *supervisor.Group) error {
	running, stop := context.WithCancelCause(ctx)
	var background sync.WaitGroup
	background.Go(func() { stop(group.Run(running)) })
	stop(s.steer(running, group))
	background.Wait()
	if s.stopRecording != nil {
		s.stopRecording()
	}
	err := context.Cause(running)
	if !errors.Is(err, cluster.ErrFenced) && !errors.Is(err, errReplaced) {
		s.saveLastCursors(ctx)
	}
	return err
}

// saveLastCursors gives up in the end, at the cost of reading some messages again.
func (s *share) saveLastCursors(ctx context.Context) {
	if ctx.Err() != nil || s.leaving.Load() {
		_ = s.cursors.save(context.WithoutCancel(ctx)) // It logs a failure.
		return
	}
	_ = whileUnavailable(ctx, func() error { return s.cursors.save(ctx) })
}
