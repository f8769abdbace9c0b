package cluster_test

import (
	"strings"
	"testing"
)

func TestAdviceOnATenantsTopologyNamesTheTenantToTheOperator(t *testing.T) {
	t.Parallel()
	s, _ := newServer(t)
	s.run("tenant", "create", "acme")
	s.run("deploy", s.toilFile("shop", plants[3].file), "--tenant", "acme")
	var line string
	s.await("advice with a command", func() bool {
		_, line, _ = strings.Cut(s.run("advise", "shop", "--tenant", "acme").stdout, "\n  shamal ")
		return line != ""
	})
	if !strings.HasSuffix(line, " --tenant acme\n") {
		t.Fatalf("this would change the operator's own topology: shamal %s", line)
	}
}
