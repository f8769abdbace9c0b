// Package conformance holds an SDK to the ABI, by calling the guests of
// docs/conformance.md as the engine would and checking all that they answer.
// It knows nothing of any language, nor of topologies.
package conformance

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/wasmhost"
)

// Guest is one of the modules that an SDK's author writes.
type Guest string

// The guests.
const (
	Basic Guest = "basic"
	Rich  Guest = "rich"
	Spout Guest = "spout"
	HTTP  Guest = "http"
	State Guest = "state"
)

// Result is the outcome of one check.
type Result struct {
	Check string
	// Fault is one line that says what was wanted and what came, or "" if the check passed.
	Fault string
}

// check gets a trial of its own, so that one fault does not cause others.
type check struct {
	name string
	run  func(*trial)
}

// Run makes every check of a guest, and reports each as it ends. Values are
// msgpack encodings to send beside the built-in ones. An error is that of ctx.
func Run(ctx context.Context, guest Guest, module *wasmhost.Module, values [][]byte, report func(Result)) error {
	for _, c := range checksOf(guest, values) {
		t := &trial{ctx: ctx, module: module, guest: guest, task: newTask()}
		t.run(c)
		if err := ctx.Err(); err != nil {
			return err
		}
		report(Result{Check: c.name, Fault: strings.Join(strings.Fields(t.fault), " ")})
	}
	return nil
}

func checksOf(guest Guest, values [][]byte) []check {
	shared := []check{{"describe", checkDescribe}, {"refuse to open", checkRefusal}, {"close", checkClose}}
	switch guest {
	case Basic:
		return slices.Concat(shared, basicChecks(), fieldChecks(), limitChecks(), valueChecks(values))
	case Rich:
		return slices.Concat(shared, richChecks())
	case State:
		return slices.Concat(shared, stateChecks())
	case HTTP:
		return slices.Concat(shared, httpChecks())
	}
	return slices.Concat(shared, spoutChecks())
}

func (g Guest) kind() component.Kind {
	if g == Spout {
		return component.KindSpout
	}
	return component.KindBolt
}

func checkDescribe(t *trial) {
	want := component.Description{Kind: t.guest.kind(), Streams: []component.Stream{{Name: "default"}, {Name: "side", Fields: []string{"value"}}}}
	want.Stateful = t.guest == State
	if got := t.define(nil).Description; fmt.Sprint(got) != fmt.Sprint(want) {
		t.failf("want %+v, got %+v", want, got)
	}
}

func checkRefusal(t *trial) {
	const why = "not today, café"
	t.wantError(t.tryOpen(fields("refuse", why, "count", 1)), why)
}

func checkClose(t *trial) {
	t.open(fields("count", 1))
	t.close()
	t.want(logged("info", "closed"))
}
