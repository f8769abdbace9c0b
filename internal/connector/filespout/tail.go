package filespout

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"slices"
)

// overlap is how much of what it has read a tail reads again, to see that it is still there.
const overlap = 1 << 10

// tail parses a file that is still being written. The parser runs as a coroutine that is
// suspended at the end of the file, so it keeps half a line, row, character or gzip block.
type tail struct {
	fileReader
	// last is the bytes just before the offset.
	last, scratch []byte
	// final makes the end of the file the end of the input.
	final bool

	lines  *lineReader
	record record
	yield  func(error) bool
	resume func() (error, bool)
	stop   func()
}

// newTail goes on after a position, at which the text had the given head.
func newTail(ctx context.Context, p *plan, file *os.File, limit int, after position, head uint32) *tail {
	t := &tail{fileReader: fileReader{ctx: ctx, file: file}}
	t.lines = p.newLineReader(t, limit)
	t.resume, t.stop = iter.Pull(func(yield func(error) bool) {
		t.yield, t.final = yield, true
		parser, err := p.parserAfter(t.lines, file, t, after)
		for t.final, t.lines.head = false, head; err == nil; {
			if err = parser.next(&t.record); err == nil && !yield(nil) {
				return
			}
		}
		yield(err)
	})
	return t
}

// next fills the record, or returns errNotReady. Any other error is the last.
func (t *tail) next() error {
	err, _ := t.resume()
	return err
}

func (t *tail) seek(offset int64) { t.offset, t.last = offset, nil }

func (t *tail) Read(dst []byte) (int, error) {
	for t.ctx.Err() == nil {
		// One read for both, so that no truncation can come between the check and the new bytes.
		size := len(t.last) + len(dst)
		t.scratch = slices.Grow(t.scratch[:0], size)[:size]
		n, err := t.file.ReadAt(t.scratch, t.offset-int64(len(t.last)))
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		fresh, intact := bytes.CutPrefix(t.scratch[:n], t.last)
		switch {
		case !intact:
			return 0, errShrank
		case len(fresh) > 0:
			t.last = append(t.last[:0], t.scratch[max(0, n-overlap):n]...)
			t.offset += int64(len(fresh))
			return copy(dst, fresh), nil
		case t.final:
			return 0, io.EOF
		case t.yield == nil || !t.yield(errNotReady):
			t.yield = nil // it must not be called again
			return 0, os.ErrClosed
		}
	}
	return 0, t.ctx.Err()
}
