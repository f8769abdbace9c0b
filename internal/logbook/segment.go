package logbook

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// segment is the file that holds the log's bytes from start up to end.
type segment struct{ start, end int64 }

func (s segment) size() int64 { return s.end - s.start }

// name is of fixed width, so that names sort as offsets do.
func (s segment) name() string { return fmt.Sprintf("%020d.log", s.start) }

func (s segment) path(dir string) string { return filepath.Join(dir, s.name()) }

// listSegments returns the oldest first, and ignores other files. It fails with
// fs.ErrNotExist only if a segment was removed meanwhile.
func listSegments(dir string) ([]segment, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var segments []segment
	for _, entry := range entries {
		start, err := strconv.ParseUint(strings.TrimSuffix(entry.Name(), ".log"), 10, 62)
		s := segment{start: int64(start)}
		if err != nil || s.name() != entry.Name() || !entry.Type().IsRegular() {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		s.end = s.start + info.Size()
		segments = append(segments, s)
	}
	return segments, nil
}
