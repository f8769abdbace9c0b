package expression

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// A value is nil, a bool, an int, a uint64 too large for that, a float64, a string,
// a []any, a map[string]any, a time.Time, a time.Duration or an opaque.

// opaque is msgpack that can be moved and compared, and not looked into.
type opaque []byte

func typeName(value any) string {
	switch value.(type) {
	case nil:
		return "nil"
	case bool:
		return "bool"
	case int, uint64:
		return "int"
	case float64:
		return "float"
	case string:
		return "string"
	case []any:
		return "array"
	case map[string]any:
		return "map"
	case time.Time:
		return "time"
	case time.Duration:
		return "duration"
	}
	return "binary"
}

// hint explains the usual cause of a value of the wrong type.
func hint(values ...any) string {
	for _, value := range values {
		switch value.(type) {
		case nil:
			return "; a missing field is nil, so check its name, or give it a default with ??"
		case string:
			return "; int(), float(), date() and string() convert"
		}
	}
	return ""
}

func truth(value any) (bool, error) {
	if b, ok := value.(bool); ok || value == nil {
		return b, nil
	}
	return false, fmt.Errorf("a condition must be true or false, but this one has the type %s; compare it with something", typeName(value))
}

func (e *evaluation) decode(raw []byte) (any, error) {
	if text, ok := tuple.String(raw); ok {
		if err := e.spend(1, len(text)); err != nil {
			return nil, err
		}
		return string(text), nil
	}
	if n, ok := tuple.Int(raw); ok {
		return int(n), nil
	}
	switch {
	case tuple.IsNil(raw):
		return nil, nil
	case raw[0] == msgpcode.True || raw[0] == msgpcode.False:
		return raw[0] == msgpcode.True, nil
	case raw[0] == msgpcode.Uint64:
		var n uint64
		err := msgpack.Unmarshal(raw, &n)
		return n, err
	case tuple.IsArray(raw):
		return e.decodeArray(raw)
	case tuple.IsMap(raw):
		return e.decodeMap(raw)
	}
	if f, ok := tuple.Number(raw); ok {
		return f, nil
	}
	if t, ok := tuple.Timestamp(raw); ok {
		return t.UTC(), nil
	}
	return opaque(raw), nil
}

// skipCost is for finding where the parts of a value end, which each level of nesting does again.
func skipCost(raw []byte) int { return 1 + len(raw)/bytesPerStep }

func (e *evaluation) decodeArray(raw []byte) (any, error) {
	items := []any{}
	for item := range tuple.Items(raw) {
		if err := e.spend(skipCost(item), itemSize); err != nil {
			return nil, err
		}
		value, err := e.decode(item)
		if err != nil {
			return nil, err
		}
		items = append(items, value)
	}
	return items, nil
}

func (e *evaluation) decodeMap(raw []byte) (any, error) {
	entries, count := map[string]any{}, 0
	for key, item := range tuple.Fields(raw) {
		if err := e.spend(skipCost(item), entrySize+len(key)); err != nil {
			return nil, err
		}
		value, err := e.decode(item)
		if err != nil {
			return nil, err
		}
		if _, repeated := entries[string(key)]; !repeated {
			entries[string(key)] = value
		}
		count++
	}
	if count != mapLength(raw) { // some key is not a string
		return opaque(raw), e.spend(1, mapSize)
	}
	return entries, e.spend(1, mapSize)
}

func mapLength(raw []byte) (n int) {
	switch raw[0] {
	case msgpcode.Map16:
		raw = raw[1:3]
	case msgpcode.Map32:
		raw = raw[1:5]
	default:
		return int(raw[0] & msgpcode.FixedMapMask)
	}
	for _, b := range raw {
		n = n<<8 | int(b)
	}
	return n
}

// encode appends a value that lies within depth maps and arrays.
func (e *evaluation) encode(dst []byte, value any, depth int) (_ []byte, err error) {
	const longestScalar = 9
	if err := e.spend(1, longestScalar); err != nil {
		return nil, err
	}
	switch v := value.(type) {
	case bool:
		return tuple.AppendBool(dst, v), nil
	case int:
		return tuple.AppendInt(dst, int64(v)), nil
	case uint64:
		return tuple.AppendUint(dst, v), nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, errors.New("the result is not a finite number")
		}
		return tuple.AppendFloat(dst, v), nil
	case time.Time:
		return e.encode(dst, v.UTC().Format(time.RFC3339Nano), depth)
	case time.Duration:
		return e.encode(dst, v.String(), depth)
	case string:
		if err := e.spend(0, len(v)); err != nil {
			return nil, err
		}
		return tuple.AppendString(dst, v), nil
	case opaque:
		if err := e.spend(0, len(v)); err != nil {
			return nil, err
		}
		if depth > 1 && (tuple.IsMap(v) || tuple.IsArray(v)) && !fitsWithin(v, depth) {
			return nil, errDepth
		}
		return append(dst, v...), nil
	case []any:
		if depth >= tuple.MaxDepth {
			return nil, errDepth
		}
		dst = tuple.AppendArrayHeader(dst, len(v))
		for i := 0; i < len(v) && err == nil; i++ {
			dst, err = e.encode(dst, v[i], depth+1)
		}
		return dst, err
	case map[string]any:
		return e.encodeMap(dst, v, depth)
	}
	return tuple.AppendNil(dst), nil
}

// fitsWithin reports whether a value may lie within depth maps and arrays, the tuple among them.
func fitsWithin(value opaque, depth int) bool {
	return tuple.CheckValue(append(slices.Repeat(tuple.AppendArrayHeader(nil, 1), depth-1), value...)) == nil
}

func (e *evaluation) encodeMap(dst []byte, entries map[string]any, depth int) ([]byte, error) {
	if depth >= tuple.MaxDepth {
		return nil, errDepth
	}
	keys, err := e.sortedKeys(entries)
	dst = tuple.AppendMapHeader(dst, len(entries))
	for i := 0; i < len(keys) && err == nil; i++ {
		if dst, err = e.encode(dst, keys[i], depth); err == nil {
			dst, err = e.encode(dst, entries[keys[i]], depth+1)
		}
	}
	return dst, err
}

// sortedKeys gives a map one order, so that a replay has the same result.
func (e *evaluation) sortedKeys(entries map[string]any) ([]string, error) {
	steps := 0
	for key := range entries {
		steps += 1 + len(key)/bytesPerStep
	}
	if err := e.spend(steps*bits.Len(uint(len(entries))), len(entries)*itemSize); err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(entries)), nil
}
