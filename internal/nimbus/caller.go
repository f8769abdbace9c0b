package nimbus

import (
	"context"

	"github.com/shamal-stream/shamal/internal/api"
)

// callerRoutes tell a client that has only a token, such as the web UI, what it may do and what it has.
func (s *server) callerRoutes() {
	route(s, "GET /whoami", needing(api.Viewer, "whoami", "Show the token's tenant and role"), whoami)
	route(s, "GET /tenant/holdings", needing(api.Viewer, "get-holdings", "Show what counts against the tenant's quota"),
		func(ctx context.Context, tenant string, _ *struct{}) (*reply[api.Holdings], error) {
			held, err := s.Store.Holdings(ctx, tenant)
			return &reply[api.Holdings]{held}, err
		})
	// A file may have a password written into it, so a viewer may not read it.
	route(s, "GET /topologies/{name}/source", needing(api.Deployer, "get-source", "Show a request that would deploy the running version again"), s.getSource)
}

func whoami(ctx context.Context, tenant string, _ *struct{}) (*reply[api.Whoami], error) {
	who := callerOf(ctx)
	if who.Operator {
		return &reply[api.Whoami]{api.Whoami{Tenant: tenant, Role: operator}}, nil
	}
	return &reply[api.Whoami]{api.Whoami{Tenant: tenant, Role: who.Role}}, nil
}

// getSource gives modules only for components whose module key does not name their upload, as when it was a file.
func (s *server) getSource(ctx context.Context, tenant string, in *TopologyPath) (*reply[api.Deploy], error) {
	t, err := s.existing(ctx, in.key(tenant))
	if err != nil {
		return nil, err
	}
	v, parsed, err := s.load(ctx, t, shownPlan(t).Version, nil)
	if err != nil {
		return nil, err
	}
	deploy := api.Deploy{Source: string(v.Source), File: v.File, Dir: v.Dir, Set: v.Set, Modules: map[string]string{}, Inactive: !t.Active}
	for _, c := range parsed.Components {
		written, _, _ := api.ParseModuleRef(c.ModuleAsWritten)
		if uploaded, _, _ := api.ParseModuleRef(v.Modules[c.Name]); uploaded != written {
			deploy.Modules[c.Name] = v.Modules[c.Name]
		}
	}
	return &reply[api.Deploy]{deploy}, nil
}
