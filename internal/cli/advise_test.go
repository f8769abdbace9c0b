package cli

import (
	"os"
	"regexp"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
)

func TestTheAdvisedCommandReachesTheClusterThatWasAsked(t *testing.T) {
	cannedNimbus(t, map[string]any{
		"GET /topologies/t/advice":     api.Advice{Command: "shamal rebalance t --parallelism a=2"},
		"GET /topologies/local/advice": api.Advice{Command: "shamal run t.yaml --set max_pending=64"},
		"GET /topologies/idle/advice":  api.Advice{Summary: "It is idle."},
	})
	t.Chdir(t.TempDir())
	if err := os.WriteFile("$my.token", []byte("secret"), 0o600); err != nil {
		t.Fatal(err)
	}
	server := os.Getenv("SHAMAL_SERVER")
	flags := " --server " + server + " --token-file $my.token --allow-cleartext"
	wantCommand(t, "advise t", 0, `a=2\n$`, `^$`)
	wantCommand(t, "advise t"+flags, 0, regexp.QuoteMeta("a=2 --server "+server+" --token-file '$my.token' --allow-cleartext")+`\n$`, `^$`)
	wantCommand(t, "advise local"+flags, 0, `max_pending=64\n$`, `^$`)
	wantCommand(t, "advise idle"+flags, 0, `^It is idle.\n$`, `^$`)
}
