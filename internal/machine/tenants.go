package machine

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/shamal-stream/shamal/internal/child"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/pace"
	"github.com/shamal-stream/shamal/internal/vet"
	"github.com/shamal-stream/shamal/internal/wait"
)

// tenants applies each tenant's quotas to all of its workers on this machine together.
type tenants struct {
	config *Config

	mu      sync.Mutex
	records map[string]*cluster.Tenant
	// spreads is by tenant and topology.
	spreads map[string]map[string]spread
	present map[string]*tenant
	seating *pace.Seating
	// quotaSet is raised when a tenant may have been given a quota of CPU.
	quotaSet chan struct{}
}

// spread is how many of a topology's workers are here.
type spread struct{ here, all int }

// tenant is one that has a share here.
type tenant struct {
	name   string
	record atomic.Pointer[cluster.Tenant]
	// cpu is nil for the operator's tenant, which can have no quota.
	cpu     *pace.Account
	logRate *rate.Limiter
	storage storage
	shares  int
	// seats were taken for a quota of seatedAt, which is zero if the tenant may use every core.
	seats    pace.Seats
	seatedAt float64
}

func newTenants(config *Config) *tenants {
	return &tenants{
		config: config, records: map[string]*cluster.Tenant{}, spreads: map[string]map[string]spread{}, present: map[string]*tenant{},
		seating: pace.NewSeating(child.Cores()), quotaSet: make(chan struct{}, 1),
	}
}

func (ts *tenants) apply(update *cluster.Update, isHere func(cluster.Placed) bool) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if update.Whole {
		clear(ts.records)
		clear(ts.spreads)
	}
	touched := map[string]bool{}
	for name, record := range update.Tenants {
		if touched[name], ts.records[name] = true, record; record == nil {
			delete(ts.records, name)
			delete(ts.spreads, name)
		}
	}
	for key, t := range update.Topologies {
		touched[key.Tenant] = true
		delete(ts.spreads[key.Tenant], key.Name)
		if t == nil || t.Run == nil {
			continue
		}
		s := spread{all: len(t.Run.Workers)}
		for _, w := range t.Run.Workers {
			if isHere(w) {
				s.here++
			}
		}
		if ts.spreads[key.Tenant] == nil {
			ts.spreads[key.Tenant] = map[string]spread{}
		}
		ts.spreads[key.Tenant][key.Name] = s
	}
	for name, t := range ts.present {
		if update.Whole || touched[name] {
			ts.enforce(t)
		}
	}
}

// leastLogBurst lets the longest line through.
const leastLogBurst = 128 << 10

// enforce gives this machine the part of each rate that it has of the tenant's workers.
func (ts *tenants) enforce(t *tenant) {
	record := ts.records[t.name]
	if record == nil { // The operator's has none, and any other without one is allowed nothing.
		record = &cluster.Tenant{Name: t.name}
	}
	t.record.Store(record)
	var total spread
	for _, s := range ts.spreads[t.name] {
		total.here, total.all = total.here+s.here, total.all+s.all
	}
	if total.here == 0 { // It has only workers that are standing by.
		total = spread{1, total.all + 1}
	}
	part := float64(total.here) / float64(total.all)
	if logRate := float64(record.Quota.LogRate) * part; logRate == 0 {
		t.logRate.SetLimit(rate.Inf)
	} else {
		t.logRate.SetLimit(rate.Limit(logRate))
		t.logRate.SetBurst(max(int(logRate), leastLogBurst))
	}
	if t.cpu == nil {
		return
	}
	t.cpu.SetCores(record.Quota.CPU * part)
	wait.Raise(ts.quotaSet)
	if groups := ts.config.Cgroups; groups != nil {
		// An upgrade has two sets of workers for a moment.
		ts.complain(t, groups.Limit(t.cgroup(), record.Quota.CPU*part, 2*record.Quota.Memory))
	}
}

func (t *tenant) cgroup() string { return pace.TenantGroup(t.name) }

func (ts *tenants) complain(t *tenant, err error) {
	if err != nil {
		ts.config.Log.Warn("cannot keep a tenant's cgroup; its quotas hold without it", zap.String("tenant", t.name), zap.Error(err))
	}
}

// enter returns a tenant's part of this machine, which lasts until each enter has its leave.
func (ts *tenants) enter(name string) (*tenant, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.present[name] == nil {
		t := &tenant{name: name, logRate: rate.NewLimiter(rate.Inf, leastLogBurst)}
		if name != cluster.DefaultTenant {
			var err error
			if t.cpu, err = pace.New(ts.config.DataDir); err != nil {
				return nil, fmt.Errorf("cannot keep account of CPU time: %w", err)
			}
		}
		ts.present[name] = t
		ts.enforce(t)
	}
	ts.present[name].shares++
	return ts.present[name], nil
}

func (ts *tenants) leave(t *tenant) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t.shares--; t.shares > 0 {
		return
	}
	if delete(ts.present, t.name); t.cpu == nil {
		return
	}
	ts.unseat(t)
	_ = t.cpu.Close() // It was only ever in memory.
	if groups := ts.config.Cgroups; groups != nil {
		ts.complain(t, groups.Remove(t.cgroup()))
	}
}

// dearestCheck covers the check that comes with every restart. To charge for
// compiling too would stall a tenant's other topologies past their timeouts.
const dearestCheck = 250 * time.Millisecond

// awaitCheck waits until the tenant is out of debt, and returns a context whose check it pays for.
func (ts *tenants) awaitCheck(ctx context.Context, t *tenant) context.Context {
	if t.cpu == nil {
		return ctx
	}
	t.cpu.Wait(ctx)
	return vet.WithPayer(ctx, vet.Payer{
		Started: func(pid int) { ts.seat(t, pid) }, Pay: func(used time.Duration) { t.cpu.Charge(min(used, dearestCheck)) },
	})
}

// reconcile hears that a tenant's workers have used that much more. It may follow the last leave.
func (ts *tenants) reconcile(t *tenant, used time.Duration) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t.cpu != nil && t.shares > 0 {
		t.cpu.Reconcile(used)
	}
}

// admit puts a new worker under its tenant's cgroup, if there are cgroups, and in its seats.
func (ts *tenants) admit(t *tenant, pid int) {
	ts.seat(t, pid)
	if groups := ts.config.Cgroups; groups != nil && t.cpu != nil {
		ts.complain(t, groups.Add(t.cgroup(), pid))
	}
}
