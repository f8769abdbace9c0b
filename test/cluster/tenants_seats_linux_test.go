package cluster_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
)

// allowedCores is a list such as "0-3,6".
func (s *site) allowedCores(pid int) string {
	s.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	s.must(err)
	_, rest, _ := strings.Cut(string(status), "Cpus_allowed_list:")
	return strings.Fields(rest)[0]
}

// With a single core, this shows that the worker keeps that core and lives through both changes.
func TestAThrottledTenantKeepsToOneCore(t *testing.T) {
	t.Parallel()
	s, _ := newServer(t, "--cgroup", "off")
	c := s.customer("seated", "--allow-path", "seated")
	c.run("deploy", c.errandFile("spin", `S: ""`), "--set=bolts.step.limits.timeout=10m", "--set=message_timeout=20m", "--set=max_pending=1")
	pid := c.awaitStatus("spin", "its worker", func(status api.Status) bool {
		return len(status.Workers) > 0 && status.Workers[0].PID != 0
	}).Workers[0].PID
	all := s.allowedCores(os.Getpid())
	if got := s.allowedCores(pid); got != all {
		t.Fatalf("with no quota the worker may use the cores %s of %s", got, all)
	}
	c.update("--cpu", "0.02") // Even a crowded machine gives a spinner more, so it is throttled.
	s.await("the worker to be bound to one core", func() bool { return !strings.ContainsAny(s.allowedCores(pid), ",-") })
	c.update("--cpu", "0")
	s.await("the worker to have every core again", func() bool { return s.allowedCores(pid) == all })
	c.update("--cpu", "0.02")
	s.await("the worker to be bound again", func() bool { return !strings.ContainsAny(s.allowedCores(pid), ",-") })
}
