package nimbus

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/topology"
)

// maxShape bounds what rebalances add to a topology's record.
const maxShape = 512

// load reads a version that is kept, in a shape.
func (s *server) load(ctx context.Context, t *cluster.Topology, number int, shape []string) (*cluster.Version, *topology.Topology, error) {
	v, err := s.Store.Version(ctx, t, number)
	if err != nil {
		return nil, nil, err
	} else if v == nil {
		return nil, nil, api.Errorf(api.NotFound, "topology %q has no version %d; it keeps %v", t.Name, number, t.Versions)
	}
	parsed, err := v.Parse(t.Name, shape)
	return v, parsed, err
}

func (s *server) rebalance(ctx context.Context, tenant string, in *order[api.Rebalance]) (*reply[api.Change], error) {
	return s.change(ctx, in.key(tenant), cluster.ActionRebalance, func(e *cluster.Edit, c *cluster.Change) error {
		return s.reshapeTo(ctx, e, c, &in.Body)
	})
}

func (s *server) reshapeTo(ctx context.Context, e *cluster.Edit, c *cluster.Change, order *api.Rebalance) error {
	v, now, err := s.load(ctx, e.Topology, e.Want.Version, e.Want.Shape)
	if err != nil {
		return err
	}
	shape, err := reshape(now, slices.Clone(e.Want.Shape), order)
	if err != nil {
		return err
	}
	reshaped, err := v.Parse(e.Name, shape)
	if fault, ok := errors.AsType[*topology.Error](err); ok && fault.Set != "" { // The user wrote no --set.
		return api.Errorf(api.BadRequest, "cannot rebalance %q: %s", e.Name, fault.Message)
	} else if err == nil {
		want(e.Topology, c, planOf(v, reshaped, shape))
	}
	return err
}

// reshape adds a rebalance to a shape. A spout keeps its tasks if it can, since they own its cursors.
func reshape(t *topology.Topology, shape []string, order *api.Rebalance) ([]string, error) {
	set := func(path string, value int) {
		shape = append(slices.DeleteFunc(shape, func(old string) bool { return strings.HasPrefix(old, path+"=") }), fmt.Sprintf("%s=%d", path, value))
	}
	if order.Workers > 0 {
		set("workers", order.Workers)
	}
	components := map[string]*topology.Component{}
	for i := range t.Components {
		components[t.Components[i].Name] = &t.Components[i]
	}
	for _, name := range slices.Sorted(maps.Keys(order.Parallelism)) {
		c, executors := components[name], order.Parallelism[name]
		if c == nil {
			return nil, api.Errorf(api.BadRequest, "topology %q has no component %.80q; %s", t.Name, name, topology.Hint(name, slices.Sorted(maps.Keys(components))))
		}
		path := fmt.Sprintf("%s.%q.", c.Path()[0], name)
		set(path+"parallelism", executors)
		if c.Spout || t.IsGiven(c.Path("tasks")...) {
			set(path+"tasks", max(c.Tasks, executors))
		}
		if len(shape) > maxShape {
			return nil, api.Errorf(api.TooLarge, "rebalances may change %d values, and this makes more; put them in the file, and deploy it", maxShape)
		}
	}
	return shape, nil
}

func (s *server) rollback(ctx context.Context, tenant string, in *optionalOrder[api.Rollback]) (*reply[api.Change], error) {
	return s.change(ctx, in.key(tenant), cluster.ActionRollback, func(e *cluster.Edit, c *cluster.Change) error {
		target := e.Previous
		if e.Want.Version != e.Settled.Version { // The upgrade that is under way is what to undo.
			target = e.Settled
		}
		if in.Body != nil && in.Body.Version != 0 && in.Body.Version != target.Version {
			target = cluster.Plan{Version: in.Body.Version}
		}
		if target.Version == 0 {
			return api.Errorf(api.Conflict, "topology %q has run no earlier version", e.Name)
		}
		v, t, err := s.load(ctx, e.Topology, target.Version, target.Shape)
		if err != nil {
			return err
		}
		if err := s.checkSecrets(ctx, tenant, t); err != nil {
			return err
		}
		plan := planOf(v, t, target.Shape)
		for _, ref := range plan.Modules {
			name, digest, _ := api.ParseModuleRef(ref)
			if module, err := e.Module(ctx, tenant, name); err != nil {
				return err
			} else if module.Find(digest) == nil {
				return api.Errorf(api.Conflict, "version %d needs module %s, which has been deleted; upload it again under that name", v.Number, ref)
			}
		}
		want(e.Topology, c, plan)
		return nil
	})
}
