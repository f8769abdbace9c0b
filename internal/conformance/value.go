package conformance

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/shamal-stream/shamal/internal/tuple"
)

const (
	// maxShown bounds the bytes of one value in a fault.
	maxShown      = 240
	timestampCode = -1
)

// object is a map, as its keys and values in turn.
type object []any

func fields(pairs ...any) object { return pairs }

// encoded is msgpack that is sent as it is.
type encoded []byte

type extension struct {
	code int8
	data string
}

// encode writes one of the checks' own values.
func encode(value any) (b []byte) {
	var parts []any
	switch v := value.(type) {
	case nil:
		return tuple.AppendNil(nil)
	case encoded:
		return bytes.Clone(v)
	case bool:
		return tuple.AppendBool(nil, v)
	case int:
		return tuple.AppendInt(nil, int64(v))
	case uint64:
		return tuple.AppendUint(nil, v)
	case float64:
		return tuple.AppendFloat(nil, v)
	case string:
		return tuple.AppendString(nil, v)
	case []byte:
		return tuple.AppendBytes(nil, v)
	case object:
		b, parts = tuple.AppendMapHeader(nil, len(v)/2), v
	case []any:
		b, parts = tuple.AppendArrayHeader(nil, len(v)), v
	default:
		panic(fmt.Sprintf("a check has a value of type %T", value))
	}
	for _, part := range parts {
		b = append(b, encode(part)...)
	}
	return b
}

// decode reads a value that tuple.Check has passed. Integers become *big.Int,
// and maps are sorted, so that neither widths nor the order of keys matter.
func decode(d *msgpack.Decoder) (any, error) {
	code, err := d.PeekCode()
	switch {
	case err != nil:
		return nil, err
	case msgpcode.IsFixedMap(code) || code == msgpcode.Map16 || code == msgpcode.Map32:
		n, err := d.DecodeMapLen()
		parts, partsErr := decodeParts(d, 2*n)
		return sortedByKey(parts), cmp.Or(err, partsErr)
	case msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32:
		n, err := d.DecodeArrayLen()
		parts, partsErr := decodeParts(d, n)
		return parts, cmp.Or(err, partsErr)
	case msgpcode.IsExt(code):
		return decodeExtension(d)
	case msgpcode.IsBin(code):
		return d.DecodeBytes()
	}
	value, err := d.DecodeInterfaceLoose()
	switch n := value.(type) {
	case int64:
		value = big.NewInt(n)
	case uint64:
		value = new(big.Int).SetUint64(n)
	}
	return value, err
}

func decodeParts(d *msgpack.Decoder, n int) (parts []any, err error) {
	parts = make([]any, max(n, 0))
	for i := 0; i < n && err == nil; i++ {
		parts[i], err = decode(d)
	}
	return parts, err
}

// decodeExtension takes a timestamp by its value, since it has three encodings.
func decodeExtension(d *msgpack.Decoder) (any, error) {
	raw, err := d.DecodeRaw()
	if err != nil {
		return nil, err
	}
	code, size, err := msgpack.NewDecoder(bytes.NewReader(raw)).DecodeExtHeader()
	if moment := new(time.Time); code == timestampCode && msgpack.Unmarshal(raw, moment) == nil {
		return extension{code, fmt.Sprintf("%d s %d ns", moment.Unix(), moment.Nanosecond())}, nil
	}
	return extension{code, fmt.Sprintf("%x", []byte(raw[len(raw)-size:]))}, err
}

func sortedByKey(parts []any) object {
	type entry struct {
		key  string
		pair []any
	}
	var entries []entry
	for pair := range slices.Chunk(parts, 2) {
		entries = append(entries, entry{render(pair[0]), pair})
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	sorted := make(object, 0, len(parts))
	for _, e := range entries {
		sorted = append(sorted, e.pair...)
	}
	return sorted
}

func parse(b []byte) (any, error) { return decode(msgpack.NewDecoder(bytes.NewReader(b))) }

// sameValue lets a whole float come back as an integer, since JavaScript cannot
// tell them apart. An integer must stay one.
func sameValue(want, got []byte) bool {
	wanted, wantErr := parse(want)
	came, gotErr := parse(got)
	return wantErr == nil && gotErr == nil && same(wanted, came)
}

func same(want, got any) bool {
	switch w := want.(type) {
	case object:
		g, ok := got.(object)
		return ok && slices.EqualFunc(w, g, same)
	case []any:
		g, ok := got.([]any)
		return ok && slices.EqualFunc(w, g, same)
	case float64:
		if g, ok := got.(*big.Int); ok {
			return !math.IsNaN(w) && big.NewFloat(w).Cmp(new(big.Float).SetInt(g)) == 0
		}
	}
	return render(want) == render(got)
}

// render gives different values different texts.
func render(value any) string {
	var parts []string
	switch v := value.(type) {
	case nil:
		return "nil"
	case string:
		return strconv.Quote(v)
	case []byte:
		return fmt.Sprintf("bytes(%x)", v)
	case float64:
		return fmt.Sprintf("float(%v)", v)
	case extension:
		return fmt.Sprintf("ext(%d, %s)", v.code, v.data)
	case []any:
		for _, element := range v {
			parts = append(parts, render(element))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case object:
		for pair := range slices.Chunk(v, 2) {
			parts = append(parts, render(pair[0])+": "+render(pair[1]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return fmt.Sprint(value)
}

func show(b []byte) string {
	value, err := parse(b)
	if err != nil {
		return clip(fmt.Sprintf("%x (%v)", b, err))
	}
	return clip(render(value))
}

func clip(text string) string {
	if len(text) <= maxShown {
		return text
	}
	return fmt.Sprintf("%s...%s (%d bytes)", strings.ToValidUTF8(text[:maxShown*2/3], ""),
		strings.ToValidUTF8(text[len(text)-maxShown/3:], ""), len(text))
}
