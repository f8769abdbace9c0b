package machine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/wait"
)

// presence keeps the machine's record and its reports in etcd, under a lease,
// and puts them back after the lease is lost. Nobody waits for it.
type presence struct {
	store   *cluster.Store
	ttl     time.Duration
	log     *zap.Logger
	joined  chan struct{}
	changed chan struct{}

	mu      sync.Mutex
	machine cluster.Machine
	reports map[cluster.ShareKey]*cluster.Report

	// Only keep uses these: what etcd is known to hold under the present lease.
	storedMachine *cluster.Machine
	storedReports map[cluster.ShareKey]*cluster.Report
	complaints    rate.Sometimes
}

func newPresence(store *cluster.Store, machine cluster.Machine, ttl time.Duration, log *zap.Logger) *presence {
	return &presence{
		store: store, ttl: ttl, log: log, machine: machine, joined: make(chan struct{}), changed: make(chan struct{}, 1),
		reports: map[cluster.ShareKey]*cluster.Report{}, storedReports: map[cluster.ShareKey]*cluster.Report{},
		complaints: rate.Sometimes{Interval: 30 * time.Second},
	}
}

func (p *presence) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	wait.Raise(p.changed)
}

func (p *presence) amend(change func(*cluster.Machine)) { p.update(func() { change(&p.machine) }) }

func (p *presence) report(r cluster.Report) {
	p.update(func() {
		if !reflect.DeepEqual(p.reports[r.ShareKey], &r) {
			p.reports[r.ShareKey] = &r
		}
	})
}

func (p *presence) withdraw(key cluster.ShareKey) { p.update(func() { delete(p.reports, key) }) }

func (p *presence) snapshot() (cluster.Machine, map[cluster.ShareKey]*cluster.Report) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.machine, maps.Clone(p.reports)
}

// keep returns when ctx ends, or with an error if the machine's name is another's.
func (p *presence) keep(ctx context.Context) error {
	var takenSince time.Time
	for ctx.Err() == nil {
		err := p.holdLease(ctx)
		switch {
		case !errors.Is(err, cluster.ErrNameTaken):
			takenSince = time.Time{}
		case takenSince.IsZero():
			takenSince = time.Now()
		case time.Since(takenSince) > 2*p.ttl+5*time.Second: // A dead one's record would have expired.
			return fmt.Errorf("%w: %q; give each a --name of its own", err, p.machine.Name)
		}
		p.complain(ctx, err)
		wait.For(ctx, cluster.RetryPause)
	}
	return nil
}

func (p *presence) complain(ctx context.Context, err error) {
	if ctx.Err() == nil {
		p.complaints.Do(func() { p.log.Warn("cannot announce this machine; any workers go on", zap.Error(err)) })
	}
}

func (p *presence) holdLease(ctx context.Context) error {
	lease, err := p.store.Lease(ctx, p.ttl)
	if err != nil {
		return err
	}
	// A write that timed out may have happened, so each report is kept in mind as unknown.
	p.storedMachine = nil
	for key := range p.storedReports {
		p.storedReports[key] = nil
	}
	for err == nil && ctx.Err() == nil {
		// One slow member of etcd is no reason to give up a lease that the others renew.
		var retry <-chan time.Time
		if err = p.catchUp(ctx, lease); errors.Is(err, cluster.ErrUnavailable) {
			p.complain(ctx, err)
			err, retry = nil, time.After(cluster.RetryPause)
		} else if err != nil {
			break
		}
		select {
		case <-retry:
		case <-p.changed:
		case <-lease.Lost():
			err = errors.New("its lease was not renewed in time")
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		lease.Revoke()
	} else {
		lease.Abandon()
	}
	return err
}

func (p *presence) catchUp(ctx context.Context, lease *cluster.Lease) error {
	machine, reports := p.snapshot()
	if !reflect.DeepEqual(p.storedMachine, &machine) {
		if err := lease.PutMachine(ctx, &machine); err != nil {
			return err
		}
		if p.storedMachine == nil {
			p.log.Info("joined the cluster", zap.String("machine", machine.Name), zap.String("address", machine.Address))
		}
		if p.storedMachine = &machine; !wait.Closed(p.joined) {
			close(p.joined)
		}
	}
	for key, report := range reports {
		if p.storedReports[key] != report {
			p.storedReports[key] = nil
			if err := lease.PutReport(ctx, report); err != nil {
				return err
			}
			p.storedReports[key] = report
		}
	}
	for key := range p.storedReports {
		if reports[key] == nil {
			p.storedReports[key] = nil
			if err := p.store.DeleteReport(ctx, key); err != nil {
				return err
			}
			delete(p.storedReports, key)
		}
	}
	return nil
}
