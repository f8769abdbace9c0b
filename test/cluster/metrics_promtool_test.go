//go:build toolchains

package cluster_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestPromtoolAcceptsTheExamplesAndAScrape(t *testing.T) {
	t.Parallel()
	promtool := func(input string, args ...string) {
		cmd := exec.CommandContext(t.Context(), "promtool", args...)
		cmd.Dir, cmd.Stdin = filepath.Join(repoRoot, "deploy", "prometheus"), strings.NewReader(input)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, output)
		}
	}
	promtool("", "check", "config", "--syntax-only", "prometheus.yml") // It names a token's file, which is the user's to write.
	promtool("", "check", "rules", "--lint-fatal", "rules.yml")
	promtool("", "test", "rules", "rules_test.yml")

	s, _ := newServer(t, "--memory", "64GiB")
	c := s.customer("ash", "--cpu", "2", "--stored", "1GiB")
	c.run("deploy", c.talliedFile(), "--set", "spouts.numbers.config.count=1000000", "--set", "spouts.numbers.config.rate=100")
	s.await("a guest's counter", func() bool { return strings.Contains(s.scrape("").text, "shamal_custom_total") })
	promtool(s.scrape("").text, "check", "metrics")
	promtool(c.scrape("?topology=same&detail=task").text, "check", "metrics")
}
