package cluster

import (
	"context"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"golang.org/x/time/rate"
)

// Scope is which records to follow.
type Scope string

// Each is the start of its keys, since one watch shows changes in one order.
const (
	Everything           Scope = "live/"
	TenantsAndTopologies Scope = "live/t"
)

// Update is what has changed. A nil value means that the record was deleted.
type Update struct {
	// Whole says that this is all there is, and that anything else is deleted.
	Whole      bool
	Topologies map[Key]*Topology
	Reports    map[ShareKey]*Report
	Machines   map[string]*Machine
	Drained    map[string]bool
	Tenants    map[string]*Tenant
	// Unreadable topologies exist, and must be left as they are.
	Unreadable []Key
}

func newUpdate(whole bool) *Update {
	return &Update{
		Whole: whole, Topologies: map[Key]*Topology{}, Reports: map[ShareKey]*Report{},
		Machines: map[string]*Machine{}, Drained: map[string]bool{}, Tenants: map[string]*Tenant{},
	}
}

// RetryPause is how long to wait before asking etcd again.
const RetryPause = 250 * time.Millisecond

// Follow sends the whole scope and then each change to it, until ctx ends. It
// rides out etcd's absence, after which it may send the whole again.
func (s *Store) Follow(ctx context.Context, scope Scope, updates chan<- *Update, log *zap.Logger) {
	f := follower{store: s, prefix: s.key(string(scope)), updates: updates, log: log}
	complaints := rate.Sometimes{Interval: 30 * time.Second}
	for {
		if err := f.follow(ctx); err != nil && ctx.Err() == nil {
			complaints.Do(func() { log.Warn("out of touch with the cluster", zap.Error(err)) })
		}
		select {
		case <-time.After(RetryPause):
		case <-ctx.Done():
			return
		}
	}
}

type follower struct {
	store   *Store
	prefix  string
	updates chan<- *Update
	log     *zap.Logger
}

func (f *follower) follow(ctx context.Context) error {
	// A member that is cut off from the others would otherwise keep the watch open and silent.
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	whole, revision, err := f.readWhole(ctx)
	if err != nil {
		return err
	}
	f.send(ctx, whole)
	for response := range f.store.etcd.Watch(ctx, f.prefix, clientv3.WithPrefix(), clientv3.WithRev(revision+1)) {
		if err := response.Err(); err != nil {
			return etcdError(err)
		}
		update := newUpdate(false)
		for _, event := range response.Events {
			f.add(update, event.Kv, event.Type == mvccpb.Event_DELETE)
		}
		f.send(ctx, update)
	}
	return nil
}

const recordsPerRead = 1000

func (f *follower) readWhole(ctx context.Context) (whole *Update, revision int64, err error) {
	whole = newUpdate(true)
	for from := f.prefix; ; {
		page, err := f.store.read(ctx, from, clientv3.WithRange(clientv3.GetPrefixRangeEnd(f.prefix)), clientv3.WithRev(revision), clientv3.WithLimit(recordsPerRead))
		if err != nil {
			return nil, 0, err
		}
		if revision == 0 {
			revision = page.Header.Revision
		}
		for _, kv := range page.Kvs {
			f.add(whole, kv, false)
			from = string(kv.Key) + "\x00"
		}
		if !page.More {
			return whole, revision, nil
		}
	}
}

func (f *follower) send(ctx context.Context, update *Update) {
	select {
	case f.updates <- update:
	case <-ctx.Done():
	}
}

func (f *follower) add(u *Update, kv *mvccpb.KeyValue, deleted bool) {
	var err error
	switch p := strings.Split(strings.TrimPrefix(string(kv.Key), f.store.key("live", "")), "/"); {
	case p[0] == "topologies" && len(p) == 3:
		key := Key{p[1], p[2]}
		if err = set(u.Topologies, key, kv, deleted); err != nil {
			u.Unreadable = append(u.Unreadable, key)
		} else if !deleted {
			u.Topologies[key].Revision = kv.ModRevision
		}
	case p[0] == "reports" && len(p) == 5:
		err = set(u.Reports, ShareKey{Key{p[1], p[2]}, p[3], p[4]}, kv, deleted)
	case p[0] == "machines" && len(p) == 2:
		err = set(u.Machines, p[1], kv, deleted)
	case p[0] == "tenants" && len(p) == 2:
		err = set(u.Tenants, p[1], kv, deleted)
	case p[0] == "drains" && len(p) == 2:
		u.Drained[p[1]] = !deleted
	}
	if err != nil {
		f.log.Error("leaving a record alone", zap.Error(err))
	}
}

func set[K comparable, T any](into map[K]*T, key K, kv *mvccpb.KeyValue, deleted bool) (err error) {
	var record *T
	if !deleted {
		if record, err = decode[T](kv.Key, kv.Value); err != nil {
			return err
		}
	}
	into[key] = record
	return nil
}
