package nimbus

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/connector/web"
	"github.com/shamal-stream/shamal/internal/ingress"
	"github.com/shamal-stream/shamal/internal/topology"
)

const (
	// listingLife is how long a revoked credential may go on working.
	listingLife = time.Second
	// A listing that nobody has asked for in listingIdle is dropped.
	listingIdle = time.Minute
	lookupLimit = 3 * time.Second
	// outagePause is how long a listing stands after etcd has failed to renew it.
	outagePause = 3 * time.Second
	// maxGuesses is how many reads of etcd strangers can have under way for names that are not listed.
	maxGuesses = 8
	// answerRoom is for all of an answer but its replies.
	answerRoom = 4 << 10
)

// directory knows where the http spouts of topologies are. It keeps nothing for a name that does not exist.
type directory struct {
	server  *server
	guesses *semaphore.Weighted

	mu      sync.Mutex
	entries map[cluster.Key]*entry
}

type entry struct {
	// renewing makes all who want news of one topology share one reading.
	renewing sync.Mutex
	listing  atomic.Pointer[listing]
}

// listing is a topology's spouts as they were when a reading began. It is never changed.
type listing struct {
	read   time.Time
	spouts map[string]*ingress.Spout
	layout *layout
	// failure is why it could not be renewed.
	failure error
}

// layout is what a plan has of http spouts. Their secrets are not resolved.
type layout struct {
	planID   string
	topology *topology.Topology
	workerOf func(spout string, task int) int
}

func newDirectory(s *server) *directory {
	return &directory{server: s, guesses: semaphore.NewWeighted(maxGuesses), entries: map[cluster.Key]*entry{}}
}

// find is an ingress.Finder.
func (d *directory) find(ctx context.Context, key cluster.Key, name string, fresh bool) (*ingress.Spout, error) {
	asked := time.Now()
	e, err := d.entryOf(ctx, key)
	if e == nil {
		return nil, err
	}
	l := e.listing.Load()
	switch age := asked.Sub(l.read); {
	case isOutage(l.failure) && age < outagePause:
	case fresh || age > listingLife || l.spouts[name] == nil:
		l = d.renew(ctx, e, key, asked)
	}
	if isOutage(l.failure) {
		return l.spouts[name], l.failure
	}
	return l.spouts[name], nil // Any other failure is this topology's own, and would show that it exists.
}

func isOutage(err error) bool {
	return errors.Is(err, cluster.ErrUnavailable) || errors.Is(err, context.DeadlineExceeded)
}

func (d *directory) entryOf(ctx context.Context, key cluster.Key) (*entry, error) {
	d.mu.Lock()
	e := d.entries[key]
	d.mu.Unlock()
	if e != nil {
		return e, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	if err := d.guesses.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	t, err := d.server.Store.Topology(ctx, key)
	if d.guesses.Release(1); err != nil || !t.Exists() {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.entries[key] == nil {
		maps.DeleteFunc(d.entries, func(_ cluster.Key, e *entry) bool { return time.Since(e.listing.Load().read) > listingIdle })
		d.entries[key] = new(entry)
		d.entries[key].listing.Store(&listing{read: time.Now().Add(-listingIdle / 2)}) // stale, but not yet idle
	}
	return d.entries[key], nil
}

// renew returns a listing that was read after a time, or failing that the last.
func (d *directory) renew(ctx context.Context, e *entry, key cluster.Key, after time.Time) *listing {
	e.renewing.Lock()
	defer e.renewing.Unlock()
	last := e.listing.Load()
	if last.read.After(after) {
		return last
	}
	// Others share the result, so this caller's leaving must not spoil it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookupLimit)
	defer cancel()
	l := &listing{read: time.Now(), layout: last.layout}
	if err := d.fill(ctx, l, key); err != nil {
		l = &listing{read: time.Now(), spouts: last.spouts, layout: last.layout, failure: err}
	}
	e.listing.Store(l)
	return l
}

func (d *directory) fill(ctx context.Context, l *listing, key cluster.Key) error {
	t, err := d.server.Store.Topology(ctx, key)
	if err != nil || !t.Exists() {
		return err
	}
	if plan := shownPlan(t); l.layout == nil || l.layout.planID != plan.ID {
		_, parsed, err := d.server.load(ctx, t, plan.Version, plan.Shape)
		if err != nil {
			return err
		}
		l.layout = &layout{planID: plan.ID}
		if len(endpointsOf(key, parsed)) > 0 {
			l.layout.topology, l.layout.workerOf = parsed, engine.Senders(parsed)
		}
	}
	if l.layout.topology == nil {
		return nil
	}
	entrances, err := d.entrances(ctx, key.Tenant, l.layout.topology)
	if err != nil {
		return err
	}
	l.spouts = map[string]*ingress.Spout{}
	hosts, err := d.hostsOf(ctx, t.Run)
	for _, e := range entrances {
		l.spouts[e.Spout] = &ingress.Spout{Entrance: e, Tenant: key.Tenant, Closed: whyClosed(t), Call: func(ctx context.Context, task web.Task, body []byte) web.Answer {
			host := hosts[l.layout.workerOf(task.Spout, task.Index)]
			if host == nil {
				return ingress.Starting
			}
			return d.server.asker.Submit(ctx, host, t.Run.ID, task, body, e.MaxReply+answerRoom)
		}}
	}
	return err
}

// entrances leaves out a spout whose credential cannot be had, so that nobody gets in.
func (d *directory) entrances(ctx context.Context, tenant string, t *topology.Topology) (all []*web.Entrance, err error) {
	spouts := *t
	spouts.Components = slices.DeleteFunc(slices.Clone(t.Components), func(c topology.Component) bool { return !web.IsSpout(&c) })
	var stored []*cluster.Secret
	if len(spouts.SecretNames()) > 0 {
		if stored, err = d.server.Store.Secrets(ctx, tenant); err != nil {
			return nil, err
		}
	}
	unresolved := spouts.ResolveSecrets(func(name string) (string, bool) {
		at := slices.IndexFunc(stored, func(s *cluster.Secret) bool { return s.Name == name })
		if at < 0 || d.server.Keyring == nil {
			return "", false
		}
		value, err := d.server.Keyring.Open(tenant, name, stored[at].Sealed)
		return value, err == nil
	}) != nil
	for i := range spouts.Components {
		if e, err := web.EntranceOf(t, &spouts.Components[i]); err == nil && !unresolved && !e.IsOpen() {
			all = append(all, e)
		}
	}
	return all, nil
}

// hostsOf has the machines that are up, by worker.
func (d *directory) hostsOf(ctx context.Context, run *cluster.Run) (map[int]*cluster.Machine, error) {
	hosts := map[int]*cluster.Machine{}
	if run == nil {
		return hosts, nil
	}
	for _, name := range run.Machines() {
		m, err := d.server.Store.Machine(ctx, name)
		if err != nil {
			return nil, err
		}
		for index, placed := range run.Workers {
			if placed.Machine == name {
				hosts[index] = m
			}
		}
	}
	return hosts, nil
}

func whyClosed(t *cluster.Topology) string {
	switch state, _ := stateOf(t); {
	case state == api.StateKilling:
		return "the topology is being killed"
	case state == api.StateFailed, state == api.StateUnplaced, state == api.StateFinished:
		return "the topology is " + state
	case !t.Active:
		return "the topology is deactivated"
	}
	return ""
}
