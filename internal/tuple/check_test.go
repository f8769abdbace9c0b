package tuple_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
	"pgregory.net/rapid"

	"github.com/shamal-stream/shamal/internal/tuple"
)

var malformed = map[string]string{
	"":                       "ends at byte 0",
	"90":                     "byte 0 is an array, but must be a map",
	"81 01 01":               "byte 1 is an integer, but must be a string",
	"81 c40161 01":           "byte 1 is binary, but must be a string",
	"81 a161":                "ends at byte 3",
	"81 a261":                "byte 1 is cut off",
	"81 a161 a261":           "byte 3 is cut off",
	"81 a161 91 c1":          "byte 4 is 0xc1",
	"81 a161 db7fffffff":     "byte 3 is cut off",
	"81 a161 c9ffffffff01":   "byte 3 is cut off",
	"81 a161 dfffffffff0101": "ends at byte 10",
	"df ffffffff":            "ends at byte 5",
	"80 c0":                  "complete at byte 1, but is 2 bytes long",
}

func TestCheckSaysWhatIsWrongAndWhere(t *testing.T) {
	for input, want := range malformed {
		if err := tuple.Check(unhex(t, input)); !errors.Is(err, tuple.ErrMalformed) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", input, err, want)
		}
	}
}

func TestEveryFunctionHasTheSameDepthLimit(t *testing.T) {
	for depth, want := range map[int]error{tuple.MaxDepth: nil, tuple.MaxDepth + 1: tuple.ErrTooDeep, tuple.MaxSize: tuple.ErrTooDeep} {
		deep := nested(depth)
		_, toErr := tuple.AppendJSON(nil, deep)
		_, fromErr := tuple.FromJSON(nil, []byte(`{"v":`+strings.Repeat("[", depth-1)+strings.Repeat("]", depth-1)+"}"))
		for name, err := range map[string]error{"Check": tuple.Check(deep), "AppendJSON": toErr, "FromJSON": fromErr} {
			if !errors.Is(err, want) {
				t.Errorf("%s at depth %d gave %v, want %v", name, depth, err, want)
			}
		}
		if _, missing := tuple.KeyHash(deep, []string{"v"}); (missing == -1) != (want == nil) {
			t.Errorf("KeyHash at depth %d gave missing = %d", depth, missing)
		}
	}
}

func TestTuplePassesWholeAndFailsCutShort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := encodeAnyhow(t, nil, drawMap(t, 2))
		if err := tuple.Check(whole); err != nil {
			t.Fatal(err)
		}
		if cut := whole[:rapid.IntRange(0, len(whole)-1).Draw(t, "cut")]; !errors.Is(tuple.Check(cut), tuple.ErrMalformed) {
			t.Fatalf("%x passed", cut)
		}
	})
}

// libraryAccepts is Check by way of another implementation, with no depth limit.
func libraryAccepts(b []byte) bool {
	in := bytes.NewReader(b)
	decoder := msgpack.NewDecoder(in)
	if len(b) == 0 || !msgpcode.IsFixedMap(b[0]) && b[0] != msgpcode.Map16 && b[0] != msgpcode.Map32 {
		return false
	}
	pairs, err := decoder.DecodeMapLen()
	if err != nil {
		return false
	}
	for range pairs {
		if code, err := decoder.PeekCode(); err != nil || !msgpcode.IsString(code) {
			return false
		}
		if errors.Join(decoder.Skip(), decoder.Skip()) != nil {
			return false
		}
	}
	return in.Len() == 0
}

func FuzzCheck(f *testing.F) {
	for input := range malformed {
		f.Add(unhex(f, input))
	}
	f.Add(nested(tuple.MaxDepth))
	f.Add(nested(tuple.MaxDepth + 1))
	f.Add(unhex(f, "83 a2ff9b 82 8190c0 01 c3 d6ff00000001 a176 01 a176 02"))
	f.Fuzz(checkAgainstLibrary)
}

func TestEveryFormatCodeAgreesWithTheLibrary(t *testing.T) {
	for code := range 256 {
		for _, length := range []int{0, 1, 2, 3, 4, 5, 8, 9, 17} {
			checkAgainstLibrary(t, wrap(append([]byte{byte(code)}, make([]byte, length)...)))
		}
	}
}

// checkAgainstLibrary also requires that the other functions take what Check passes.
func checkAgainstLibrary(t *testing.T, b []byte) {
	err := tuple.Check(b)
	if !errors.Is(err, tuple.ErrTooDeep) && (err == nil) != libraryAccepts(b) {
		t.Fatalf("Check gave %v for %.100x, and the library disagrees", err, b)
	}
	readEveryWay(b)
	if err != nil {
		return
	}
	for name := range tuple.Fields(b) {
		value, found := tuple.Field(b, string(name))
		hash, missing := tuple.KeyHash(b, []string{string(name)})
		if !found || missing != -1 || hash != hashOf(t, value) {
			t.Fatalf("field %q gave %x, %t and %#x, %d", name, value, found, hash, missing)
		}
	}
	if text := toJSON(t, b); !json.Valid([]byte(text)) || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		t.Fatalf("bad JSON: %q", text)
	}
}

// readEveryWay gives unchecked bytes to each reader, none of which may panic.
func readEveryWay(b []byte) {
	tuple.Field(b, "v")
	tuple.KeyHash(b, []string{"v", "a"})
	tuple.IsMap(b)
	tuple.String(b)
	_, _ = tuple.AppendJSON(nil, b)
	for _, value := range tuple.Fields(b) {
		tuple.String(value)
	}
	elements, _ := tuple.Elements(b)
	for element := range elements {
		tuple.IsMap(element)
	}
}
