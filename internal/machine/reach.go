package machine

import (
	"context"
	"fmt"
	"slices"

	"github.com/shamal-stream/shamal/internal/connector"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/secret"
	"github.com/shamal-stream/shamal/internal/supervisor"
	"github.com/shamal-stream/shamal/internal/topology"
)

// resolveSecrets puts their values into t, and from then on keeps them out of what the share says.
func (s *share) resolveSecrets(ctx context.Context, t *topology.Topology) error {
	names := t.SecretNames()
	if len(names) == 0 {
		return nil
	}
	config := &s.machine.config
	stored, err := config.Store.Secrets(ctx, s.key.Tenant)
	if err != nil {
		return err
	}
	values := map[string]string{}
	for _, one := range stored {
		if slices.Contains(names, one.Name) {
			if values[one.Name], err = config.Keyring.Open(s.key.Tenant, one.Name, one.Sealed); err != nil {
				return err
			}
		}
	}
	lookup := func(name string) (string, bool) { value, set := values[name]; return value, set }
	if err := t.CheckSecrets(func(name string) bool { _, set := lookup(name); return set }, "set it with `shamal secret set`"); err != nil {
		return err
	}
	s.redactor = secret.NewRedactor(values)
	return t.ResolveSecrets(lookup)
}

// pathsOf has the files and directories that a topology names.
func pathsOf(t *topology.Topology) (paths []string) {
	for _, c := range t.Components {
		for _, dir := range c.Mounts {
			paths = append(paths, dir+"/") // so that a refusal asks for it, and not for its parent
		}
		if path := connector.FilePath(&c); path != "" {
			paths = append(paths, t.Abs(path))
		}
	}
	return paths
}

// followGrants tells the workers of a change. A path that is taken away stops
// them instead, since a file that is open would stay open.
func (s *share) followGrants(group *supervisor.Group) error {
	now := s.tenant.record.Load().Allowed()
	if now == nil || slices.Equal(now.Paths, s.grants.Paths) && slices.Equal(now.Hosts, s.grants.Hosts) {
		return nil
	}
	for _, path := range s.paths {
		if s.grants.CoversPath(path) && !now.CoversPath(path) {
			return fmt.Errorf("a grant was taken away: %w", grant.NewGate(now).CheckFile(path))
		}
	}
	s.grants = now
	group.SetGrants(now)
	return nil
}
