package machine

import (
	"context"
	"time"

	"github.com/shamal-stream/shamal/internal/child"
	"github.com/shamal-stream/shamal/internal/pace"
	"github.com/shamal-stream/shamal/internal/wait"
)

const (
	seatingPeriod = 250 * time.Millisecond
	// seatedFor is how long after its last wait a tenant keeps to its seats.
	seatedFor = 5 * time.Second
)

// keepSeating holds each tenant that is being throttled to as many cores as its quota can fill.
func (m *Machine) keepSeating(ctx context.Context) {
	for ctx.Err() == nil {
		moved, anyQuota := m.tenants.reseat()
		for _, s := range m.allShares() {
			if group := s.group.Load(); group != nil && moved[s.tenant] != nil {
				for _, pid := range group.LivePIDs() {
					child.Bind(pid, moved[s.tenant])
				}
			}
		}
		if anyQuota {
			wait.For(ctx, seatingPeriod)
			continue
		}
		select {
		case <-m.tenants.quotaSet:
		case <-ctx.Done():
		}
	}
}

// reseat returns the cores of each tenant whose seats have changed.
func (ts *tenants) reseat() (moved map[*tenant][]int, anyQuota bool) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	moved = map[*tenant][]int{}
	for _, t := range ts.present {
		if t.cpu == nil {
			continue
		}
		quota := t.cpu.Cores()
		if anyQuota = anyQuota || quota > 0; !t.cpu.WaitedWithin(seatedFor) {
			quota = 0
		}
		if quota != t.seatedAt {
			ts.unseat(t)
			t.seats, t.seatedAt = ts.seating.Take(quota), quota
			moved[t] = ts.seating.Cores(t.seats)
		}
	}
	return moved, anyQuota
}

func (ts *tenants) unseat(t *tenant) {
	ts.seating.Free(t.seats)
	t.seats, t.seatedAt = pace.Seats{}, 0
}

// seat puts a new process of a tenant with the others.
func (ts *tenants) seat(t *tenant, pid int) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t.seatedAt > 0 {
		child.Bind(pid, ts.seating.Cores(t.seats))
	}
}
