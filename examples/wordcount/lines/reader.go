package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
)

// maxLine is the longest line that fits a tuple of 8 MiB, whose map, key and
// string header take 11 bytes.
const maxLine = 8<<20 - 11

const byteOrderMark = "\ufeff"

// lineReader reads a file by lines, and knows how far it has come.
type lineReader struct {
	position
	file   fs.File
	buffer *bufio.Reader
	// long gathers a line that outgrows buffer.
	long []byte
}

func openLines(dir fs.FS, at position) (*lineReader, error) {
	file, err := dir.Open(at.name)
	if err != nil {
		return nil, err
	}
	if at.offset > 0 {
		if _, err := file.(io.Seeker).Seek(at.offset, io.SeekStart); err != nil {
			file.Close()
			return nil, err
		}
	}
	r := &lineReader{position: at, file: file, buffer: bufio.NewReaderSize(file, 64<<10)}
	if at.offset == 0 {
		if start, _ := r.buffer.Peek(len(byteOrderMark)); string(start) == byteOrderMark {
			skipped, _ := r.buffer.Discard(len(byteOrderMark))
			r.offset += int64(skipped)
		}
	}
	return r, nil
}

// next returns a line without its ending, valid until the next call, or io.EOF.
// If size is past maxLine, only the line's start is returned.
func (r *lineReader) next() (line []byte, size int, err error) {
	line, err = r.buffer.ReadSlice('\n')
	size = len(line)
	if err != nil {
		r.long = append(r.long[:0], line...)
		for errors.Is(err, bufio.ErrBufferFull) {
			line, err = r.buffer.ReadSlice('\n')
			size += len(line)
			// Past the limit, each piece replaces the last, which keeps the ending.
			r.long = append(r.long[:min(len(r.long), maxLine+len("\r\n"))], line...)
		}
		if err != nil && (size == 0 || !errors.Is(err, io.EOF)) {
			return nil, 0, err
		}
		line = r.long
	}
	r.offset += int64(size)
	r.line++
	text := bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
	return text, size - (len(line) - len(text)), nil
}
