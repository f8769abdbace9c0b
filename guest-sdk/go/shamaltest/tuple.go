package shamaltest

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/msgpack"
)

// Tuple is a tuple as Go values.
//
// Going in, a value is nil, a bool, a number, a string, a []byte, a [Raw], or a
// slice or string-keyed map of those. Fields are written in order of name.
//
// Coming out, it is nil, a bool, an int (a uint64 if too large), a float64, a
// string, a []byte, an []any or a Tuple. An extension, or a map with keys that
// are not strings, is a Raw.
type Tuple = map[string]any

// Raw is one encoded msgpack value.
type Raw []byte

func appendValue(b []byte, value any) ([]byte, error) {
	switch v := reflect.ValueOf(value); {
	case value == nil:
		return msgpack.AppendNil(b), nil
	case v.Type() == reflect.TypeFor[Raw]():
		if msgpack.Size(v.Bytes()) != v.Len() {
			return nil, fmt.Errorf("raw bytes %x are not exactly one msgpack value", value)
		}
		return append(b, v.Bytes()...), nil
	case v.CanInt():
		return msgpack.AppendInt(b, v.Int()), nil
	case v.CanUint():
		return msgpack.AppendUint(b, v.Uint()), nil
	case v.CanFloat():
		return msgpack.AppendFloat(b, v.Float()), nil
	case v.Kind() == reflect.Bool:
		return msgpack.AppendBool(b, v.Bool()), nil
	case v.Kind() == reflect.String:
		return msgpack.AppendString(b, v.String()), nil
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return msgpack.AppendBinary(b, string(v.Bytes())), nil
	case v.Kind() == reflect.Slice:
		return appendSlice(b, v)
	case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String:
		return appendMap(b, v)
	}
	return nil, fmt.Errorf("a tuple cannot hold a %T", value)
}

func appendSlice(b []byte, v reflect.Value) (_ []byte, err error) {
	b = msgpack.AppendArray(b, v.Len())
	for i := 0; i < v.Len() && err == nil; i++ {
		b, err = appendValue(b, v.Index(i).Interface())
	}
	return b, err
}

func appendMap(b []byte, v reflect.Value) (_ []byte, err error) {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(x, y reflect.Value) int { return strings.Compare(x.String(), y.String()) })
	b = msgpack.AppendMap(b, len(keys))
	for _, key := range keys {
		if b, err = appendValue(msgpack.AppendString(b, key.String()), v.MapIndex(key).Interface()); err != nil {
			return nil, fmt.Errorf("field %q: %w", key.String(), err)
		}
	}
	return b, nil
}

func decodeTuple(b []byte) Tuple { return decode(b).(Tuple) }

// decode reads b, which is exactly one well-formed value.
func decode(b []byte) any {
	t, n, size := msgpack.Head(b)
	switch t {
	case msgpack.Nil:
		return nil
	case msgpack.Bool:
		return n != 0
	case msgpack.Uint, msgpack.Negative:
		if t == msgpack.Uint && n > math.MaxInt {
			return n
		}
		return int(n)
	case msgpack.Float:
		return math.Float64frombits(n)
	case msgpack.String:
		return string(b[size:])
	case msgpack.Binary:
		return slices.Clone(b[size:])
	case msgpack.Array:
		return decodeAll(b[size:])
	case msgpack.Map:
		tuple := Tuple{}
		for entry := range slices.Chunk(decodeAll(b[size:]), 2) {
			key, ok := entry[0].(string)
			if !ok {
				return Raw(slices.Clone(b))
			}
			tuple[key] = entry[1]
		}
		return tuple
	}
	return Raw(slices.Clone(b))
}

func decodeAll(b []byte) []any {
	values := []any{}
	for len(b) > 0 {
		var value []byte
		value, b = msgpack.Cut(b)
		values = append(values, decode(value))
	}
	return values
}
