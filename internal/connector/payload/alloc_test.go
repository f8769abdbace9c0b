//go:build !race

package payload

import "testing"

// The race detector makes sync.Pool drop items, so this runs only without it.
func TestARoundTripAllocatesNothing(t *testing.T) {
	d, value, metadata := Decoder{metadataField: "m", limit: 200}, []byte(`{"a":"b","c":[1,2.5]}`), packed(t, `{"k":1}`)
	var text []byte
	allocations := testing.AllocsPerRun(10, func() {
		decoded, _ := d.Decode(value, metadata)
		text, _ = Encoder{}.Append(text[:0], decoded)
	})
	if allocations > 0 || string(text) != `{"a":"b","c":[1,2.5],"m":{"k":1}}` {
		t.Errorf("%v allocations gave %s", allocations, text)
	}
}
