package logbook

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"
)

const (
	segmentsPerBook = 8
	minLimit        = 4 << 10
	// maxBatch bounds the memory that a Write of many lines takes.
	maxBatch = 256 << 10
)

var newline = []byte{'\n'}

// Book writes a log. It is safe for concurrent use. Lines reach the operating
// system before Write returns, but are not synced.
type Book struct {
	dir   string
	limit int64

	mu       sync.Mutex
	file     *os.File  // the last segment; nil until a write, and after a failure
	segments []segment // valid while file is open
	dropped  int       // lines lost and not yet reported
	cause    error     // why the last of them was
}

// Open returns the log in dir, and creates nothing until the first write. The
// files together exceed limit, which is at least 4 KiB, by one line at most.
func Open(dir string, limit int64) *Book {
	return &Book{dir: dir, limit: max(limit, minLimit)}
}

// Writer returns a writer of lines for a stream. Each Write holds whole lines,
// of which the last needs no newline. A line over 64 KiB is cut, and says so.
//
// Write never fails, since a full disk must not stop a worker. The book counts
// the lines that it drops, and says how many once it can write again.
func (b *Book) Writer(stream string) io.Writer { return streamWriter{b, stream} }

type streamWriter struct {
	book   *Book
	stream string
}

func (w streamWriter) Write(text []byte) (int, error) {
	w.book.write(w.stream, text)
	return len(text), nil
}

// Close releases the open file. A later write opens it again.
func (b *Book) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reportDropped()
	return b.closeFile()
}

func (b *Book) write(stream string, text []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now().UTC()
	for len(text) > 0 {
		var batch []byte
		for len(text) > 0 && len(batch) < maxBatch {
			var line []byte
			line, text, _ = bytes.Cut(text, newline)
			batch = append(batch, encode(Line{now, stream, shorten(line)})...)
		}
		if b.reportDropped(); b.dropped == 0 {
			batch = b.store(batch)
		}
		b.dropped += bytes.Count(batch, newline)
	}
}

func (b *Book) reportDropped() {
	if b.dropped == 0 {
		return
	}
	report := notice("log lines dropped: %d, because they could not be written: %v", b.dropped, b.cause)
	if len(b.store(encode(report))) == 0 {
		b.dropped = 0
	}
}

// store appends encoded lines, and returns what it could not.
func (b *Book) store(lines []byte) (unwritten []byte) {
	for len(lines) > 0 {
		n, err := b.fillSegment(lines)
		if lines = lines[n:]; err != nil {
			b.cause = err
			_ = b.closeFile() // opening it again mends a cut line
			// A line that lacks only its newline will be whole once mended.
			return bytes.TrimPrefix(lines, newline)
		}
	}
	return nil
}

// fillSegment writes as many lines as fit in one segment, and at least one.
func (b *Book) fillSegment(lines []byte) (int, error) {
	if b.file == nil {
		if err := b.resume(); err != nil {
			return 0, err
		}
	}
	first := int64(bytes.IndexByte(lines, '\n') + 1)
	if last := b.last(); last.size() > 0 && last.size()+first > b.segmentSize() {
		b.segments = append(b.segments, segment{last.end, last.end})
		if err := b.openLast(); err != nil {
			return 0, err
		}
	}
	room := min(max(b.segmentSize()-b.last().size(), first), int64(len(lines)))
	return b.append(lines[:bytes.LastIndexByte(lines[:room], '\n')+1])
}

// resume goes on from what is on disk, and ends a line that was cut.
func (b *Book) resume() (err error) {
	if b.segments, err = listSegments(b.dir); err != nil {
		return err
	}
	if len(b.segments) == 0 {
		b.segments = []segment{{}}
	}
	if err := b.openLast(); err != nil || b.last().size() == 0 {
		return err
	}
	var final [1]byte
	if _, err = b.file.ReadAt(final[:], b.last().size()-1); err == nil && final[0] != '\n' {
		_, err = b.append(newline)
	}
	return err
}

// openLast opens the last segment, and only then removes old ones to make room
// for it to fill: some file must always hold the log's offset.
func (b *Book) openLast() (err error) {
	if err := errors.Join(b.closeFile(), os.MkdirAll(b.dir, 0o700)); err != nil {
		return err
	}
	if b.file, err = os.OpenFile(b.last().path(b.dir), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return err
	}
	for b.last().start-b.segments[0].start > b.limit-b.segmentSize() {
		if err := os.Remove(b.segments[0].path(b.dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		b.segments = b.segments[1:]
	}
	return nil
}

func (b *Book) append(stored []byte) (int, error) {
	n, err := b.file.Write(stored)
	b.last().end += int64(n)
	return n, err
}

func (b *Book) closeFile() error {
	file := b.file
	if b.file = nil; file == nil {
		return nil
	}
	if err := file.Close(); err != nil {
		return fmt.Errorf("closing the log: %w", err)
	}
	return nil
}

func (b *Book) last() *segment { return &b.segments[len(b.segments)-1] }

func (b *Book) segmentSize() int64 { return b.limit / segmentsPerBook }
