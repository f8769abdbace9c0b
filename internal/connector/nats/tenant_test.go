//go:build toolchains

package nats_test

import (
	"fmt"
	"testing"

	"github.com/shamal-stream/shamal/internal/connector"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/topology"
)

func TestEachTenantHasADefaultConsumerOfItsOwn(t *testing.T) {
	r := plainRig(t)
	file := "name: v1.0\n" + connectortest.SpoutFile("nats", fmt.Sprintf("{servers: %q, stream: %s}", r.server.Address, r.stream))
	for tenant, consumer := range map[string]string{"north": "shamal+north+v1~0+s", "south": "shamal+south+v1~0+s"} {
		parsed, err := topology.Parse(file, "topology.yaml", t.TempDir(), nil)
		r.must(err)
		parsed.Tenant = tenant
		definition, err := connector.Define(parsed, &parsed.Components[0], grant.NewGate(nil))
		r.must(err)
		spout, err := definition.OpenSpout(t.Context(), connectortest.Task())
		r.must(err)
		r.want(r.Describe(r.stream, consumer).Name, consumer)
		r.must(spout.Close())
	}
}
