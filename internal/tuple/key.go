package tuple

import (
	"encoding/binary"
	"math"

	"github.com/zeebo/xxh3"
)

// KeyGroups is the number of groups that keys fall into. Tasks own ranges of them.
const KeyGroups = 1024

// The tags of the canonical form, which are part of a stored format. No UTF-8
// text starts with one. XXH3's seeds would not do in their place: on short
// input, a near seed gives the hash of a near input.
const (
	tagBytes     = 0x81
	tagNil       = 0x82
	tagBool      = 0x83
	tagUint      = 0x84
	tagNegative  = 0x85
	tagFloat     = 0x86
	tagTimestamp = 0x87
	tagExt       = 0x88
	tagArray     = 0x89
	tagEntry     = 0x8a
	tagMap       = 0x8b
	tagKey       = 0x8c

	canonicalNaN = 0x7ff8000000000000
)

// KeyGroup returns the key group of a KeyHash: its low ten bits.
func KeyGroup(hash uint64) int { return int(hash % KeyGroups) }

// KeyHash hashes the values of the named fields of t, so that equal values give
// one hash however they were encoded. missing is the index in fields of the
// first that is absent (or malformed), or -1. The hash routes keys; it is not
// cryptographic, and does not identify them.
//
// Stored state depends on this function, so it must never change. Write
// X(data) for 64-bit XXH3 with no seed, and P(tag, a, b) for X over those three
// numbers as little-endian 64-bit words. A value's hash H is:
//
//	string           X(its bytes)
//	binary           P(0x81, X(its bytes), 0)
//	nil              P(0x82, 0, 0)
//	false, true      P(0x83, 0, 0), P(0x83, 1, 0)
//	integer n >= 0   P(0x84, n, 0)
//	integer n < 0    P(0x85, n in two's complement, 0)
//	float            that of the integer, if it equals one in [-2^63, 2^64); else
//	                 P(0x86, its float64 bits, 0), with 0x7ff8000000000000 for any NaN
//	timestamp        P(0x87, seconds in two's complement, nanoseconds)
//	other extension  P(0x88, X(its type byte, then its data), 0)
//	array            h = P(0x89, length, 0), then h = P(0x89, h, H(element)) for each
//	map              P(0x8b, pairs, the sum modulo 2^64 of P(0x8a, H(key), H(value)))
//
// The key's hash is h = H(first field), then h = P(0x8c, h, H(field)) for each
// further one. With no fields it is 0. Names are not hashed.
func KeyHash(t []byte, fields []string) (hash uint64, missing int) {
	for i, name := range fields {
		at := findField(t, name)
		if at < 0 {
			return 0, i
		}
		var value uint64
		if end := fixstrEnd(t, at); end != 0 {
			value = xxh3.Hash(t[at+1 : end])
		} else if value, end = hashValue(t, at, 1); end < 0 {
			return 0, i
		}
		if i == 0 {
			hash = value
		} else {
			hash = hashPair(tagKey, hash, value)
		}
	}
	return hash, -1
}

// hashValue returns H of the value at b[at:] and the offset after it, or -1.
func hashValue(b []byte, at, depth int) (hash uint64, end int) {
	h := readHead(b, at)
	switch {
	case h.kind == kindBad, h.kind >= kindArray && depth >= MaxDepth:
		return 0, -1
	case h.kind == kindArray:
		return hashArray(b, h, depth+1)
	case h.kind == kindMap:
		return hashMap(b, h, depth+1)
	}
	return hashScalar(b, h), h.end
}

func hashArray(b []byte, array head, depth int) (hash uint64, end int) {
	hash, end = hashPair(tagArray, array.n, 0), array.end
	for range array.n {
		var element uint64
		if element, end = hashValue(b, end, depth); end < 0 {
			return 0, -1
		}
		hash = hashPair(tagArray, hash, element)
	}
	return hash, end
}

// hashMap sums the entries, which ignores their order with no need to sort.
func hashMap(b []byte, m head, depth int) (hash uint64, end int) {
	var sum, key, value uint64
	end = m.end
	for range m.n {
		if key, end = hashValue(b, end, depth); end < 0 {
			return 0, -1
		}
		if value, end = hashValue(b, end, depth); end < 0 {
			return 0, -1
		}
		sum += hashPair(tagEntry, key, value)
	}
	return hashPair(tagMap, m.n, sum), end
}

func hashScalar(b []byte, h head) uint64 {
	switch h.kind {
	case kindString:
		return xxh3.Hash(h.data(b))
	case kindBytes:
		return hashPair(tagBytes, xxh3.Hash(h.data(b)), 0)
	case kindBool:
		return hashPair(tagBool, h.n, 0)
	case kindUint:
		return hashPair(tagUint, h.n, 0)
	case kindNegative:
		return hashPair(tagNegative, h.n, 0)
	case kindFloat:
		return hashFloat(math.Float64frombits(h.n))
	case kindExt:
		if seconds, nanos, ok := timestamp(h.data(b)); ok {
			return hashPair(tagTimestamp, uint64(seconds), uint64(nanos))
		}
		return hashPair(tagExt, xxh3.Hash(h.data(b)), 0)
	default:
		return hashPair(tagNil, 0, 0)
	}
}

func hashFloat(f float64) uint64 {
	switch {
	case math.IsNaN(f):
		return hashPair(tagFloat, canonicalNaN, 0)
	case f != math.Trunc(f), f < -(1 << 63), f >= 1<<64:
		return hashPair(tagFloat, math.Float64bits(f), 0)
	case f < 0:
		return hashPair(tagNegative, uint64(int64(f)), 0)
	default:
		return hashPair(tagUint, uint64(f), 0)
	}
}

func hashPair(tag, a, b uint64) uint64 {
	var words [24]byte
	binary.LittleEndian.PutUint64(words[:], tag)
	binary.LittleEndian.PutUint64(words[8:], a)
	binary.LittleEndian.PutUint64(words[16:], b)
	return xxh3.Hash(words[:])
}
