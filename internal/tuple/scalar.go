package tuple

import (
	"math"
	"time"
)

// Int returns an integer value that fits an int64.
func Int(value []byte) (int64, bool) {
	h := readHead(value, 0)
	return int64(h.n), h.kind == kindNegative || h.kind == kindUint && h.n <= math.MaxInt64
}

// Number returns an integer or a float value, as the nearest float64.
func Number(value []byte) (float64, bool) {
	switch h := readHead(value, 0); h.kind {
	case kindUint:
		return float64(h.n), true
	case kindNegative:
		return float64(int64(h.n)), true
	case kindFloat:
		return math.Float64frombits(h.n), true
	default:
		return 0, false
	}
}

// Bytes returns the bytes of a binary value.
func Bytes(value []byte) ([]byte, bool) {
	if h := readHead(value, 0); h.kind == kindBytes {
		return h.data(value), true
	}
	return nil, false
}

// Timestamp returns a value of msgpack's timestamp extension.
func Timestamp(value []byte) (time.Time, bool) {
	if h := readHead(value, 0); h.kind == kindExt {
		seconds, nanos, ok := timestamp(h.data(value))
		return time.Unix(seconds, int64(nanos)).UTC(), ok
	}
	return time.Time{}, false
}

// IsNil reports whether value is nil.
func IsNil(value []byte) bool { return len(value) > 0 && value[0] == codeNil }
