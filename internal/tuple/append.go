package tuple

import (
	"encoding/binary"
	"math"
)

// AppendMapHeader starts a map of n pairs.
func AppendMapHeader(dst []byte, n int) []byte {
	if n <= maxFixCount {
		return append(dst, codeFixMap|byte(n))
	}
	return appendLength16(dst, codeMap16, n)
}

// AppendArrayHeader starts an array of n elements.
func AppendArrayHeader(dst []byte, n int) []byte {
	if n <= maxFixCount {
		return append(dst, codeFixArray|byte(n))
	}
	return appendLength16(dst, codeArray16, n)
}

// AppendString appends s as a string.
func AppendString[T string | []byte](dst []byte, s T) []byte {
	if len(s) <= maxFixStr {
		dst = append(dst, codeFixStr|byte(len(s)))
	} else {
		dst = appendLength8(dst, codeStr8, len(s))
	}
	return append(dst, s...)
}

// AppendBytes appends b as binary.
func AppendBytes(dst, b []byte) []byte {
	return append(appendLength8(dst, codeBin8, len(b)), b...)
}

// AppendInt appends n in its shortest encoding.
func AppendInt(dst []byte, n int64) []byte {
	switch {
	case n >= 0:
		return AppendUint(dst, uint64(n))
	case n >= -32:
		return append(dst, byte(n))
	case n >= math.MinInt8:
		return append(dst, codeInt8, byte(n))
	case n >= math.MinInt16:
		return binary.BigEndian.AppendUint16(append(dst, codeInt8+1), uint16(n))
	case n >= math.MinInt32:
		return binary.BigEndian.AppendUint32(append(dst, codeInt8+2), uint32(n))
	default:
		return binary.BigEndian.AppendUint64(append(dst, codeInt8+3), uint64(n))
	}
}

// AppendUint appends n in its shortest encoding.
func AppendUint(dst []byte, n uint64) []byte {
	switch {
	case n <= math.MaxInt8:
		return append(dst, byte(n))
	case n <= math.MaxUint32:
		return appendLength8(dst, codeUint8, int(n))
	default:
		return binary.BigEndian.AppendUint64(append(dst, codeUint8+3), n)
	}
}

// AppendFloat appends f as a float32 if that holds it exactly, and otherwise as
// a float64. It stays a float even when it is whole.
func AppendFloat(dst []byte, f float64) []byte {
	if narrow := float32(f); float64(narrow) == f {
		return binary.BigEndian.AppendUint32(append(dst, codeFloat32), math.Float32bits(narrow))
	}
	return binary.BigEndian.AppendUint64(append(dst, codeFloat64), math.Float64bits(f))
}

// AppendBool appends b.
func AppendBool(dst []byte, b bool) []byte {
	if b {
		return append(dst, codeTrue)
	}
	return append(dst, codeFalse)
}

// AppendNil appends nil.
func AppendNil(dst []byte) []byte { return append(dst, codeNil) }

// appendLength8 appends n for a family of codes whose first takes 8 bits.
func appendLength8(dst []byte, code byte, n int) []byte {
	if n <= math.MaxUint8 {
		return append(dst, code, byte(n))
	}
	return appendLength16(dst, code+1, n)
}

// appendLength16 appends n for a family of codes whose first takes 16 bits.
func appendLength16(dst []byte, code byte, n int) []byte {
	if n <= math.MaxUint16 {
		return binary.BigEndian.AppendUint16(append(dst, code), uint16(n))
	}
	return binary.BigEndian.AppendUint32(append(dst, code+1), uint32(n))
}
