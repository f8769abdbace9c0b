package payload

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/tuple"
)

func packed(t *testing.T, text string) []byte {
	t.Helper()
	value, err := tuple.FromJSON(nil, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// shown is a tuple as JSON, or else the error.
func shown(t []byte, err error) string {
	if err == nil {
		err = tuple.Check(t)
	}
	if err != nil {
		return err.Error()
	}
	text, _ := tuple.AppendJSON(nil, t)
	return string(text)
}

func TestDecode(t *testing.T) {
	var members []string
	for i := range 16 {
		members = append(members, fmt.Sprintf(`"%c":0`, 'A'+i))
	}
	fifteen, sixteen := "{"+strings.Join(members[:15], ","), "{"+strings.Join(members, ",")
	for _, c := range []struct {
		format             format
		field, value, want string
	}{
		{formatJSON, "", "\uFEFF{\"a\": [1]}\n", `{"a":[1]}`},
		{formatJSON, "m", fifteen + "}", fifteen + `,"m":{"k":1}}`},
		{formatJSON, "m", sixteen + "}", sixteen + `,"m":{"k":1}}`},
		{formatJSON, "m", `{"m":0}`, `the record has a field "m" of its own`},
		{formatJSON, "", `[1]`, "the record is JSON but not an object"},
		{formatJSON, "", ``, "the record is not valid JSON"},
		{formatJSON, "", "{\"a\":\"\xff\"}", "the record is not valid JSON"},
		{formatRaw, "m", "é", `{"value":"é","m":{"k":1}}`},
		{formatRaw, "", "\xff", `{"value":"/w=="}`},
		{formatRaw, "", strings.Repeat("x", 200), "the tuple is 209 bytes, and the limit is 200"},
		{formatRaw, "", strings.Repeat("x", 201), "the record is 201 bytes, and the limit is 200"},
		{formatMsgpack, "m", "\xdf\x00\x00\x00\x01\xa1a\x01", `{"a":1,"m":{"k":1}}`},
		{formatMsgpack, "", "\x81\xa1a", "the record is not a msgpack map"},
		{formatMsgpack, "m", "", "the record is not a msgpack map"},
	} {
		d := Decoder{format: c.format, metadataField: c.field, limit: 200}
		if got := shown(d.Decode([]byte(c.value), packed(t, `{"k":1}`))); !strings.HasPrefix(got, c.want) {
			t.Errorf("%q gives %s, want %s", c.value, got, c.want)
		}
	}
}

func TestTombstoneHasNoValue(t *testing.T) {
	for format, want := range map[format]string{formatJSON: `{"m":1}`, formatRaw: `{"value":null,"m":1}`} {
		d := Decoder{format: format, metadataField: "m", limit: 200}
		if got := shown(d.Tombstone(packed(t, "1"))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestDeadLetterKeepsARecordWholeUnlessItIsPastTheLimit(t *testing.T) {
	d := Decoder{limit: 1 << 20}
	for size, want := range map[int]int{d.limit: d.limit, d.limit + 1: excerptSize} {
		value := make([]byte, size)
		_, err := d.Decode(value, nil)
		if got := len(d.BadInput(value, "here", err).Raw); got != want {
			t.Errorf("of %d bytes it keeps %d, want %d", size, got, want)
		}
	}
}

func TestEncode(t *testing.T) {
	given := packed(t, `{"value":"text","n":{"a":1},"none":null}`)
	for encoder, want := range map[Encoder]string{
		{formatJSON, ""}:     `{"value":"text","n":{"a":1},"none":null}`,
		{formatJSON, "n"}:    `{"a":1}`,
		{formatMsgpack, ""}:  string(given),
		{formatMsgpack, "n"}: "\x81\xa1a\x01",
		{formatRaw, "value"}: "text",
		{formatRaw, "none"}:  "",
		{formatRaw, "n"}:     `the field "n" is neither text nor bytes; emit one of those, or set format: json`,
		{formatJSON, "x"}:    `the tuple has no field "x" to send; emit one, or name another in value_field`,
	} {
		got, err := encoder.Append([]byte(">"), given)
		if err != nil {
			got = append(got, err.Error()...)
		}
		if string(got) != ">"+want {
			t.Errorf("%v gives %q, want %q", encoder, got, want)
		}
		got, tombstone, err := encoder.AppendNullable([]byte(">"), given)
		if err != nil {
			got = append(got, err.Error()...)
		}
		if string(got) != ">"+want || tombstone != (encoder.field == "none") {
			t.Errorf("%v gives %q and %v where there are tombstones, want %q", encoder, got, tombstone, want)
		}
	}
}
