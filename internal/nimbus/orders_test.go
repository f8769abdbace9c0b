package nimbus

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

// storeLetters stores one for each component, in the tenant that the caller names.
func (c caller) storeLetters(topology string, components ...string) {
	var letters []engine.DeadLetter
	for _, name := range components {
		letters = append(letters, engine.DeadLetter{Time: time.Now(), Source: "numbers", Component: name, Raw: []byte("bad")})
	}
	c.succeeds(c.store.DeadLetters(cluster.Key{Tenant: cmp.Or(c.tenant, cluster.DefaultTenant), Name: topology}).Store(c.Context(), letters))
}

func TestATenantSeesNothingOfAnother(t *testing.T) {
	c := serve(t)
	mine := c.upload("x", c.module(1))
	id := decoded[api.Change](c.call("PUT /topologies/x", using("x"))).ID
	c.storeLetters("x", "step")
	_, token := c.holding(api.Viewer)
	c.call("PUT /secrets/x", api.SecretValue{Value: "value"}).ok()
	c.succeeds(c.store.PutReadings(t.Context(), []cluster.Reading{{Tenant: cluster.DefaultTenant, Start: time.Now().Truncate(time.Minute), Consumption: api.Consumption{Messages: 77}}}))
	// One name is the start of the other, as are their keys.
	for _, other := range []caller{c.as("defaul"), c.as("default2")} {
		other.call("DELETE /tokens/"+token, nil).refused(api.NotFound)
		for route, op := range c.operations() {
			path := named(strings.Replace(route, "{id}", id, 1), "x")
			switch {
			case strings.Contains(route, "/machines"), strings.Contains(route, "/tenants"), route == "PUT /state/hold":
				other.call(path, nil).refused(api.Forbidden, "operator")
			case slices.Contains([]string{"GET /whoami", "GET /tenant", "GET /tenant/holdings", "GET /metrics", "GET /tokens", "GET /usage", "GET /audit"}, route): // These are never empty.
				body := string(other.call(path, nil).ok().body)
				if slices.ContainsFunc([]string{`"default"`, token, `"x"`, `"messages":77`}, func(theirs string) bool { return strings.Contains(body, theirs) }) {
					t.Errorf("%s shows %s", route, body)
				}
			case route == "POST /tokens":
				if holder, _ := other.holding(api.Admin); len(decoded[api.Modules](holder.call("GET /modules", nil)).Modules) > 0 {
					t.Error("a token that it made sees modules")
				}
			case !strings.Contains(route, "{"):
				if body := other.call(path, nil).ok().body; !strings.Contains(string(body), ":[]}") {
					t.Errorf("%s shows %s", route, body)
				}
			case !strings.HasPrefix(route, "PUT"):
				other.call(path, leastBody(op)).refused(api.NotFound)
			}
		}
		other.call("PUT /topologies/x", using("x@"+mine.Digest)).refused(api.InvalidTopology, "nor an uploaded module")
		if theirs := other.upload("x", c.module(1)); len(theirs.UsedBy) > 0 {
			t.Errorf("the same bytes are shown as used by %v", theirs.UsedBy)
		}
		other.call("DELETE /modules/x", nil).ok()
		other.call("PUT /topologies/x", builtInsOnly).ok()
		if purged := decoded[api.Selected](other.call("POST /topologies/x/dead-letters/purge", struct{}{})); purged.Count != 0 {
			t.Errorf("it purged %d", purged.Count)
		}
		other.call("POST /topologies/x/kill", nil).ok()
	}
	c.hasHistory("x", mine.Digest)
	status, letters := decoded[api.Status](c.call("GET /topologies/x", nil)), decoded[api.DeadLetters](c.call("GET /topologies/x/dead-letters", nil))
	if status.State != api.StateStarting || len(status.Changes) != 1 || len(letters.DeadLetters) != 1 {
		t.Errorf("the first tenant's topology was touched: %+v, %+v", status, letters)
	}
}

func TestALaterOrderSupersedesAPendingOne(t *testing.T) {
	c := serve(t)
	first := decoded[api.Change](c.call("PUT /topologies/x", builtInsOnly))
	second := decoded[api.Change](c.call("PUT /topologies/x", builtInsOnly))
	c.call("POST /topologies/x/kill", nil).ok()
	for id, by := range map[string]string{first.ID: "a later deploy", second.ID: "a later kill"} {
		change := decoded[api.Change](c.call("GET /topologies/x/changes/"+id+"?wait=30", nil))
		if change.State != api.ChangeFailed || change.Error.Code != api.Superseded || !strings.Contains(change.Error.Message, by) {
			t.Errorf("got %+v, %v", change, change.Error)
		}
	}
	c.call("PUT /topologies/x", builtInsOnly).refused(api.Conflict, "being killed")
	c.call("POST /topologies/x/activate", nil).refused(api.Conflict, "being killed")
}

func TestBadOrdersChangeNothing(t *testing.T) {
	c := serve(t)
	c.call("PUT /topologies/x", builtInsOnly).ok()
	c.storeLetters("x", "out")
	for _, test := range []struct {
		route, body string
		code        api.Code
		want        string
	}{
		{"POST /topologies/x/rebalance", `{"workers": 0}`, api.BadRequest, "body.workers"},
		{"POST /topologies/x/rebalance", `{"workers": 1e30}`, api.BadRequest, "workers"},
		{"POST /topologies/x/rebalance", `{"workers": 100000}`, api.BadRequest, `cannot rebalance "x": workers is 100000`},
		{"POST /topologies/x/rebalance", `{"parallelism": {"otu": 2}}`, api.BadRequest, `"out"`},
		{"POST /topologies/x/rebalance", `{"parallelism": {"out": 0}}`, api.BadRequest, `"x": bolt "out": parallelism is 0`},
		{"POST /topologies/x/rebalance", `{"parallelism": {"out": 100000}}`, api.BadRequest, "4096"},
		{"POST /topologies/x/rollback", ``, api.Conflict, "no earlier version"},
		{"POST /topologies/x/rollback", `{"version": 7}`, api.NotFound, "no version 7"},
		{"POST /topologies/x/kill", `{"now": "yes"}`, api.BadRequest, "body.now"},
		{"POST /topologies/x/kill?now=true", ``, api.BadRequest, "now"},
		{"POST /topologies/x/dead-letters/purge", ``, api.BadRequest, "required"},
		{"POST /topologies/x/dead-letters/purge", `{"ids": []}`, api.BadRequest, "ids is empty"},
		{"POST /topologies/x/dead-letters/purge", `{"component": ""}`, api.BadRequest, "component"},
		{"POST /topologies/x/dead-letters/purge", `{"dryrun": true}`, api.BadRequest, "dryrun"},
		{"POST /topologies/x/dead-letters/purge", `{"until": "yesterday"}`, api.BadRequest, "until"},
		{"GET /topologies/x/dead-letters?after=junk", ``, api.BadRequest, "after"},
		{"GET /topologies/x/dead-letters?limit=0", ``, api.BadRequest, "limit"},
		{"GET /topologies/x/logs?after=junk", ``, api.BadRequest, "after"},
		{"GET /topologies/x/logs?tail=-1", ``, api.BadRequest, "tail"},
		{"GET /topologies/x/changes/y?wait=31", ``, api.BadRequest, "wait"},
		{"GET /topologies/x/changes/y", ``, api.NotFound, `no change "y"`},
	} {
		c.call(test.route, []byte(test.body)).refused(test.code, test.want)
	}
	status, letters := decoded[api.Status](c.call("GET /topologies/x", nil)), decoded[api.DeadLetters](c.call("GET /topologies/x/dead-letters", nil))
	if len(status.Changes) != 1 || len(letters.DeadLetters) != 1 {
		t.Errorf("it has the changes %+v, and %d dead letters", status.Changes, len(letters.DeadLetters))
	}
}

func TestOnlyTheLastVersionsAndChangesAreKept(t *testing.T) {
	c := serve(t)
	for range keptChanges + 2 {
		c.call("PUT /topologies/x", builtInsOnly).ok()
	}
	status := decoded[api.Status](c.call("GET /topologies/x", nil))
	if !slices.Equal(status.Versions, []int{13, 14, 15, 16, 17, 18, 19, 20, 21, 22}) || len(status.Changes) != keptChanges {
		t.Errorf("it keeps the versions %v and %d changes", status.Versions, len(status.Changes))
	}
}

func TestAWaitEndsWhenNimbusCloses(t *testing.T) {
	closing := make(chan struct{})
	c := serve(t, func(config *Config, _ *http.Server) { config.Closing = closing })
	id := decoded[api.Change](c.call("PUT /topologies/x", builtInsOnly)).ID
	close(closing)
	// A raw request gives up before so long a wait is over.
	route := fmt.Sprintf("GET /topologies/x/changes/%s?wait=%d", id, api.MaxWait)
	if change := decoded[api.Change](c.raw(route, "Accept: */*", "", false)); change.State != api.ChangePending {
		t.Errorf("got %+v", change)
	}
}

func TestARecordFromANewerReleaseIsNamed(t *testing.T) {
	c := serve(t)
	_, err := database.Client.Put(t.Context(), c.prefix+"/modules/default/x", `{"format": 99}`)
	c.succeeds(err)
	c.call("GET /modules/x", nil).refused(api.Internal, "format 99", "upgrade shamal")
}
