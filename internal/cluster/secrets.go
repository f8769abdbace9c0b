package cluster

import (
	"context"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shamal-stream/shamal/internal/api"
)

// MaxSecrets bounds what one tenant can keep in etcd this way.
const MaxSecrets = 200

// Secret is a value that only the holders of the cluster's key can read.
type Secret struct {
	Name    string    `json:"name"`
	Sealed  []byte    `json:"sealed"`
	Updated time.Time `json:"updated"`
}

func (s *Store) secretKey(tenant, name string) string { return s.key("secrets", tenant, name) }

// Secrets lists a tenant's by name.
func (s *Store) Secrets(ctx context.Context, tenant string) ([]*Secret, error) {
	all, _, err := list[Secret](ctx, s, s.secretKey(tenant, ""))
	return all, err
}

// PutSecret sets one, new or not.
func (s *Store) PutSecret(ctx context.Context, tenant string, secret *Secret) error {
	return untilFresh(func() error {
		_, same, err := s.existingTenant(ctx, tenant)
		if err != nil {
			return err
		}
		all, revision, err := list[Secret](ctx, s, s.secretKey(tenant, ""))
		if err != nil {
			return err
		} else if len(all) >= MaxSecrets && !slices.ContainsFunc(all, func(old *Secret) bool { return old.Name == secret.Name }) {
			return api.Errorf(api.Conflict, "the tenant has %d secrets, which is the limit; delete one", len(all))
		}
		_, err = s.write(ctx, []clientv3.Cmp{same, noneWritten(s.secretKey(tenant, ""), revision)}, clientv3.OpPut(s.secretKey(tenant, secret.Name), encode(secret)))
		return err
	})
}

// DeleteSecret deletes one, unless a topology would need it to restart.
func (s *Store) DeleteSecret(ctx context.Context, tenant, name string) error {
	key := s.secretKey(tenant, name)
	return untilFresh(func() error {
		secret, revision, err := get[Secret](ctx, s, key)
		if err != nil {
			return err
		} else if secret == nil {
			return api.Errorf(api.NotFound, "there is no secret %q; see `shamal secret list`", name)
		}
		topologies, noNewUser, err := s.topologiesNow(ctx, tenant)
		if err != nil {
			return err
		} else if users := SecretUsers(topologies)[name]; len(users) > 0 {
			return api.Errorf(api.InUse, "secret %q is in use by %s; upgrade or kill that first", name, strings.Join(users[:min(len(users), 10)], ", "))
		}
		_, err = s.write(ctx, []clientv3.Cmp{unchanged(key, revision), noNewUser}, clientv3.OpDelete(key))
		return err
	})
}

// SecretUsers is Users for secrets, by name.
func SecretUsers(topologies []*Topology) map[string][]string {
	return usersOf(topologies, func(p Plan) []string { return p.Secrets })
}
