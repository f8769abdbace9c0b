package nimbus

import (
	"context"
	"slices"
	"sync"

	"github.com/shamal-stream/shamal/internal/advise"
	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/machine"
)

func (s *server) adviceOf(ctx context.Context, t *cluster.Topology) (api.Advice, error) {
	metrics, err := s.metricsOf(ctx, t)
	if err != nil {
		return api.Advice{}, err
	}
	room, err := s.roomOf(ctx, t)
	who := callerOf(ctx)
	if room.ForOperator = who.Operator; t.Tenant != who.Tenant {
		room.Tenant = t.Tenant
	}
	return advise.For(metrics, room), err
}

// roomOf has the machines that take workers, or have the topology's.
func (s *server) roomOf(ctx context.Context, t *cluster.Topology) (room advise.Room, err error) {
	plan := shownPlan(t)
	v, err := s.Store.Version(ctx, t, plan.Version)
	if v == nil {
		return room, err
	}
	room.WorkerMemory, room.File, room.Set = plan.WorkerMemory, v.File, slices.Concat(v.Set, plan.Shape)
	machines, err := s.machines(ctx)
	if err != nil {
		return room, err
	}
	loads, err := s.loads(ctx, machines)
	if err != nil {
		return room, err
	}
	for _, m := range machines {
		seen := advise.Machine{Name: m.Name, Cores: m.CPUs}
		for _, load := range loads[m.Name] {
			if load.Key == t.Key {
				continue
			}
			if seen.Elsewhere += load.Cores; load.Tenant == t.Tenant {
				room.CPUElsewhere += load.Cores
			}
		}
		takesMore := m.State == api.MachineReady && (m.MaxWorkers == 0 || m.Workers < m.MaxWorkers)
		if takesMore || t.Run != nil && slices.Contains(t.Run.Machines(), m.Name) {
			room.Machines = append(room.Machines, seen)
		}
	}
	tenant, err := s.Store.Tenant(ctx, t.Tenant)
	if tenant == nil {
		return room, err
	}
	owned, err := s.Store.Topologies(ctx, t.Tenant)
	held, quota := cluster.Claimed(owned), tenant.Quota
	room.CPUQuota = quota.CPU
	room.WorkersAtQuota = quota.Workers > 0 && held.Workers >= quota.Workers || quota.Memory > 0 && held.Memory+t.Want.WorkerMemory > quota.Memory
	return room, err
}

// loads is by machine, and leaves out those that do not answer.
func (s *server) loads(ctx context.Context, machines []api.Machine) (map[string][]machine.Load, error) {
	var names []string
	for _, m := range machines {
		names = append(names, m.Name)
	}
	var mu sync.Mutex
	all := map[string][]machine.Load{}
	_, err := s.askEach(ctx, names, func(m *cluster.Machine) error {
		loads, err := s.asker.Loads(ctx, m)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			all[m.Name] = loads
		}
		return err
	})
	return all, err
}
