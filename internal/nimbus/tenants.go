package nimbus

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/grant"
)

// Tenants' names are in lower case, since they name directories on systems that ignore case.
var tenantPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`)

// TenantPath is exported so that huma can see into the structs that embed it.
type TenantPath struct {
	Name string `path:"name" pattern:"^[a-z0-9][a-z0-9_-]{0,62}$" patternDescription:"1 to 63 lower-case letters, digits, - and _, starting with a letter or digit"`
}

type tenantOrder struct {
	TenantPath
	Body api.TenantChange
}

const (
	maxGrants = 256
	// leastCPU keeps a quota from stalling a worker for minutes on the cost of starting.
	leastCPU = 0.01
)

func (s *server) tenantRoutes() {
	create := needing(operator, "create-tenant", "Make a tenant, and its first token")
	create.DefaultStatus = http.StatusCreated
	route(s, "GET /tenants", needing(operator, "list-tenants", "List the tenants"), s.listTenants)
	route(s, "POST /tenants/{name}", create, s.createTenant)
	route(s, "PATCH /tenants/{name}", needing(operator, "update-tenant", "Change a tenant's grants and quotas"), s.updateTenant)
	route(s, "DELETE /tenants/{name}", needing(operator, "delete-tenant", "Delete a tenant that has no topology, and all that it owns"),
		func(ctx context.Context, _ string, in *TenantPath) (*struct{}, error) {
			if err := about(ctx, in.Name, nil); err != nil {
				return nil, err
			}
			return nil, s.Store.DeleteTenant(ctx, in.Name)
		})
	route(s, "GET /tenant", needing(api.Viewer, "get-tenant", "Show the caller's own grants and quotas"),
		func(ctx context.Context, name string, _ *struct{}) (*reply[api.Tenant], error) {
			t, err := s.Store.Tenant(ctx, name)
			if t == nil {
				return nil, cmp.Or[error](err, cluster.NoTenant(name))
			}
			return &reply[api.Tenant]{showTenant(t)}, nil
		})
}

// about puts the operator's change to a tenant in that tenant's audit log.
func about(ctx context.Context, name string, change *api.TenantChange) error {
	if name == cluster.DefaultTenant {
		return api.Errorf(api.Conflict, "%q is the operator's own tenant, which needs no grant and has no quota; use another name", name)
	}
	if cluster.AuditOf(ctx).Tenant = name; change != nil {
		text, _ := json.Marshal(change) // It came from JSON.
		note(ctx, string(text))
	}
	return nil
}

func showTenant(t *cluster.Tenant) api.Tenant {
	shown := api.Tenant{Name: t.Name, Created: t.Created, Paths: append([]string{}, t.Grants.Paths...), Hosts: append([]string{}, t.Grants.Hosts...), Quota: t.Quota}
	if t.Allowed() == nil {
		shown.Paths, shown.Hosts = []string{"/"}, []string{"*:*", "0.0.0.0/0:*", "[::/0]:*"}
	}
	return shown
}

func (s *server) listTenants(ctx context.Context, _ string, _ *struct{}) (*reply[api.Tenants], error) {
	all, err := s.Store.Tenants(ctx)
	shown := make([]api.Tenant, len(all))
	for i, t := range all {
		shown[i] = showTenant(t)
	}
	return &reply[api.Tenants]{api.Tenants{Tenants: shown}}, err
}

func (s *server) createTenant(ctx context.Context, _ string, in *tenantOrder) (*reply[api.NewTenant], error) {
	t, value := &cluster.Tenant{Name: in.Name, Created: time.Now().UTC()}, cluster.NewTokenValue()
	if err := cmp.Or(about(ctx, in.Name, &in.Body), amend(t, &in.Body)); err != nil {
		return nil, err
	}
	var err error
	if t.Earlier, err = s.earlierUsage(ctx, t); err != nil {
		return nil, err
	}
	err = s.Store.CreateTenant(ctx, t, value, newToken(t.Name, api.TokenRequest{Role: api.Admin, Name: "first"}))
	return &reply[api.NewTenant]{api.NewTenant{Tenant: showTenant(t), Token: value}}, err
}

func (s *server) updateTenant(ctx context.Context, _ string, in *tenantOrder) (*reply[api.Tenant], error) {
	if err := about(ctx, in.Name, &in.Body); err != nil {
		return nil, err
	}
	t, err := s.Store.UpdateTenant(ctx, in.Name, func(t *cluster.Tenant) error { return amend(t, &in.Body) })
	if err != nil {
		return nil, err
	}
	return &reply[api.Tenant]{showTenant(t)}, nil
}

func amend(t *cluster.Tenant, c *api.TenantChange) (err error) {
	if c.CPU != nil && *c.CPU > 0 && *c.CPU < leastCPU {
		return api.Errorf(api.BadRequest, "cpu is %g; give at least %g of a core, or 0 for no limit", *c.CPU, leastCPU)
	}
	q := &t.Quota
	setIfGiven(&q.CPU, c.CPU)
	setIfGiven(&q.Memory, c.Memory)
	setIfGiven(&q.Workers, c.Workers)
	setIfGiven(&q.Topologies, c.Topologies)
	setIfGiven(&q.Stored, c.Stored)
	setIfGiven(&q.LogRate, c.LogRate)
	setIfGiven(&q.APIRate, c.APIRate)
	if t.Grants.Paths, err = amendGrants(t.Grants.Paths, c.AllowPaths, c.RevokePaths, grant.CleanPath); err == nil {
		t.Grants.Hosts, err = amendGrants(t.Grants.Hosts, c.AllowHosts, c.RevokeHosts, grant.CleanHost)
	}
	return err
}

func setIfGiven[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// amendGrants refuses to revoke what was not granted, lest the operator think it gone.
func amendGrants(grants, allow, revoke []string, clean func(string) (string, error)) ([]string, error) {
	for i, typed := range slices.Concat(revoke, allow) {
		one, err := clean(typed)
		switch at := slices.Index(grants, one); {
		case err != nil:
			return nil, api.Errorf(api.BadRequest, "%v", err)
		case i < len(revoke) && at < 0:
			return nil, api.Errorf(api.BadRequest, "%q is not a grant of this tenant, so nothing was changed; it has %q", one, grants)
		case i < len(revoke):
			grants = slices.Delete(grants, at, at+1)
		case at < 0:
			grants = append(grants, one)
		}
	}
	if len(grants) > maxGrants {
		return nil, api.Errorf(api.BadRequest, "this would make %d grants of one kind, and the limit is %d; use wider ones", len(grants), maxGrants)
	}
	return grants, nil
}
