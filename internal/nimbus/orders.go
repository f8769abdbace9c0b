package nimbus

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/topology"
)

// TopologyPath is exported so that huma can see into the structs that embed it.
type TopologyPath struct {
	Name string `path:"name" pattern:"^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$" patternDescription:"1 to 63 letters, digits, -, _ and ., starting with a letter or digit"`
}

func (p TopologyPath) key(tenant string) cluster.Key {
	return cluster.Key{Tenant: tenant, Name: p.Name}
}

// order is a request with a body, and optionalOrder one that may have none.
type order[T any] struct {
	TopologyPath
	Body T
}

type optionalOrder[T any] struct {
	TopologyPath
	Body *T
}

type changeQuery struct {
	TopologyPath
	ID   string `path:"id" maxLength:"64"`
	Wait int    `query:"wait" minimum:"0" maximum:"30" doc:"Seconds to wait for it to end"`
}

const (
	keptChanges = 20
	// JSON takes up to six bytes for one of a topology file.
	maxDeployBody = 8 * topology.MaxFileSize
)

func (s *server) orderRoutes() {
	accepted := func(id, summary string) huma.Operation {
		return huma.Operation{OperationID: id, Summary: summary, DefaultStatus: http.StatusAccepted}
	}
	deploy := accepted("deploy", "Start a topology, or upgrade it")
	deploy.MaxBodyBytes = maxDeployBody
	route(s, "PUT /topologies/{name}", deploy, s.deploy)
	route(s, "POST /topologies/{name}/rebalance", accepted("rebalance", "Change the number of workers or executors"), s.rebalance)
	route(s, "POST /topologies/{name}/rollback", accepted("rollback", "Return to an earlier version"), s.rollback)
	route(s, "POST /topologies/{name}/activate", accepted("activate", "Let the spouts read"), s.setActive(cluster.ActionActivate))
	route(s, "POST /topologies/{name}/deactivate", accepted("deactivate", "Stop the spouts, and see what is in flight through"), s.setActive(cluster.ActionDeactivate))
	route(s, "POST /topologies/{name}/kill", accepted("kill", "Drain a topology, and remove it"), s.kill)
	route(s, "GET /topologies/{name}/changes/{id}", huma.Operation{OperationID: "get-change", Summary: "Learn what came of an order"}, s.getChange)
}

func noTopology(name string) error {
	return api.Errorf(api.NotFound, "there is no topology %q; see `shamal list`", name)
}

// change stores an order as a pending change, together with what edit makes of it.
func (s *server) change(ctx context.Context, key cluster.Key, action string, edit func(*cluster.Edit, *cluster.Change) error) (*reply[api.Change], error) {
	var c cluster.Change
	err := s.Store.Edit(ctx, key, func(e *cluster.Edit) error {
		now := time.Now().UTC()
		switch {
		case !e.Exists() && action == cluster.ActionDeploy:
			fresh := &cluster.Topology{Key: key, ID: cluster.NewID(), Created: now}
			if e.Topology != nil {
				fresh.Changes = e.Changes // Someone may yet ask how the kill went.
			}
			e.Topology = fresh
		case !e.Exists():
			return noTopology(key.Name)
		case e.Kill != "" && action != cluster.ActionKill:
			return api.Errorf(api.Conflict, "topology %q is being killed; wait until it is gone", key.Name)
		}
		c = cluster.Change{Change: api.Change{ID: cluster.NewID(), Action: action, Ordered: now, State: api.ChangePending}, WasActive: e.Active}
		if err := edit(e, &c); err != nil {
			return err
		}
		if c.Version != 0 && cluster.AuditOf(ctx).Token != autoscaler { // Its entry says why.
			note(ctx, strings.Join(slices.Concat([]string{fmt.Sprint("version ", c.Version)}, e.Want.Shape, e.Want.Modules), " "))
		}
		e.Changes = append(e.Changes, c)
		if len(e.Changes) > keptChanges {
			oldest := slices.IndexFunc(e.Changes, func(c cluster.Change) bool { return c.State != api.ChangePending })
			if oldest < 0 { // The leader needs the wanted plan's, to give it up.
				oldest = slices.IndexFunc(e.Changes, func(c cluster.Change) bool { return c.ID != e.Want.ID })
			}
			e.Changes = slices.Delete(e.Changes, oldest, oldest+1)
		}
		return nil
	})
	return &reply[api.Change]{c.Change}, err
}

// supersede fails the pending changes of some actions, which a later one has made pointless.
func supersede(t *cluster.Topology, by *cluster.Change, actions ...string) {
	for i := range t.Changes {
		if c := &t.Changes[i]; c.State == api.ChangePending && slices.Contains(actions, c.Action) {
			c.State, c.Error = api.ChangeFailed, cmp.Or(c.Error, api.Errorf(api.Superseded, "a later %s took the place of this %s", by.Action, c.Action))
		}
	}
}

func (s *server) setActive(action string) func(context.Context, string, *TopologyPath) (*reply[api.Change], error) {
	return func(ctx context.Context, tenant string, in *TopologyPath) (*reply[api.Change], error) {
		return s.change(ctx, in.key(tenant), action, func(e *cluster.Edit, c *cluster.Change) error {
			setActive(e.Topology, c, action == cluster.ActionActivate)
			if e.Active { // It is also the way to try a failed topology again, now.
				e.Abandoned, e.Trouble.RetryAt = "", time.Time{}
			}
			return nil
		})
	}
}

func setActive(t *cluster.Topology, by *cluster.Change, active bool) {
	if t.Active = active; active {
		supersede(t, by, cluster.ActionDeactivate)
	} else {
		supersede(t, by, cluster.ActionActivate)
	}
}

func (s *server) kill(ctx context.Context, tenant string, in *optionalOrder[api.Kill]) (*reply[api.Change], error) {
	return s.change(ctx, in.key(tenant), cluster.ActionKill, func(e *cluster.Edit, c *cluster.Change) error {
		supersede(e.Topology, c, cluster.ActionDeploy, cluster.ActionRollback, cluster.ActionRebalance, cluster.ActionActivate, cluster.ActionReplay)
		if e.Kill, e.Replay = cmp.Or(e.Kill, cluster.Drain), nil; in.Body != nil && in.Body.Now {
			hurry(e.Topology)
		}
		return nil
	})
}

// hurry halts a topology, and tells whoever is waiting for it to drain.
func hurry(t *cluster.Topology) {
	for i := range t.Changes {
		if c := &t.Changes[i]; c.State == api.ChangePending && c.Action == cluster.ActionKill && t.Kill == cluster.Drain {
			c.CutShort = true
		}
	}
	t.Kill = cluster.Halt
}

func (s *server) getChange(ctx context.Context, tenant string, in *changeQuery) (*reply[api.Change], error) {
	waiting, stop := s.waiting(ctx, in.Wait)
	defer stop()
	for {
		t, err := s.Store.Topology(ctx, in.key(tenant))
		if err != nil {
			return nil, err
		} else if t == nil {
			return nil, noTopology(in.Name)
		}
		c := t.Change(in.ID)
		if c == nil {
			return nil, api.Errorf(api.NotFound, "topology %q has no change %q among its last %d", in.Name, in.ID, keptChanges)
		}
		shown := showChange(t, c)
		if c.State != api.ChangePending || waiting.Err() != nil {
			return &reply[api.Change]{shown}, nil
		}
		if shown.Unplaced != "" { // That is news, but a caller who asks again at once must not spin.
			defer time.AfterFunc(time.Second, stop).Stop()
		}
		s.Store.AwaitChange(waiting, t)
	}
}

func showChange(t *cluster.Topology, c *cluster.Change) api.Change {
	shown := c.Change
	if c.State == api.ChangePending {
		shown.Error = nil
		// A run on its way out is neither activated nor given a replay.
		needsWant := c.Action == cluster.ActionActivate || c.Action == cluster.ActionReplay
		if c.ID == t.Want.ID || t.Run == nil || needsWant && t.Run.Plan.ID != t.Want.ID {
			shown.Unplaced = t.Unplaced
		}
	}
	return shown
}
