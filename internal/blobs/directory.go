package blobs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/shamal-stream/shamal/internal/durable"
)

// strandedAfter is when a temporary file that no one writes to is taken for the remains of a crash.
const strandedAfter = 24 * time.Hour

var temporaryPattern = regexp.MustCompile(`\.[0-9a-f]{16}\.tmp$`)

// directory adds what fileblob lacks. The empty one, which stands for S3, has nothing to add.
type directory string

func (d directory) path(key string) string { return filepath.Join(string(d), key) }

// syncNames syncs every directory that leads to key. One that was there already
// may have been made by another Put that has not synced it yet.
func (d directory) syncNames(key string) error {
	for d != "" && key != "." {
		key = path.Dir(key)
		if err := durable.SyncDir(d.path(key)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// forget removes the directories that a deleted key leaves empty, and makes the deletion durable.
func (d directory) forget(key string) error {
	if d == "" {
		return nil
	}
	dir := path.Dir(key)
	for dir != "." && syscall.Rmdir(d.path(dir)) == nil {
		dir = path.Dir(dir)
	}
	if err := durable.SyncDir(d.path(dir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// list stands in for fileblob's, which walks from the start for each page of
// 1,000, shows temporary files, and passes over directories that it cannot read.
func (d directory) list(ctx context.Context, prefix, after string, visit func(string) bool) error {
	start, _ := path.Split(prefix)
	if start != "" && checkKey(start+"key") != nil {
		return errBadKey
	}
	err := d.walk(ctx, start, prefix, after, visit)
	if errors.Is(err, fs.SkipAll) {
		return nil
	}
	return err
}

func (d directory) walk(ctx context.Context, dir, prefix, after string, visit func(string) bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	keys, err := d.children(dir, prefix, after)
	for i := 0; err == nil && i < len(keys); i++ {
		if strings.HasSuffix(keys[i], "/") {
			err = d.walk(ctx, keys[i], prefix, after, visit)
		} else if err = ctx.Err(); err == nil && !visit(keys[i]) {
			err = fs.SkipAll
		}
	}
	return err
}

// children returns the wanted keys in dir, sorted. A directory ends in a slash,
// which sorts it where its keys belong.
func (d directory) children(dir, prefix, after string) ([]string, error) {
	entries, err := os.ReadDir(d.path(dir))
	if dir != "" && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var keys []string
	for _, entry := range entries {
		switch key := dir + entry.Name(); {
		case !strings.HasPrefix(key, prefix):
		case entry.IsDir():
			if key += "/"; key > after || strings.HasPrefix(after, key) {
				keys = append(keys, key)
			}
		case key <= after:
		case checkKey(key) == nil:
			keys = append(keys, key)
		case temporaryPattern.MatchString(key):
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > strandedAfter {
				_ = os.Remove(d.path(key)) // The next listing tries again.
			}
		}
	}
	slices.Sort(keys)
	return keys, nil
}
