package machine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/supervisor"
)

// steer follows orders until the workers must stop, and says why.
func (s *share) steer(ctx context.Context, group *supervisor.Group) error {
	if err := s.standBy(ctx, group); err != nil {
		return err
	}
	replay := newReplayer(s, group)
	defer replay.stop()
	saves := time.NewTicker(cursorPeriod)
	defer saves.Stop()
	var drainLimit <-chan time.Time
	for {
		o := s.orders.Load()
		if o.Stop == cluster.Halt {
			return errHalted
		}
		// The leader must not take a drain that it did not order for the end of the input.
		s.report.CutShort = s.report.CutShort || s.leaving.Load()
		if (o.Stop == cluster.Drain || s.leaving.Load()) && drainLimit == nil {
			group.Drain()
			drainLimit = time.After(s.plan.DrainLimit)
		}
		if err := s.followGrants(group); err != nil {
			return err
		}
		group.SetActive(o.Active)
		replay.follow(ctx, o.Replay)
		if err := s.observe(ctx, group); err != nil {
			return err
		}
		if err := s.awaitNews(ctx, saves.C, drainLimit, replay); err != nil {
			return err
		}
	}
}

func (s *share) awaitNews(ctx context.Context, saves, drainLimit <-chan time.Time, replay *replayer) error {
	for {
		select {
		case <-s.changed:
			return nil
		case s.report.Replayed = <-replay.result:
			s.report.ReplayID = replay.id
			return nil
		case <-saves:
			err := s.cursors.save(ctx)
			if errors.Is(err, cluster.ErrFenced) {
				return err
			} else if !s.report.Ended && s.group.Load().Stage().Done {
				return nil
			}
		case <-drainLimit:
			if !s.report.Ended {
				s.log.Warn(fmt.Sprintf("the drain did not end within %s; what was in flight will be read again", s.plan.DrainLimit))
				return errHalted
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// standBy offers the workers once they are loaded, and starts them when their turn comes.
func (s *share) standBy(ctx context.Context, group *supervisor.Group) error {
	for {
		o := s.orders.Load()
		if o.Stop != "" || s.leaving.Load() {
			return errHalted
		}
		if o.started && s.report.Addresses == nil {
			return errHalted // A restore of etcd has brought back an old run, whose addresses are not these workers'.
		}
		if err := s.followGrants(group); err != nil {
			return err
		}
		if o.started {
			if err := whileUnavailable(ctx, func() error { return s.cursors.load(ctx) }); err != nil {
				return err
			}
			group.SetActive(o.Active)
			s.recorded.Epoch = o.Epoch
			s.stopRecording = s.record.figures.Record(group, s.recorded)
			group.Start(peersOf(o.Run))
			s.log.Info("starting", zap.Int("version", s.plan.Version), zap.Uint64("epoch", o.Epoch), zap.Ints("workers", s.workers))
			return nil
		}
		if group.Stage().Loaded {
			s.report.Addresses = s.addresses(group)
			s.publish()
		}
		select {
		case <-s.changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func peersOf(run *cluster.Run) control.Peers {
	peers := control.Peers{Secret: run.Secret, Epoch: run.Epoch, Encrypt: len(run.Machines()) > 1}
	for _, w := range run.Workers {
		peers.Addresses = append(peers.Addresses, w.Address)
	}
	return peers
}

// observe reports the workers' stage. They have not ended until their cursors are safe.
func (s *share) observe(ctx context.Context, group *supervisor.Group) error {
	stage := group.Stage()
	s.report.Opened, s.report.Active, s.report.Resting = s.report.Opened || stage.Opened, stage.Active, stage.Resting
	if stage.Done && !s.report.Ended {
		s.meter()
		if err := s.cursors.save(ctx); errors.Is(err, cluster.ErrFenced) {
			return err
		} else if err == nil {
			s.report.Opened, s.report.Ended, s.report.Counts = true, true, cluster.Storable(group.Counts())
		} else {
			s.ended.Store(s.leaving.Load()) // A machine that leaves does not wait for etcd.
			return nil
		}
	}
	s.publish()
	return nil
}
