package cluster_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
)

func deploysAreHeldToQuotas(s *site) {
	c := s.customer("small", "--allow-path", "small", "--topologies", "1", "--workers", "2", "--memory", "1GiB")
	one, two, small := c.numberedFile("one"), c.numberedFile("two"), "--set=worker_memory=384MiB"
	s.says(c.failsWith(1, "deploy", one, small, "--set=workers=3"), "3 workers", "quota is 2")
	s.says(c.failsWith(1, "deploy", one, "--set=worker_memory=2GiB"), "2.0 GiB of memory", "quota is 1.0 GiB")
	c.isAbsent("one")
	c.run("deploy", one, small, "--inactive")
	s.says(c.failsWith(1, "deploy", two, small), "2 topologies", "quota is 1")
	s.says(c.failsWith(1, "rebalance", "one", "--workers", "3"), "3 workers, where there are 1 now", "quota is 2")
	c.update("--topologies", "0")
	s.says(c.failsWith(1, "deploy", two), "1.4 GiB of memory", "384 MiB is claimed now", "quota is 1.0 GiB")
	c.run("deploy", two, small, "--inactive")
}

func storageIsHeldToItsQuota(s *site) {
	c := s.customer("stores", "--allow-path", "stores", "--stored", "8KiB")
	wasm, err := os.ReadFile(errandModule())
	s.must(err)
	large := c.write("large.wasm", string(wasm)+"\x00\x80\x60\x01x"+strings.Repeat("y", 12<<10-2)) // a custom section of 12 KiB
	s.says(c.failsWith(1, "module", "upload", large), "would take 13 KiB", "stores 0 B", "quota is 8.0 KiB")

	const messages = 40
	c.run("deploy", c.errandFile("rejects", "R: "+strings.Repeat("x", 500)), "--set=max_pending=2", fmt.Sprint("--set=spouts.numbers.config.count=", messages))
	c.awaitLogged("rejects", "quota is 8.0 KiB")
	if stored := len(listed[any](c.site, "dead-letters", "list", "rejects")); stored == 0 || stored > 10 {
		s.t.Errorf("%d letters of over 500 bytes are stored in 4 KiB", stored)
	}
	c.update("--stored", "0")
	c.awaitState("rejects", api.StateFinished)
	c.listLetters("rejects", messages)
}

func logIsHeldToItsRate(s *site) {
	const messages, size, rate, burst = 600, 1000, 1 << 10, 128 << 10
	c := s.customer("chatty", "--log-rate", strconv.Itoa(rate))
	began := time.Now()
	c.run("deploy", c.write("chat.yaml", fmt.Sprintf(`name: chat
spouts: {numbers: {uses: generate, config: {count: %d, fields: {padding: %s}}}}
bolts: {out: {uses: stdout, inputs: [{from: numbers}]}}
`, messages, strings.Repeat("x", size))))
	if status := c.awaitState("chat", api.StateFinished); status.Spouts["numbers"].Acked != messages {
		s.t.Errorf("the counts are %+v", status.Report)
	}
	c.awaitLogged("chat", "--log-rate")
	kept := strings.Count(c.run("logs", "chat", "--tail", "1000").stdout, "padding")
	if most := (burst + rate*time.Since(began).Seconds()) / size; kept == 0 || float64(kept) > most {
		s.t.Errorf("%d lines were kept, and the quota allows %.0f", kept, most)
	}
}

func requestsAreHeldToTheirRate(s *site) {
	c := s.customer("eager", "--api-rate", "0.5")
	exhaust := func() {
		var refusal error
		s.await("a refusal", func() bool { refusal = c.get("/tenant", new(api.Tenant)); return refusal != nil })
		s.says(refusal.Error(), "429", string(api.RateLimited), "0.5 requests a second")
	}
	// A command waits, even with a body to send again.
	exhaust()
	c.run("module", "upload", errandModule())
	exhaust()
	c.setSecret("patience")
	if entries := listed[api.AuditEntry](s, "tenant", "audit", c.name); len(entries) != 3 {
		s.t.Errorf("want each change once: %+v", entries)
	}
}

func throttledGuestDoesNotTimeOut(s *site) {
	const timeout = 3 * time.Second
	c := s.customer("slow", "--allow-path", "slow", "--cpu", "0.05")
	c.run("deploy", c.errandFile("works", `W: ""`), "--set=spouts.numbers.config.count=1", "--set=message_timeout=5m",
		fmt.Sprint("--set=bolts.step.limits.timeout=", timeout), "--inactive")
	began := time.Now()
	c.run("activate", "works")
	status := c.awaitState("works", api.StateFinished)
	if step := status.Bolts["step"]; step.Executed != 1 || step.Acked != 1 || step.Restarts != 0 || status.Workers[0].Restarts != 0 {
		s.t.Errorf("the counts are %+v", status.Report)
	}
	if took := time.Since(began); took < timeout {
		s.t.Errorf("the guest was held back for only %s, which proves nothing", took)
	}
}

// usesAtMost waits until a process has used some more CPU, which must take as long as a quota makes it.
func (s *site) usesAtMost(pid int, cores float64, more time.Duration) {
	s.t.Helper()
	used := func() time.Duration {
		stat := procStat(pid)
		if stat == nil {
			s.t.Fatalf("the worker %d has ended", pid)
		}
		user, _ := strconv.Atoi(stat[11])
		system, _ := strconv.Atoi(stat[12])
		return time.Duration(user+system) * 10 * time.Millisecond
	}
	began, before := time.Now(), used()
	s.await("the worker to use some CPU", func() bool { return used()-before >= more })
	got := (used() - before).Seconds() / time.Since(began).Seconds()
	s.t.Logf("it used %.3f cores of %g", got, cores)
	// So short a stretch needs room for a burst, and for /proc's coarse clock.
	if got > 2*cores {
		s.t.Errorf("it used %.3f cores, and its quota is %g", got, cores)
	}
}

func spinningGuestIsSlowed(s *site) {
	c := s.customer("spins", "--allow-path", "spins", "--cpu", "0.2")
	c.run("deploy", c.errandFile("spin", `S: ""`), "--set=bolts.step.limits.timeout=10m", "--set=message_timeout=20m", "--set=max_pending=1")
	worker := c.awaitWorker("spin")
	s.usesAtMost(worker, 0.2, 500*time.Millisecond)
	c.update("--cpu", "0.05")
	s.usesAtMost(worker, 0.05, 300*time.Millisecond)
}

func builtInsAreSlowed(s *site) {
	c := s.customer("churns", "--cpu", "0.1", "--log-rate", "1KiB")
	c.run("deploy", c.write("churn.yaml", "name: churn\nspouts: {numbers: {uses: generate}}\nbolts: {out: {uses: stdout, inputs: [{from: numbers}]}}\n"))
	s.usesAtMost(c.awaitWorker("churn"), 0.1, 500*time.Millisecond)
}
