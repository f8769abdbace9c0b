package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shamal-stream/shamal/internal/topology"
)

// Version is what one deploy asked for. It keeps the file as written, since
// topology files stay readable and the types that they are read into may change.
type Version struct {
	Number   int       `json:"number"`
	Deployed time.Time `json:"deployed"`
	Source   []byte    `json:"source"`
	File     string    `json:"file"`
	Dir      string    `json:"dir"`
	Set      []string  `json:"set,omitempty"`
	// Modules has NAME@DIGEST by component.
	Modules map[string]string `json:"modules,omitempty"`
}

// Parse reads the version in a plan's shape. Each Module becomes NAME@DIGEST.
func (v *Version) Parse(name string, shape []string) (*topology.Topology, error) {
	t, err := topology.Parse(string(v.Source), v.File, v.Dir, slices.Concat(v.Set, shape))
	if err != nil {
		return nil, err
	}
	t.Name = name
	for i := range t.Components {
		t.Components[i].Module = v.Modules[t.Components[i].Name]
	}
	return t, nil
}

func (s *Store) topologyKey(k Key) string { return s.key("live", "topologies", k.Tenant, k.Name) }

func (s *Store) versionKey(t *Topology, number int) string {
	return s.key("owned", t.ID, "versions", fmt.Sprintf("%010d", number))
}

func (s *Store) fenceKey(topologyID string) string { return s.key("owned", topologyID, "fence") }

// Topology is nil if there is no record. It may be one that is gone.
func (s *Store) Topology(ctx context.Context, k Key) (*Topology, error) {
	t, revision, err := get[Topology](ctx, s, s.topologyKey(k))
	if t != nil {
		t.Revision = revision
	}
	return t, err
}

// Topologies lists those of a tenant that exist, or with "" those of all.
func (s *Store) Topologies(ctx context.Context, tenant string) ([]*Topology, error) {
	all, _, err := s.topologiesNow(ctx, tenant)
	return all, err
}

func (s *Store) topologiesOf(tenant string) string {
	if tenant == "" {
		return s.key("live", "topologies", "")
	}
	return s.topologyKey(Key{Tenant: tenant})
}

// Version is nil if it is not kept.
func (s *Store) Version(ctx context.Context, t *Topology, number int) (*Version, error) {
	v, _, err := get[Version](ctx, s, s.versionKey(t, number))
	return v, err
}

// Edit is a user's change to a topology, in the making.
type Edit struct {
	// Topology is nil if there is no record, and may be replaced.
	*Topology
	store      *Store
	conditions []clientv3.Cmp
	operations []clientv3.Op
}

// Edit applies change to the record as it stands, and stores the result. It
// calls change again if the record, or a module that it asked for, changes meanwhile.
// A new plan must fit its tenant's quota.
func (s *Store) Edit(ctx context.Context, k Key, change func(*Edit) error) error {
	return untilFresh(func() error {
		t, revision, err := get[Topology](ctx, s, s.topologyKey(k))
		if err != nil {
			return err
		}
		e := &Edit{Topology: t, store: s, conditions: []clientv3.Cmp{unchanged(s.topologyKey(k), revision)}}
		wanted := ""
		if t != nil {
			wanted = t.Want.ID
		}
		if err = change(e); err == nil && e.Want.ID != wanted {
			err = e.checkQuota(ctx)
		}
		if err != nil {
			return err
		}
		_, err = s.write(ctx, e.conditions, append(e.operations, clientv3.OpPut(s.topologyKey(k), encode(e.Topology)))...)
		return err
	})
}

// Module is Store.Module, and keeps the module from being deleted before the edit is stored.
func (e *Edit) Module(ctx context.Context, tenant, name string) (*Module, error) {
	key := e.store.moduleKey(tenant, name)
	module, revision, err := get[Module](ctx, e.store, key)
	e.conditions = append(e.conditions, unchanged(key, revision))
	return module, err
}

const keptVersions = 10

// AddVersion numbers a version and stores it, in place of the oldest that nothing needs.
func (e *Edit) AddVersion(v *Version) {
	v.Number = 1
	if len(e.Versions) > 0 {
		v.Number = e.Versions[len(e.Versions)-1] + 1
	}
	e.operations = append(e.operations, clientv3.OpPut(e.store.versionKey(e.Topology, v.Number), encode(v)))
	needed := append(e.Plans(), e.Previous)
	spare := len(e.Versions) + 1 - keptVersions
	e.Versions = append(slices.DeleteFunc(e.Versions, func(number int) bool {
		if spare <= 0 || slices.ContainsFunc(needed, func(p Plan) bool { return p.Version == number }) {
			return false
		}
		spare--
		e.operations = append(e.operations, clientv3.OpDelete(e.store.versionKey(e.Topology, number)))
		return true
	}), v.Number)
}

// AwaitChange returns once a topology's record is later than t, or when ctx ends.
func (s *Store) AwaitChange(ctx context.Context, t *Topology) {
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	// The record's own revision may be compacted, so the watch starts now and a read covers the gap.
	events := s.etcd.Watch(ctx, s.topologyKey(t.Key), clientv3.WithCreatedNotify())
	<-events
	if latest, err := s.Topology(ctx, t.Key); err == nil && latest != nil && latest.Revision == t.Revision {
		<-events
	}
}
