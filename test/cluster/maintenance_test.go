//go:build toolchains && linux

package cluster_test

import (
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/internal/api"
)

func machinesComeAndGo(f *fleet) {
	f.nimbus("nimbus", longLease)
	n := f.deployNumbered("numbers", twoWorkers, "--no-wait")
	if reason := f.awaitState(n.name, api.StateUnplaced).Reason; !strings.Contains(reason, "supervisor") {
		f.t.Errorf("it is unplaced because %q", reason)
	}
	a := f.supervisor("a", longLease)
	first := n.awaitOn("a", "a")

	twin := f.prepare("supervisor", "twin", "--name=a", "--lease=2s")
	twin.start()

	f.checkRefused(f.try("machine", "drain", "a"), 1, "a is stuck")
	f.awaitMachine("a", api.MachineDraining)
	if exit := twin.wait(); exit != 1 || !strings.Contains(twin.log(), "give each a --name of its own") {
		f.t.Errorf("a second supervisor of one name exited with %d:\n%s", exit, twin.log())
	}
	if now := n.awaitOn("a", "a"); !slices.Equal(now.Workers, first.Workers) {
		f.t.Errorf("the workers had nowhere to go, yet changed from %+v to %+v", first.Workers, now.Workers)
	}

	b := f.supervisor("b", longLease)
	f.run("machine", "drain", "a")
	f.awaitMachine("a", api.MachineDrained)
	n.awaitOn("b", "b")
	f.await("a's workers to end", func() bool { return len(workersOf(a)) == 0 })
	a.stop()
	f.awaitMachine("a", api.MachineDown)
	join(a)
	f.awaitMachine("a", api.MachineDrained)
	f.run("machine", "resume", "a")
	f.awaitMachine("a", api.MachineReady)

	b.stop()
	if on := machinesOf(f.status(n.name)); !slices.Equal(on, []string{"a", "a"}) {
		f.t.Errorf("b ended before its workers had moved: they are on %q", on)
	}
	n.awaitOn("a", "a")

	a.stop()
	f.awaitState(n.name, api.StateUnplaced)
	n.checkWhole()
	join(b)
	n.awaitOn("b", "b")
	n.checkExactlyOnce()
}

func changesUnderLoad(f *fleet) {
	f.nimbus("nimbus", longLease)
	f.supervisor("a", longLease)
	f.supervisor("b", longLease)
	shape := []string{twoWorkers, "--set=spouts.numbers.config.rate=1000", "--set=bolts.out.tasks=4"}
	n := f.deployNumbered("numbers", shape...)
	n.awaitOn("a", "b")

	f.deployNumbered(n.name, append(shape, "--set=spouts.numbers.config.fields.edition=second")...)
	n.awaitOn("a", "b")
	if !strings.Contains(f.read("numbers.jsonl"), `"edition":"second"`) {
		f.t.Error("nothing came from the second version")
	}

	f.run("rebalance", n.name, "--workers=4", "--parallelism=out=4")
	if out := n.awaitOn("a", "a", "b", "b").Bolts["out"]; out.Executors != 4 {
		f.t.Errorf("the bolt has %d executors", out.Executors)
	}
	f.run("rebalance", n.name, "--workers=2")
	n.awaitFlow()

	n.checkExactlyOnce()
	if spout, arrived := f.status(n.name).Spouts["numbers"], len(n.tally()); int(spout.Emitted) != arrived || int(spout.Acked) != arrived {
		f.t.Errorf("%d numbers arrived, and the counts are %+v", arrived, spout)
	}
}
