package filespout

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// fileReader reads a regular file from an offset.
type fileReader struct {
	ctx    context.Context
	file   *os.File
	offset int64
}

func (r *fileReader) Read(dst []byte) (int, error) {
	if err := r.ctx.Err(); err != nil { // one line of a gzip file may take very long
		return 0, err
	}
	n, err := r.file.ReadAt(dst, r.offset)
	if r.offset += int64(n); n > 0 {
		return n, nil
	}
	return 0, err
}

func (r *fileReader) seek(offset int64) { r.offset = offset }

// newDecoder drops a byte order mark and obeys it. Without one or an encoding, bytes pass unchanged.
func (p *plan) newDecoder() transform.Transformer {
	if p.encoding == nil {
		return unicode.BOMOverride(transform.Nop)
	}
	return unicode.BOMOverride(p.encoding.NewDecoder())
}

// text turns the bytes of a source into UTF-8.
func (p *plan) text(raw io.Reader, bufferSize int) io.Reader {
	return transform.NewReader(&unpacker{raw: bufio.NewReaderSize(raw, bufferSize)}, &promptStart{Transformer: p.newDecoder()})
}

// promptStart keeps the decoder, which waits for three bytes before it starts,
// from holding back a first line on stdin that is shorter than that.
type promptStart struct {
	transform.Transformer
	started bool
}

func (p *promptStart) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	whole := !p.started && len(src) < 3 && bytes.IndexByte(src, '\n') >= 0
	nDst, nSrc, err = p.Transformer.Transform(dst, src, atEOF || whole)
	p.started = p.started || nSrc > 0
	return nDst, nSrc, err
}

var (
	gzipMagic  = []byte{0x1f, 0x8b}
	errCutOff  = errors.New("the gzip data is cut off, so the file is incomplete; copy or download it again")
	errCorrupt = errors.New("the gzip data is corrupt, and lines before this may be wrong too; restore the file")
)

func isGzip(file io.ReaderAt) bool {
	start := make([]byte, len(gzipMagic))
	n, _ := file.ReadAt(start, 0) // the reader reports any error
	return bytes.Equal(start[:n], gzipMagic)
}

// unpacker unpacks its input if that is gzip. It takes one member at a time, because
// the library would hold back the end of each until it had seen what follows.
type unpacker struct {
	raw              *bufio.Reader
	started, between bool
	member           *gzip.Reader
}

func (u *unpacker) Read(dst []byte) (n int, err error) {
	if !u.started {
		start, err := u.raw.Peek(1)
		if err != nil {
			return 0, err
		}
		if u.started = true; start[0] == gzipMagic[0] {
			if start, _ = u.raw.Peek(2); bytes.Equal(start, gzipMagic) {
				u.member, u.between = new(gzip.Reader), true
			}
		}
	}
	if u.member == nil {
		return u.raw.Read(dst)
	}
	for n == 0 && err == nil {
		if u.between {
			if err = u.nextMember(); err != nil {
				break
			}
		}
		n, err = u.member.Read(dst)
		if u.between = errors.Is(err, io.EOF); u.between {
			err = nil
		}
	}
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errCutOff
	case corrupt || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader):
		err = errCorrupt
	}
	return n, err
}

// nextMember passes over the zeros that tapes and some archivers pad with.
func (u *unpacker) nextMember() error {
	for {
		if b, err := u.raw.ReadByte(); err != nil {
			return err
		} else if b != 0 {
			break
		}
	}
	if err := u.raw.UnreadByte(); err != nil {
		return err
	}
	err := u.member.Reset(u.raw)
	u.member.Multistream(false)
	return err
}
