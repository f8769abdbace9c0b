package filespout

import (
	"bufio"
	"bytes"
	"errors"
	"hash/crc32"
	"io"

	"golang.org/x/text/transform"
)

const (
	bufferSize = 64 << 10
	// excerptSize is how much of an oversized line its dead letter keeps.
	excerptSize = 1 << 10
)

// lineReader splits text into lines, and holds no more than limit of one.
type lineReader struct {
	text  *bufio.Reader
	limit int
	// number counts the lines read, and offset their bytes.
	number, offset int64
	long           []byte
	// head is the checksum of those bytes, up to headSize.
	head uint32
}

// line is valid until the next one is read.
type line struct {
	// text lacks the line end. If size is past the limit, it is only the start.
	text []byte
	size int64
	// cr and lf say what ended it.
	cr, lf bool
}

func (p *plan) newLineReader(raw io.Reader, limit int) *lineReader {
	return &lineReader{text: bufio.NewReaderSize(p.text(raw, bufferSize), bufferSize), limit: limit}
}

func (r *lineReader) next() (line, error) {
	text, err := r.text.ReadSlice('\n')
	size, tail := int64(len(text)), text
	if err != nil && errors.Is(err, bufio.ErrBufferFull) {
		text, tail, size, err = r.gather(text)
	}
	if err != nil && (size == 0 || !errors.Is(err, io.EOF)) {
		return line{}, err
	}
	if r.offset < headSize {
		r.head = crc32.Update(r.head, crc32.IEEETable, text[:min(size, headSize-r.offset)])
	}
	r.number++
	r.offset += size
	l := line{size: size}
	if n := len(tail); tail[n-1] == '\n' {
		l.lf, tail = true, tail[:n-1]
		l.size--
	}
	if n := len(tail); n > 0 && tail[n-1] == '\r' {
		l.cr = true
		l.size--
	}
	if l.size > int64(r.limit) {
		l.text = text[:min(len(text), excerptSize)]
	} else {
		l.text = text[:l.size]
	}
	return l, nil
}

// gather reads the rest of a line that fills the buffer. tail is its last two bytes.
func (r *lineReader) gather(start []byte) (text, tail []byte, size int64, err error) {
	r.long = append(r.long[:0], start...)
	size, tail = int64(len(start)), bytes.Clone(start[len(start)-2:])
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var more []byte
		more, err = r.text.ReadSlice('\n')
		if size <= int64(r.limit) {
			r.long = append(r.long, more...)
		}
		size += int64(len(more))
		tail = append(tail, more[max(0, len(more)-2):]...)
		tail = append(tail[:0], tail[len(tail)-2:]...)
	}
	return r.long, tail, size, err
}

var errShrank = errors.New("the file has shrunk since reading began, so it was cut or replaced; restore it, or " + startAgain)

// seeker is the reader of a file's bytes.
type seeker interface {
	io.Reader
	seek(offset int64)
}

// skipTo goes on after a record of the file that r reads through raw.
func (p *plan) skipTo(r *lineReader, file io.ReaderAt, raw seeker, at position) error {
	head := make([]byte, 64)
	n, err := file.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	// Where the decoder only drops a prefix, offsets in the text are offsets in the file.
	decoded, _, err := transform.Bytes(p.newDecoder(), head[:n])
	if err == nil && bytes.HasSuffix(head[:n], decoded) && p.encoding == nil && !isGzip(file) {
		r.offset = at.end - 1 // one byte early, to see that the file still reaches that far
		raw.seek(r.offset + int64(n-len(decoded)))
		r.text.Reset(raw)
	}
	if at.end < r.offset {
		return errShrank
	}
	if _, err := r.text.Discard(int(at.end - r.offset)); errors.Is(err, io.EOF) {
		return errShrank
	} else if err != nil {
		return err
	}
	r.number, r.offset = at.lastLine, at.end
	return nil
}
