package conformance

import (
	"math"
	"slices"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

func typedFields() object {
	return fields("s", "naïve 𝄞", "i", math.MinInt64, "u", uint64(math.MaxUint64), "f", 0.1, "b", true, "y", []byte{0, 0xff})
}

// with returns a copy that has another value for one key.
func (o object) with(key string, value any) object {
	o = slices.Clone(o)
	o[o.index(key)+1] = value
	return o
}

func (o object) without(key string) object {
	at := o.index(key)
	return slices.Concat(o[:at], o[at+2:])
}

func (o object) index(key string) int {
	at := 0
	for o[at] != key {
		at += 2
	}
	return at
}

func fieldChecks() []check {
	return []check{
		{"typed fields", checkTypedFields}, {"integer fields of any width", checkWidths},
		{"missing fields", checkMissingFields}, {"mistyped fields", checkMistypedFields},
	}
}

func (t *trial) wantFields(sent, want object) {
	id := t.execute(append(fields("op", "fields", "ss", 1), sent...))[0]
	t.want(emitted(want, id), acked(id))
}

func (t *trial) wantRejection(sent object, field string) {
	sent = append(fields("op", "fields"), sent...)
	if difference := compare([]event{rejectedFor(t.execute(sent)[0], field)}, t.take()); difference != "" {
		t.failf("%s, for %s", difference, show(encode(sent)))
	}
}

func checkTypedFields(t *trial) {
	for _, sent := range []object{
		typedFields(),
		fields("y", []byte{}, "b", false, "f", -2.5, "u", 0, "i", math.MaxInt64, "s", ""),
		typedFields().with("i", -(1<<53+1)).with("u", 1<<53+1).with("f", math.Inf(-1)),
	} {
		t.wantFields(sent, sent)
	}
}

func checkWidths(t *trial) {
	for i, width := range []int{1, 2, 4, 8} {
		for _, code := range []byte{msgpcode.Uint8, msgpcode.Int8} {
			n := encoded(headed(code+byte(i), width, 100))
			sent := typedFields().with("i", n).with("u", n)
			t.wantFields(sent.with("f", n), sent.with("f", 100.0))
		}
		n := encoded(headed(msgpcode.Int8+byte(i), width, math.MaxUint64-99))
		sent := typedFields().with("i", n)
		t.wantFields(sent.with("f", n), sent.with("f", -100.0))
	}
}

func checkMissingFields(t *trial) {
	for _, field := range []string{"s", "i", "u", "f", "b", "y"} {
		t.wantRejection(typedFields().without(field), field)
	}
	t.wantFields(typedFields(), typedFields())
}

// checkMistypedFields leaves out what an SDK may choose to convert: strings to
// and from bytes, and whole floats to integers.
func checkMistypedFields(t *trial) {
	wrong := fields(
		"s", 1, "s", nil, "i", "1", "i", 1.5, "i", uint64(1<<63), "i", true, "u", -1, "u", "1",
		"f", "0.5", "f", nil, "b", 1, "b", "true", "y", 1, "y", fields())
	for pair := range slices.Chunk(wrong, 2) {
		field, _ := pair[0].(string)
		t.wantRejection(typedFields().with(field, pair[1]), field)
	}
	t.wantFields(typedFields(), typedFields())
}
