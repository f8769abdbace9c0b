package vet

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// turns admits one check of a tenant at a time to a queue that all share, which
// is first come, first served. So a tenant's next check goes behind all others'.
type turns struct {
	shared  *semaphore.Weighted
	mu      sync.Mutex
	tenants map[string]*line
}

// line is a tenant's checks, waiting or running.
type line struct {
	first  *semaphore.Weighted
	checks int
}

func newTurns(atOnce int) *turns {
	return &turns{shared: semaphore.NewWeighted(int64(atOnce)), tenants: map[string]*line{}}
}

// take calls run in the tenant's turn, unless ctx ends first.
func (t *turns) take(ctx context.Context, tenant string, run func() error) error {
	own := t.count(tenant, 1)
	defer t.count(tenant, -1)
	if own.first.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer own.first.Release(1)
	if t.shared.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer t.shared.Release(1)
	return run()
}

func (t *turns) count(tenant string, change int) *line {
	t.mu.Lock()
	defer t.mu.Unlock()
	own := t.tenants[tenant]
	if own == nil {
		own = &line{first: semaphore.NewWeighted(1)}
		t.tenants[tenant] = own
	}
	if own.checks += change; own.checks == 0 {
		delete(t.tenants, tenant)
	}
	return own
}
