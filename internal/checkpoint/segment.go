package checkpoint

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
)

const (
	magic          = "shst"
	segmentVersion = 1
	headerSize     = len(magic) + 1
	blockHeadSize  = 8
	footerSize     = 8
	blockSize      = 64 << 10
	// maxBlockSize leaves room for the largest entry, and for the index of 100 GB.
	maxBlockSize = 64 << 20
	// indexShare is the bytes of records for each byte of a key in the index, which so skips blocks if keys are long.
	indexShare = 2048
)

var (
	little     = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	// ErrDamaged is wrapped by the error for what is stored and cannot be read.
	ErrDamaged = errors.New("is damaged")
)

// block gathers records behind room for its head.
type block struct{ data, last []byte }

func (b *block) add(key, value []byte) {
	shared := 0
	for shared < min(len(key), len(b.last)) && key[shared] == b.last[shared] {
		shared++
	}
	if len(b.data) == 0 {
		b.data = append(b.data, make([]byte, blockHeadSize)...)
	}
	b.data = binary.AppendUvarint(b.data, uint64(shared))
	b.data = binary.AppendUvarint(b.data, uint64(len(key)-shared))
	b.data = binary.AppendUvarint(b.data, uint64(len(value)))
	b.data = append(append(b.data, key[shared:]...), value...)
	b.last = append(b.last[:shared], key[shared:]...)
}

// seal returns the block's bytes, which last until the next add.
func (b *block) seal() []byte {
	data := b.data
	if len(data) == 0 {
		return make([]byte, blockHeadSize)
	}
	little.PutUint32(data, uint32(len(data)-blockHeadSize))
	little.PutUint32(data[4:], crc32.Checksum(data[blockHeadSize:], castagnoli))
	b.data, b.last = b.data[:0], b.last[:0]
	return data
}

// Writer makes a segment of records whose keys rise.
type Writer struct {
	to             io.Writer
	size           int64
	err            error
	records, index block
	// indexedAt is the offset of the last block that the index has.
	indexedAt int64
}

// NewWriter begins a segment.
func NewWriter(to io.Writer) *Writer {
	w := &Writer{to: to}
	w.write(append([]byte(magic), segmentVersion))
	return w
}

func (w *Writer) write(p []byte) {
	if w.err == nil {
		_, w.err = w.to.Write(p)
		w.size += int64(len(p))
	}
}

// Add returns the first error of any write so far.
func (w *Writer) Add(key, value []byte) error {
	if len(w.records.data) == 0 && (w.indexedAt == 0 || w.size-w.indexedAt >= int64(len(key))*indexShare) {
		w.index.add(key, binary.AppendUvarint(nil, uint64(w.size)))
		w.indexedAt = w.size
	}
	if w.records.add(key, value); len(w.records.data) >= blockSize {
		w.write(w.records.seal())
	}
	return w.err
}

// Close ends the segment.
func (w *Writer) Close() error {
	if len(w.records.data) > 0 {
		w.write(w.records.seal())
	}
	w.write(w.records.seal())
	indexAt := w.size
	w.write(little.AppendUint64(w.index.seal(), uint64(indexAt)))
	return w.err
}

// reader steps through a segment's records.
type reader struct {
	from        io.Reader
	block, rest []byte
	// key and value last until the next step.
	key, value []byte
}

func newReader(from io.Reader) (*reader, error) {
	var header [headerSize]byte
	switch err := fill(from, header[:]); {
	case err != nil:
		return nil, err
	case string(header[:len(magic)]) != magic:
		return nil, fmt.Errorf("%w: it is not a segment of state", ErrDamaged)
	case header[len(magic)] != segmentVersion:
		return nil, fmt.Errorf("%w, or is from a newer shamal: it has format %d, and this one reads %d", ErrDamaged, header[len(magic)], segmentVersion)
	}
	return &reader{from: from}, nil
}

// fill takes a bare EOF for a segment that is cut short. A connection that was cut gives another error.
func fill(from io.Reader, p []byte) error {
	for len(p) > 0 {
		n, err := from.Read(p)
		if p = p[n:]; len(p) > 0 && err == io.EOF {
			return fmt.Errorf("%w: it is cut short", ErrDamaged)
		} else if len(p) > 0 && err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readBlock() error {
	var head [blockHeadSize]byte
	if err := fill(r.from, head[:]); err != nil {
		return err
	}
	size := int(little.Uint32(head[:]))
	if size > maxBlockSize {
		return fmt.Errorf("%w: a block claims %d bytes", ErrDamaged, size)
	}
	r.block = slices.Grow(r.block[:0], size)[:size]
	if err := fill(r.from, r.block); err != nil {
		return err
	}
	if crc32.Checksum(r.block, castagnoli) != little.Uint32(head[4:]) {
		return fmt.Errorf("%w: a block's checksum does not match", ErrDamaged)
	}
	r.rest, r.key = r.block, r.key[:0]
	return nil
}

// next returns false at the end, after which it must not be called.
func (r *reader) next() (bool, error) {
	if len(r.rest) == 0 {
		if err := r.readBlock(); err != nil || len(r.rest) == 0 {
			return false, err
		}
	}
	var sizes [3]uint64
	for i := range sizes {
		var used int
		if sizes[i], used = binary.Uvarint(r.rest); used <= 0 || sizes[i] > maxBlockSize {
			return false, errBadRecord
		}
		r.rest = r.rest[used:]
	}
	shared, keyEnd, end := int(sizes[0]), int(sizes[1]), int(sizes[1]+sizes[2])
	if shared > len(r.key) || end > len(r.rest) {
		return false, errBadRecord
	}
	r.key, r.value, r.rest = append(r.key[:shared], r.rest[:keyEnd]...), r.rest[keyEnd:end], r.rest[end:]
	return true, nil
}

var errBadRecord = fmt.Errorf("%w: a record does not fit its block", ErrDamaged)

// skipTo moves to the block that may hold a key, by the index of a segment of that size.
func (r *reader) skipTo(file io.Seeker, size int64, key []byte) error {
	var footer [footerSize]byte
	_, err := file.Seek(size-footerSize, io.SeekStart)
	if err == nil {
		err = fill(r.from, footer[:])
	}
	if err == nil {
		_, err = file.Seek(int64(little.Uint64(footer[:])%uint64(size)), io.SeekStart)
	}
	if err == nil {
		err = r.readBlock()
	}
	offset := uint64(headerSize)
	for err == nil && len(r.rest) > 0 {
		if _, err = r.next(); err != nil || bytes.Compare(r.key, key) > 0 {
			break
		}
		offset, _ = binary.Uvarint(r.value)
	}
	if r.rest = nil; err == nil {
		_, err = file.Seek(int64(offset%uint64(size)), io.SeekStart)
	}
	return err
}

// Visit takes a record, whose bytes last until it returns.
type Visit func(key, value []byte) error

// Read visits the records of a segment that is in memory.
func Read(segment []byte, visit Visit) error {
	r, err := newReader(bytes.NewReader(segment))
	for more := true; err == nil && more; {
		if more, err = r.next(); more {
			err = visit(r.key, r.value)
		}
	}
	return err
}
