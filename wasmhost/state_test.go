package wasmhost_test

import (
	"slices"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/state"
	"github.com/shamal-stream/shamal/wasmhost"
)

// keeper opens testdata/keeper.wat, which does as the first letter of each order says.
func keeper(t *testing.T, options wasmhost.Options, stateful bool) (component.Bolt, *engine) {
	e := newEngine()
	if e.task.Keys = [][]string{{"do"}}; stateful {
		scratch := must(state.InMemory(time.Now))(t)
		t.Cleanup(func() { succeeds(t, scratch.Close()) })
		e.task.State = scratch
	}
	return e.bolt(t, fixture(t, "keeper"), options), e
}

func TestAGuestThatMisusesStateIsStopped(t *testing.T) {
	for order, want := range map[string]string{
		"bad value":    "not one msgpack value",
		"ttl":          "-1 ms to live",
		"name":         "the name of a cell has 65536 bytes",
		"outside":      "outside its memory",
		"position":     "its position is 7, in a batch of 1",
		"walk":         "only in tick, drain and finish",
		"many writes":  "one input may write and overwrite",
		"getting ever": "no progress on one tuple",
	} {
		t.Run(order, func(t *testing.T) {
			options := wasmhost.Options{}
			if order == "getting ever" {
				options = hurried(options)
			}
			bolt, e := keeper(t, options, true)
			fails(t, bolt.Execute(orders(1, order), e), want)
		})
	}
	bolt, e := keeper(t, wasmhost.Options{}, false)
	fails(t, bolt.Execute(orders(1, "fine"), e), "without declaring")
	bolt, e = keeper(t, wasmhost.Options{}, true)
	succeeds(t, bolt.Execute(orders(1, "fine"), e))
	fails(t, bolt.Drain(e), "with no current key")
}

func TestWalkingTheSameKeysAgainIsNotProgress(t *testing.T) {
	bolt, e := keeper(t, hurried(wasmhost.Options{}), true)
	succeeds(t, bolt.Execute(orders(1, "fine"), e))
	fails(t, bolt.Tick(e), "no progress in tick")
}

func TestAWalkLeavesOutKeysOfAnotherGrouping(t *testing.T) {
	bolt, e := keeper(t, wasmhost.Options{}, true)
	for i, order := range []string{"fine", "fair"} {
		succeeds(t, bolt.Execute(orders(component.ID(i+1), order), e))
	}
	other, _ := component.AppendCellKey(nil, nil, nil)
	succeeds(t, e.task.State.Put(other, []byte{1}, 0))
	succeeds(t, bolt.Finish(e))
	equal(t, slices.Sorted(slices.Values(e.events)), []string{`emit 0 -1 [] {"do":"fair"}`, `emit 0 -1 [] {"do":"fine"}`})
}
