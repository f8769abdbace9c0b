package nimbus

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

type machinePath struct {
	Name string `path:"name" pattern:"^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$" patternDescription:"1 to 128 letters, digits, -, _ and ., starting with a letter or digit"`
}

func (s *server) machineRoutes() {
	route(s, "GET /machines", needing(operator, "list-machines", "List the machines"), s.listMachines)
	route(s, "POST /machines/{name}/drain", needing(operator, "drain-machine", "Move a machine's workers away, and give it no more"), s.setDrained(true))
	route(s, "POST /machines/{name}/resume", needing(operator, "resume-machine", "Let a drained machine take workers again"), s.setDrained(false))
}

func (s *server) setDrained(drained bool) func(context.Context, string, *machinePath) (*struct{}, error) {
	return func(ctx context.Context, _ string, in *machinePath) (*struct{}, error) {
		cluster.AuditOf(ctx).Tenant = cluster.DefaultTenant
		machines, err := s.machines(ctx)
		if err != nil {
			return nil, err
		} else if !slices.ContainsFunc(machines, func(m api.Machine) bool { return m.Name == in.Name }) {
			return nil, api.Errorf(api.NotFound, "there is no machine %q; see `shamal machine list`", in.Name)
		}
		return nil, s.Store.SetDrained(ctx, in.Name, drained)
	}
}

func (s *server) listMachines(ctx context.Context, _ string, _ *struct{}) (*reply[api.Machines], error) {
	machines, err := s.machines(ctx)
	if err != nil {
		return nil, err
	}
	leader, err := s.Store.Leader(ctx)
	return &reply[api.Machines]{api.Machines{Machines: machines, Leader: leader}}, err
}

func (s *server) machines(ctx context.Context) ([]api.Machine, error) {
	up, err := s.Store.Machines(ctx)
	if err != nil {
		return nil, err
	}
	drained, err := s.Store.Drained(ctx)
	if err != nil {
		return nil, err
	}
	topologies, err := s.Store.Topologies(ctx, "")
	workers, stuck := occupancy(topologies)
	machines := []api.Machine{}
	for _, m := range up {
		shown := api.Machine{
			Name: m.Name, State: api.MachineReady, Address: m.Address, Release: m.Release, Started: m.Started, Memory: m.Memory,
			FreeMemory: m.FreeMemory, CPUs: m.CPUs, FreeCPUs: m.FreeCPUs, Workers: workers[m.Name], MaxWorkers: m.MaxWorkers,
		}
		switch {
		case m.Leaving:
			shown.State = api.MachineLeaving
		case drained[m.Name] && shown.Workers > 0:
			shown.State, shown.Stuck = api.MachineDraining, stuck[m.Name]
		case drained[m.Name]:
			shown.State = api.MachineDrained
		}
		machines = append(machines, shown)
		delete(drained, m.Name)
	}
	for name := range drained {
		machines = append(machines, api.Machine{Name: name, State: api.MachineDown})
	}
	slices.SortFunc(machines, func(a, b api.Machine) int { return cmp.Compare(a.Name, b.Name) })
	return machines, err
}

// occupancy has, by machine, its worker processes, and why one of them has nowhere to go.
func occupancy(topologies []*cluster.Topology) (workers map[string]int, stuck map[string]string) {
	workers, stuck = map[string]int{}, map[string]string{}
	for _, t := range topologies {
		for _, run := range t.Runs() {
			for _, w := range run.Workers {
				if workers[w.Machine]++; t.Unplaced != "" {
					stuck[w.Machine] = fmt.Sprintf("%s: %s", t.Key, t.Unplaced)
				}
			}
		}
	}
	return workers, stuck
}
