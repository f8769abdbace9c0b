package machine

import (
	"errors"
	"testing"

	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/topology"
)

func TestAMountThatLostItsGrantAsksForNoMoreThanItself(t *testing.T) {
	mounting := &topology.Topology{Components: []topology.Component{{Mounts: map[string]string{"/m": "/srv/acme"}}}}
	s := &share{tenant: new(tenant), grants: &grant.Grants{Paths: []string{"/srv/acme"}}, paths: pathsOf(mounting)}
	s.tenant.record.Store(new(cluster.Tenant))
	err := s.followGrants(nil)
	if refusal, ok := errors.AsType[*grant.Refusal](err); !ok || refusal.Flag != "--allow-path /srv/acme" {
		t.Errorf("got %v", err)
	}
}
