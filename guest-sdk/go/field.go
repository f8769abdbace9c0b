package shamal

import (
	"math"
	"unsafe"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/msgpack"
)

// Field is a name and a value to emit. Making one allocates and copies nothing:
// it refers to the slices that it was given until Emit, which copies them.
type Field struct {
	name string
	text string
	// bits is a number, or how many Fields there are at parts.
	bits  uint64
	parts *Field
	form  form
}

type form uint8

const (
	formNil form = iota
	formString
	formBytes
	formInt
	formUint
	formFloat
	formBool
	formArray
	formMap
	formExt
	formRaw
	formRest
)

// String makes a string field.
func String(name, value string) Field { return Field{name: name, text: value, form: formString} }

// Text makes a string field from UTF-8 bytes, such as those of [Tuple.View].
func Text(name string, value []byte) Field {
	return Field{name: name, text: borrow(value), form: formString}
}

// Bytes makes a binary field.
func Bytes(name string, value []byte) Field {
	return Field{name: name, text: borrow(value), form: formBytes}
}

// Int makes an integer field.
func Int[N ~int | ~int8 | ~int16 | ~int32 | ~int64](name string, value N) Field {
	return Field{name: name, bits: uint64(value), form: formInt}
}

// Uint makes an integer field.
func Uint[N ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64](name string, value N) Field {
	return Field{name: name, bits: uint64(value), form: formUint}
}

// Float makes a float field.
func Float(name string, value float64) Field {
	return Field{name: name, bits: math.Float64bits(value), form: formFloat}
}

// Bool makes a boolean field.
func Bool(name string, value bool) Field {
	f := Field{name: name, form: formBool}
	if value {
		f.bits = 1
	}
	return f
}

// Nil makes a field whose value is nil.
func Nil(name string) Field { return Field{name: name} }

// Array makes an array of the values of elements. Their names are not used.
func Array(name string, elements ...Field) Field {
	return Field{name: name, parts: unsafe.SliceData(elements), bits: uint64(len(elements)), form: formArray}
}

// Map makes a map of fields.
func Map(name string, fields ...Field) Field {
	return Field{name: name, parts: unsafe.SliceData(fields), bits: uint64(len(fields)), form: formMap}
}

// Ext makes a msgpack extension field.
func Ext(name string, code int8, data []byte) Field {
	return Field{name: name, text: borrow(data), bits: uint64(code), form: formExt}
}

// Raw makes a field of one encoded msgpack value, such as that of [Value.Raw].
// Anything else is a panic.
func Raw(name string, value []byte) Field {
	if msgpack.Size(value) != len(value) {
		panic("raw field " + quote(name) + " is not exactly one msgpack value")
	}
	return Field{name: name, text: borrow(value), form: formRaw}
}

// Rest stands for every field of in that the fields beside it do not name. So
// Emit(Rest(in)) passes a tuple on, and Emit(Rest(in), Int("n", 1)) also adds or
// replaces n. As an element of an Array it is the whole tuple.
func Rest(in Tuple) Field { return Field{text: borrow(in.Raw()), form: formRest} }

func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func (f *Field) bytes() []byte { return unsafe.Slice(unsafe.StringData(f.text), len(f.text)) }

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
		case f.form == formString && len(f.name)|len(f.text) < 32:
			// Each call is dear under WebAssembly, so the short forms are written here.
			b = append(append(b, 0xa0|byte(len(f.name))), f.name...)
			b = append(append(b, 0xa0|byte(len(f.text))), f.text...)
		case f.form == formRest:
			return appendMerged(b[:start], fields)
		default:
			b = appendValue(msgpack.AppendString(b, f.name), f)
		}
	}
	return b
}

func appendValue(b []byte, f *Field) []byte {
	switch f.form {
	case formString:
		return msgpack.AppendString(b, f.text)
	case formBytes:
		return msgpack.AppendBinary(b, f.text)
	case formInt:
		return msgpack.AppendInt(b, int64(f.bits))
	case formUint:
		return msgpack.AppendUint(b, f.bits)
	case formFloat:
		return msgpack.AppendFloat(b, math.Float64frombits(f.bits))
	case formBool:
		return msgpack.AppendBool(b, f.bits != 0)
	case formArray:
		elements := unsafe.Slice(f.parts, f.bits)
		b = msgpack.AppendArray(b, len(elements))
		for i := range elements {
			b = appendValue(b, &elements[i])
		}
		return b
	case formMap:
		return appendMap(b, unsafe.Slice(f.parts, f.bits))
	case formExt:
		return msgpack.AppendExt(b, int8(f.bits), f.text)
	case formRaw, formRest:
		return append(b, f.text...)
	}
	return msgpack.AppendNil(b)
}

// appendMerged appends a map that has a Rest among its fields.
func appendMerged(b []byte, fields []Field) []byte {
	if len(fields) == 1 {
		return append(b, fields[0].text...)
	}
	start, count := len(b), 0
	for i := range fields {
		f := &fields[i]
		if f.form != formRest {
			b = appendValue(msgpack.AppendString(b, f.name), f)
			count++
			continue
		}
		_, entries, size := msgpack.Head(f.bytes())
		for rest := f.bytes()[size:]; entries > 0; entries-- {
			var key, value []byte
			key, rest = msgpack.Cut(rest)
			value, rest = msgpack.Cut(rest)
			if _, _, size := msgpack.Head(key); !isTaken(borrow(key[size:]), fields, i) {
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
		if f.form != formRest && f.name == name || f.form == formRest && i < at && msgpack.Find(f.bytes(), name) != nil {
			return true
		}
	}
	return false
}
