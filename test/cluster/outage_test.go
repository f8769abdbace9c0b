//go:build toolchains && linux

package cluster_test

import (
	"syscall"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
)

// etcdFails has the default leases, which the outage outlasts.
func etcdFails(t *testing.T) {
	s := newSite(t)
	f := newFleet(s, newEnsemble(s))
	nimbus, a, b := f.nimbus("nimbus"), f.supervisor("a"), f.supervisor("b")
	n := f.deployNumbered("numbers", twoWorkers)
	n.awaitFlow()

	f.etcd.leader(s).kill()
	n.awaitFlow()
	last := f.etcd.leader(s)
	f.run("rebalance", n.name, "--workers=3")
	n.awaitFlow()
	before := f.status(n.name)

	last.kill()
	a.awaitLog("cannot announce this machine")
	b.awaitLog("cannot announce this machine")
	nimbus.awaitLog("no longer the leader")
	refusal := f.begin("list")
	n.awaitFlow()
	n.killWorker(before.Workers[0].PID)
	f.checkRefused(refusal(), 1, "etcd is unavailable")

	f.etcd.revive()
	f.awaitMachine("a", api.MachineReady)
	f.awaitMachine("b", api.MachineReady)
	f.run("rebalance", n.name, "--workers=2")
	n.awaitFlow()

	before = f.status(n.name)
	for _, d := range append([]*daemon{nimbus, a, b}, f.etcd.members...) {
		d.kill()
	}
	for _, worker := range before.Workers {
		f.awaitEnd(worker.PID)
	}
	// What needs etcd comes up before it does.
	a.start()
	b.start()
	nimbus.start()
	f.etcd.revive()
	f.urls = []string{nimbus.awaitURL()}
	n.awaitFlow()
	n.checkNoneLost()
	if zeros := n.tally()[0]; zeros != 1 {
		t.Errorf("the spout did not resume from its cursor: 0 arrived %d times", zeros)
	}
}

// etcdMemberGoesSilent is a member whose machine loses power: nobody's connection to it is closed.
func etcdMemberGoesSilent(t *testing.T) {
	s := newSite(t)
	f := newFleet(s, newEnsemble(s))
	f.nimbus("nimbus")
	for _, name := range []string{"a", "b", "c"} {
		f.supervisor(name)
	}
	n := f.deployNumbered("numbers", "--set=workers=3")
	before := n.awaitOn("a", "b", "c")

	f.etcd.leader(s).signal(syscall.SIGSTOP)
	// At 100 a second, these take longer than a lease and an election.
	enough := len(n.tally()) + 1000
	f.await("the flow to outlast the leases", func() bool { return n.reach() > enough })
	if after := f.status(n.name); after.Epoch != before.Epoch || after.State != api.StateRunning {
		t.Errorf("it was running in epoch %d, and is %s in epoch %d: %s", before.Epoch, after.State, after.Epoch, after.Reason)
	}
	f.run("rebalance", n.name, "--workers=2")
	n.awaitFlow()
	n.checkExactlyOnce()
}
