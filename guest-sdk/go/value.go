package shamal

import (
	"iter"
	"math"
	"slices"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/msgpack"
)

// Kind is the type of a [Value].
type Kind uint8

// The kinds.
const (
	KindNil Kind = iota
	KindBool
	// KindInt is an integer that fits an int64, and KindUint one that is too large to.
	KindInt
	KindUint
	KindFloat
	KindString
	KindBytes
	KindArray
	KindMap
	// KindExt is a msgpack extension, such as a timestamp.
	KindExt
)

var kindNames = [...]string{
	KindNil: "nil", KindBool: "a boolean", KindInt: "an integer", KindUint: "an integer", KindFloat: "a float",
	KindString: "a string", KindBytes: "binary", KindArray: "an array", KindMap: "a map", KindExt: "an extension",
}

var kinds = [...]Kind{
	msgpack.Nil: KindNil, msgpack.Bool: KindBool, msgpack.Uint: KindInt, msgpack.Negative: KindInt,
	msgpack.Float: KindFloat, msgpack.String: KindString, msgpack.Binary: KindBytes,
	msgpack.Array: KindArray, msgpack.Map: KindMap, msgpack.Ext: KindExt,
}

// Value is a field, or a part of one. It is valid as long as its [Tuple], and
// reading it as another type rejects that tuple in the same way. It may also be a
// cell of [State].
type Value struct {
	// Like a Field it fits in registers, so the names in an error are found from these places.
	batch *batch
	id    uint64
	place
	// keySize is that of the name just before a nested value, if it was asked for by that.
	keySize uint32
}

// place has where a value and its tuple start in their batch. A cell with no value is at 0.
type place struct{ tupleAt, at uint32 }

// data starts at the value, and may go on past it. It is nil for a cell with no value.
func (v Value) data() []byte {
	if v.id < v.batch.first {
		panic(overwritten)
	}
	if v.at == 0 {
		return nil
	}
	return v.batch.data[v.at:]
}

// Exists is false for a cell that has no value, and for the fields of one. Such
// a Value is of KindNil, and reads as 0, false or empty.
func (v Value) Exists() bool { return v.at != 0 }

// Kind returns the value's type.
func (v Value) Kind() Kind {
	t, n, _ := msgpack.Head(v.data())
	if t == msgpack.Uint && n > math.MaxInt64 {
		return KindUint
	}
	return kinds[t]
}

// Raw borrows the value's msgpack, as [Tuple.View] does. [Raw] emits it unchanged.
func (v Value) Raw() []byte {
	if v.data() == nil {
		return msgpack.AppendNil(nil)
	}
	raw, _ := msgpack.Cut(v.data())
	return raw
}

// View borrows the bytes of a string or binary, as [Tuple.View] does.
func (v Value) View() []byte {
	t, n, size := msgpack.Head(v.data())
	if t != msgpack.String && t != msgpack.Binary {
		v.mistyped("a string")
	}
	return v.data()[size:][:n:n]
}

// String returns a copy of a string or binary.
func (v Value) String() string { return string(v.View()) }

// Bytes returns a copy of a string or binary.
func (v Value) Bytes() []byte { return slices.Clone(v.View()) }

// Bool returns a boolean.
func (v Value) Bool() bool {
	t, n, _ := msgpack.Head(v.data())
	if t != msgpack.Bool {
		v.mistyped("a boolean")
	}
	return n != 0
}

// Int returns a whole number that fits an int64. A float such as 5.0 is one.
func (v Value) Int() int64 {
	// Each call is dear under WebAssembly, so the forms of a count are read here.
	switch b := v.data(); {
	case b == nil:
		return 0
	case b[0] < 0x80:
		return int64(b[0])
	case b[0] == 0xcc:
		return int64(b[1])
	case b[0] == 0xcd:
		return int64(b[1])<<8 | int64(b[2])
	case b[0] == 0xce:
		return int64(b[1])<<24 | int64(b[2])<<16 | int64(b[3])<<8 | int64(b[4])
	}
	t, n, _ := msgpack.Head(v.data())
	if t == msgpack.Negative || t == msgpack.Uint && n <= math.MaxInt64 {
		return int64(n)
	}
	return int64(v.wholeFloat(-1<<63, 1<<63, "int64"))
}

// Uint returns a whole number that fits a uint64. A float such as 5.0 is one.
func (v Value) Uint() uint64 {
	if t, n, _ := msgpack.Head(v.data()); t == msgpack.Uint {
		return n
	}
	return uint64(v.wholeFloat(0, 1<<64, "uint64"))
}

// wholeFloat returns a float that is a whole number in [low, high), and fails on anything else.
func (v Value) wholeFloat(low, high float64, goType string) float64 {
	t, n, _ := msgpack.Head(v.data())
	f := math.Float64frombits(n)
	switch {
	case t != msgpack.Float && t != msgpack.Uint && t != msgpack.Negative:
		v.mistyped("an integer")
	case t == msgpack.Float && f != math.Trunc(f):
		v.fail("is not a whole number")
	case t != msgpack.Float || f < low || f >= high:
		v.fail("is outside the range of " + goType)
	}
	return f
}

// Float returns any number, as the nearest float64.
func (v Value) Float() float64 {
	t, n, _ := msgpack.Head(v.data())
	switch t {
	case msgpack.Uint:
		return float64(n)
	case msgpack.Negative:
		return float64(int64(n))
	case msgpack.Float:
	default:
		v.mistyped("a number")
	}
	return math.Float64frombits(n)
}

// Ext returns an extension's type code and a copy of its data.
func (v Value) Ext() (code int8, data []byte) {
	t, n, size := msgpack.Head(v.data())
	if t != msgpack.Ext {
		v.mistyped("an extension")
		return 0, nil
	}
	body := v.data()[size:][:n]
	return int8(body[0]), slices.Clone(body[1:])
}

// Len returns the number of an array's elements or a map's entries.
func (v Value) Len() int {
	t, n, _ := msgpack.Head(v.data())
	if t != msgpack.Array && t != msgpack.Map {
		v.mistyped("an array or a map")
	}
	return int(n)
}

// Elements yields the elements of an array.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		n, part := v.enter(msgpack.Array)
		for ; n > 0 && yield(part); n-- {
			part = part.next()
		}
	}
}

// Entries yields the keys and values of a map, in order. Keys may be of any kind.
func (v Value) Entries() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for n, part := v.enter(msgpack.Map); n > 0; n-- {
			key := part
			if part = part.next(); !yield(key, part) {
				return
			}
			part = part.next()
		}
	}
}

// Has reports whether a map has this key.
func (v Value) Has(key string) bool {
	v.enter(msgpack.Map)
	return v.data() != nil && msgpack.Find(v.data(), key) != nil
}

// Field returns the value of a map's key.
func (v Value) Field(key string) Value {
	v.enter(msgpack.Map)
	m := v.data()
	if m == nil {
		return v
	}
	found := msgpack.Find(m, key)
	if found == nil {
		field, _ := v.field()
		v.failAt(quote(key)+" in "+field, "is missing"+keysOf(m))
	}
	v.at, v.keySize = v.at+uint32(len(m)-len(found)), uint32(len(key))
	return v
}

// enter returns the length of an array or map, and its first part.
func (v Value) enter(want msgpack.Type) (uint64, Value) {
	t, n, size := msgpack.Head(v.data())
	if t != want {
		v.mistyped(kindNames[kinds[want]])
	}
	v.at, v.keySize = v.at+uint32(size), 0
	return n, v
}

// next returns the value after v.
func (v Value) next() Value {
	v.at += uint32(msgpack.Size(v.data()))
	return v
}

// mistyped returns only for a cell with no value, which is the zero of every type.
func (v Value) mistyped(want string) {
	if v.Exists() {
		v.fail("is " + kindNames[v.Kind()] + ", not " + want)
	}
}

// field names the field or cell that holds v.
func (v Value) field() (name string, nested bool) {
	_, _, size := msgpack.Head(v.batch.data[v.tupleAt:])
	key := Value{batch: v.batch, id: v.id, place: place{at: v.tupleAt + uint32(size)}}
	for key.next().next().at <= v.at {
		key = key.next().next()
	}
	noun := "field "
	if v.batch.ofCells {
		noun = "cell "
	}
	return v.batch.label + noun + quote(key.String()), key.next().at != v.at
}

func (v Value) fail(problem string) {
	where, nested := v.field()
	if v.keySize > 0 {
		where = quote(string(v.batch.data[v.at-v.keySize:v.at])) + " in " + where
	} else if nested {
		where = "a value in " + where
	}
	v.failAt(where, problem)
}

func (v Value) failAt(where, problem string) {
	panic(&fieldError{Tuple{batch: v.batch, id: v.id}, where + " " + problem})
}
