package tuple

import (
	"encoding/binary"
	"math"

	"github.com/zeebo/xxh3"
)

// KeyGroups is the number of groups that keys fall into. Tasks own ranges of them.
const KeyGroups = 1024

// The seeds of the canonical form. They are part of a stored format.
const (
	seedString    = 0
	seedBytes     = 1
	seedNil       = 2
	seedBool      = 3
	seedUint      = 4
	seedNegative  = 5
	seedFloat     = 6
	seedTimestamp = 7
	seedExt       = 8
	seedArray     = 9
	seedEntry     = 10
	seedMap       = 11
	seedKey       = 12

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
// X(seed, data) for 64-bit XXH3, and P(seed, a, b) for X over the 16 bytes of a
// then b, each little-endian. A value's hash H is:
//
//	string           X(0, its bytes)
//	binary           X(1, its bytes)
//	nil              P(2, 0, 0)
//	false, true      P(3, 0, 0), P(3, 1, 0)
//	integer n >= 0   P(4, n, 0)
//	integer n < 0    P(5, n in two's complement, 0)
//	float            that of the integer, if it equals one in [-2^63, 2^64); else
//	                 P(6, its float64 bits, 0), with 0x7ff8000000000000 for any NaN
//	timestamp        P(7, seconds in two's complement, nanoseconds)
//	other extension  X(8, its type byte, then its data)
//	array            h = P(9, length, 0), then h = P(9, h, H(element)) for each
//	map              P(11, pairs, the sum modulo 2^64 of P(10, H(key), H(value)))
//
// The key's hash is h = H(first field), then h = P(12, h, H(field)) for each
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
			hash = hashPair(seedKey, hash, value)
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
	hash, end = hashPair(seedArray, array.n, 0), array.end
	for range array.n {
		var element uint64
		if element, end = hashValue(b, end, depth); end < 0 {
			return 0, -1
		}
		hash = hashPair(seedArray, hash, element)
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
		sum += hashPair(seedEntry, key, value)
	}
	return hashPair(seedMap, m.n, sum), end
}

func hashScalar(b []byte, h head) uint64 {
	switch h.kind {
	case kindString:
		return xxh3.HashSeed(h.data(b), seedString)
	case kindBytes:
		return xxh3.HashSeed(h.data(b), seedBytes)
	case kindBool:
		return hashPair(seedBool, h.n, 0)
	case kindUint:
		return hashPair(seedUint, h.n, 0)
	case kindNegative:
		return hashPair(seedNegative, h.n, 0)
	case kindFloat:
		return hashFloat(math.Float64frombits(h.n))
	case kindExt:
		if seconds, nanos, ok := timestamp(h.data(b)); ok {
			return hashPair(seedTimestamp, uint64(seconds), uint64(nanos))
		}
		return xxh3.HashSeed(h.data(b), seedExt)
	default:
		return hashPair(seedNil, 0, 0)
	}
}

func hashFloat(f float64) uint64 {
	switch {
	case math.IsNaN(f):
		return hashPair(seedFloat, canonicalNaN, 0)
	case f != math.Trunc(f), f < -(1 << 63), f >= 1<<64:
		return hashPair(seedFloat, math.Float64bits(f), 0)
	case f < 0:
		return hashPair(seedNegative, uint64(int64(f)), 0)
	default:
		return hashPair(seedUint, uint64(f), 0)
	}
}

func hashPair(seed, a, b uint64) uint64 {
	var pair [16]byte
	binary.LittleEndian.PutUint64(pair[:], a)
	binary.LittleEndian.PutUint64(pair[8:], b)
	return xxh3.HashSeed(pair[:], seed)
}
