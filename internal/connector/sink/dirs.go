package sink

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/shamal-stream/shamal/internal/grant"
)

// makeDirs creates dir and its missing parents, and syncs each new name.
func makeDirs(gate *grant.Gate, dir string) error {
	_, err := gate.Stat(dir)
	parent := filepath.Dir(dir)
	if !errors.Is(err, fs.ErrNotExist) || parent == dir || gate.CheckDir(parent) != nil {
		return err
	}
	if err := makeDirs(gate, parent); err != nil {
		return err
	}
	if err := gate.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(gate, parent)
}

func syncDir(gate *grant.Gate, dir string) error {
	file, err := gate.OpenDir(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
