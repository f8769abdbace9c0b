package filespout

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// record is a tuple, or raw input and the reason why it is not one.
type record struct {
	data   []byte
	reason string
	position
	// blank marks input that stands for nothing. It is returned so that a long run of it cannot hold up Next.
	blank bool
}

// parser reads one format. A record's data lasts until the next call, and the end is io.EOF.
type parser interface {
	next(*record) error
}

func (p *plan) newParser(lines *lineReader) parser {
	if p.format == formatCSV {
		return newCSVParser(lines, &p.dialect)
	}
	return &lineParser{lines: lines, json: p.format == formatJSONL}
}

// parserAfter goes on after a record of a file, or from the start if there is none.
func (p *plan) parserAfter(lines *lineReader, file io.ReaderAt, raw seeker, after position) (parser, error) {
	parser := p.newParser(lines)
	if after.end == 0 {
		return parser, nil
	}
	for rows, ok := parser.(*csvParser); ok && rows.header == nil; {
		rows.resuming = true
		if err := rows.next(new(record)); errors.Is(err, io.EOF) {
			return nil, errShrank
		} else if err != nil {
			return nil, err
		}
	}
	return parser, p.skipTo(lines, file, raw, after)
}

const (
	looksUTF16 = "the text has NUL characters, as UTF-16 does; set encoding: utf-16le (or utf-16be) in config, or save the file as UTF-8"
	notUTF8    = "the line is not UTF-8; save the file as UTF-8, or name its encoding in config, as in encoding: windows-1252"
	onlyCR     = "lines end with CR alone; save the file with LF or CRLF line ends"
)

func tooLarge(what string, size int64, limit int) string {
	return fmt.Sprintf("the %s is %d bytes, and the limit is %d; split it into smaller ones", what, size, limit)
}

// accept makes the record a tuple, if that is within the limit.
func (r *record) accept(encoded []byte, limit int) {
	if len(encoded) > limit {
		r.data, r.reason = r.data[:min(len(r.data), excerptSize)], tooLarge("tuple", int64(len(encoded)), limit)
		return
	}
	r.data = encoded
}

// lineParser reads the formats that have one tuple a line.
type lineParser struct {
	lines *lineReader
	json  bool
	tuple []byte
}

var lineHead = tuple.AppendString(tuple.AppendMapHeader(nil, 1), "line")

func (p *lineParser) next(r *record) error {
	l, err := p.lines.next()
	if err != nil {
		return err
	}
	*r = record{data: l.text, position: position{p.lines.number, p.lines.number, p.lines.offset}}
	switch {
	case r.line == 1 && len(l.text) > 3 && bytes.Count(l.text, []byte{0}) >= len(l.text)/2 && !bytes.Contains(l.text, []byte{0, 0}):
		return lineError{1, errors.New(looksUTF16)}
	case r.line == 1 && !l.lf && bytes.IndexByte(l.text, '\r') >= 0:
		r.reason = onlyCR
	case l.size > int64(p.lines.limit):
		r.reason = tooLarge("line", l.size, p.lines.limit)
	case !utf8.Valid(l.text):
		r.reason = notUTF8
	case p.json:
		p.parseJSON(r)
	default:
		p.tuple = tuple.AppendString(append(p.tuple[:0], lineHead...), l.text)
		r.accept(p.tuple, p.lines.limit)
	}
	return nil
}

func (p *lineParser) parseJSON(r *record) {
	if r.blank = len(bytes.TrimSpace(r.data)) == 0; r.blank {
		return
	}
	var err error
	switch p.tuple, err = tuple.FromJSON(p.tuple[:0], r.data); {
	case err != nil:
		r.reason = fmt.Sprintf("the line is not valid JSON: %v; write one whole object on each line", err)
	case !tuple.IsMap(p.tuple):
		r.reason = "the line is JSON but not an object; write one object on each line, as in {\"value\": 1}"
	default:
		r.accept(p.tuple, p.lines.limit)
	}
}
