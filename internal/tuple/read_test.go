package tuple_test

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"

	"github.com/shamal-stream/shamal/internal/tuple"
)

func TestReadersReturnTheBytesThatWereWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfDistinct(rapid.String(), rapid.ID).Draw(t, "names")
		fields, array := tuple.AppendMapHeader(nil, len(names)), tuple.AppendArrayHeader(nil, len(names))
		var values [][]byte
		for _, name := range names {
			value := encodeAnyhow(t, nil, drawValue(t, 2))
			fields, array = append(encodeAnyhow(t, fields, name), value...), append(array, value...)
			values = append(values, value)
		}
		i := 0
		for name, value := range tuple.Fields(fields) {
			found, _ := tuple.Field(fields, names[i])
			if string(name) != names[i] || !bytes.Equal(value, values[i]) || !bytes.Equal(found, values[i]) {
				t.Fatalf("field %d is %q: %x, found as %x; want %q: %x", i, name, value, found, names[i], values[i])
			}
			i++
		}
		elements, ok := tuple.Elements(array)
		if got := slices.Collect(elements); i != len(names) || !ok || !slices.EqualFunc(got, values, bytes.Equal) {
			t.Fatalf("got %d fields and the elements %x, want %x", i, got, values)
		}
	})
}

func TestFieldFindsTheFirstAtTheTopLevelOnly(t *testing.T) {
	fields := fromJSON(t, `{"inner":{"a":1,"b":1},"name":"b","a":2,"a":3}`)
	if got, _ := tuple.Field(fields, "a"); !bytes.Equal(got, []byte{2}) {
		t.Errorf("a is %x", got)
	}
	if got, ok := tuple.Field(fields, "b"); ok {
		t.Errorf("b is %x", got)
	}
}

func TestReadersTellTypesApart(t *testing.T) {
	for value, want := range map[string][3]bool{ // map, array, string
		"": {}, "c40161": {}, "a261": {}, "80": {0: true}, "de0000": {0: true}, "9101": {1: true}, "d90161": {2: true},
	} {
		b := unhex(t, value)
		elements, isArray := tuple.Elements(b)
		text, isString := tuple.String(b)
		got := [3]bool{tuple.IsMap(b), isArray, isString}
		if got != want || isString != (string(text) == "a") || isArray != (len(slices.Collect(elements)) == 1) {
			t.Errorf("%q gave %v and %q, want %v", value, got, text, want)
		}
	}
}

func TestAppendsMatchTheLibrarysShortestEncodings(t *testing.T) {
	var want bytes.Buffer
	library := msgpack.NewEncoder(&want)
	same := func(got []byte, err error) {
		t.Helper()
		if err != nil || !bytes.Equal(got, want.Bytes()) {
			t.Errorf("got %.12x, want %.12x (%v)", got, want.Bytes(), err)
		}
		want.Reset()
	}
	for bit := range 64 {
		for _, n := range []uint64{1<<bit - 1, 1 << bit, 1<<bit + 1} {
			same(tuple.AppendUint(nil, n), library.EncodeUint(n))
			same(tuple.AppendInt(nil, int64(n)), library.EncodeInt(int64(n)))
			same(tuple.AppendInt(nil, -int64(n)), library.EncodeInt(-int64(n)))
		}
	}
	for _, n := range []int{0, 15, 16, 31, 32, 255, 256, 65535, 65536} {
		s := strings.Repeat("x", n)
		same(tuple.AppendString(nil, s), library.EncodeString(s))
		same(tuple.AppendString(nil, []byte(s)), library.EncodeString(s))
		same(tuple.AppendBytes(nil, []byte(s)), library.EncodeBytes([]byte(s)))
		same(tuple.AppendArrayHeader(nil, n), library.EncodeArrayLen(n))
		same(tuple.AppendMapHeader(nil, n), library.EncodeMapLen(n))
	}
	same(tuple.AppendFloat(nil, 2), library.EncodeFloat32(2))
	same(tuple.AppendFloat(nil, 0.1), library.EncodeFloat64(0.1))
	same(tuple.AppendFloat(nil, math.MaxFloat64), library.EncodeFloat64(math.MaxFloat64))
	same(tuple.AppendBool(nil, true), library.EncodeBool(true))
	same(tuple.AppendBool(nil, false), library.EncodeBool(false))
	same(tuple.AppendNil(nil), library.EncodeNil())
}
