package nimbus

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/keyedtls"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/traces"
)

const tracedID measure.ID = 0xabc

// storeTrace gives a topology a past on two machines. "kept" remembers that step failed tracedID, and "gone" is down.
func (c caller) storeTrace(key cluster.Key) {
	var store traces.Store
	store.Add(measure.Events{Failures: []measure.Failure{{Time: time.Now(), Message: tracedID, Root: tracedID, Flight: 1, Component: "step", Cause: "reject"}}})
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/traces/", func(w http.ResponseWriter, r *http.Request) {
		var q traces.Question
		if json.NewDecoder(r.Body).Decode(&q) == nil {
			_ = json.NewEncoder(w).Encode(store.Answer(q))
		}
	})
	server, secret := httptest.NewUnstartedServer(routes), []byte(rand.Text())
	var err error
	server.TLS, err = keyedtls.Config(secret)
	c.succeeds(err)
	server.StartTLS()
	c.Cleanup(server.Close)
	lease, err := c.store.Lease(c.Context(), time.Minute)
	c.succeeds(err)
	c.Cleanup(lease.Abandon)
	c.succeeds(lease.PutMachine(c.Context(), &cluster.Machine{Name: "kept", Session: rand.Text(), Address: server.Listener.Addr().String(), Secret: secret}))
	c.succeeds(c.store.Edit(c.Context(), key, func(e *cluster.Edit) error {
		e.Machines = []string{"gone", "kept"}
		return nil
	}))
}

func TestTracesComeFromTheMachinesThatAnswer(t *testing.T) {
	c := serve(t)
	c.call("PUT /topologies/x", builtInsOnly).ok()
	c.storeTrace(cluster.Key{Tenant: cluster.DefaultTenant, Name: "x"})
	for query, want := range map[string]int{"": 1, "?failed=true&limit=1": 1, "?component=step": 1, "?component=other": 0} {
		if list := decoded[api.Traces](c.call("GET /topologies/x/traces"+query, nil)); len(list.Messages) != want || !slices.Equal(list.Unreachable, []string{"gone"}) {
			t.Errorf("%q lists %+v", query, list)
		}
	}
	if trace := decoded[api.Trace](c.call("GET /topologies/x/traces/"+tracedID.String(), nil)); len(trace.Attempts) != 1 || trace.LastFailure.Cause != "reject" {
		t.Errorf("the trace is %+v", trace)
	}
	c.call("GET /topologies/x/traces/1", nil).refused(api.NotFound, "0000000000000001", "did not answer (gone)")
	c.call("GET /topologies/x/traces/xyz", nil).refused(api.BadRequest, "hexadecimal")
	c.call("GET /topologies/x/traces?limit=1001", nil).refused(api.BadRequest, "limit", "1000")
}
