package tuple

import (
	"bytes"
	"encoding/binary"
	"math"
)

// kind is a msgpack type with its width forgotten.
type kind uint8

const (
	kindBad kind = iota // cut off, or the unused code 0xc1
	kindNil
	kindBool
	kindUint     // an integer of 0 or more, however it was encoded
	kindNegative // an integer below 0
	kindFloat
	kindString
	kindBytes
	kindExt
	kindArray
	kindMap
)

var kindNames = [...]string{
	kindBad: "malformed", kindNil: "nil", kindBool: "a boolean", kindUint: "an integer",
	kindNegative: "an integer", kindFloat: "a float", kindString: "a string", kindBytes: "binary",
	kindExt: "an extension", kindArray: "an array", kindMap: "a map",
}

// Format codes, from the msgpack specification. Wider forms follow the first.
const (
	codeFixMap   = 0x80
	codeFixArray = 0x90
	codeFixStr   = 0xa0
	codeNil      = 0xc0
	codeUnused   = 0xc1
	codeFalse    = 0xc2
	codeTrue     = 0xc3
	codeBin8     = 0xc4
	codeExt8     = 0xc7
	codeFloat32  = 0xca
	codeFloat64  = 0xcb
	codeUint8    = 0xcc
	codeInt8     = 0xd0
	codeFixExt1  = 0xd4
	codeStr8     = 0xd9
	codeArray16  = 0xdc
	codeMap16    = 0xde
	codeNegative = 0xe0

	maxFixStr   = 31
	maxFixCount = 15
)

// head is a scalar, or the header of an array or map.
type head struct {
	kind kind
	// n is the value of a boolean or integer, the float64 bits of a float, the
	// length of a string, binary or extension (with its type byte), or the
	// number of elements or pairs.
	n uint64
	// end is the offset after the scalar or header. It is never past the input.
	end int
}

// data returns the bytes of a string, binary or extension.
func (h head) data(b []byte) []byte { return b[h.end-int(h.n) : h.end : h.end] }

// children returns how many values follow the header of an array or map.
func (h head) children() uint64 {
	switch h.kind {
	case kindArray:
		return h.n
	case kindMap:
		return 2 * h.n
	default:
		return 0
	}
}

// readHead reads the head at b[at:]. It is the package's one parser of format
// codes, fixstrEnd aside; sizes is made from it.
func readHead(b []byte, at int) head {
	if at >= len(b) {
		return head{}
	}
	code := b[at]
	at++
	switch {
	case code < codeFixMap:
		return head{kindUint, uint64(code), at}
	case code < codeFixArray:
		return head{kindMap, uint64(code - codeFixMap), at}
	case code < codeFixStr:
		return head{kindArray, uint64(code - codeFixArray), at}
	case code < codeNil:
		return withData(b, kindString, uint64(code-codeFixStr), at)
	case code >= codeNegative:
		return head{kindNegative, uint64(int8(code)), at}
	case code == codeNil:
		return head{kindNil, 0, at}
	case code == codeUnused:
		return head{}
	case code <= codeTrue:
		return head{kindBool, uint64(code - codeFalse), at}
	case code >= codeFixExt1 && code < codeStr8:
		return withData(b, kindExt, 1+1<<(code-codeFixExt1), at)
	}
	return readWideHead(b, code, at)
}

// wideForms describes the codes that a big-endian number follows.
var wideForms = [256]struct {
	kind  kind
	width uint8
}{
	codeBin8: {kindBytes, 1}, {kindBytes, 2}, {kindBytes, 4},
	codeExt8: {kindExt, 1}, {kindExt, 2}, {kindExt, 4},
	codeFloat32: {kindFloat, 4}, {kindFloat, 8},
	codeUint8: {kindUint, 1}, {kindUint, 2}, {kindUint, 4}, {kindUint, 8},
	codeInt8: {kindNegative, 1}, {kindNegative, 2}, {kindNegative, 4}, {kindNegative, 8},
	codeStr8: {kindString, 1}, {kindString, 2}, {kindString, 4},
	codeArray16: {kindArray, 2}, {kindArray, 4},
	codeMap16: {kindMap, 2}, {kindMap, 4},
}

func readWideHead(b []byte, code byte, at int) head {
	form := wideForms[code]
	end := at + int(form.width)
	if end > len(b) {
		return head{}
	}
	var n uint64
	switch form.width {
	case 1:
		n = uint64(b[at])
	case 2:
		n = uint64(binary.BigEndian.Uint16(b[at:]))
	case 4:
		n = uint64(binary.BigEndian.Uint32(b[at:]))
	default:
		n = binary.BigEndian.Uint64(b[at:])
	}
	switch form.kind {
	case kindString, kindBytes:
		return withData(b, form.kind, n, end)
	case kindExt:
		return withData(b, kindExt, n+1, end)
	case kindNegative:
		unused := 64 - 8*form.width
		if signed := int64(n<<unused) >> unused; signed < 0 {
			return head{kindNegative, uint64(signed), end}
		}
		return head{kindUint, n, end}
	case kindFloat:
		if code == codeFloat32 {
			n = math.Float64bits(float64(math.Float32frombits(uint32(n))))
		}
	}
	return head{form.kind, n, end}
}

func withData(b []byte, k kind, n uint64, at int) head {
	if n > uint64(len(b)-at) {
		return head{}
	}
	return head{k, n, at + int(n)}
}

// fixstrEnd returns the offset after a whole fixstr at b[at:], or 0 if there is
// none. Most names and keys are such, and unlike readHead this is inlined.
func fixstrEnd(b []byte, at int) int {
	if at < len(b) {
		if n := b[at] - codeFixStr; n <= maxFixStr && int(n) < len(b)-at {
			return at + 1 + int(n)
		}
	}
	return 0
}

// sizes gives the size of a value whose first byte alone decides that, or else 0.
var sizes = func() (sizes [256]uint8) {
	for code := range sizes {
		// A length would differ between these two, and a number would not.
		zeros, ones := make([]byte, 64), bytes.Repeat([]byte{1}, 64)
		zeros[0], ones[0] = byte(code), byte(code)
		if h := readHead(zeros, 0); h.kind < kindArray && h.end == readHead(ones, 0).end {
			sizes[code] = uint8(h.end)
		}
	}
	return sizes
}()

// scalarEnd returns the offset after a whole number, short string or other such
// value at b[at:], or 0 if there is none. It is inlined.
func scalarEnd(b []byte, at int) int {
	if at < len(b) {
		if size := int(sizes[b[at]]); size != 0 && size <= len(b)-at {
			return at + size
		}
	}
	return 0
}

// skip returns the offset after the value at b[at:], or -1 if it is malformed.
// Counting the values still owed needs no stack, whatever the depth.
func skip(b []byte, at int) int {
	for owed := uint64(1); owed > 0; owed-- {
		h := readHead(b, at)
		if h.kind == kindBad || owed > uint64(len(b)) {
			return -1
		}
		owed += h.children()
		at = h.end
	}
	return at
}

// timestamp decodes the type byte and data of an extension as any of the three
// timestamp forms. One that breaks their rules is just an extension.
func timestamp(ext []byte) (seconds int64, nanos uint32, ok bool) {
	const timestampType = 0xff
	if ext[0] != timestampType {
		return 0, 0, false
	}
	switch data := ext[1:]; len(data) {
	case 4:
		seconds = int64(binary.BigEndian.Uint32(data))
	case 8:
		both := binary.BigEndian.Uint64(data)
		seconds, nanos = int64(both&(1<<34-1)), uint32(both>>34)
	case 12:
		seconds, nanos = int64(binary.BigEndian.Uint64(data[4:])), binary.BigEndian.Uint32(data)
	default:
		return 0, 0, false
	}
	return seconds, nanos, nanos < 1e9
}
