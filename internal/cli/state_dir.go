package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/shamal-stream/shamal/internal/checkpoint"
	"github.com/shamal-stream/shamal/internal/supervisor"
)

func stateDir(dataDir string) string { return filepath.Join(dataDir, "state") }

// keepState gives a topology that has state somewhere to keep it: the data
// directory, or else a temporary one. The caller calls remove once the workers have gone.
func (r *run) keepState(config *supervisor.Config) (remove func(), err error) {
	stateful := false
	for _, d := range r.checked.Descriptions {
		stateful = stateful || d.Stateful
	}
	if !stateful {
		return func() {}, nil
	}
	scratch, checkpoints := filepath.Join(r.dataDir, "scratch"), stateDir(r.dataDir)
	if r.dataDir == "" {
		if scratch, err = os.MkdirTemp("", "shamal-state-"); err != nil {
			return nil, fmt.Errorf("there is nowhere to keep state: %w; name a writable --data-dir", err)
		}
		checkpoints = stateDir(scratch)
	}
	remove = func() { _ = os.RemoveAll(scratch) } // The next run empties what it uses.
	if config.State, err = checkpoint.OpenDir(checkpoints, r.dataDir != ""); err != nil {
		remove()
		return nil, err
	}
	config.ScratchDir = scratch
	return remove, nil
}
