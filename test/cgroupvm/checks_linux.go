package main

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const top = cgroup(hierarchy)

func checkFinding() {
	marked := func(c cgroup, attribute string) cgroup {
		must(unix.Setxattr(string(c), attribute, []byte("1"), 0))
		return c
	}
	// Inside a user's own tree, ownership says nothing and only the mark counts.
	tree := top.create("tree", user)
	write(tree.file("cgroup.subtree_control"), "+cpu +memory")
	for _, test := range []struct {
		claim  string
		server server
		cgroup cgroup
		holds  func(server, cgroup) bool
	}{
		{"a user's server takes a cgroup marked user.delegate", newServer("a", user), marked(tree.create("marked", user), "user.delegate"), server.took},
		{"a user's server leaves an unmarked one in that tree alone", newServer("b", user), tree.create("plain", user), server.leftAlone},
		{"root's server takes a cgroup marked trusted.delegate", newServer("c", root), marked(top.create("marked", root), "trusted.delegate"), server.took},
		{"root's server leaves an undelegated cgroup alone", newServer("d", root), top.create("plain", root), server.leftAlone},
		{"a container's server takes the root of its namespace", newServer("e", root).contained(), top.create("container", root), server.took},
	} {
		assert(test.claim, test.holds(test.server.in(test.cgroup), test.cgroup))
		kill(test.server.Cmd)
		must(os.RemoveAll(test.server.data)) // etcd's logs would fill the machine's memory.
	}
}

const spinning = `
name: spin
message_timeout: 20m
worker_memory: 128MiB
max_pending: 1
spouts: {numbers: {uses: generate}}
bolts: {step: {module: errand.wasm, env: {S: ""}, limits: {timeout: 10m}, inputs: [{from: numbers}]}}
`

// hogBytes is past the tenant's memory.max, and well within the machine's memory.
const hogBytes = 320 << 20

func checkQuotas() {
	unit := top.create("unit", user)
	s := newServer("quotas", user).in(unit)
	assert("a user's server takes a cgroup that was handed to that user", s.took(unit))

	write("/spin.yaml", spinning)
	s.run("tenant", "create", "acme", "--cpu", "0.5", "--memory", "128MiB")
	s.run("deploy", "/spin.yaml", "--tenant", "acme")
	leaf, group := unit.child("supervisor"), unit.child("tenant-acme")
	limited := func(cpu, memory string) func() bool {
		return func() bool { return read(group.file("cpu.max")) == cpu && read(group.file("memory.max")) == memory }
	}
	hasWorker := func() bool {
		pids := group.members()
		return len(pids) == 1 && strings.Contains(read("/proc/"+pids[0]+"/cmdline"), "\x00worker") && len(leaf.members()) == 1
	}
	await("the worker is in its tenant's group, and the server alone in its leaf", hasWorker)
	assert("cpu.max and memory.max are set", limited("55000 100000", "268435456")())
	used := group.count("cpu.stat", "usage_usec")
	await("cpu.stat counts the worker's time", func() bool { return group.count("cpu.stat", "usage_usec") > used+500_000 })
	checkEnforcement(group)

	s.run("tenant", "update", "acme", "--cpu", "0.8", "--memory", "256MiB")
	await("a changed quota is followed", limited("88000 100000", "536870912"))

	assert("the server had no trouble with the cgroup", !s.logged("cannot keep a tenant's cgroup"))
	kill(s.Cmd)
	await("the worker dies with its server", func() bool { return len(group.members()) == 0 })
	assert("the kernel refuses a restart at the top", errors.Is(unit.start(exec.Command("/init", "spin")), unix.EBUSY))
	stale := unit.create("tenant-gone", user)
	s = newServer("quotas", user).in(leaf)
	assert("a server restarted in the leaf takes the cgroup again", s.took(unit) && !leaf.child("supervisor").exists())
	assert("it clears a group that was left behind", !stale.exists())
	await("its new worker is in the tenant's group", hasWorker)
	assert("the limits are back", limited("88000 100000", "536870912")())

	s.run("tenant", "update", "acme", "--cpu", "0", "--memory", "0")
	await("a lifted quota is followed", limited("max 100000", "max"))
	s.run("kill", "spin", "--now", "--tenant", "acme")
	await("a kill removes the group", func() bool { return !group.exists() })
	assert("the restarted server had no trouble with the cgroup", !s.logged("cannot keep a tenant's cgroup"))
	kill(s.Cmd)
}

// checkEnforcement adds processes that ignore the quota, as code that had left the sandbox would.
func checkEnforcement(group cgroup) {
	worker := group.members()
	spinner := exec.Command("/init", "spin")
	throttled := group.count("cpu.stat", "nr_throttled")
	must(group.start(spinner))
	await("the kernel throttles the group at cpu.max", func() bool { return group.count("cpu.stat", "nr_throttled") > throttled+10 })
	kill(spinner)

	assert("a hog lives outside the group", exec.Command("/init", "hog").Run() == nil)
	hog := exec.Command("/init", "hog")
	must(group.start(hog))
	assert("the kernel kills it at the group's memory.max", hog.Wait() != nil && group.count("memory.events", "oom_kill") == 1)
	assert("the worker outlives it", slices.Equal(group.members(), worker))
}
