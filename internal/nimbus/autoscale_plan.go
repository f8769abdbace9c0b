package nimbus

import (
	"context"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/topology"
)

// shortestCooldown is 0 if no bolt has autoscale.
func shortestCooldown(t *topology.Topology) (shortest time.Duration) {
	for _, c := range t.Components {
		if c.Autoscale != nil && (shortest == 0 || c.Autoscale.Cooldown < shortest) {
			shortest = c.Autoscale.Cooldown
		}
	}
	return shortest
}

// firstPlan is the plan of a deploy. A bolt with autoscale keeps the executors that its load has earned
// it, unless the deploy changes its parallelism, and in either case starts within its bounds.
func (s *server) firstPlan(ctx context.Context, before *cluster.Topology, v *cluster.Version, t *topology.Topology) (cluster.Plan, error) {
	written, running := map[string]int{}, map[string]int{}
	if was := before.Settled; was.Cooldown > 0 && len(was.Shape) > 0 && shortestCooldown(t) > 0 {
		old, err := s.Store.Version(ctx, before, was.Version)
		if err != nil {
			return cluster.Plan{}, err
		}
		written, running = executorsOf(old, nil), executorsOf(old, was.Shape)
	}
	order := api.Rebalance{Parallelism: map[string]int{}}
	for _, c := range t.Components {
		if c.Autoscale == nil {
			continue
		}
		executors := c.Parallelism
		if written[c.Name] == executors {
			executors = max(running[c.Name], 1)
		}
		if executors = min(max(executors, c.Autoscale.Min), c.Autoscale.Max); executors != c.Parallelism {
			order.Parallelism[c.Name] = executors
		}
	}
	// A shape that does not fit the new file is no reason to refuse it.
	if shape, err := reshape(t, nil, &order); err == nil && len(shape) > 0 {
		if _, err := v.Parse(before.Name, shape); err == nil {
			return planOf(v, t, shape), nil
		}
	}
	return planOf(v, t, nil), nil
}

// executorsOf has the bolts with autoscale. It is empty for a version that is gone or no longer parses, which a deploy must be able to replace.
func executorsOf(v *cluster.Version, shape []string) map[string]int {
	executors := map[string]int{}
	if v == nil {
		return executors
	}
	if t, err := v.Parse("", shape); err == nil {
		for _, c := range t.Components {
			if c.Autoscale != nil {
				executors[c.Name] = c.Parallelism
			}
		}
	}
	return executors
}
