package cluster

import (
	"context"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
)

// Term is one nimbus's time as leader. Its writes fail once another has taken over.
type Term struct {
	store   *Store
	leading clientv3.Cmp
}

// Lead waits to be elected, and then calls lead, whose context ends with the term.
func (s *Store) Lead(ctx context.Context, name string, ttl time.Duration, lead func(context.Context, *Term)) error {
	lease, err := s.Lease(ctx, ttl)
	if err != nil {
		return err
	}
	defer lease.Revoke()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(lease.alive, cancel)()
	election := concurrency.NewElection(lease.session, s.key("leader"))
	// Campaign resigns when ctx ends, which waits for etcd. The lease's end does that job here.
	elected := make(chan error, 1)
	go func() { elected <- election.Campaign(ctx, encode(name)) }()
	select {
	case err := <-elected:
		if err != nil {
			return etcdError(err)
		}
	case <-ctx.Done():
		return nil
	}
	lead(ctx, &Term{s, clientv3.Compare(clientv3.CreateRevision(election.Key()), "=", election.Rev())})
	return nil
}

// Leader names the nimbus that leads, or is "" if none does.
func (s *Store) Leader(ctx context.Context) (string, error) {
	response, err := s.read(ctx, s.key("leader", ""), clientv3.WithFirstCreate()...)
	if err != nil || len(response.Kvs) == 0 {
		return "", err
	}
	name, err := decode[string](response.Kvs[0].Key, response.Kvs[0].Value)
	if err != nil {
		return "", err
	}
	return *name, nil
}

// Save stores a topology unless it has changed since it was read, and moves its
// fence to the run that it now has. One that is gone loses its versions, cursors and manifests.
func (term *Term) Save(ctx context.Context, t *Topology) error {
	s := term.store
	fence := clientv3.OpDelete(s.fenceKey(t.ID))
	if t.Run != nil {
		fence = clientv3.OpPut(s.fenceKey(t.ID), encode(t.Run.ID))
	} else if !t.Exists() {
		fence = clientv3.OpDelete(s.key("owned", t.ID, ""), clientv3.WithPrefix())
	}
	revision, err := s.write(ctx, term.conditions(t), clientv3.OpPut(s.topologyKey(t.Key), encode(t)), fence)
	if err == nil {
		t.Revision = revision
	}
	return err
}

// Forget deletes the record of a topology that is gone.
func (term *Term) Forget(ctx context.Context, t *Topology) error {
	_, err := term.store.write(ctx, term.conditions(t), clientv3.OpDelete(term.store.topologyKey(t.Key)))
	return err
}

func (term *Term) conditions(t *Topology) []clientv3.Cmp {
	return []clientv3.Cmp{term.leading, unchanged(term.store.topologyKey(t.Key), t.Revision)}
}
