// Package leader is the one nimbus that schedules: it turns what users have
// ordered and what supervisors report into the next step for each topology. It
// knows nothing of HTTP or of processes.
package leader

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/scheduler"
)

// concurrentWrites lets etcd sync many records at once.
const concurrentWrites = 32

// Run stands for election, and leads whenever it wins, until ctx ends. Another
// takes over within lease of this one's death. besides runs for each term.
func Run(ctx context.Context, store *cluster.Store, name string, lease time.Duration, log *zap.Logger, besides func(term context.Context)) {
	complaints := rate.Sometimes{Interval: 30 * time.Second}
	for ctx.Err() == nil {
		err := store.Lead(ctx, name, lease, func(term context.Context, writer *cluster.Term) {
			log.Info("this nimbus is the leader")
			var duties sync.WaitGroup
			defer duties.Wait()
			duties.Go(func() { besides(term) })
			l := &leader{term: writer, log: log, world: newWorld(), due: map[cluster.Key]bool{}, later: map[cluster.Key]time.Time{}}
			if l.lead(term, store); ctx.Err() == nil {
				log.Warn("this nimbus is no longer the leader, since its lease was not renewed in time")
			}
		})
		if err != nil && ctx.Err() == nil {
			complaints.Do(func() { log.Warn("cannot stand for election", zap.Error(err)) })
			time.Sleep(cluster.RetryPause)
		}
	}
}

type leader struct {
	term  *cluster.Term
	log   *zap.Logger
	world *world
	// due are the topologies to step now, and later those to step at a time.
	due        map[cluster.Key]bool
	later      map[cluster.Key]time.Time
	complaints rate.Sometimes
}

func (l *leader) lead(ctx context.Context, store *cluster.Store) {
	l.complaints.Interval = 10 * time.Second
	updates := make(chan *cluster.Update, 256)
	var following sync.WaitGroup
	defer following.Wait()
	following.Go(func() { keepArchiving(ctx, store, l.log) })
	sweeps := &sweeper{woken: make(chan struct{}, 1)}
	following.Go(func() { sweeps.run(ctx, store, l.log) })
	hear := func(update *cluster.Update) {
		sweeps.follow(update)
		l.world.apply(update, l.due)
	}
	following.Go(func() { store.Follow(ctx, cluster.Everything, updates, l.log) })
	for {
		select {
		case update := <-updates:
			hear(update)
			for range len(updates) {
				hear(<-updates)
			}
		case <-l.alarm():
		case <-ctx.Done():
			return
		}
		l.save(ctx, l.decide(time.Now().UTC()))
	}
}

func (l *leader) alarm() <-chan time.Time {
	var first time.Time
	for _, when := range l.later {
		if first.IsZero() || when.Before(first) {
			first = when
		}
	}
	if first.IsZero() {
		return nil
	}
	return time.After(time.Until(first))
}

// decide steps every topology that is due, each on a copy.
func (l *leader) decide(now time.Time) []*step {
	var steps []*step
	for key, t := range l.world.topologies {
		// Any change may have made room.
		if when, timed := l.later[key]; l.due[key] || timed && !when.After(now) || t.Unplaced != "" {
			steps = append(steps, &step{Topology: t.Clone(), world: l.world, now: now})
		}
	}
	for key, when := range l.later {
		if l.due[key] || !when.After(now) {
			delete(l.later, key)
		}
	}
	clear(l.due)
	// The oldest topologies get what room there is.
	slices.SortFunc(steps, func(a, b *step) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) })
	l.world.advance(steps)
	return steps
}

func (w *world) advance(steps []*step) {
	var asking []*step
	var requests []scheduler.Request
	drafts := map[cluster.Key]*cluster.Topology{}
	for _, s := range steps {
		drafts[s.Key] = s.Topology
		if request := s.begin(); request != nil {
			asking, requests = append(asking, s), append(requests, *request)
		}
	}
	if len(requests) > 0 {
		for i, placement := range scheduler.Place(w.forScheduler(drafts), requests) {
			asking[i].place(placement)
		}
	}
	for _, s := range steps {
		s.end()
	}
}

func (l *leader) save(ctx context.Context, steps []*step) {
	failures := make([]error, len(steps))
	var writes errgroup.Group
	writes.SetLimit(concurrentWrites)
	for i, s := range steps {
		if s.expired() {
			writes.Go(func() error { failures[i] = l.term.Forget(ctx, s.Topology); return nil })
		} else if !s.Equal(l.world.topologies[s.Key]) {
			writes.Go(func() error { failures[i] = l.term.Save(ctx, s.Topology); return nil })
		}
	}
	_ = writes.Wait() // failures has the errors.
	for i, s := range steps {
		if err := failures[i]; err != nil {
			// A stale record is stepped as soon as its news arrives.
			s.wake = time.Now().Add(cluster.RetryPause)
			if !errors.Is(err, cluster.ErrStale) && ctx.Err() == nil {
				l.complaints.Do(func() { l.log.Warn("cannot store a step", zap.Stringer("topology", s.Key), zap.Error(err)) })
			}
		} else if before := l.world.topologies[s.Key]; s.Revision != before.Revision {
			l.narrate(before, s.Topology)
			// One step can open the way to the next with no news from anyone.
			l.world.topologies[s.Key], s.wake = s.Topology, s.now
		}
		if !s.wake.IsZero() {
			l.later[s.Key] = s.wake
		}
	}
}

func (l *leader) narrate(before, after *cluster.Topology) {
	log := l.log.With(zap.Stringer("topology", after.Key))
	if message := after.Trouble.Message; message != "" && (message != before.Trouble.Message || after.Trouble.Count != before.Trouble.Count) {
		log.Warn("stopped", zap.String("error", message))
	}
	if after.Unplaced != "" && after.Unplaced != before.Unplaced {
		log.Warn("unplaced", zap.String("error", after.Unplaced))
	}
	if next := after.Next; after.Epoch != before.Epoch && next != nil {
		log.Info("placed", zap.Int("version", next.Plan.Version), zap.Uint64("epoch", next.Epoch), zap.Strings("machines", next.Machines()))
	}
}
