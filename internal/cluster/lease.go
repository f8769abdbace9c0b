package cluster

import (
	"context"
	"math"
	"time"

	"go.etcd.io/etcd/client/v3/concurrency"
)

// Lease keeps records in etcd for as long as this process is alive and in touch.
type Lease struct {
	store   *Store
	session *concurrency.Session
	// alive ends when etcd has not renewed the lease in time.
	alive context.Context
}

// Lease takes a lease, and renews it until it is lost or revoked.
func (s *Store) Lease(ctx context.Context, ttl time.Duration) (*Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	granted, err := s.etcd.Grant(ctx, int64(math.Ceil(ttl.Seconds())))
	if err != nil {
		return nil, etcdError(err)
	}
	session, err := concurrency.NewSession(s.etcd, concurrency.WithLease(granted.ID))
	if err != nil {
		return nil, etcdError(err)
	}
	return &Lease{s, session, session.Ctx()}, nil
}

// Lost is closed when the lease can no longer be counted on.
func (l *Lease) Lost() <-chan struct{} { return l.alive.Done() }

// Abandon stops renewing. The records stay until the lease runs out, or until
// they are written again under another.
func (l *Lease) Abandon() { l.session.Orphan() }

// Revoke deletes the lease's records now. If etcd cannot be reached, they expire.
func (l *Lease) Revoke() {
	l.Abandon()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = l.store.etcd.Revoke(ctx, l.session.Lease())
}
