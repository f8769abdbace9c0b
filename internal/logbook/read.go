package logbook

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

const (
	// maxAfter is over the longest stored line, in which a byte may take six.
	maxAfter  = 1 << 20
	firstTail = 64 << 10
	maxTail   = 4 << 20

	// maxAttempts bounds how often a reader starts again because rotation
	// removed a file from under it.
	maxAttempts = 100
)

// Tail returns up to that many of the last lines, from the last 4 MiB of the
// log, and the offset from which [After] follows on. A missing dir is an empty log.
func Tail(dir string, lines int) (found []Line, next int64, err error) {
	return read(dir, func(segments []segment) ([]Line, int64, error) {
		oldest, end := bounds(segments)
		for window := int64(firstTail); ; window *= 4 {
			from := max(end-window, oldest)
			found, next, err := scan(dir, segments, from, window)
			// Until a whole line is found, next may be inside one being written.
			if err != nil || len(found) >= max(lines, 1) || from == oldest || window >= maxTail {
				return found[len(found)-min(max(lines, 0), len(found)):], next, err
			}
		}
	})
}

// After returns the lines in about 1 MiB from offset, and the offset to pass
// next. If offset was rotated away, or is past the end, the first line says so
// and the rest are the oldest. An offset inside a line skips that line.
func After(dir string, offset int64) (found []Line, next int64, err error) {
	found, next, err = read(dir, func(segments []segment) ([]Line, int64, error) {
		var notices []Line
		from := max(offset, 0)
		switch oldest, end := bounds(segments); {
		case from < oldest:
			notices = append(notices, notice("%d bytes of the log were rotated away; going on from the oldest line", oldest-from))
			from = oldest
		case from > end:
			notices = append(notices, notice("offset %d is past the end of the log, at %d; going on from the oldest line", from, end))
			from = oldest
		}
		found, next, err := scan(dir, segments, from, maxAfter)
		return append(notices, found...), next, err
	})
	if err != nil {
		next = offset
	}
	return found, next, err
}

// read gives attempt a listing that lasts as long as it needs.
func read(dir string, attempt func([]segment) ([]Line, int64, error)) (found []Line, next int64, err error) {
	for range maxAttempts {
		var segments []segment
		if segments, err = listSegments(dir); err == nil {
			found, next, err = attempt(segments)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err != nil {
		return nil, 0, fmt.Errorf("reading the log: %w", err)
	}
	return found, next, nil
}

func bounds(segments []segment) (oldest, end int64) {
	if len(segments) == 0 {
		return 0, 0
	}
	return segments[0].start, segments[len(segments)-1].end
}

// scan returns the whole lines in budget bytes from an offset, and where they end.
func scan(dir string, segments []segment, from, budget int64) (found []Line, next int64, err error) {
	next = from
	for i, s := range segments {
		if s.start > next {
			found = append(found, notice("%d bytes of the log are missing", s.start-next))
			next = s.start
		}
		if s.end <= next {
			continue
		}
		stored, err := readRange(s.path(dir), next-s.start, min(s.end-next, budget))
		if err != nil {
			return nil, 0, err
		}
		more := next+int64(len(stored)) < s.end
		// What follows the last newline is left for the next call, unless no
		// newline can come: the segment is finished, or this is too long for a line.
		whole := bytes.LastIndexByte(stored, '\n') + 1
		if !more && i < len(segments)-1 || whole == 0 && len(stored) >= maxAfter {
			whole = len(stored)
		}
		for piece := range bytes.Lines(stored[:whole]) {
			if line, ok := decode(piece); ok {
				found = append(found, line)
			}
		}
		next += int64(whole)
		if budget -= int64(len(stored)); more {
			break
		}
	}
	return found, next, nil
}

func readRange(path string, offset, size int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	stored := make([]byte, size)
	n, err := file.ReadAt(stored, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return stored[:n], err
}
