package rewrite

import (
	"encoding/binary"
	"fmt"
	"unicode/utf8"
)

// reader decodes the binary format. Its first error sticks and moves it to the end, so
// that callers check once per loop and not once per field.
type reader struct {
	data []byte // the module up to the reader's end, so that pos is a file offset
	pos  int
	err  error
}

func (r *reader) more() bool      { return r.pos < len(r.data) }
func (r *reader) payload() []byte { return r.data[r.pos:] }

// since returns what has been read from the offset start on.
func (r *reader) since(start int) []byte { return r.data[start:r.pos] }

func (r *reader) fail(err error) {
	if r.err == nil && err != nil {
		r.err = err
		r.pos = len(r.data)
	}
}

func (r *reader) malformed(format string, args ...any) {
	if r.err == nil {
		r.fail(fmt.Errorf("the module is malformed at byte %d: %s; build or copy it again", r.pos, fmt.Sprintf(format, args...)))
	}
}

func (r *reader) refuse(f feature) {
	r.fail(fmt.Errorf("the module uses %s at byte %d, and Shamal runs only WebAssembly 2.0; %s", f.name, r.pos, f.remedy))
}

func (r *reader) bound(what string, size, limit uint64) {
	if size > limit {
		r.fail(&LimitError{What: what, Size: size, Limit: limit})
	}
}

// finish fails unless everything has been read.
func (r *reader) finish() {
	if r.more() {
		r.malformed("%d bytes are left over", len(r.data)-r.pos)
	}
}

func (r *reader) peek() byte {
	if !r.more() {
		return 0
	}
	return r.data[r.pos]
}

func (r *reader) byte() byte {
	if !r.more() {
		r.malformed("it ends too soon")
		return 0
	}
	r.pos++
	return r.data[r.pos-1]
}

func (r *reader) bytes(n uint32) []byte {
	if left := len(r.data) - r.pos; uint64(n) > uint64(left) {
		r.malformed("it ends too soon: %d bytes are needed and %d are left", n, left)
		return nil
	}
	r.pos += int(n)
	return r.data[r.pos-int(n) : r.pos]
}

// sized reads a length, and returns a reader of that many bytes.
func (r *reader) sized() reader {
	n := len(r.bytes(r.u32()))
	return reader{data: r.data[:r.pos], pos: r.pos - n, err: r.err}
}

func (r *reader) u32() uint32 {
	var v uint32
	for shift := 0; ; shift += 7 {
		b := r.byte()
		if shift == 28 && b > 0x0f {
			r.malformed("an integer is too large")
			return 0
		}
		v |= uint32(b&0x7f) << shift
		if b < 0x80 {
			return v
		}
	}
}

func (r *reader) signed(bits int) int64 {
	var v int64
	for shift := 0; shift < bits; shift += 7 {
		b := r.byte()
		v |= int64(b&0x7f) << shift
		if b >= 0x80 {
			continue
		}
		if used := bits - shift; used < 7 {
			if spare := int8(b<<1) >> used; spare != 0 && spare != -1 {
				break
			}
		}
		unused := max(64-shift-7, 0)
		return v << unused >> unused
	}
	r.malformed("an integer is too large")
	return 0
}

// count reads the length of a vector whose entries take at least a byte each.
func (r *reader) count(what string, limit uint64) int {
	n := uint64(r.u32())
	r.bound(what, n, limit)
	if left := len(r.data) - r.pos; n > uint64(left) {
		r.malformed("%d %s cannot fit in %d bytes", n, what, left)
		return 0
	}
	return int(n)
}

// each reads a vector, and stops at the first error.
func (r *reader) each(what string, limit uint64, entry func()) {
	for n := r.count(what, limit); n > 0 && r.err == nil; n-- {
		entry()
	}
}

// index reads an index into something of which there are n.
func (r *reader) index(what string, n int) uint32 {
	i := r.u32()
	if uint64(i) >= uint64(n) {
		r.malformed("there is no %s %d", what, i)
		return 0
	}
	return i
}

func (r *reader) name() string {
	name := r.bytes(uint32(r.count("bytes in a name", MaxNameBytes)))
	if !utf8.Valid(name) {
		r.malformed("a name is not UTF-8")
	}
	return string(name)
}

// code is a module, or a part of one, being written.
type code []byte

func (c *code) raw(b ...byte) { *c = append(*c, b...) }
func (c *code) u32(v uint32)  { *c = binary.AppendUvarint(*c, uint64(v)) }

// op writes an instruction with one index.
func (c *code) op(op byte, index uint32) {
	c.raw(op)
	c.u32(index)
}

// signedOp writes an instruction with one signed immediate.
func (c *code) signedOp(op byte, v int64) {
	c.raw(op)
	for ; v < -64 || v > 63; v >>= 7 {
		c.raw(byte(v) | 0x80)
	}
	c.raw(byte(v) & 0x7f)
}

func (c *code) i32(v int) { c.signedOp(opI32Const, int64(v)) }

func (c *code) sized(b []byte) {
	c.u32(uint32(len(b)))
	c.raw(b...)
}

func (c *code) section(id byte, payload []byte) {
	c.raw(id)
	c.sized(payload)
}
