package nimbus

import (
	"maps"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
)

func TestWhoamiGivesTheTenantAndTheRole(t *testing.T) {
	c := serve(t)
	viewer, _ := c.as("acme").holding(api.Viewer)
	for want, who := range map[api.Whoami]caller{
		{Tenant: "default", Role: "operator"}: c,
		{Tenant: "acme", Role: "operator"}:    c.naming("acme"),
		{Tenant: "acme", Role: api.Viewer}:    viewer,
	} {
		if got := decoded[api.Whoami](who.call("GET /whoami", nil)); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestHoldingsAreTheTenantsOwn(t *testing.T) {
	c := serve(t)
	acme := c.as("acme")
	c.as("acme2").call("PUT /topologies/theirs", sized(4, "1GiB")).ok()
	acme.call("PUT /topologies/a", sized(2, "512MiB")).ok()
	acme.call("PUT /topologies/b", sized(1, "256MiB")).ok()
	_, err := c.store.PutModule(t.Context(), "acme", "x", make([]byte, 5000), 0)
	c.succeeds(err)
	want := api.Holdings{Topologies: 2, Workers: 3, Memory: 1280 << 20, Stored: 5000}
	if got := decoded[api.Holdings](acme.call("GET /tenant/holdings", nil)); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestSourcePinsOnlyTheModulesThatTheFileDoesNotName(t *testing.T) {
	c := serve(t)
	version, err := c.store.PutModule(t.Context(), "default", "x", c.module(0), 0)
	c.succeeds(err)
	fromFile := using("step.wasm")
	fromFile.Modules = map[string]string{"step": "x@" + version.Digest}
	for name, sent := range map[string]api.Deploy{"named": using("x"), "file": fromFile} {
		c.call("PUT /topologies/"+name, sent).ok()
		got := decoded[api.Deploy](c.call("GET /topologies/"+name+"/source", nil))
		if got.Source != sent.Source || !maps.Equal(got.Modules, sent.Modules) {
			t.Errorf("%s: got %+v, want %+v", name, got, sent)
		}
		c.call("PUT /topologies/"+name, got).ok()
	}
}
