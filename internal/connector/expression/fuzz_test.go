package expression_test

import (
	"testing"

	"github.com/shamal-stream/shamal/internal/connector/connectortest"
)

// An expression is refused, or else settles its tuple once and breaks no instance.
func FuzzExpression(f *testing.F) {
	for _, seed := range []string{`n * 2 + len(s)`, `map(filter(l, # > 1), # % n)[0:1]`, `s matches "^a" ? m.k ?? 1 : upper(s)`, `let x = 1..n; sum(x) / -n`, `{a: split(s, "")}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		d, err := connectortest.Define("/", nil, connectortest.BoltFile("map", computing(expression)))
		if err != nil {
			return
		}
		bolt, err := d.OpenBolt(t.Context(), connectortest.Task())
		if err != nil {
			return // It names a secret.
		}
		defer bolt.Close()
		var out connectortest.Output
		err = bolt.Execute(connectortest.Batch(t, `{"n":3,"s":"abc","l":[1,2.5,null],"m":{"k":true}}`), &out)
		if err != nil || len(out.Acked)+len(out.Fails) != 1 || len(out.Emits) != len(out.Acked) {
			t.Fatalf("got %+v, %v", out, err)
		}
	})
}
