package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/grant"
)

// DefaultTenant is the operator's own. It has no record, needs no grant and has no quota.
const DefaultTenant = "default"

// Tenant is a namespace, with what it may reach and use.
type Tenant struct {
	Name    string       `json:"name"`
	Created time.Time    `json:"created"`
	Grants  grant.Grants `json:"grants"`
	Quota   api.Quota    `json:"quota"`
	// Earlier is what an earlier tenant of this name used in the period of Created.
	Earlier api.Consumption `json:"earlier,omitzero"`
}

// Allowed is nil for the operator's tenant, and allows nothing for a nil Tenant.
func (t *Tenant) Allowed() *grant.Grants {
	switch {
	case t == nil:
		return &grant.Grants{}
	case t.Name == DefaultTenant:
		return nil
	}
	return &t.Grants
}

// NoTenant is the error for a tenant that does not exist, or is not the caller's.
func NoTenant(name string) *api.Error {
	return api.Errorf(api.NotFound, "there is no tenant %.80q; see `shamal tenant list`", name)
}

func (s *Store) tenantKey(name string) string { return s.key("live", "tenants", name) }

// Tenant is nil if there is none of that name.
func (s *Store) Tenant(ctx context.Context, name string) (*Tenant, error) {
	t, _, err := s.tenant(ctx, name)
	return t, err
}

// tenant also returns the condition that it has not changed.
func (s *Store) tenant(ctx context.Context, name string) (*Tenant, clientv3.Cmp, error) {
	if name == DefaultTenant {
		return &Tenant{Name: name}, unchanged(s.tenantKey(name), 0), nil
	}
	t, revision, err := get[Tenant](ctx, s, s.tenantKey(name))
	return t, unchanged(s.tenantKey(name), revision), err
}

// existingTenant is for a write that must not outlast its tenant.
func (s *Store) existingTenant(ctx context.Context, name string) (*Tenant, clientv3.Cmp, error) {
	t, same, err := s.tenant(ctx, name)
	if err == nil && t == nil {
		err = NoTenant(name)
	}
	return t, same, err
}

// Tenants lists all but the operator's.
func (s *Store) Tenants(ctx context.Context) ([]*Tenant, error) {
	all, _, err := list[Tenant](ctx, s, s.tenantKey(""))
	return all, err
}

// CreateTenant stores a tenant together with its first token.
func (s *Store) CreateTenant(ctx context.Context, t *Tenant, token string, first *Token) error {
	taken := api.Errorf(api.Conflict, "there is a tenant %q already; change it with `shamal tenant update`", t.Name)
	present, absent, err := s.tenant(ctx, t.Name)
	if err != nil {
		return err
	} else if present != nil {
		return taken
	}
	if err := s.sweep(ctx, t.Name, absent); err != nil {
		return err
	}
	_, err = s.write(ctx, []clientv3.Cmp{absent}, clientv3.OpPut(s.tenantKey(t.Name), encode(t)), clientv3.OpPut(s.tokenKey(token), encode(first)))
	if errors.Is(err, ErrStale) {
		return taken
	}
	return err
}

// UpdateTenant may call change more than once.
func (s *Store) UpdateTenant(ctx context.Context, name string, change func(*Tenant) error) (t *Tenant, err error) {
	err = untilFresh(func() (err error) {
		var same clientv3.Cmp
		if t, same, err = s.existingTenant(ctx, name); err == nil {
			err = change(t)
		}
		if err == nil {
			_, err = s.write(ctx, []clientv3.Cmp{same}, clientv3.OpPut(s.tenantKey(name), encode(t)))
		}
		return err
	})
	return t, err
}

// DeleteTenant deletes one that has no topology, and all that it owns but its usage and audit log.
func (s *Store) DeleteTenant(ctx context.Context, name string) error {
	err := untilFresh(func() error {
		_, same, err := s.existingTenant(ctx, name)
		if err != nil {
			return err
		}
		topologies, noneNew, err := s.topologiesNow(ctx, name)
		if err != nil {
			return err
		} else if len(topologies) > 0 {
			return api.Errorf(api.InUse, "tenant %q still has topologies, %d in all; kill each, as in `shamal kill %s --tenant %s`", name, len(topologies), topologies[0].Name, name)
		}
		tokens, noNewToken, err := s.tokensNow(ctx, name)
		if err != nil {
			return err
		}
		operations := []clientv3.Op{clientv3.OpDelete(s.tenantKey(name))}
		for _, prefix := range []string{s.topologiesOf(name), s.moduleKey(name, ""), s.secretKey(name, "")} {
			operations = append(operations, clientv3.OpDelete(prefix, clientv3.WithPrefix()))
		}
		for key := range tokens {
			operations = append(operations, clientv3.OpDelete(key))
		}
		_, err = s.write(ctx, []clientv3.Cmp{same, noneNew, noNewToken}, operations...)
		return err
	})
	if err != nil {
		return err
	}
	return s.sweep(ctx, name, unchanged(s.tenantKey(name), 0))
}

// sweep deletes the blobs of a name that has no tenant, so that the next of that name finds none.
func (s *Store) sweep(ctx context.Context, tenant string, absent clientv3.Cmp) error {
	var keys []string
	for _, part := range []string{"/modules/", "/dead-letters/", "/state/"} {
		for key, err := range s.blobs.List(ctx, "tenants/"+tenant+part) {
			if err != nil {
				return blobError(err)
			}
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	// If the name is still free now, none of these can be a successor's.
	if _, err := s.write(withoutAudit(ctx), []clientv3.Cmp{absent}); errors.Is(err, ErrStale) {
		return nil
	} else if err != nil {
		return err
	}
	for _, key := range keys {
		if err := s.blobs.Delete(ctx, key); err != nil {
			return blobError(err)
		}
	}
	return nil
}

// topologiesNow lists those that exist, with the condition that none has been written since.
func (s *Store) topologiesNow(ctx context.Context, tenant string) ([]*Topology, clientv3.Cmp, error) {
	all, revision, err := list[Topology](ctx, s, s.topologiesOf(tenant))
	return slices.DeleteFunc(all, func(t *Topology) bool { return !t.Exists() }), noneWritten(s.topologiesOf(tenant), revision), err
}

func noneWritten(prefix string, since int64) clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(prefix), "<", since+1).WithPrefix()
}

// dataBytes is the size of all of a tenant's dead letters and state.
func (s *Store) dataBytes(ctx context.Context, tenant string) (total int64, err error) {
	for _, prefix := range []string{"tenants/" + tenant + "/dead-letters/", statePrefix(tenant)} {
		size, err := s.blobs.Size(ctx, prefix)
		if err != nil {
			return 0, blobError(err)
		}
		total += size
	}
	return total, nil
}
