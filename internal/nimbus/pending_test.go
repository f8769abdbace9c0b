package nimbus

import (
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

func TestOrdersThatWaitForAnUnplacedPlanSaySo(t *testing.T) {
	top := &cluster.Topology{Want: cluster.Plan{ID: "new"}, Run: &cluster.Run{Plan: cluster.Plan{ID: "old"}}, Unplaced: "no room"}
	for action, want := range map[string]string{cluster.ActionActivate: "no room", cluster.ActionReplay: "no room", cluster.ActionDeactivate: ""} {
		if got := showChange(top, &cluster.Change{Change: api.Change{Action: action, State: api.ChangePending}}).Unplaced; got != want {
			t.Errorf("%s waits for %q, want %q", action, got, want)
		}
	}
}

func TestRepeatedOrdersDoNotPushOutAPendingDeploy(t *testing.T) {
	c := serve(t)
	id := decoded[api.Change](c.call("PUT /topologies/x", builtInsOnly)).ID
	for range keptChanges {
		c.call("POST /topologies/x/activate", nil).ok()
	}
	c.call("GET /topologies/x/changes/"+id, nil).ok()
}
