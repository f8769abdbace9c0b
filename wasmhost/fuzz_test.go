package wasmhost

import (
	"testing"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// A module's description, and a stdio guest's answer, are refused or else well formed.
func FuzzDescriptionAndAnswer(f *testing.F) {
	for _, seed := range []string{`{"kind":"bolt","streams":[{"name":"default","fields":["a"]}]}`, `[{"a":1},{}]`, `{"reject":"why"}`} {
		packed, _ := tuple.FromJSON(nil, []byte(seed))
		f.Add(packed)
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if d, err := parseDescription(data); err == nil && d.Kind != component.KindBolt && d.Kind != component.KindSpout {
			t.Fatalf("accepted %+v", d)
		}
		var a answers
		if err := a.add(data); (err == nil) != (a.count() == 1) || err != nil && len(a.arrays) > 0 {
			t.Fatalf("%v left %+v", err, a)
		}
		for emit := range tuple.Items(a.arrays) {
			if tuple.ValueSize(emit) != len(emit) || !tuple.IsMap(emit) {
				t.Fatalf("accepted %x", emit)
			}
		}
	})
}
