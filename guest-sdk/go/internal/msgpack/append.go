package msgpack

import "math"

// AppendNil appends nil.
func AppendNil(b []byte) []byte { return append(b, 0xc0) }

// AppendBool appends a boolean.
func AppendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 0xc3)
	}
	return append(b, 0xc2)
}

// AppendUint appends an integer in its shortest form.
func AppendUint(b []byte, v uint64) []byte {
	switch {
	case v < 0x80:
		return append(b, byte(v))
	case v <= math.MaxUint32:
		return appendLength(b, 0xcc, int(v))
	}
	return append64(b, 0xcf, v)
}

// AppendInt appends an integer in its shortest form.
func AppendInt(b []byte, v int64) []byte {
	switch {
	case v >= 0:
		return AppendUint(b, uint64(v))
	case v >= -32:
		return append(b, byte(v))
	case v >= math.MinInt8:
		return append(b, 0xd0, byte(v))
	case v >= math.MinInt16:
		return append(b, 0xd1, byte(v>>8), byte(v))
	case v >= math.MinInt32:
		return append32(b, 0xd2, uint32(v))
	}
	return append64(b, 0xd3, uint64(v))
}

// AppendFloat appends a 64-bit float.
func AppendFloat(b []byte, v float64) []byte { return append64(b, 0xcb, math.Float64bits(v)) }

// AppendString appends a string.
func AppendString(b []byte, v string) []byte {
	if len(v) < 32 {
		return append(append(b, 0xa0|byte(len(v))), v...)
	}
	return append(appendLength(b, 0xd9, len(v)), v...)
}

// AppendBinary appends v as bytes.
func AppendBinary(b []byte, v string) []byte {
	return append(appendLength(b, 0xc4, len(v)), v...)
}

// AppendExt appends an extension value.
func AppendExt(b []byte, code int8, data string) []byte {
	for i := range 5 {
		if len(data) == 1<<i {
			return append(append(b, 0xd4+byte(i), byte(code)), data...)
		}
	}
	return append(append(appendLength(b, 0xc7, len(data)), byte(code)), data...)
}

// AppendArray starts an array of n elements.
func AppendArray(b []byte, n int) []byte { return appendCount(b, 0x90, 0xdc, n) }

// AppendMap starts a map of n entries.
func AppendMap(b []byte, n int) []byte { return appendCount(b, 0x80, 0xde, n) }

func appendCount(b []byte, short, code16 byte, n int) []byte {
	switch {
	case n < 16:
		return append(b, short|byte(n))
	case n <= math.MaxUint16:
		return append(b, code16, byte(n>>8), byte(n))
	}
	return append32(b, code16+1, uint32(n))
}

// appendLength serves the types whose 8, 16 and 32-bit forms have codes in a row.
func appendLength(b []byte, code8 byte, n int) []byte {
	switch {
	case uint32(n) <= math.MaxUint8:
		return append(b, code8, byte(n))
	case uint32(n) <= math.MaxUint16:
		return append(b, code8+1, byte(n>>8), byte(n))
	}
	return append32(b, code8+2, uint32(n))
}

func append32(b []byte, code byte, v uint32) []byte {
	return append(b, code, byte(v>>24), byte(v>>16), byte(v>>8), byte(v))
}

func append64(b []byte, code byte, v uint64) []byte {
	return append(append32(b, code, uint32(v>>32)), byte(v>>24), byte(v>>16), byte(v>>8), byte(v))
}
