package nimbus

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/topology"
)

// SecretPath is exported so that huma can see into the structs that embed it.
type SecretPath struct {
	Name string `path:"name" pattern:"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$" patternDescription:"1 to 128 letters, digits, -, _ and ., not starting with - or ."`
}

type secretOrder struct {
	SecretPath
	Body api.SecretValue
}

const maxSecretSize = 16 << 10

func (s *server) secretRoutes() {
	set := huma.Operation{OperationID: "set-secret", Summary: "Set a secret, for the workers that start from now on", MaxBodyBytes: 8 * maxSecretSize}
	route(s, "PUT /secrets/{name}", set, s.setSecret)
	route(s, "GET /secrets", huma.Operation{OperationID: "list-secrets", Summary: "List the secrets' names"}, s.listSecrets)
	route(s, "DELETE /secrets/{name}", huma.Operation{OperationID: "delete-secret", Summary: "Delete a secret that no topology uses"},
		func(ctx context.Context, tenant string, in *SecretPath) (*struct{}, error) {
			return nil, s.Store.DeleteSecret(ctx, tenant, in.Name)
		})
}

func (s *server) setSecret(ctx context.Context, tenant string, in *secretOrder) (*struct{}, error) {
	if size := len(in.Body.Value); size > maxSecretSize {
		return nil, api.Errorf(api.TooLarge, "the secret is %d bytes, and the limit is %d", size, maxSecretSize)
	}
	sealed, err := s.Keyring.Seal(tenant, in.Name, in.Body.Value)
	if err != nil {
		return nil, api.Errorf(api.Conflict, "%v", err)
	}
	return nil, s.Store.PutSecret(ctx, tenant, &cluster.Secret{Name: in.Name, Sealed: sealed, Updated: time.Now().UTC()})
}

func (s *server) listSecrets(ctx context.Context, tenant string, _ *struct{}) (*reply[api.Secrets], error) {
	all, err := s.Store.Secrets(ctx, tenant)
	if err != nil {
		return nil, err
	}
	topologies, err := s.Store.Topologies(ctx, tenant)
	users, shown := cluster.SecretUsers(topologies), make([]api.Secret, len(all))
	for i, secret := range all {
		shown[i] = api.Secret{Name: secret.Name, Updated: secret.Updated, UsedBy: append([]string{}, users[secret.Name]...)}
	}
	return &reply[api.Secrets]{api.Secrets{Secrets: shown}}, err
}

// checkSecrets refuses a topology that names one which is not set. Only supervisors decrypt them.
func (s *server) checkSecrets(ctx context.Context, tenant string, t *topology.Topology) error {
	if len(t.SecretNames()) == 0 {
		return nil
	}
	all, err := s.Store.Secrets(ctx, tenant)
	if err != nil {
		return err
	}
	set := map[string]bool{}
	for _, secret := range all {
		set[secret.Name] = true
	}
	return t.CheckSecrets(func(name string) bool { return set[name] }, "set it with `shamal secret set`")
}
