// Package msgpack reads and writes MessagePack as bytes, without reflection. It
// knows nothing of tuples or the ABI.
package msgpack

import "math"

// Type is a family of encodings.
type Type uint8

// The types.
const (
	Invalid Type = iota
	Nil
	Bool
	Uint
	// Negative is an integer below zero. Any other is a Uint, however it was written.
	Negative
	Float
	String
	Binary
	Array
	Map
	Ext
)

// Head reads the start of a value, which takes size bytes. n is the bits of a
// Bool, an integer or a float64, the entries of an Array or Map, or the bytes
// that follow for a String, Binary or Ext (whose first is its type).
func Head(b []byte) (t Type, n uint64, size int) {
	if len(b) == 0 {
		return Invalid, 0, 0
	}
	switch c := b[0]; {
	case c < 0x80:
		return Uint, uint64(c), 1
	case c < 0x90:
		return Map, uint64(c & 0x0f), 1
	case c < 0xa0:
		return Array, uint64(c & 0x0f), 1
	case c < 0xc0:
		return String, uint64(c & 0x1f), 1
	case c >= 0xe0:
		return Negative, uint64(int8(c)), 1
	}
	return longHead(b)
}

// formats has the codes from 0xc0: each one's type, the width of the number
// after it, and what to add to that number.
var formats = [32]struct {
	t          Type
	width, add uint8
}{
	{Nil, 0, 0}, {Invalid, 0, 0}, {Bool, 0, 0}, {Bool, 0, 1},
	{Binary, 1, 0}, {Binary, 2, 0}, {Binary, 4, 0},
	{Ext, 1, 1}, {Ext, 2, 1}, {Ext, 4, 1},
	{Float, 4, 0}, {Float, 8, 0},
	{Uint, 1, 0}, {Uint, 2, 0}, {Uint, 4, 0}, {Uint, 8, 0},
	{Negative, 1, 0}, {Negative, 2, 0}, {Negative, 4, 0}, {Negative, 8, 0},
	{Ext, 0, 2}, {Ext, 0, 3}, {Ext, 0, 5}, {Ext, 0, 9}, {Ext, 0, 17},
	{String, 1, 0}, {String, 2, 0}, {String, 4, 0},
	{Array, 2, 0}, {Array, 4, 0}, {Map, 2, 0}, {Map, 4, 0},
}

func longHead(b []byte) (t Type, n uint64, size int) {
	format := formats[b[0]&0x1f]
	t, size = format.t, 1+int(format.width)
	if len(b) < size {
		return Invalid, 0, 0
	}
	for _, c := range b[1:size] {
		n = n<<8 | uint64(c)
	}
	switch {
	case t == Negative && b[1] < 0x80:
		t = Uint
	case t == Negative:
		spare := 64 - 8*format.width
		n = uint64(int64(n<<spare) >> spare)
	case t == Float && format.width == 4:
		n = math.Float64bits(float64(math.Float32frombits(uint32(n))))
	}
	return t, n + uint64(format.add), size
}

// Size returns the length of the value that starts b, or -1 if it is malformed.
func Size(b []byte) int {
	at := uint64(0)
	for owed := uint64(1); owed > 0; owed-- {
		t, n, size := Head(b[at:])
		at += uint64(size)
		switch t {
		case Invalid:
			return -1
		case String, Binary, Ext:
			at += n
		case Array:
			owed += n
		case Map:
			owed += 2 * n
		}
		if at > uint64(len(b)) {
			return -1
		}
	}
	return int(at)
}

// Cut splits well-formed values after the first.
func Cut(b []byte) (value, rest []byte) {
	size := Size(b)
	return b[:size:size], b[size:]
}

// Find returns the bytes from the value of key onwards in a well-formed map, or
// nil if it has no such key.
func Find(m []byte, key string) []byte {
	// Most maps and keys are short, and a call to Head is dear under WebAssembly.
	entries, at := uint64(m[0]&0x0f), 1
	if m[0] >= 0x90 {
		_, entries, at = longHead(m)
	}
	for ; entries > 0; entries-- {
		start, end := at+1, at+1+int(m[at]&0x1f)
		isString := m[at]&0xe0 == 0xa0
		if !isString {
			t, _, size := Head(m[at:])
			start, end, isString = at+size, at+Size(m[at:]), t == String
		}
		if isString && Equal(m[start:end], key) {
			return m[end:]
		}
		if size := int(fixedSizes[m[end]]); size > 0 {
			at = end + size
		} else {
			at = end + Size(m[end:])
		}
	}
	return nil
}

// Equal is string(b) == s, without the two calls that it takes under WebAssembly.
func Equal(b []byte, s string) bool {
	if len(b) != len(s) {
		return false
	}
	for i := range len(s) {
		if b[i] != s[i] {
			return false
		}
	}
	return true
}

// fixedSizes has the length of each value whose first byte gives it, and otherwise 0.
var fixedSizes = func() (sizes [256]uint8) {
	var value [9]byte
	for code := range sizes {
		value[0] = byte(code)
		switch t, n, size := Head(value[:]); {
		case t == String && size == 1:
			sizes[code] = 1 + uint8(n)
		case Nil <= t && t <= Float:
			sizes[code] = uint8(size)
		}
	}
	return sizes
}()
