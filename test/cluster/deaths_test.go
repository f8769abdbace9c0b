//go:build toolchains && linux

package cluster_test

import (
	"slices"
	"syscall"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

// With two workers, the first has the spout and the second the bolt.
const twoWorkers = "--set=workers=2"

func workersAndSupervisorsDie(f *fleet) {
	f.nimbus("nimbus", longLease)
	f.supervisor("a", longLease)
	f.supervisor("b", longLease)
	n := f.deployNumbered("numbers", twoWorkers)
	first := n.awaitOn("a", "b")

	for index, worker := range first.Workers {
		n.killWorker(worker.PID)
		if now := f.status(n.name); now.Epoch != first.Epoch || now.Workers[index].Restarts != 1 {
			f.t.Fatalf("want worker %d restarted once within epoch %d, got %+v in epoch %d", index, first.Epoch, now.Workers, now.Epoch)
		}
	}

	// Its old lease outlasts the test, so only its data directory can give it back its name.
	victim, survivor := f.daemons[first.Workers[0].Machine], first.Workers[1].Machine
	orphan := f.status(n.name).Workers[0].PID
	victim.kill()
	f.awaitEnd(orphan)
	victim.line = append(victim.line, shortLease)
	join(victim)
	f.awaitStatus(n.name, "a new epoch", func(now api.Status) bool { return now.Epoch > first.Epoch })
	n.awaitOn("a", "b")

	victim.kill()
	n.awaitOn(survivor, survivor)
	n.checkNoneLost()
	if zeros := n.tally()[0]; zeros != 1 {
		f.t.Errorf("the spout did not resume from its cursor: 0 arrived %d times", zeros)
	}
}

func leadersDie(f *fleet) {
	f.nimbus("nimbus1", shortLease)
	f.nimbus("nimbus2", shortLease)
	f.supervisor("a", longLease, "--worker-timeout=10m")
	f.supervisor("b", longLease, "--worker-timeout=10m")
	n := f.deployNumbered("numbers", twoWorkers, "--set=message_timeout=10m")
	before := n.awaitOn("a", "b")

	dead := f.awaitLeader(nil)
	dead.kill()
	f.awaitLeader(dead)
	if after := n.awaitOn("a", "b"); !slices.Equal(after.Workers, before.Workers) {
		f.t.Errorf("a new leader changed the workers from %+v to %+v", before.Workers, after.Workers)
	}

	f.startNimbus(dead)
	dead = f.killLeaderDuring(n, "rebalance", n.name, "--workers=3")
	if after := f.status(n.name); after.State != api.StateRunning || len(after.Workers) != 3 {
		f.t.Fatalf("after the rebalance it is %s, with the workers %+v", after.State, after.Workers)
	}
	n.awaitFlow()

	f.startNimbus(dead)
	f.killLeaderDuring(n, "kill", n.name)
	f.checkRefused(f.try("status", n.name), 1, n.name)
	f.await("every worker to end", func() bool { return len(workersOf(f.daemons["a"]))+len(workersOf(f.daemons["b"])) == 0 })
	n.checkWhole()
}

func (f *fleet) awaitLeader(other *daemon) *daemon {
	f.t.Helper()
	return f.daemons[awaitAnswer(f.site, "/machines", "a leader", func(all api.Machines) bool {
		return all.Leader != "" && f.daemons[all.Leader] != other
	}).Leader]
}

// killLeaderDuring holds a command's drain open, by freezing the bolt's worker, from one leader to the next.
func (f *fleet) killLeaderDuring(n numbered, command ...string) (dead *daemon) {
	f.t.Helper()
	frozen := f.status(n.name).Workers[1].PID
	dead = f.awaitLeader(nil)
	// The command is waiting on the nimbus that dies.
	url := dead.awaitURL()
	f.urls = append([]string{url}, slices.DeleteFunc(f.urls, func(other string) bool { return other == url })...)
	f.signalWorker(frozen, syscall.SIGSTOP)
	wait := f.begin(command...)
	draining := func(t *cluster.Topology) bool { return t.Run != nil && t.Run.Stop == cluster.Drain }
	held := f.awaitRecord(n.name, "the drain to begin", draining)
	dead.kill()
	f.awaitLeader(dead)
	f.awaitRecord(n.name, "the same drain to be under way", func(t *cluster.Topology) bool { return draining(t) && t.Run.ID == held.Run.ID })
	f.signalWorker(frozen, syscall.SIGCONT)
	if o := wait(); o.exit != 0 {
		f.t.Fatalf("%v exited with %d:\n%s", command, o.exit, o.stderr)
	}
	return dead
}

func noNimbusIsUp(f *fleet) {
	nimbus := f.nimbus("nimbus", shortLease)
	a, b := f.supervisor("a", longLease), f.supervisor("b", longLease)
	drained, hurt := f.deployNumbered("drained", twoWorkers, "--set=message_timeout=10m"), f.deployNumbered("hurt")
	drained.awaitOn("a", "b")
	worker := f.status(hurt.name).Workers[0].PID

	nimbus.kill()
	f.await("the leader's lease to run out", func() bool {
		leader, err := f.store.Leader(f.t.Context())
		return err == nil && leader == ""
	})
	drained.awaitFlow()
	hurt.killWorker(worker)

	a.signal(syscall.SIGTERM)
	b.stop()
	if exit := a.wait(); exit != 0 {
		f.t.Fatalf("a exited with %d", exit)
	}
	drained.checkWhole()
	hurt.checkWhole()

	join(a)
	join(b)
	f.startNimbus(nimbus)
	drained.awaitOn("a", "b")
	hurt.awaitFlow()
	drained.checkExactlyOnce()
	hurt.checkNoneLost()
}
