package shamal

import (
	"math"
	"unsafe"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/msgpack"
)

// Field is a name and a value to emit. Making one allocates and copies nothing:
// it refers to the slices that it was given until Emit, which copies them.
type Field struct {
	// Four words are the most that the compiler keeps in registers. A larger
	// struct is zeroed and copied in memory, which is slow under WebAssembly.
	name *byte
	// tag has the name's length, an extension's code and the form, from the top down.
	tag uint64
	// bits is a number, or how many bytes or Fields there are at data.
	data unsafe.Pointer
	bits uint64
}

// The forms of a Field.
const (
	formNil = iota
	formString
	formBytes
	formInt
	formUint
	formFloat
	formBool
	formArray
	formMap
	formPairs
	formExt
	formRaw
	formRest
	// formAbsent deletes a cell, and is never emitted.
	formAbsent
)

func field(name string, form uint64, data unsafe.Pointer, bits uint64) Field {
	return Field{unsafe.StringData(name), uint64(len(name))<<16 | form, data, bits}
}

func sliceField[T any](name string, form uint64, value []T) Field {
	return field(name, form, unsafe.Pointer(unsafe.SliceData(value)), uint64(len(value)))
}

func (f *Field) form() uint8    { return uint8(f.tag) }
func (f *Field) key() string    { return unsafe.String(f.name, f.tag>>16) }
func (f *Field) text() string   { return unsafe.String((*byte)(f.data), f.bits) }
func (f *Field) bytes() []byte  { return unsafe.Slice((*byte)(f.data), f.bits) }
func (f *Field) parts() []Field { return unsafe.Slice((*Field)(f.data), f.bits) }

// String makes a string field.
func String(name, value string) Field {
	return field(name, formString, unsafe.Pointer(unsafe.StringData(value)), uint64(len(value)))
}

// Text makes a string field from UTF-8 bytes, such as those of [Tuple.View].
func Text(name string, value []byte) Field {
	return field(name, formString, unsafe.Pointer(unsafe.SliceData(value)), uint64(len(value)))
}

// Bytes makes a binary field.
func Bytes(name string, value []byte) Field { return sliceField(name, formBytes, value) }

// Int makes an integer field.
func Int[N ~int | ~int8 | ~int16 | ~int32 | ~int64](name string, value N) Field {
	return field(name, formInt, nil, uint64(value))
}

// Uint makes an integer field.
func Uint[N ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64](name string, value N) Field {
	return field(name, formUint, nil, uint64(value))
}

// Float makes a float field.
func Float(name string, value float64) Field {
	return field(name, formFloat, nil, math.Float64bits(value))
}

// Bool makes a boolean field.
func Bool(name string, value bool) Field {
	if value {
		return field(name, formBool, nil, 1)
	}
	return field(name, formBool, nil, 0)
}

// Nil makes a field whose value is nil.
func Nil(name string) Field { return field(name, formNil, nil, 0) }

// Array makes an array of the values of elements. Their names are not used.
func Array(name string, elements ...Field) Field { return sliceField(name, formArray, elements) }

// Map makes a map of fields.
func Map(name string, fields ...Field) Field { return sliceField(name, formMap, fields) }

// Pairs makes a map whose keys may be of any kind, from a key, its value, the next
// key and so on. Their names are not used. A key with no value is a panic.
func Pairs(name string, keysAndValues ...Field) Field {
	if len(keysAndValues)%2 != 0 {
		panic("the last key of field " + quote(name) + " has no value")
	}
	return sliceField(name, formPairs, keysAndValues)
}

// Ext makes a msgpack extension field.
func Ext(name string, code int8, data []byte) Field {
	return sliceField(name, uint64(uint8(code))<<8|formExt, data)
}

// Raw makes a field of one encoded msgpack value, such as that of [Value.Raw].
// Anything else is a panic.
func Raw(name string, value []byte) Field {
	if msgpack.Size(value) != len(value) {
		panic("raw field " + quote(name) + " is not exactly one msgpack value")
	}
	return sliceField(name, formRaw, value)
}

// Rest stands for every field of in that the fields beside it do not name. So
// Emit(Rest(in)) passes a tuple on, and Emit(Rest(in), Int("n", 1)) also adds or
// replaces n. As an element of an Array it is the whole tuple.
func Rest(in Tuple) Field { return sliceField("", formRest, in.Raw()) }

func appendMap(b []byte, fields []Field) []byte {
	start := len(b)
	if len(fields) < 16 {
		b = append(b, 0x80|byte(len(fields)))
	} else {
		b = msgpack.AppendMap(b, len(fields))
	}
	for i := range fields {
		f := &fields[i]
		switch {
		case f.form() == formString && f.tag>>16|f.bits < 32 && cap(b)-len(b) >= 64:
			// Each call is dear under WebAssembly, so the short forms are written here.
			to, keySize := unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), len(b)), f.tag>>16
			putShort(to, unsafe.Pointer(f.name), keySize)
			putShort(unsafe.Add(to, 1+keySize), f.data, f.bits)
			b = b[:len(b)+2+int(keySize+f.bits)]
		case f.form() == formRest:
			return appendMerged(b[:start], fields)
		default:
			b = appendValue(msgpack.AppendString(b, f.key()), f)
		}
	}
	return b
}

// putShort writes a string of under 32 bytes.
func putShort(to, from unsafe.Pointer, size uint64) {
	*(*byte)(to) = 0xa0 | byte(size)
	for i := range size {
		*(*byte)(unsafe.Add(to, 1+i)) = *(*byte)(unsafe.Add(from, i))
	}
}

func appendValue(b []byte, f *Field) []byte {
	switch f.form() {
	case formString:
		return msgpack.AppendString(b, f.text())
	case formBytes:
		return msgpack.AppendBinary(b, f.text())
	case formInt:
		return msgpack.AppendInt(b, int64(f.bits))
	case formUint:
		return msgpack.AppendUint(b, f.bits)
	case formFloat:
		return msgpack.AppendFloat(b, math.Float64frombits(f.bits))
	case formBool:
		return msgpack.AppendBool(b, f.bits != 0)
	case formArray:
		return appendValues(msgpack.AppendArray(b, int(f.bits)), f.parts())
	case formPairs:
		return appendValues(msgpack.AppendMap(b, int(f.bits/2)), f.parts())
	case formMap:
		return appendMap(b, f.parts())
	case formExt:
		return msgpack.AppendExt(b, int8(f.tag>>8), f.text())
	case formRaw, formRest:
		return append(b, f.text()...)
	}
	return msgpack.AppendNil(b)
}

func appendValues(b []byte, values []Field) []byte {
	for i := range values {
		b = appendValue(b, &values[i])
	}
	return b
}

// appendMerged appends a map that has a Rest among its fields.
func appendMerged(b []byte, fields []Field) []byte {
	if len(fields) == 1 {
		return append(b, fields[0].text()...)
	}
	start, count := len(b), 0
	for i := range fields {
		f := &fields[i]
		if f.form() != formRest {
			b = appendValue(msgpack.AppendString(b, f.key()), f)
			count++
			continue
		}
		_, entries, size := msgpack.Head(f.bytes())
		for rest := f.bytes()[size:]; entries > 0; entries-- {
			var key, value []byte
			key, rest = msgpack.Cut(rest)
			value, rest = msgpack.Cut(rest)
			if _, _, size := msgpack.Head(key); !isTaken(unsafe.String(unsafe.SliceData(key[size:]), len(key)-size), fields, i) {
				b = append(append(b, key...), value...)
				count++
			}
		}
	}
	// The header goes in last, when the count is known.
	var space [5]byte
	header := msgpack.AppendMap(space[:0], count)
	b = append(b, header...)
	copy(b[start+len(header):], b[start:])
	copy(b[start:], header)
	return b
}

// isTaken reports whether name belongs to a plain field, or to a Rest before fields[at].
func isTaken(name string, fields []Field, at int) bool {
	for i := range fields {
		f := &fields[i]
		if f.form() != formRest && f.key() == name || f.form() == formRest && i < at && msgpack.Find(f.bytes(), name) != nil {
			return true
		}
	}
	return false
}
