package conformance

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// ParseValues returns every encoding in a file with the format of
// msgpack-test-suite.json: {"GROUP": [{"msgpack": ["cd-01-00", ...]}, ...]}.
func ParseValues(text []byte) (values [][]byte, err error) {
	var groups map[string][]struct{ Msgpack []string }
	if err := json.Unmarshal(text, &groups); err != nil {
		return nil, fmt.Errorf(`it is not JSON of the form {"GROUP": [{"msgpack": ["cd-01-00"]}]}: %w`, err)
	}
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		for _, entry := range groups[group] {
			for _, digits := range entry.Msgpack {
				value, err := parseEncoding(digits)
				if err != nil {
					return nil, fmt.Errorf("%q, in the group %q, is not one msgpack value in hex: %w", clip(digits), group, err)
				}
				values = append(values, value)
			}
		}
	}
	if len(values) == 0 {
		return nil, errors.New(`it has no "msgpack" encodings`)
	}
	return values, nil
}

func parseEncoding(digits string) ([]byte, error) {
	value, err := hex.DecodeString(strings.ReplaceAll(digits, "-", ""))
	if err != nil {
		return nil, err
	}
	sent := encode(carrying("rebuild", value))
	if len(sent) > tuple.MaxSize {
		return nil, fmt.Errorf("its tuple has %d bytes, and the limit is %d", len(sent), tuple.MaxSize)
	}
	return value, tuple.Check(sent)
}

// carrying puts the value first, so that a guest must step over it to find op.
func carrying(op string, value []byte) object { return fields("value", encoded(value), "op", op) }

type valueSet struct {
	name   string
	values [][]byte
}

func valueChecks(given [][]byte) (checks []check) {
	sets := builtInValues()
	if len(given) > 0 {
		sets = append(sets, valueSet{"the given values", given})
	}
	for _, set := range sets {
		checks = append(checks, check{"echo " + set.name, func(t *trial) {
			for _, value := range set.values {
				sent := encoded(encode(carrying("echo", value)))
				id := t.execute(sent)[0]
				t.want(emitted(sent, id), acked(id))
			}
		}}, check{"rebuild " + set.name, func(t *trial) {
			for _, value := range set.values {
				id := t.execute(carrying("rebuild", value))[0]
				t.want(emitted(fields("value", encoded(value)), id), acked(id))
			}
		}})
	}
	return checks
}

// builtInValues has every msgpack format, at both ends of its range.
func builtInValues() []valueSet {
	return []valueSet{
		{"nil and booleans", encodeAll(nil, false, true)},
		{"integers", integers()},
		{"floats", floats()},
		{"strings", append(lengths(stringFormats, run("s")), encodeAll(texts()...)...)},
		{"bytes", append(lengths(binaryFormats, run("\xfe")), encode([]byte("text")), encode([]byte{0, 0xc1, 0x80}))},
		{"arrays", lengths(arrayFormats, run("\x07"))},
		{"maps", lengths(mapFormats, entries)},
		{"unusual keys", encodeAll(
			fields("", 1, "é", 2, "__proto__", fields("a", 3), "constructor", 4, "10", 5, "9", 6),
			fields(1, "integer", "1", "string"),
			fields(nil, 1, true, 2, -5, 3, 1.5, 4, []byte{1}, 5, []any{1}, 6, uint64(math.MaxUint64), 7))},
		{"extensions", extensions()},
		{"timestamps", timestamps()},
		{"nested values", nested()},
	}
}

func encodeAll(values ...any) (all [][]byte) {
	for _, value := range values {
		all = append(all, encode(value))
	}
	return all
}

// headed writes a code, then n in so many bytes.
func headed(code byte, width int, n uint64) []byte {
	return append([]byte{code}, binary.BigEndian.AppendUint64(nil, n)[8-width:]...)
}

// integers gives each power of two that matters, and its neighbours, in every format that holds it.
func integers() (all [][]byte) {
	for _, bits := range []int{0, 5, 7, 8, 15, 16, 31, 32, 53, 63} {
		for _, n := range []uint64{1<<bits - 1, 1 << bits, 1<<bits + 1} {
			all = append(all, tuple.AppendUint(nil, n))
			if n <= 1<<63 {
				all = append(all, tuple.AppendInt(nil, int64(-n)))
			}
			for i, width := range []int{1, 2, 4, 8} {
				unsigned, signed, half := msgpcode.Uint8+byte(i), msgpcode.Int8+byte(i), uint64(1)<<(8*width-1)
				if n/2 < half {
					all = append(all, headed(unsigned, width, n))
				}
				if n < half {
					all = append(all, headed(signed, width, n))
				}
				if n <= half {
					all = append(all, headed(signed, width, -n))
				}
			}
		}
	}
	return append(all, tuple.AppendUint(nil, math.MaxUint64))
}

func floats() (all [][]byte) {
	for _, f := range []float64{
		0, math.Copysign(0, -1), 1, -3, 0.1, -2.75, 1 << 53, 1 << 63, -1 << 63, 1 << 64, 1e30,
		math.MaxFloat32, math.SmallestNonzeroFloat32, math.Inf(1), math.Inf(-1), math.NaN(),
	} {
		all = append(all, headed(msgpcode.Float, 4, uint64(math.Float32bits(float32(f)))), headed(msgpcode.Double, 8, math.Float64bits(f)))
	}
	return append(all, encodeAll(math.MaxFloat64, math.SmallestNonzeroFloat64)...)
}

func texts() []any {
	return []any{
		"naïve", "شمال", "北風", "🌬️ 𝄞", "a\x00b", "\ufeffmarked", "\u007f\u0080\u07ff\u0800\uffff\U00010000\U0010ffff",
		strings.Repeat("é", 16), strings.Repeat("€", 86), strings.Repeat("aé€𝄞", 30000),
	}
}

// format is a header that gives a length in width bytes, or else in its code, up to most.
type format struct {
	code        byte
	width, most int
}

var (
	stringFormats    = []format{{msgpcode.FixedStrLow, 0, 31}, {msgpcode.Str8, 1, 255}, {msgpcode.Str16, 2, 65535}, {msgpcode.Str32, 4, 65536}}
	binaryFormats    = []format{{msgpcode.Bin8, 1, 255}, {msgpcode.Bin16, 2, 65535}, {msgpcode.Bin32, 4, 65536}}
	extensionFormats = []format{{msgpcode.Ext8, 1, 255}, {msgpcode.Ext16, 2, 65535}, {msgpcode.Ext32, 4, 65536}}
	// The longest of these are left to the 32-bit formats: they are slow in an interpreter.
	arrayFormats = []format{{msgpcode.FixedArrayLow, 0, 15}, {msgpcode.Array16, 2, 256}, {msgpcode.Array32, 4, 65536}}
	mapFormats   = []format{{msgpcode.FixedMapLow, 0, 15}, {msgpcode.Map16, 2, 256}, {msgpcode.Map32, 4, 256}}
)

func (f format) header(n int) []byte {
	if f.width == 0 {
		return []byte{f.code | byte(n)}
	}
	return headed(f.code, f.width, uint64(n))
}

// lengths gives each length at which a writer must change format, in every format that holds it.
func lengths(formats []format, body func(n int) []byte) (all [][]byte) {
	for _, f := range formats {
		for _, n := range []int{0, 1, 3, 15, 16, 17, 31, 32, 255, 256, 65535, 65536} {
			if n <= f.most {
				all = append(all, append(f.header(n), body(n)...))
			}
		}
	}
	return all
}

func run(unit string) func(int) []byte {
	return func(n int) []byte { return bytes.Repeat([]byte(unit), n) }
}

func entries(n int) (b []byte) {
	for i := range n {
		b = tuple.AppendInt(tuple.AppendString(b, fmt.Sprint("k", i)), int64(i))
	}
	return b
}

func extensions() [][]byte {
	// The type comes first, and the length does not count it.
	all := lengths(extensionFormats, func(n int) []byte { return append([]byte{42}, run("\xc1")(n)...) })
	for i, code := range []byte{0, 1, 127, 0x80, 0xfe} {
		all = append(all, append([]byte{msgpcode.FixExt1 + byte(i), code}, run("\xa5")(1<<i)...))
	}
	return all
}

func timestamps() [][]byte {
	const code, nanoseconds = 0xff, 987_654_321
	be := binary.BigEndian
	return [][]byte{
		be.AppendUint32([]byte{msgpcode.FixExt4, code}, 4_000_000_000),
		be.AppendUint64([]byte{msgpcode.FixExt8, code}, nanoseconds<<34|1<<33),
		be.AppendUint64(be.AppendUint32([]byte{msgpcode.Ext8, 12, code}, nanoseconds), math.MaxUint64-1<<40),
	}
}

func nested() [][]byte {
	// The tuple itself is the first level.
	var arrays, objects any = 1, 1
	for range tuple.MaxDepth - 1 {
		arrays, objects = []any{arrays}, fields("in", objects)
	}
	mixed := fields("list", []any{nil, true, math.MinInt64, 0.5, "é", []byte{0}, []any{}, fields()}, "op", fields("value", uint64(math.MaxUint64)))
	return encodeAll(mixed, arrays, objects)
}
