package shamal

import (
	"iter"
	"slices"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/msgpack"
)

// Tuple is a map of field name to value, read in place. It is small: pass it by value.
//
// Reading a field that is missing or of another type does not return. It ends
// Execute and rejects the tuple, with a reason that names the field. Use Has and
// [Value.Kind] for fields that vary.
//
// A [RichBolt] may keep its tuples. A [Bolt] must Clone one to keep it, and
// reading an original that has been overwritten is a panic.
type Tuple struct {
	batch      *batch
	id         uint64
	start, end uint32
}

const overwritten = "a tuple was read after its Execute returned: keep in.Clone(), or use a RichBolt. Copy what you keep of a cell"

// Raw borrows the tuple's msgpack, as [Tuple.View] does.
func (t Tuple) Raw() []byte {
	if t.id < t.batch.first {
		panic(overwritten)
	}
	return t.batch.data[t.start:t.end:t.end]
}

// Clone returns the same tuple in memory of its own. A rich bolt's tuple keeps
// its whole batch alive, so clone one that is kept after it is settled.
func (t Tuple) Clone() Tuple {
	own := *t.batch
	own.data, own.first = slices.Clone(t.Raw()), t.id
	return Tuple{batch: &own, id: t.id, end: t.end - t.start}
}

// Input returns the stream that the tuple came from.
func (t Tuple) Input() Input {
	if _ = t.Raw(); t.batch.input == nil {
		return Input{}
	}
	return *t.batch.input
}

// Has reports whether the tuple has a field, even a nil one.
func (t Tuple) Has(name string) bool { return msgpack.Find(t.Raw(), name) != nil }

// Field returns a field of any type.
func (t Tuple) Field(name string) Value {
	found := msgpack.Find(t.Raw(), name)
	v := Value{batch: t.batch, id: t.id, place: place{t.start, t.end - uint32(len(found))}}
	if found == nil {
		v.failAt(t.batch.label+"field "+quote(name), "is missing"+keysOf(t.Raw()))
	}
	return v
}

// Fields yields each field's name and value, in order.
func (t Tuple) Fields() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		_, n, size := msgpack.Head(t.Raw())
		for key := (Value{batch: t.batch, id: t.id, place: place{t.start, t.start + uint32(size)}}); n > 0; n-- {
			v := key.next()
			if !yield(key.String(), v) {
				return
			}
			key = v.next()
		}
	}
}

// View borrows the bytes of a string or binary field, without allocating. They
// must not be changed, and are valid until the bolt's function returns.
func (t Tuple) View(name string) []byte {
	// Each call is dear under WebAssembly, so a first field and the short forms are read here.
	v := t.Raw()
	if end := 2 + len(name); end < len(v) && v[0] < 0x90 && int(v[1]) == 0xa0+len(name) && len(name) < 32 && msgpack.Equal(v[2:end], name) {
		v = v[end:]
	} else {
		v = msgpack.Find(v, name)
	}
	switch {
	case v == nil:
	case v[0]&0xe0 == 0xa0:
		end := 1 + int(v[0]&0x1f)
		return v[1:end:end]
	case v[0] == 0xd9:
		end := 2 + int(v[1])
		return v[2:end:end]
	}
	return t.Field(name).View()
}

// String returns a copy of a string or binary field, which is safe to keep.
func (t Tuple) String(name string) string { return string(t.View(name)) }

// Bytes returns a copy of a string or binary field, which is safe to keep.
func (t Tuple) Bytes(name string) []byte { return slices.Clone(t.View(name)) }

// Int returns a whole number that fits an int64, however it was written.
func (t Tuple) Int(name string) int64 { return t.Field(name).Int() }

// Uint returns a whole number that fits a uint64, however it was written.
func (t Tuple) Uint(name string) uint64 { return t.Field(name).Uint() }

// Float returns any number, as the nearest float64.
func (t Tuple) Float(name string) float64 { return t.Field(name).Float() }

// Bool returns a boolean field.
func (t Tuple) Bool(name string) bool { return t.Field(name).Bool() }

func (t *Tuple) inputID() uint64 {
	if t.id == 0 {
		panic("only a tuple that was given to Execute can be anchored to or settled")
	}
	return t.id
}

// keysOf lists the first keys of a map, to end a message about a missing one.
func keysOf(m []byte) string {
	const maxKeys, maxKeySize = 12, 64
	_, entries, size := msgpack.Head(m)
	list, rest := "", m[size:]
	for range min(entries, maxKeys) {
		var key []byte
		key, rest = msgpack.Cut(rest)
		_, rest = msgpack.Cut(rest)
		if t, n, size := msgpack.Head(key); t == msgpack.String && n <= maxKeySize {
			list += ", " + string(key[size:])
		}
	}
	if list == "" {
		return ""
	}
	if entries > maxKeys {
		list += ", ..."
	}
	return " (found: " + list[2:] + ")"
}
