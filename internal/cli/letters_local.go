package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/shamal-stream/shamal/internal/deadletter"
	"github.com/shamal-stream/shamal/internal/durable"
)

// openLocalLetters returns the letters in a data directory of `run`, if they are the named topology's.
func openLocalLetters(ctx context.Context, dir, name string) (*deadletter.Archive, error) {
	has := func(entry string) bool {
		_, err := os.Stat(filepath.Join(dir, entry))
		return err == nil
	}
	switch _, err := os.ReadDir(dir); {
	case err != nil:
		return nil, usageError{fmt.Errorf("--data-dir %s: %w; name the --data-dir of `shamal run`", dir, errors.Unwrap(err))}
	case has("admin.token"):
		return nil, usageError{fmt.Errorf("%s is a server's data directory; go through the server: leave out --data-dir, and give --server and --token-file %s",
			dir, filepath.Join(dir, "admin.token"))}
	case !has("positions.json") && !has("dead-letters"):
		return nil, usageError{fmt.Errorf("%s has no dead-letters or positions.json in it; name the --data-dir of `shamal run`", dir)}
	}
	archive := deadletter.InDir(filepath.Join(dir, "dead-letters"))
	// A data directory serves one topology, so one letter speaks for all.
	first, _, err := archive.Page(ctx, deadletter.Filter{}, "", 1)
	switch {
	case err != nil && !errors.Is(err, deadletter.ErrDamaged):
		return nil, err
	case len(first) > 0 && first[0].Topology != name:
		return nil, usageError{fmt.Errorf("the dead letters in %s belong to topology %q, not %q; give that name", dir, first[0].Topology, name)}
	}
	return archive, nil
}

// purgeLocal holds the lock that a run holds, since a purge rewrites the files that a run appends to.
func purgeLocal(ctx context.Context, archive *deadletter.Archive, choice *letterChoice) (int, error) {
	lock, err := durable.Lock(choice.dataDir, "stop that one first")
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	return archive.Purge(ctx, choice.filter)
}
