package filespout

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// csvParser reads rows under a header. Its records up to the header are blank.
type csvParser struct {
	feed    rowFeed
	reader  *csv.Reader
	dialect *dialect
	// declared is the delimiter of the config or of a sep= line, or 0.
	declared rune
	// resuming says that the header has been accepted before.
	resuming bool
	header   *header
	tuple    []byte
}

func newCSVParser(lines *lineReader, d *dialect) *csvParser {
	p := &csvParser{feed: rowFeed{lines: lines}, dialect: d, declared: d.delimiter}
	p.reader = csv.NewReader(&p.feed)
	p.reader.FieldsPerRecord, p.reader.ReuseRecord = -1, true
	return p
}

func (p *csvParser) next(r *record) error {
	cells, err := p.readRow(r)
	switch {
	case err != nil || r.blank:
		return err
	case p.header == nil:
		if p.header, err = p.readHeader(r, cells); err != nil {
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
	p.feed.raw, p.feed.quotes, p.feed.width = p.feed.raw[:0], 0, width{}
	if err = p.feed.load(); err == nil && len(p.feed.raw) > 0 {
		if p.header != nil || p.prepareForHeader(first) {
			p.feed.delimiter = p.reader.Comma
			cells, err = p.reader.Read()
		}
	}
	// The library drops a read error when the row is also malformed.
	if p.feed.err != nil {
		err, p.feed.err = p.feed.err, nil
	}
	p.feed.pending = nil
	*r = record{data: p.feed.raw, position: position{first, lines.number, lines.offset}}
	var oversized rowTooLarge
	switch {
	case err == nil && cells != nil && !utf8.Valid(r.data):
		r.reason = notUTF8
	case err == nil:
		r.blank = !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
	case errors.As(err, &oversized):
		r.reason = tooLarge("row", int64(oversized), lines.limit)
	case errors.Is(err, errTooWide):
		r.reason = err.Error()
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

// prepareForHeader reports whether the line in hand may be the header, and sets the reader up for it.
func (p *csvParser) prepareForHeader(number int64) bool {
	line := p.feed.raw
	if delimiter, ok := declaredDelimiter(line); ok {
		p.declared = cmp.Or(p.declared, delimiter)
		return false
	}
	p.reader.Comma = cmp.Or(p.declared, likelyDelimiter(line))
	p.reader.TrimLeadingSpace = isSpacedOut(line, p.reader.Comma)
	return number > p.dialect.skipRows
}

func (p *csvParser) readHeader(r *record, cells []string) (*header, error) {
	if p.dialect.skipRows < 0 && !p.resuming && !bytes.Contains(r.data, []byte{0}) {
		// Only what has been read ahead is looked at, so that a pipe is not waited for.
		text := p.feed.lines.text
		after, _ := text.Peek(text.Buffered())
		names := len(slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return strings.TrimSpace(cell) == "" }))
		if lines := linesToTable(after, max(names, 1), p.declared); lines > 0 {
			skip := r.lastLine + int64(lines) - 1
			return nil, fmt.Errorf("%.80q looks like a title above the header on line %d; set skip_rows: %d in config, or skip_rows: 0 if it is the header", r.data, skip+1, skip)
		}
	}
	if err := checkSeparators(r.data, p.reader.Comma, p.declared == 0); err != nil {
		return nil, err
	}
	if r.reason != "" {
		return nil, errors.New("cannot read the header: " + r.reason)
	}
	return newHeader(cells, p.dialect)
}

// isSpacedOut reports whether a header is typed as `a, b, c`, so that the rows' spaces are not data either.
func isSpacedOut(header []byte, delimiter rune) bool {
	count := bytes.Count(header, []byte(string(delimiter)))
	return count > 0 && !unicode.IsSpace(delimiter) && count == bytes.Count(header, []byte(string(delimiter)+" "))
}

// rowTooLarge is the size that a row had reached when it passed the limit.
type rowTooLarge int64

func (rowTooLarge) Error() string { return "the row is too large" }

// maxValues bounds a row, since the library spends over a hundred bytes on each value, even an empty one.
const maxValues = 1 << 16

var errTooWide = fmt.Errorf("the row has over %d values, which is the limit; check the delimiter and the line ends", maxValues)

// width counts the delimiters of a row as it grows.
type width struct {
	counted, delimiters int
	quoted              bool
}

func (w *width) exceeded(row []byte, delimiter rune) bool {
	if len(row) < maxValues {
		return false
	}
	for _, r := range string(row[w.counted:]) {
		if r == '"' {
			w.quoted = !w.quoted
		} else if r == delimiter && !w.quoted {
			w.delimiters++
		}
	}
	w.counted = len(row)
	return w.delimiters >= maxValues
}

// rowFeed gives encoding/csv a line at a time, so that it never reads past a
// row. That bounds its memory, and keeps line numbers and offsets exact.
type rowFeed struct {
	lines *lineReader
	// raw is the row so far, and quotes counts the quotes in it.
	raw    []byte
	quotes int
	// width is that of raw, by delimiter.
	width     width
	delimiter rune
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
	if f.width.exceeded(f.raw, f.delimiter) {
		f.err = errTooWide
		return 0, f.err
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
