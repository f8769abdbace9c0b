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
	tuple Tuple
	// data starts at the value, and may go on past it. It is nil for a cell with no value.
	data []byte
	// field is the tuple's field that holds the value. For a nested value, key is
	// the name that it was asked for by, if any.
	field, key string
	nested     bool
}

func (v *Value) head() (t msgpack.Type, n uint64, size int) {
	_ = v.tuple.Raw()
	return msgpack.Head(v.data)
}

// Exists is false for a cell that has no value, and for the fields of one. Such
// a Value is of KindNil, and reads as 0, false or empty.
func (v Value) Exists() bool { return v.data != nil }

// Kind returns the value's type.
func (v Value) Kind() Kind {
	t, n, _ := v.head()
	if t == msgpack.Uint && n > math.MaxInt64 {
		return KindUint
	}
	return kinds[t]
}

// Raw borrows the value's msgpack, as [Tuple.View] does. [Raw] emits it unchanged.
func (v Value) Raw() []byte {
	_ = v.tuple.Raw()
	if v.data == nil {
		return msgpack.AppendNil(nil)
	}
	raw, _ := msgpack.Cut(v.data)
	return raw
}

// View borrows the bytes of a string or binary, as [Tuple.View] does.
func (v Value) View() []byte {
	t, n, size := v.head()
	if t != msgpack.String && t != msgpack.Binary {
		v.mistyped("a string")
	}
	return v.data[size:][:n:n]
}

// String returns a copy of a string or binary.
func (v Value) String() string { return string(v.View()) }

// Bytes returns a copy of a string or binary.
func (v Value) Bytes() []byte { return slices.Clone(v.View()) }

// Bool returns a boolean.
func (v Value) Bool() bool {
	t, n, _ := v.head()
	if t != msgpack.Bool {
		v.mistyped("a boolean")
	}
	return n != 0
}

// Int returns a whole number that fits an int64. A float such as 5.0 is one.
func (v Value) Int() int64 {
	t, n, _ := v.head()
	if t == msgpack.Negative || t == msgpack.Uint && n <= math.MaxInt64 {
		return int64(n)
	}
	return int64(v.wholeFloat(-1<<63, 1<<63, "int64"))
}

// Uint returns a whole number that fits a uint64. A float such as 5.0 is one.
func (v Value) Uint() uint64 {
	if t, n, _ := v.head(); t == msgpack.Uint {
		return n
	}
	return uint64(v.wholeFloat(0, 1<<64, "uint64"))
}

// wholeFloat returns a float that is a whole number in [low, high), and fails on anything else.
func (v *Value) wholeFloat(low, high float64, goType string) float64 {
	t, n, _ := v.head()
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
	t, n, _ := v.head()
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
	t, n, size := v.head()
	if t != msgpack.Ext {
		v.mistyped("an extension")
		return 0, nil
	}
	body := v.data[size:][:n]
	return int8(body[0]), slices.Clone(body[1:])
}

// Len returns the number of an array's elements or a map's entries.
func (v Value) Len() int {
	t, n, _ := v.head()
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
			part.skip()
		}
	}
}

// Entries yields the keys and values of a map, in order. Keys may be of any kind.
func (v Value) Entries() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for n, part := v.enter(msgpack.Map); n > 0; n-- {
			key := part
			if part.skip(); !yield(key, part) {
				return
			}
			part.skip()
		}
	}
}

// Has reports whether a map has this key.
func (v Value) Has(key string) bool {
	v.enter(msgpack.Map)
	return v.data != nil && msgpack.Find(v.data, key) != nil
}

// Field returns the value of a map's key.
func (v Value) Field(key string) Value {
	_, part := v.enter(msgpack.Map)
	if v.data == nil {
		return v
	}
	part.key, part.nested = key, true
	if part.data = msgpack.Find(v.data, key); part.data == nil {
		part.fail("is missing" + keysOf(v.data))
	}
	return part
}

// enter returns the length of an array or map, and its first part.
func (v *Value) enter(want msgpack.Type) (uint64, Value) {
	t, n, size := v.head()
	if t != want {
		v.mistyped(kindNames[kinds[want]])
	}
	// Only the tuple itself has no field name, and its parts are not nested.
	return n, Value{tuple: v.tuple, data: v.data[size:], field: v.field, nested: v.field != ""}
}

func (v *Value) skip() { v.data = v.data[msgpack.Size(v.data):] }

// mistyped returns only for a cell with no value, which is the zero of every type.
func (v *Value) mistyped(want string) {
	if v.data != nil {
		v.fail("is " + kindNames[v.Kind()] + ", not " + want)
	}
}

func (v *Value) fail(problem string) {
	place := v.tuple.batch.label + "field " + quote(v.field)
	if v.tuple.batch.ofCells {
		place = "cell " + quote(v.field)
	}
	if v.key != "" {
		place = quote(v.key) + " in " + place
	} else if v.nested {
		place = "a value in " + place
	}
	panic(&fieldError{v.tuple, place + " " + problem})
}
