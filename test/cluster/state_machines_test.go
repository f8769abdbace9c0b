//go:build toolchains && linux

package cluster_test

import "syscall"

func stateMovesWhenAMachineDies(f *fleet) {
	f.nimbus("nimbus", longLease, "--check-timeout=1h")
	f.supervisor("a", shortLease, "--check-timeout=1h", "--worker-timeout=10m")
	f.supervisor("b", shortLease, "--check-timeout=1h", "--worker-timeout=10m")
	c := f.tallied("tallied", guestModule(f.t))
	f.compiling("deploy", f.path("tallied.yaml"))
	c.feed()

	// The machine is only presumed dead, and wakes with state that is out of date.
	first := f.status(c.name)
	frozen := f.daemons[first.Workers[1].Machine]
	frozen.signal(syscall.SIGSTOP)
	c.feed()
	frozen.signal(syscall.SIGCONT)
	frozen.awaitLog("fenced")
	c.feed()

	f.awaitMachine(frozen.name, "ready")
	f.daemons[first.Workers[0].Machine].kill()
	c.feed()
	if now := f.status(c.name); now.Workers[0].Machine != frozen.name {
		f.t.Errorf("the workers are %+v", now.Workers)
	}
}
