package leader

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/checkpoint"
	"github.com/shamal-stream/shamal/internal/cluster"
)

// sweeper deletes the state of topologies that are gone, apart from the leader's steps.
type sweeper struct {
	// due has the names of the tenants to sweep.
	due   sync.Map
	woken chan struct{}
}

const sweepRetry = time.Minute

func (s *sweeper) request(tenant string) {
	s.due.Store(tenant, true)
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

func (s *sweeper) run(ctx context.Context, store *cluster.Store, log *zap.Logger) {
	var retry <-chan time.Time
	for {
		select {
		case <-s.woken:
		case <-retry:
		case <-ctx.Done():
			return
		}
		retry = nil
		for tenant := range s.due.Range {
			s.due.Delete(tenant)
			if err := store.SweepState(ctx, tenant.(string)); err != nil && ctx.Err() == nil {
				if !errors.Is(err, checkpoint.ErrHeld) {
					log.Warn("cannot delete the state of a topology that is gone", zap.Any("tenant", tenant), zap.Error(err))
				}
				s.due.Store(tenant, true)
				retry = time.After(sweepRetry)
				break
			}
		}
	}
}

// follow asks for a sweep when a topology has gone, and at the start of a term for what the last one left.
func (s *sweeper) follow(update *cluster.Update) {
	for key, t := range update.Topologies {
		if update.Whole || !t.Exists() {
			s.request(key.Tenant)
		}
	}
}
