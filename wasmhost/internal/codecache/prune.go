package codecache

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// maxCacheSize keeps a cache from growing by every edit of a guest for ever.
const maxCacheSize = 1 << 30

var entryName = regexp.MustCompile(`^[0-9a-f]{64}-[0-9a-f]{16}$`)

// prune removes the entries used longest ago, until the rest fit in limit
// bytes. It leaves those that are being read or built.
func prune(dir string, limit int64) {
	listing, _ := os.ReadDir(dir)
	var entries []fs.FileInfo
	for _, d := range listing {
		if info, err := d.Info(); err == nil && d.IsDir() && entryName.MatchString(d.Name()) {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range entries {
		e := entry(filepath.Join(dir, info.Name()))
		if limit -= e.size(); limit < 0 {
			e.removeIfIdle()
		}
	}
}

func (e entry) size() (total int64) {
	_ = filepath.Walk(string(e), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += info.Size()
		}
		return err
	})
	return total
}

// removeIfIdle leaves the empty lock file: without it two processes could lock different files of one name.
func (e entry) removeIfIdle() {
	lock := e.lock()
	defer lock.Close()
	if idle, _ := lock.TryLock(); idle {
		_ = os.RemoveAll(string(e))
	}
}
