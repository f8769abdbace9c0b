package nimbus

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/advise"
	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

var elastic = cluster.Key{Tenant: cluster.DefaultTenant, Name: "elastic"}

// deployElastic takes the bolt's keys.
func (c caller) deployElastic(keys string) {
	c.Helper()
	source := fmt.Sprintf("spouts: {numbers: {uses: generate}}\nbolts: {out: {uses: stdout, inputs: [{from: numbers}], %s}}\n", keys)
	c.call("PUT /topologies/elastic", api.Deploy{Source: source}).ok()
}

// settleElastic does the leader's part, and returns the record and the bolt's executors.
func (c caller) settleElastic() (*cluster.Topology, int) {
	c.Helper()
	c.succeeds(c.store.Edit(c.Context(), elastic, func(e *cluster.Edit) error {
		e.Settled, e.Run = e.Want, &cluster.Run{Plan: e.Want, Opened: true, Active: true, Since: time.Now().UTC()}
		for i := range e.Changes {
			e.Changes[i].State = api.ChangeDone
		}
		return nil
	}))
	t, err := c.store.Topology(c.Context(), elastic)
	c.succeeds(err)
	_, parsed, err := (&server{Config: Config{Store: c.store}}).load(c.Context(), t, t.Want.Version, t.Want.Shape)
	c.succeeds(err)
	return t, parsed.Components[1].Parallelism
}

func TestADeployKeepsWhatAutoscaleHasGiven(t *testing.T) {
	c := serve(t)
	for _, step := range []struct {
		keys            string
		want, rebalance int
	}{
		{"autoscale: {min: 2, max: 8}", 2, 6},
		{"autoscale: {min: 2, max: 8}, tasks: 3", 6, 0},
		{"autoscale: {max: 4}", 4, 0},
		{"autoscale: {max: 4}, parallelism: 3", 3, 4},
		{"parallelism: 3", 3, 5},
		{"autoscale: {max: 8}, parallelism: 3", 3, 0},
		{"autoscale: {max: 8}, parallelism: 9", 8, 0},
	} {
		c.deployElastic(step.keys)
		if _, got := c.settleElastic(); got != step.want {
			t.Errorf("a deploy with %s has %d executors, want %d", step.keys, got, step.want)
		}
		if step.rebalance > 0 {
			c.call("POST /topologies/elastic/rebalance", api.Rebalance{Parallelism: map[string]int{"out": step.rebalance}}).ok()
			c.settleElastic()
		}
	}
}

func TestAStepIsTakenOnceAndYieldsToAUser(t *testing.T) {
	c := serve(t)
	s, step := &server{Config: Config{Store: c.store}}, advise.Step{Bolt: "out", From: 1, To: 4, Why: "it is busy"}
	c.deployElastic("autoscale: {max: 8}")
	seen, _ := c.settleElastic()
	c.succeeds(s.takeStep(t.Context(), seen, step))
	if err := s.takeStep(t.Context(), seen, step); !errors.Is(err, errOvertaken) {
		t.Errorf("a second nimbus got %v", err)
	}
	seen, executors := c.settleElastic()
	c.call("POST /topologies/elastic/deactivate", nil).ok()
	if err := s.takeStep(t.Context(), seen, step); !errors.Is(err, errOvertaken) {
		t.Errorf("a step after a user's order got %v", err)
	}
	entries := decoded[api.Audit](c.call("GET /audit", nil)).Entries
	if executors != 4 || len(entries) != 3 || entries[1].Token != "autoscale" || entries[1].Detail != "out from 1 to 4 executors, since it is busy" {
		t.Errorf("it has %d executors, and the audit log is %+v", executors, entries)
	}
}

func TestOnlyASteadyTopologyWithAutoscaleIsWatched(t *testing.T) {
	c := serve(t)
	c.deployElastic("parallelism: 2")
	if plain, _ := c.settleElastic(); isScalable(plain) || isScalable(nil) {
		t.Error("one without autoscale is watched")
	}
	c.deployElastic("autoscale: {max: 8}")
	steady, _ := c.settleElastic()
	if !isScalable(steady) {
		t.Error("a steady one is not watched")
	}
	for name, change := range map[string]func(*cluster.Topology){
		"inactive":   func(t *cluster.Topology) { t.Active = false },
		"changing":   func(t *cluster.Topology) { t.Want.ID = "another" },
		"moving":     func(t *cluster.Topology) { t.Next = t.Run },
		"draining":   func(t *cluster.Topology) { t.Run.Stop = cluster.Drain },
		"restarting": func(t *cluster.Topology) { t.Run = nil },
		"finished":   func(t *cluster.Topology) { t.Finished = t.Want.ID },
		"killed":     func(t *cluster.Topology) { t.Kill = cluster.Drain },
		"replaying":  func(t *cluster.Topology) { t.Changes[0].State = api.ChangePending },
	} {
		changed := steady.Clone()
		if change(changed); isScalable(changed) {
			t.Errorf("one that is %s is watched", name)
		}
	}
}

func TestTheCooldownStartsFromTheRecord(t *testing.T) {
	started := time.Unix(1e9, 0)
	for _, c := range []struct {
		action, state string
		ordered, want time.Duration
	}{
		{cluster.ActionDeploy, api.ChangeDone, -time.Second, 0},
		{cluster.ActionActivate, api.ChangeDone, time.Hour, time.Hour},
		{cluster.ActionRebalance, api.ChangeFailed, -time.Second, 9 * time.Minute},
	} {
		last := cluster.Change{Change: api.Change{Action: c.action, State: c.state, Ordered: started.Add(c.ordered)}}
		record := &cluster.Topology{Want: cluster.Plan{Cooldown: time.Minute}, Run: &cluster.Run{Since: started}, Changes: []cluster.Change{last}}
		if got := lastChanged(record).Sub(started); got != c.want {
			t.Errorf("after a %s that is %s it starts at %s, want %s", c.action, c.state, got, c.want)
		}
	}
}
