package cluster

import (
	"context"

	"github.com/dustin/go-humanize"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shamal-stream/shamal/internal/api"
)

// claim is what topologies hold of a tenant's quota, whether or not they are running now.
type claim struct {
	topologies, workers int
	memory              int64
}

// add counts the largest plan that a topology has or may go back to.
func (c *claim) add(t *Topology) {
	if !t.Exists() {
		return
	}
	var workers int
	var memory int64
	for _, plan := range t.Plans() {
		workers, memory = max(workers, plan.Workers), max(memory, int64(plan.Workers)*plan.WorkerMemory)
	}
	c.topologies, c.workers, c.memory = c.topologies+1, c.workers+workers, c.memory+memory
}

// checkQuota refuses an edit that takes its tenant past a quota, or further past one that was lowered.
func (e *Edit) checkQuota(ctx context.Context) error {
	tenant, same, err := e.store.existingTenant(ctx, e.Tenant)
	if err != nil {
		return err
	}
	e.conditions = append(e.conditions, same)
	quota := tenant.Quota
	if quota.Topologies == 0 && quota.Workers == 0 && quota.Memory == 0 {
		return nil
	}
	all, noneNew, err := e.store.topologiesNow(ctx, e.Tenant)
	if err != nil {
		return err
	}
	e.conditions = append(e.conditions, noneNew)
	var before, after claim
	for _, t := range all {
		if before.add(t); t.Name != e.Name {
			after.add(t)
		}
	}
	after.add(e.Topology)
	const remedy = "or have the operator raise it with `shamal tenant update %s --%s`"
	switch {
	case quota.Topologies > 0 && after.topologies > max(quota.Topologies, before.topologies):
		return api.Errorf(api.OverQuota, "this would make %d topologies, and the tenant's quota is %d; kill one, "+remedy,
			after.topologies, quota.Topologies, e.Tenant, "topologies")
	case quota.Workers > 0 && after.workers > max(quota.Workers, before.workers):
		return api.Errorf(api.OverQuota, "this would make %d workers, where there are %d now, and the tenant's quota is %d; lower workers, "+remedy,
			after.workers, before.workers, quota.Workers, e.Tenant, "workers")
	case quota.Memory > 0 && after.memory > max(quota.Memory, before.memory):
		return api.Errorf(api.OverQuota, "this would claim %s of memory (workers times worker_memory), where %s is claimed now, and the tenant's quota is %s; lower worker_memory, "+remedy,
			size(after.memory), size(before.memory), size(quota.Memory), e.Tenant, "memory")
	}
	return nil
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// leastModule is what a version counts for at least, since each takes room in etcd too.
const leastModule = 4 << 10

// StoredBytes is what a tenant has of its quota of storage.
func (s *Store) StoredBytes(ctx context.Context, tenant string) (int64, error) {
	stored, _, err := s.storedNow(ctx, tenant)
	return stored, err
}

func (s *Store) storedNow(ctx context.Context, tenant string) (stored int64, noNewModule clientv3.Cmp, err error) {
	modules, revision, err := list[Module](ctx, s, s.moduleKey(tenant, ""))
	if err == nil {
		stored, err = s.dataBytes(ctx, tenant)
	}
	for _, m := range modules {
		for _, v := range m.Versions {
			stored += max(v.Size, leastModule)
		}
	}
	return stored, noneWritten(s.moduleKey(tenant, ""), revision), err
}

// roomFor returns the conditions on which a tenant may store that many more bytes of modules.
func (s *Store) roomFor(ctx context.Context, name string, bytes int64) ([]clientv3.Cmp, error) {
	tenant, same, err := s.existingTenant(ctx, name)
	if err != nil || tenant.Quota.Stored == 0 || bytes == 0 {
		return []clientv3.Cmp{same}, err
	}
	stored, noNewModule, err := s.storedNow(ctx, name)
	if err == nil && stored+max(bytes, leastModule) > tenant.Quota.Stored {
		err = OverStorage(name, "the module", max(bytes, leastModule), stored, tenant.Quota.Stored)
	}
	return []clientv3.Cmp{same, noNewModule}, err
}

// OverStorage is the error for something that does not fit a tenant's quota of storage.
func OverStorage(tenant, what string, bytes, stored, quota int64) error {
	return api.Errorf(api.OverQuota, "%s would take %s, the tenant stores %s, and its quota is %s; delete modules, purge dead letters, "+
		"or have the operator raise it with `shamal tenant update %s --stored`", what, size(bytes), size(stored), size(quota), tenant)
}
