package shamal_test

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
	"github.com/shamal-stream/shamal/guest-sdk/go/shamaltest"
)

// rebuild reads a value with the typed readers and makes it again with the typed writers.
func rebuild(name string, v shamal.Value) shamal.Field {
	var parts []shamal.Field
	switch v.Kind() {
	case shamal.KindBool:
		return shamal.Bool(name, v.Bool())
	case shamal.KindInt:
		return shamal.Int(name, v.Int())
	case shamal.KindUint:
		return shamal.Uint(name, v.Uint())
	case shamal.KindFloat:
		return shamal.Float(name, v.Float())
	case shamal.KindString:
		return shamal.String(name, v.String())
	case shamal.KindBytes:
		return shamal.Bytes(name, v.Bytes())
	case shamal.KindExt:
		code, data := v.Ext()
		return shamal.Ext(name, code, data)
	case shamal.KindArray:
		for element := range v.Elements() {
			parts = append(parts, rebuild("", element))
		}
		return shamal.Array(name, parts[:v.Len()]...)
	case shamal.KindMap:
		for key, value := range v.Entries() {
			parts = append(parts, rebuild(key.String(), value))
		}
		return shamal.Map(name, parts[:v.Len()]...)
	}
	return shamal.Nil(name)
}

// relay sends an encoded value through one bolt that rewrites it, and returns the bytes that the next one gets.
func relay(t *testing.T, encoded []byte, rewrite func(string, shamal.Value) shamal.Field) []byte {
	t.Helper()
	host := newBareHost(shamal.Bolt{Execute: func(in shamal.Tuple, out *shamal.Output) error {
		out.Emit(rewrite("v", in.Field("v")), shamal.Bool("z", in.Bool("z")))
		return nil
	}})
	before, after := []byte("\x82\xa1v"), []byte("\xa1z\xc3")
	host.execute(batchOf(1, bytes.Join([][]byte{before, encoded, after}, nil)))
	emit := host.records()[0]
	if emit.op != 1 || !bytes.HasPrefix(emit.body[16:], before) || !bytes.HasSuffix(emit.body, after) {
		t.Fatalf("%x gave the record %d %q", encoded, emit.op, emit.body)
	}
	return emit.body[16+len(before) : len(emit.body)-len(after)]
}

func TestValuesAreWrittenAsAnotherLibraryWritesThem(t *testing.T) {
	values := []any{nil, true, false, 0.5, math.Inf(-1), uint64(math.MaxUint64), int64(math.MinInt64), []any{[]any{1, "a"}, tuple{"k": nil}}}
	for shift := range 63 {
		values = append(values, int64(1)<<shift, int64(1)<<shift-1, int64(-1)<<shift, int64(-1)<<shift-1)
	}
	for _, n := range []int{0, 15, 16, 31, 32, 255, 256, 65535, 65536} {
		wide := tuple{strings.Repeat("k", n): n}
		for i := 1; i < n; i++ {
			wide[strconv.Itoa(i)] = i
		}
		values = append(values, strings.Repeat("s", n), make([]byte, n), make([]bool, n), wide)
	}
	for _, value := range values {
		var want bytes.Buffer
		encoder := msgpack.NewEncoder(&want)
		encoder.UseCompactInts(true)
		if err := encoder.Encode(value); err != nil {
			t.Fatal(err)
		}
		if got := relay(t, want.Bytes(), rebuild); !bytes.Equal(got, want.Bytes()) {
			t.Errorf("%T: wrote %.40x, want %.40x", value, got, want.Bytes())
		}
	}
}

func TestStringsAroundTheShortFormAreFoundAndWritten(t *testing.T) {
	const text = "abcdefghijklmnopqrstuvwxyz0123456789"
	for keySize := range 34 {
		key := text[:keySize]
		task := openFunc(t, func(in shamal.Tuple, out *shamal.Output) { out.Emit(shamal.Text(key, in.View(key))) })
		for size := range 34 {
			want := tuple{key: text[2 : 2+size]}
			same(t, task.Execute(want).Tuples(), []tuple{want})
			// Keys that are nearly the same come first, with each kind of value to pass over.
			crowded := tuple{key: want[key], "!" + key: -200, "#" + key: 0.5, key[:max(keySize-1, 0)] + "$": text[:size]}
			same(t, task.Execute(crowded).Tuples(), []tuple{want})
		}
	}
}

func TestPlainValuesComeBackFromATestAsTheyWentIn(t *testing.T) {
	want := tuple{
		"nil": nil, "bool": true, "int": -7, "big": uint64(math.MaxUint64), "float": 2.5, "bytes": []byte{0},
		"array": []any{1, tuple{}}, "ext": shamaltest.Raw("\xd4\x05x"), "keys": shamaltest.Raw("\x81\x01\x02"),
		strings.Repeat("long", 20): strings.Repeat("text", 20),
	}
	task := openFunc(t, func(in shamal.Tuple, out *shamal.Output) {
		var fields []shamal.Field
		for name := range in.Fields() {
			fields = append(fields, shamal.Raw(name, in.Field(name).Raw()))
		}
		out.Emit(fields...)
	})
	same(t, task.Execute(want).Tuples(), []tuple{want})
	mentions(t, task.Execute(tuple{"c": make(chan int)}).Err, `field "c"`, "chan int")
}

func TestBadFieldRejectsItsTupleAloneAndStopsExecute(t *testing.T) {
	readInt := func(in shamal.Tuple) { in.Int("v") }
	readUint := func(in shamal.Tuple) { in.Uint("v") }
	for _, c := range []struct {
		value any
		read  func(shamal.Tuple)
		want  string
	}{
		{1, func(in shamal.Tuple) { in.String("w") }, `field "w" is missing (found: v)`},
		{1, func(in shamal.Tuple) { in.View("v") }, `field "v" is an integer, not a string`},
		{"1", readInt, `field "v" is a string, not an integer`},
		{1.5, readInt, `field "v" is not a whole number`},
		{math.NaN(), readInt, `field "v" is not a whole number`},
		{float64(1 << 63), readInt, `field "v" is outside the range of int64`},
		{uint64(1 << 63), readInt, `field "v" is outside the range of int64`},
		{-1, readUint, `field "v" is outside the range of uint64`},
		{math.Inf(1), readUint, `field "v" is outside the range of uint64`},
		{nil, func(in shamal.Tuple) { in.Float("v") }, `field "v" is nil, not a number`},
		{true, func(in shamal.Tuple) { in.Field("v").Has("a") }, `field "v" is a boolean, not a map`},
		{tuple{"a": 1}, func(in shamal.Tuple) { in.Field("v").Field("b") }, `"b" in field "v" is missing (found: a)`},
		{[]int{1}, func(in shamal.Tuple) {
			for element := range in.Field("v").Elements() {
				element.Bool()
			}
		}, `a value in field "v" is an integer, not a boolean`},
	} {
		completed := 0
		task := openFunc(t, func(in shamal.Tuple, out *shamal.Output) {
			if in.Has("v") {
				out.Emit()
				c.read(in)
			}
			completed++
		})
		same(t, task.Execute(tuple{}, tuple{"v": c.value}, tuple{}), result{Acks: ids{1, 3}, Fails: fails{{ID: 2, Cause: "reject", Reason: c.want}}})
		same(t, completed, 2)
	}
}

func TestRestYieldsToTheFieldsBesideIt(t *testing.T) {
	wide, want := tuple{"a": 1, "b": 2}, tuple{"a": 1, "b": "new", "c": 3, "d": 4}
	for i := range 20 {
		wide[strconv.Itoa(i)], want[strconv.Itoa(i)] = i, i
	}
	task := open(t, shamal.Bolt{Execute: func(in shamal.Tuple, out *shamal.Output) error {
		out.Emit(shamal.Int("c", 3), shamal.Rest(in), shamal.String("b", "new"), shamal.Rest(out.Config()))
		out.Emit(shamal.Map("m", shamal.Rest(in)), shamal.Array("l", shamal.Rest(in)))
		return nil
	}}, shamaltest.Options{Config: tuple{"a": "loses", "d": 4}})
	same(t, task.Execute(wide).Tuples(), []tuple{want, {"m": wide, "l": []any{wide}}})
}

func TestMalformedRawIsAPanicThatNamesTheField(t *testing.T) {
	for _, raw := range []string{"", "\x01\x02", "\xc1", "\x92\x01", "\xcd\x01", "\xdb\xff\xff\xff\xff"} {
		task := openFunc(t, func(_ shamal.Tuple, out *shamal.Output) { out.Emit(shamal.Raw("r", []byte(raw))) })
		mentions(t, task.Execute(tuple{}).Err, `raw field "r"`)
	}
}

func TestAKeyWithNoValueIsAPanicThatNamesTheField(t *testing.T) {
	task := openFunc(t, func(in shamal.Tuple, out *shamal.Output) {
		out.Emit(shamal.Pairs("p", make([]shamal.Field, in.Int("parts"))...))
	})
	same(t, task.Execute(tuple{"parts": 2}).Tuples(), []tuple{{"p": shamaltest.Raw("\x81\xc0\xc0")}})
	mentions(t, task.Execute(tuple{"parts": 3}).Err, `the last key of field "p" has no value`)
}
