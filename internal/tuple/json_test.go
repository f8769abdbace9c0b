package tuple_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/shamal-stream/shamal/internal/tuple"
)

func TestAppendJSONWritesWhatJSONLacks(t *testing.T) {
	for value, want := range map[string]string{
		"c403 00ff10":                         `"AP8Q"`,
		"d6ff 5a4af6a5":                       `"2018-01-02T03:04:05Z"`,
		"d7ff a1dcd7c85a4af6a5":               `"2018-01-02T03:04:05.678901234Z"`,
		"c70cff 00000000 ffffffffffffffff":    `"1969-12-31T23:59:59Z"`,
		"c70cff 00000000 7fffffffffffffff":    `{"ext":-1,"data":"AAAAAH//////////"}`,
		"d407 01":                             `{"ext":7,"data":"AQ=="}`,
		"93 ca7fc00000 ca7f800000 caff800000": `[null,null,null]`,
		"ca3dcccccd":                          `0.10000000149011612`,
		"84 0100 c000 c4016100 9201a16100":    `{"1":0,"null":0,"YQ==":0,"[1,\"a\"]":0}`,
		"a5 61ff62e282":                       "\"a\ufffdb\ufffd\ufffd\"",
		"ab 00 1b 7f c29b e280a8 0a 09 0d":    `"\u0000\u001b\u007f\u009b\u2028\n\t\r"`,
		"aa 3c 26 3e 22 5c c3a9 efbfbd":       `"<&>\"\\é` + "\ufffd\"",
	} {
		if got := toJSON(t, unhex(t, value)); got != want {
			t.Errorf("%s gave %s, want %s", value, got, want)
		}
	}
}

func TestKeysWithinKeysDoNotMultiplyTheOutput(t *testing.T) {
	const depth = tuple.MaxDepth
	value := unhex(t, strings.Repeat("81", depth)+"a122"+strings.Repeat("00", depth))
	if text := toJSON(t, value); len(text) > 3*len(value) || !json.Valid([]byte(text)) {
		t.Errorf("%d bytes became %.1000s", len(value), text)
	}
}

func TestAppendJSONKeepsDstOnAnError(t *testing.T) {
	for _, value := range []string{"", "9201", "8101", "81c1", "0101"} {
		got, err := tuple.AppendJSON([]byte("kept"), unhex(t, value))
		if string(got) != "kept" || !errors.Is(err, tuple.ErrMalformed) {
			t.Errorf("%q gave %q, %v", value, got, err)
		}
	}
}

var exactJSON = []string{
	`{"z":1,"a":{"y":[],"b":{}},"z":null}`,
	`[18446744073709551615,-9223372036854775808,9007199254740993]`,
	`[1.0,-0.0,0.1,100000000000000000000.0,1e+21,5e-324,1.7976931348623157e+308]`,
	`[true,false,"","\"\\\n🍺"]`,
	`[[[` + strings.Repeat(`{`+strings.Repeat(`"k":[0],`, 15)+`"k":1},`, 16) + `[]]],2]`,
}

func TestJSONComesBackAsItWasWritten(t *testing.T) {
	for _, text := range append(exactJSON, `[1,[`+strings.Repeat("7,", 70000)+`8],9]`) {
		if got := toJSON(t, fromJSON(t, text)); got != text {
			t.Errorf("%.200s came back as %.200s", text, got)
		}
	}
}

func TestFromJSONReadsEverySpelling(t *testing.T) {
	for text, want := range map[string]string{
		"\t{\r\n\t\"a\" : 1 }\r\n": "81a16101",
		`"\ud83c\udf7a\/"`:         "a5f09f8dba2f",
		`[-0,1E2,0.0e-999]`:        "93 00 ca42c80000 ca00000000",
	} {
		if got := fromJSON(t, text); !bytes.Equal(got, unhex(t, want)) {
			t.Errorf("%q gave %x, want %s", text, got, want)
		}
	}
}

var badJSON = map[string]string{
	``:                          "column 1: there is no JSON value",
	`{"a":1` + "\r\n":           "column 7: the text ends",
	`{"a":1} {"a":2}`:           "column 9: more text follows",
	`{"é":x}`:                   "column 6: invalid character 'x'",
	"[1,\n 2,\n x]":             "line 3, column 2: invalid character 'x'",
	`{1:2}`:                     "column 2: object member name must be a string",
	`[1}`:                       "column 3: invalid character '}'",
	`[NaN]`:                     "column 2: invalid character 'N'",
	"[\"a\xff\"]":               "column 4: invalid UTF-8",
	`"\ud800 alone"`:            "column 2: invalid surrogate pair",
	"\"\\u\x1b[2J\"":            "column 2: invalid escape sequence",
	`[18446744073709551616]`:    "column 2: the integer does not fit",
	`[0,-9223372036854775809]`:  "column 4: the integer does not fit",
	`[1e309]`:                   "column 2: the number is outside the range",
	`[-0.01e-400]`:              "column 2: the number is outside the range",
	strings.Repeat(`[`, 10_000): "column 129: nested too deep",
}

func TestFromJSONGivesColumnAndCause(t *testing.T) {
	for text, want := range badJSON {
		got, err := tuple.FromJSON([]byte("kept"), []byte(text))
		if err == nil || !strings.HasPrefix(err.Error(), want) || string(got) != "kept" {
			t.Errorf("%.40q gave %q and %v, want %q", text, got, err, want)
		}
	}
}

func TestRoundTripThroughJSONKeepsTheKey(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := encodeAnyhow(t, nil, drawValue(t, 3))
		text := toJSON(t, value)
		back, err := tuple.FromJSON([]byte("kept"), []byte(text))
		back, kept := bytes.CutPrefix(back, []byte("kept"))
		if err != nil || !kept || hashOf(t, back) != hashOf(t, value) || toJSON(t, back) != text {
			t.Fatalf("%s came back as %x, %v", text, back, err)
		}
	})
}

func FuzzFromJSON(f *testing.F) {
	for _, text := range exactJSON {
		f.Add(text)
	}
	for text := range badJSON {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		input := []byte(text)
		value, err := tuple.FromJSON(nil, input)
		if string(input) != text {
			t.Fatalf("the input was changed to %q", input)
		}
		if err != nil {
			if message := err.Error(); !strings.Contains(message, "column ") || strings.ContainsFunc(message, unicode.IsControl) {
				t.Fatalf("bad message: %q", message)
			}
			return
		}
		var want, got any
		if err := errors.Join(json.Unmarshal(input, &want), json.Unmarshal([]byte(toJSON(t, value)), &got)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	})
}
