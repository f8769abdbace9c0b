//go:build toolchains && linux

package cluster_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
)

func TestRepliesCrossMachinesAndTheURLOutlastsAMove(t *testing.T) {
	t.Parallel()
	f := newFleet(newSite(t), newEnsemble(newSite(t)))
	first := f.nimbus("first", longLease)
	machines := map[string]*daemon{}
	for _, name := range []string{"a", "b"} {
		machines[name] = f.supervisor(name, longLease, "--max-workers=1")
	}
	h := f.newHook("sesame")
	h.deploy()
	if on := machinesOf(f.status("hook")); !slices.Equal(slices.Sorted(slices.Values(on)), []string{"a", "b"}) {
		t.Fatalf("the workers are on %q", on)
	}
	h.answersEach()

	machines["c"] = f.supervisor("c", longLease, "--max-workers=1")
	f.run("machine", "drain", "a")
	f.awaitStatus("hook", "the move", func(s api.Status) bool { return s.State == api.StateRunning && slices.Contains(machinesOf(s), "c") })
	h.answersEach()

	h.url = strings.Replace(h.url, first.awaitURL(), f.nimbus("second", longLease).awaitURL(), 1)
	h.answersEach()

	held := h.hold()
	machines["b"].kill()
	machines["c"].kill()
	h.gets(held, `^503 .*machine was lost`)
	close(h.release)
	join(machines["b"])
	join(machines["c"])
	h.awaitAnswers()
}
