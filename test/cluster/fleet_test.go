//go:build toolchains && linux

package cluster_test

import (
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
)

// TestSeparateProcesses runs its scenarios side by side. They mostly wait, so
// it runs more at once than t.Parallel would. Those that leave etcd whole share one.
func TestSeparateProcesses(t *testing.T) {
	t.Parallel()
	shared := newEnsemble(newSite(t))
	onShared := func(scenario func(*fleet)) func(*testing.T) {
		return func(t *testing.T) { scenario(newFleet(newSite(t), shared)) }
	}
	var running sync.WaitGroup
	defer running.Wait()
	room := make(chan struct{}, 4)
	for _, scenario := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"modules and dead letters are in S3", onShared(blobsInS3)},
		{"etcd loses its leader, its quorum, then everything", etcdFails},
		{"a member of etcd goes silent", etcdMemberGoesSilent},
		{"state moves when a machine dies", onShared(stateMovesWhenAMachineDies)},
		{"the nimbus leader dies", onShared(leadersDie)},
		{"workers and supervisors die", onShared(workersAndSupervisorsDie)},
		{"machines join, drain and leave", onShared(machinesComeAndGo)},
		{"no nimbus is up", onShared(noNimbusIsUp)},
		{"a silent machine leaves a gap in the metrics", onShared(silentMachineLeavesAGap)},
		{"changes under load repeat nothing", onShared(changesUnderLoad)},
	} {
		room <- struct{}{}
		running.Go(func() {
			defer func() { <-room }()
			t.Run(scenario.name, scenario.run)
		})
	}
}

const (
	// A daemon has a lease that outlasts any wait, unless its test needs that to run out.
	longLease  = "--lease=10m"
	shortLease = "--lease=3s"
)

// fleet is a cluster of separate nimbus and supervisor processes.
type fleet struct {
	*site
	etcd  *ensemble
	store *cluster.Store
	// flags go to every daemon, and come before its own, which outweigh them.
	flags   []string
	daemons map[string]*daemon
}

func newFleet(s *site, etcd *ensemble) *fleet {
	prefix := "/" + rand.Text()
	s.token = rand.Text()
	s.write("admin.token", s.token)
	return &fleet{
		site: s, etcd: etcd, store: cluster.New(etcd.client, prefix, nil), daemons: map[string]*daemon{},
		flags: []string{"--etcd", strings.Join(etcd.urls, ","), "--etcd-prefix", prefix, "--blobs", s.path("blobs")},
	}
}

func (f *fleet) prepare(role, name string, flags ...string) *daemon {
	f.daemons[name] = f.daemon(role, name, slices.Concat(f.flags, flags)...)
	return f.daemons[name]
}

func (f *fleet) nimbus(name string, flags ...string) *daemon {
	f.t.Helper()
	d := f.prepare("nimbus", name, append([]string{"--listen", "127.0.0.1:0", "--admin-token-file", f.path("admin.token")}, flags...)...)
	d.line = slices.Concat(f.through, d.line)
	f.startNimbus(d)
	return d
}

// startNimbus leaves the site with the URLs of those that are up.
func (f *fleet) startNimbus(d *daemon) {
	f.t.Helper()
	d.start()
	d.awaitURL()
	f.urls = nil
	for _, other := range f.daemons {
		if other.running() && slices.Contains(other.line, "nimbus") {
			f.urls = append(f.urls, other.awaitURL())
		}
	}
}

func (f *fleet) supervisor(name string, flags ...string) *daemon {
	f.t.Helper()
	d := f.prepare("supervisor", name, flags...)
	join(d)
	return d
}

func join(supervisor *daemon) {
	supervisor.site.t.Helper()
	supervisor.start()
	supervisor.awaitLog("joined the cluster")
}

func (f *fleet) awaitMachine(name, state string) {
	f.t.Helper()
	awaitAnswer(f.site, "/machines", name+" to be "+state, func(all api.Machines) bool {
		return slices.ContainsFunc(all.Machines, func(m api.Machine) bool { return m.Name == name && m.State == state })
	})
}

func machinesOf(status api.Status) (names []string) {
	for _, worker := range status.Workers {
		names = append(names, worker.Machine)
	}
	return names
}

// awaitOn waits for a topology to run with a worker on each of machines, in any order, and to flow there.
func (n numbered) awaitOn(machines ...string) api.Status {
	n.site.t.Helper()
	status := n.site.awaitStatus(n.name, n.name+" to run on "+strings.Join(machines, ", "), func(status api.Status) bool {
		return status.State == api.StateRunning && len(status.Unreachable) == 0 &&
			slices.Equal(slices.Sorted(slices.Values(machinesOf(status))), slices.Sorted(slices.Values(machines)))
	})
	n.awaitFlow()
	return status
}

func (s *site) awaitEnd(pid int) {
	s.t.Helper()
	s.await("a worker's process to end", func() bool { return !alive(pid) })
}

// killWorker needs no nimbus. Numbers can flow again only through a new process.
func (n numbered) killWorker(pid int) {
	n.site.t.Helper()
	n.site.signalWorker(pid, syscall.SIGKILL)
	n.site.awaitEnd(pid)
	n.awaitFlow()
}

// workersOf lists a supervisor's children.
func workersOf(supervisor *daemon) []int {
	pid := supervisor.cmd.Process.Pid
	return slices.DeleteFunc(membersOf(pid), func(member int) bool { return member == pid })
}

// awaitRecord looks into etcd, for what the API does not show or while there is none.
func (f *fleet) awaitRecord(name, what string, holds func(*cluster.Topology) bool) (t *cluster.Topology) {
	f.t.Helper()
	f.await(what, func() bool {
		var err error
		t, err = f.store.Topology(f.t.Context(), cluster.Key{Tenant: cluster.DefaultTenant, Name: name})
		return err == nil && t != nil && holds(t)
	})
	return t
}

func (s *site) checkRefused(o outcome, exit int, message string) {
	s.t.Helper()
	if o.exit != exit || !strings.Contains(o.stderr, message) {
		s.t.Fatalf("want exit status %d and %q, got %d and:\n%s", exit, message, o.exit, o.stderr)
	}
}
