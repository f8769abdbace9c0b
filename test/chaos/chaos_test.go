//go:build toolchains && linux

package main

import (
	"os"
	"path/filepath"
	"testing"

	// The run builds this from source. Importing it tells `go test` when a cached result is stale.
	_ "github.com/shamal-stream/shamal/internal/cli"
	"github.com/shamal-stream/shamal/test/chaos/rig"
)

func TestMain(m *testing.M) {
	rig.Dispatch(enclosed)
	os.Exit(m.Run())
}

// TestShortRun has as many faults as the deck, and so about one of each.
func TestShortRun(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	status, err := launch(t.Context(), []string{"-seed=1", "-faults=23", "-dir", dir})
	if err == nil && status == passed {
		return
	}
	t.Errorf("the run ended with status %d and error %v; its report is above", status, err)
	logs, _ := filepath.Glob(filepath.Join(dir, "logs", "*"))
	for _, path := range logs {
		text, _ := os.ReadFile(path)
		t.Logf("%s ends:\n%s", filepath.Base(path), text[max(0, len(text)-6000):])
	}
}
