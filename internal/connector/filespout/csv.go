package filespout

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// csvParser reads rows under a header. Its first record, which is blank, is the header.
type csvParser struct {
	feed   rowFeed
	reader *csv.Reader
	types  map[string]string
	header *header
	tuple  []byte
}

func newCSVParser(lines *lineReader, delimiter rune, types map[string]string) *csvParser {
	p := &csvParser{feed: rowFeed{lines: lines}, types: types}
	p.reader = csv.NewReader(&p.feed)
	p.reader.Comma, p.reader.FieldsPerRecord, p.reader.ReuseRecord = delimiter, -1, true
	return p
}

func (p *csvParser) next(r *record) error {
	cells, err := p.readRow(r)
	switch {
	case err != nil || r.blank:
		return err
	case p.header == nil:
		if p.header, err = newHeader(r, cells, p.reader.Comma, p.types); err != nil {
			return lineError{r.line, err}
		}
		r.blank = true
	case r.reason == "":
		if p.tuple, err = p.header.appendTuple(p.tuple[:0], cells); err != nil {
			r.reason = err.Error()
		} else {
			r.accept(p.tuple, p.feed.lines.limit)
		}
	}
	return nil
}

func (p *csvParser) readRow(r *record) (cells []string, err error) {
	lines := p.feed.lines
	first := lines.number + 1
	p.feed.raw, p.feed.quotes = p.feed.raw[:0], 0
	if err = p.feed.load(); err == nil && len(p.feed.raw) > 0 {
		if p.header == nil {
			p.reader.TrimLeadingSpace = isSpacedOut(p.feed.raw, p.reader.Comma)
		}
		cells, err = p.reader.Read()
	}
	// The library drops a read error when the row is also malformed.
	if p.feed.err != nil {
		err, p.feed.err = p.feed.err, nil
	}
	p.feed.pending = nil
	*r = record{data: p.feed.raw, position: position{first, lines.number, lines.offset}}
	var oversized rowTooLarge
	switch {
	case err == nil && !utf8.Valid(r.data):
		r.reason = notUTF8
	case err == nil:
		r.blank = !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
	case errors.As(err, &oversized):
		r.reason = tooLarge("row", int64(oversized), lines.limit)
	case errors.Is(err, csv.ErrQuote) || errors.Is(err, csv.ErrBareQuote):
		r.reason = `the row has a stray or unclosed quote; put the whole value in quotes, and write a quote within it as ""`
	default:
		return nil, err
	}
	if r.reason != "" && r.lastLine > r.line {
		r.reason += fmt.Sprintf(" (a quote makes the row run on to line %d)", r.lastLine)
	}
	return cells, nil
}

// isSpacedOut reports whether a header is typed as `a, b, c`, so that the rows' spaces are not data either.
func isSpacedOut(header []byte, delimiter rune) bool {
	count := bytes.Count(header, []byte(string(delimiter)))
	return count > 0 && !unicode.IsSpace(delimiter) && count == bytes.Count(header, []byte(string(delimiter)+" "))
}

// rowTooLarge is the size that a row had reached when it passed the limit.
type rowTooLarge int64

func (rowTooLarge) Error() string { return "the row is too large" }

// rowFeed gives encoding/csv a line at a time, so that it never reads past a
// row. That bounds its memory, and keeps line numbers and offsets exact.
type rowFeed struct {
	lines *lineReader
	// raw is the row so far, and quotes counts the quotes in it.
	raw    []byte
	quotes int
	// pending is what is left to hand over of buffer, and lineEnd what ended it in the file.
	buffer, pending []byte
	lineEnd         string
	// err is why a row stopped short, other than the end of the file.
	err error
}

func (f *rowFeed) Read(dst []byte) (int, error) {
	if len(f.pending) == 0 {
		if err := f.load(); err != nil {
			return 0, err
		}
	}
	n := copy(dst, f.pending)
	f.pending = f.pending[n:]
	return n, nil
}

func (f *rowFeed) load() error {
	l, err := f.lines.next()
	if err != nil {
		if !errors.Is(err, io.EOF) {
			f.err = err
		}
		return err
	}
	if len(f.raw) > 0 {
		f.raw = append(f.raw, f.lineEnd...)
	}
	size := int64(len(f.raw)) + l.size
	f.raw = append(f.raw, l.text...)
	if size > int64(f.lines.limit) {
		f.err = rowTooLarge(size)
		return f.err
	}
	f.lineEnd = "\n"
	f.buffer = append(f.buffer[:0], l.text...)
	if f.quotes += bytes.Count(l.text, []byte{'"'}); l.cr && f.quotes%2 == 1 {
		f.lineEnd = "\r\n"
		f.buffer = append(f.buffer, '\r') // within quotes it is data
	}
	// The library turns each CRLF into LF, so this leaves any CR before it alone.
	f.buffer = append(f.buffer, '\r', '\n')
	f.pending = f.buffer
	return nil
}
