package nimbus

import (
	"sync"

	"golang.org/x/time/rate"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

// rates holds each tenant to its quota of requests. The zero value is ready.
type rates struct {
	mu       sync.Mutex
	limiters map[string]*rate.Limiter
}

// burstSeconds lets a command that makes a few requests go through at once.
const burstSeconds = 2

func (r *rates) allow(t *cluster.Tenant) error {
	limit := rate.Limit(t.Quota.APIRate)
	if limit == 0 {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.limiters == nil {
		r.limiters = map[string]*rate.Limiter{}
	}
	if limiter := r.limiters[t.Name]; limiter == nil || limiter.Limit() != limit {
		r.limiters[t.Name] = rate.NewLimiter(limit, max(1, int(limit*burstSeconds)))
	}
	if !r.limiters[t.Name].Allow() {
		return api.Errorf(api.RateLimited, "the tenant has made more than its quota of %g requests a second; try again shortly", limit)
	}
	return nil
}
