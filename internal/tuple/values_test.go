package tuple_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"math"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// failer is what testing.T and rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func unhex(t failer, s string) []byte {
	t.Helper()
	b, err := hex.DecodeString(strings.NewReplacer(" ", "", "-", "").Replace(s))
	if err != nil {
		t.Fatalf("%v", err)
	}
	return b
}

func fromJSON(t failer, text string) []byte {
	t.Helper()
	b, err := tuple.FromJSON(nil, []byte(text))
	if err != nil {
		t.Fatalf("%.100s: %v", text, err)
	}
	return b
}

func toJSON(t failer, value []byte) string {
	t.Helper()
	b, err := tuple.AppendJSON(nil, value)
	if err != nil {
		t.Fatalf("%.100x: %v", value, err)
	}
	return string(b)
}

// wrap makes the tuple {"v": value}.
func wrap(value []byte) []byte { return append([]byte{0x81, 0xa1, 'v'}, value...) }

func hashOf(t failer, value []byte) uint64 {
	t.Helper()
	hash, missing := tuple.KeyHash(wrap(value), []string{"v"})
	if missing != -1 {
		t.Fatalf("%.100x has no hash", value)
	}
	return hash
}

// nested makes a tuple that is depth levels deep.
func nested(depth int) []byte { return wrap(append(bytes.Repeat([]byte{0x91}, depth-2), 0x90)) }

// drawValue draws a value that JSON can hold. No two that differ are equal as numbers.
func drawValue(t *rapid.T, depth int) any {
	switch rapid.IntRange(0, 5+2*min(depth, 1)).Draw(t, "type") {
	case 0:
		return nil
	case 1:
		return rapid.Bool().Draw(t, "bool")
	case 2:
		return rapid.Int64().Draw(t, "int")
	case 3:
		return rapid.Uint64Min(math.MaxInt64+1).Draw(t, "uint")
	case 4:
		f := rapid.Float64().Draw(t, "float")
		if f == math.Trunc(f) && math.Abs(f) <= 1<<64 {
			return 0.5
		}
		return f
	case 5:
		return rapid.String().Draw(t, "string")
	case 6:
		array := make([]any, rapid.IntRange(0, 18).Draw(t, "length"))
		for i := range array {
			array[i] = drawValue(t, depth-1)
		}
		return array
	default:
		return drawMap(t, depth)
	}
}

func drawMap(t *rapid.T, depth int) map[string]any {
	m := map[string]any{}
	for range rapid.IntRange(0, 24).Draw(t, "pairs") {
		m[rapid.String().Draw(t, "name")] = drawValue(t, depth-1)
	}
	return m
}

// encodeAnyhow picks among the legal encodings of a value, and shuffles maps.
func encodeAnyhow(t *rapid.T, dst []byte, value any) []byte {
	wide := rapid.Bool().Draw(t, "wide")
	header := func(short func([]byte, int) []byte, code byte, n int) []byte {
		if wide {
			return binary.BigEndian.AppendUint32(append(dst, code), uint32(n))
		}
		return short(dst, n)
	}
	switch v := value.(type) {
	case bool:
		return tuple.AppendBool(dst, v)
	case int64:
		if wide {
			return binary.BigEndian.AppendUint64(append(dst, 0xd3), uint64(v))
		}
		if v > -1<<53 && v < 1<<53 && rapid.Bool().Draw(t, "as float") {
			return tuple.AppendFloat(dst, float64(v))
		}
		return tuple.AppendInt(dst, v)
	case uint64:
		return tuple.AppendUint(dst, v)
	case float64:
		if wide {
			return binary.BigEndian.AppendUint64(append(dst, 0xcb), math.Float64bits(v))
		}
		return tuple.AppendFloat(dst, v)
	case string:
		if wide {
			return append(header(nil, 0xdb, len(v)), v...)
		}
		return tuple.AppendString(dst, v)
	case []any:
		dst = header(tuple.AppendArrayHeader, 0xdd, len(v))
		for _, element := range v {
			dst = encodeAnyhow(t, dst, element)
		}
		return dst
	case map[string]any:
		dst = header(tuple.AppendMapHeader, 0xdf, len(v))
		for _, name := range rapid.Permutation(slices.Sorted(maps.Keys(v))).Draw(t, "order") {
			dst = encodeAnyhow(t, encodeAnyhow(t, dst, name), v[name])
		}
		return dst
	default:
		return tuple.AppendNil(dst)
	}
}
