package nimbus

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/report"
)

func (s *server) statusRoutes() {
	route(s, "GET /topologies", huma.Operation{OperationID: "list-topologies", Summary: "List the topologies"}, s.listTopologies)
	route(s, "GET /topologies/{name}", huma.Operation{OperationID: "get-status", Summary: "Show a topology's state and live counts"}, s.getStatus)
	route(s, "GET /topologies/{name}/logs", huma.Operation{OperationID: "get-logs", Summary: "Read or follow a topology's log"}, s.getLogs)
}

// shownPlan is the one that runs, or last did.
func shownPlan(t *cluster.Topology) cluster.Plan {
	switch {
	case t.Run != nil:
		return t.Run.Plan
	case t.Settled.ID != "":
		return t.Settled
	}
	return t.Want
}

func standingOf(t *cluster.Topology) api.Standing {
	standing := api.Standing{Tenant: t.Tenant, Version: shownPlan(t).Version, Created: t.Created}
	standing.State, standing.Reason = stateOf(t)
	return standing
}

func stateOf(t *cluster.Topology) (state, reason string) {
	flowing := t.Run != nil && t.Run.Opened && t.Run.Stop == ""
	switch {
	case t.Kill != "":
		return api.StateKilling, ""
	case t.Abandoned == t.Want.ID:
		return api.StateFailed, t.Trouble.Message
	case t.Finished == t.Want.ID && t.Trouble.Message != "":
		return api.StateFinished, "its workers were replaced on the way, so bolts lost what they had kept in memory: " + t.Trouble.Message
	case t.Finished == t.Want.ID:
		return api.StateFinished, ""
	case !flowing && t.Unplaced != "":
		return api.StateUnplaced, t.Unplaced
	case t.Settled.ID == "":
		return api.StateStarting, ""
	case t.Want.ID != t.Settled.ID:
		return api.StateChanging, t.Unplaced
	case !flowing && t.Run == nil && time.Until(t.Trouble.RetryAt) > 0:
		return api.StateRestarting, fmt.Sprintf("%s (trying again in %s)", t.Trouble.Message, time.Until(t.Trouble.RetryAt).Truncate(time.Second)+time.Second)
	case !flowing:
		return api.StateRestarting, t.Trouble.Message
	case !t.Active:
		return api.StateInactive, t.Unplaced
	}
	return api.StateRunning, t.Unplaced
}

func (s *server) listTopologies(ctx context.Context, tenant string, _ *struct{}) (*reply[api.Topologies], error) {
	all, err := s.Store.Topologies(ctx, tenant)
	rows := make([]api.Summary, len(all))
	for i, t := range all {
		rows[i] = api.Summary{Name: t.Name, Standing: standingOf(t), Workers: shownPlan(t).Workers}
	}
	return &reply[api.Topologies]{api.Topologies{Topologies: rows}}, err
}

func (s *server) existing(ctx context.Context, key cluster.Key) (*cluster.Topology, error) {
	t, err := s.Store.Topology(ctx, key)
	if err == nil && !t.Exists() {
		err = noTopology(key.Name)
	}
	return t, err
}

// getStatus starts again if the run ends while its machines are asked, so that counts never fall.
func (s *server) getStatus(ctx context.Context, tenant string, in *TopologyPath) (*reply[api.Status], error) {
	t, err := s.existing(ctx, in.key(tenant))
	for err == nil {
		status, statusErr := s.statusOf(ctx, t)
		if statusErr == nil && len(status.Unreachable) == 0 {
			return &reply[api.Status]{*status}, nil
		}
		asked := t.Revision
		if t, err = s.existing(ctx, in.key(tenant)); err == nil && t.Revision == asked {
			if statusErr != nil {
				return nil, statusErr
			}
			return &reply[api.Status]{*status}, nil
		}
	}
	return nil, err
}

func (s *server) statusOf(ctx context.Context, t *cluster.Topology) (*api.Status, error) {
	plan := shownPlan(t)
	v, parsed, err := s.load(ctx, t, plan.Version, plan.Shape)
	if err != nil {
		return nil, err
	}
	status := &api.Status{Standing: standingOf(t), Epoch: t.Epoch, Modules: map[string]string{}, Versions: t.Versions, Endpoints: endpointsOf(t.Key, parsed)}
	maps.Copy(status.Modules, v.Modules)
	for i := range t.Changes {
		if !t.Changes[i].Ordered.Before(t.Created) {
			status.Changes = append(status.Changes, showChange(t, &t.Changes[i]))
		}
	}
	workers, counts := make([]report.Worker, plan.Workers), []engine.Counts{t.Past}
	if t.Run != nil {
		var mu sync.Mutex
		status.Epoch = t.Run.Epoch
		status.Unreachable, err = s.askEach(ctx, t.Run.Machines(), func(m *cluster.Machine) error {
			standing, err := s.asker.Standing(ctx, m, t.Run.ID)
			mu.Lock()
			defer mu.Unlock()
			counts = append(counts, standing.Counts)
			for index := range workers {
				workers[index] = cmp.Or(standing.Workers[index], workers[index])
			}
			return err
		})
		for index := range workers {
			workers[index].Machine = t.Run.Workers[index].Machine
		}
	}
	status.Report = *report.New(parsed, time.Since(t.Created), workers, report.Sum(counts...))
	return status, err
}

// askEach asks machines side by side, and names those that are down or did not answer.
func (s *server) askEach(ctx context.Context, names []string, ask func(*cluster.Machine) error) (unreachable []string, err error) {
	machines := make([]*cluster.Machine, len(names))
	for i, name := range names {
		if machines[i], err = s.Store.Machine(ctx, name); err != nil {
			return nil, err
		}
	}
	unreachable = slices.Clone(names)
	var asking sync.WaitGroup
	for i, m := range machines {
		asking.Go(func() {
			if m != nil && ask(m) == nil {
				unreachable[i] = ""
			}
		})
	}
	asking.Wait()
	return slices.DeleteFunc(unreachable, func(name string) bool { return name == "" }), nil
}
