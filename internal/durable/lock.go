package durable

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Lock makes a data directory if need be, and keeps other processes out of it
// until the result is closed. remedy ends the error for one that is in use.
func Lock(dir, remedy string) (io.Closer, error) {
	if err := MkdirAll(dir); err != nil {
		return nil, fmt.Errorf("cannot make the data directory: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot use the data directory: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("the data directory %s is in use by another shamal; %s", dir, remedy)
	}
	return lock, nil
}
