package rewrite

import (
	"math"
	"slices"
	"strings"
)

const (
	typeI32       = 0x7f
	typeI64       = 0x7e
	typeV128      = 0x7b
	typeFuncref   = 0x70
	typeExternref = 0x6f
	typeFunc      = 0x60
	typeEmpty     = 0x40
)

var typeNames = [256]string{
	typeI32: "i32", typeI64: "i64", 0x7d: "f32", 0x7c: "f64",
	typeV128: "v128", typeFuncref: "funcref", typeExternref: "externref",
}

type funcType struct {
	params, results []byte
	signature       string
}

func (r *reader) funcType() funcType {
	switch form := r.byte(); form {
	case typeFunc:
	case 0x4e, 0x4f, 0x50, 0x5e, 0x5f: // rec, sub, array, struct
		r.refuse(gc)
	default:
		r.malformed("unknown type form 0x%02x", form)
	}
	t := funcType{params: r.valueTypes("parameters in one type"), results: r.valueTypes("results in one type")}
	t.signature = typeList(t.params) + " -> " + typeList(t.results)
	return t
}

func typeList(types []byte) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = typeNames[t]
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func (r *reader) valueTypes(what string) (types []byte) {
	r.each(what, MaxTypeValues, func() { types = append(types, r.valueType()) })
	return types
}

func (r *reader) valueType() byte {
	t := r.byte()
	switch {
	case typeNames[t] != "":
	case t == 0x69 || t == 0x74: // exnref, nullexnref
		r.refuse(exceptions)
	case t == 0x63 || t == 0x64 || 0x6a <= t && t <= 0x73:
		r.refuse(gc)
	default:
		r.malformed("unknown value type 0x%02x", t)
	}
	return t
}

func isReference(t byte) bool { return t == typeFuncref || t == typeExternref }

func (r *reader) referenceType() {
	if r.more() && r.peek() <= typeEmpty { // a type index, or a table with an initial value
		r.refuse(gc)
	}
	if t := r.valueType(); !isReference(t) {
		r.malformed("%s is not a reference type", typeNames[t])
	}
}

// noMaximum stands for the maximum of a table or memory that states none. It is the
// largest size to which wazero grows a table.
const noMaximum = math.MaxUint32 - 1

func (r *reader) limits() (minimum, maximum uint32) {
	switch flags := r.byte(); flags {
	case 0:
		return r.u32(), noMaximum
	case 1:
		return r.u32(), r.u32()
	case 2, 3:
		r.refuse(threads)
	case 4, 5, 6, 7:
		r.refuse(memory64)
	default:
		r.malformed("unknown limits 0x%02x", flags)
	}
	return 0, 0
}

func (t *funcType) hasVectors() bool {
	return slices.Contains(t.params, typeV128) || slices.Contains(t.results, typeV128)
}
