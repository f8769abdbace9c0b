package client

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
)

// inTurn gives each request to the next handler, and the rest to the last.
func inTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	var turn atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		handlers[min(int(turn.Add(1)), len(handlers))-1](w, r)
	}
}

func pending(action string) api.Change {
	return api.Change{ID: "7", Action: action, State: api.ChangePending}
}

func TestAwaitRidesOutAnOutage(t *testing.T) {
	unplaced, done := pending("deploy"), pending("deploy")
	unplaced.Unplaced, done.State = "no room", api.ChangeDone
	c := connect(t, serve(t, inTurn(hangUp, unavailable, answer(unplaced), answer(done))).URL)
	outages := 0
	c.retrying = func(error) { outages++ }
	var seen []api.Change
	got, err := c.Await(t.Context(), "t", pending("deploy"), func(change api.Change) { seen = append(seen, change) })
	if err != nil || got != done || !slices.Equal(seen, []api.Change{unplaced}) || outages != 1 {
		t.Errorf("got %+v, %v after %+v and %d outages", got, err, seen, outages)
	}
}

func TestAwaitEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("interrupted")
	c := connect(t, stoppedServer())
	c.retrying = func(error) { cancel(cause) }
	if got, err := c.Await(ctx, "t", pending("deploy"), nil); !errors.Is(err, cause) || got != pending("deploy") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOnlyAKillIsDoneWhenItsTopologyIsGone(t *testing.T) {
	c := connect(t, serve(t, notFound).URL)
	if got, err := c.Await(t.Context(), "t", pending("kill"), nil); err != nil || got.State != api.ChangeDone {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := c.Await(t.Context(), "t", pending("deploy"), nil); !hasCode(err, api.NotFound) {
		t.Errorf("the error is %v", err)
	}
}

func TestFollowLogsGoesOnWhereItWas(t *testing.T) {
	stretch := func(query, text string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery != query {
				t.Errorf("the query is %s, want %s", r.URL.RawQuery, query)
			}
			answer(api.Logs{Lines: []api.LogLine{{Text: text}}, Next: text})(w, r)
		}
	}
	c := connect(t, serve(t, inTurn(stretch("tail=3", "a"), unavailable, hangUp, stretch("after=a&wait=20", "b"), notFound)).URL)
	text := ""
	visit := func(logs api.Logs) error {
		text += logs.Lines[0].Text
		return nil
	}
	if err := c.FollowLogs(t.Context(), "t", 3, visit); err != nil || text != "ab" {
		t.Errorf("got %q, %v", text, err)
	}
	// A wrong name or server is not waited for.
	wantError(t, c.FollowLogs(t.Context(), "t", 3, visit), "no such topology")
	wantError(t, connect(t, stoppedServer()).FollowLogs(t.Context(), "t", 3, visit), "cannot reach")
}

func TestAwaitDrained(t *testing.T) {
	in := func(state string) http.HandlerFunc {
		return answer(api.Machines{Machines: []api.Machine{{Name: "other", State: api.MachineDrained}, {Name: "a", State: state}}})
	}
	c := connect(t, serve(t, inTurn(in(api.MachineDraining), unavailable, in(api.MachineDrained), in(api.MachineReady))).URL)
	seen := 0
	progress := func(api.Machine) { seen++ }
	if err := c.AwaitDrained(t.Context(), "a", progress); err != nil || seen != 1 {
		t.Errorf("got %v after %d reports", err, seen)
	}
	wantError(t, c.AwaitDrained(t.Context(), "a", progress), "was resumed")
	wantError(t, c.AwaitDrained(t.Context(), "b", progress), "left the cluster")
}
