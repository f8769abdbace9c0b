package tuple

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/zeebo/xxh3"
)

// AppendKey appends an array of the values of the named fields of t, such that
// the values which KeyHash takes as equal give equal bytes, and no others do.
// missing is as for KeyHash.
//
// Stored state depends on these bytes, so they must never change. Each value has
// the encoding of this package's Append functions. A whole float is an integer, a
// NaN is KeyHash's, a timestamp takes its 96-bit form, another extension its
// 32-bit one, and the entries of a map are sorted by their bytes.
func AppendKey(dst, t []byte, fields []string) (key []byte, missing int) {
	dst = AppendArrayHeader(dst, len(fields))
	for i, name := range fields {
		at := findField(t, name)
		if at < 0 {
			return dst, i
		}
		if end := fixstrEnd(t, at); end != 0 {
			dst = append(dst, t[at:end]...)
		} else if dst, end = appendCanonical(dst, t, at, 1); end < 0 {
			return dst, i
		}
	}
	return dst, -1
}

// AppendHashedKey is AppendKey and KeyHash at once.
func AppendHashedKey(dst, t []byte, fields []string) (key []byte, hash uint64, missing int) {
	if len(fields) == 1 {
		at := findField(t, fields[0])
		if end := fixstrEnd(t, max(at, 0)); at > 0 && end != 0 {
			return append(append(dst, codeFixArray+1), t[at:end]...), xxh3.Hash(t[at+1 : end]), -1
		}
	}
	hash, _ = KeyHash(t, fields)
	key, missing = AppendKey(dst, t, fields)
	return key, hash, missing
}

// ValueSize is the size of the value that b starts with, or -1 if that is malformed.
func ValueSize(b []byte) int { return skip(b, 0) }

// CheckValue is Check for a value of any type that is to be a field of a tuple.
func CheckValue(b []byte) error {
	end := scalarEnd(b, 0)
	if end == 0 {
		var err error
		if end, err = checkValue(b, 0, 1); err != nil {
			return err
		}
	}
	if end != len(b) {
		return errTrailing(b, end)
	}
	return nil
}

func appendCanonical(dst, b []byte, at, depth int) (_ []byte, end int) {
	h := readHead(b, at)
	switch {
	case h.kind == kindBad, h.kind >= kindArray && depth >= MaxDepth:
		return dst, -1
	case h.kind < kindArray:
		return appendCanonicalScalar(dst, b, h), h.end
	case h.kind == kindMap:
		return appendCanonicalMap(dst, b, h, depth+1)
	}
	dst, end = AppendArrayHeader(dst, int(h.n)), h.end
	for i := uint64(0); i < h.n && end >= 0; i++ {
		dst, end = appendCanonical(dst, b, end, depth+1)
	}
	return dst, end
}

func appendCanonicalMap(dst, b []byte, m head, depth int) (_ []byte, end int) {
	var entries [][]byte
	end = m.end
	for range m.n {
		var entry []byte
		for range 2 {
			if entry, end = appendCanonical(entry, b, end, depth); end < 0 {
				return dst, -1
			}
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, bytes.Compare)
	return append(AppendMapHeader(dst, len(entries)), bytes.Join(entries, nil)...), end
}

func appendCanonicalScalar(dst, b []byte, h head) []byte {
	switch h.kind {
	case kindString:
		return AppendString(dst, h.data(b))
	case kindBytes:
		return AppendBytes(dst, h.data(b))
	case kindBool:
		return AppendBool(dst, h.n == 1)
	case kindUint:
		return AppendUint(dst, h.n)
	case kindNegative:
		return AppendInt(dst, int64(h.n))
	case kindFloat:
		return appendCanonicalFloat(dst, math.Float64frombits(h.n))
	case kindExt:
		if seconds, nanos, ok := timestamp(h.data(b)); ok {
			dst = binary.BigEndian.AppendUint32(append(dst, codeExt8, 12, 0xff), nanos)
			return binary.BigEndian.AppendUint64(dst, uint64(seconds))
		}
		return append(binary.BigEndian.AppendUint32(append(dst, codeExt8+2), uint32(h.n-1)), h.data(b)...)
	default:
		return AppendNil(dst)
	}
}

func appendCanonicalFloat(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return binary.BigEndian.AppendUint64(append(dst, codeFloat64), canonicalNaN)
	case f != math.Trunc(f) || f < -(1<<63) || f >= 1<<64:
		return AppendFloat(dst, f)
	case f < 0:
		return AppendInt(dst, int64(f))
	default:
		return AppendUint(dst, uint64(f))
	}
}
