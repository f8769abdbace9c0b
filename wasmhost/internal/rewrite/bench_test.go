package rewrite

import (
	"slices"
	"testing"
	"time"

	"github.com/tetratelabs/wazero"
)

// BenchmarkGuard reports guarded time over unguarded time, as the median of interleaved
// rounds. The target is at most 1.4. Go's is reshaped on both sides, so that the gain hides no cost.
func BenchmarkGuard(b *testing.B) {
	goGuest, loops := buildGoGuest(b), readFile(b, "testdata", "bytes.wasm")
	h := newHost(b, wazero.NewRuntimeConfigCompiler())
	for _, w := range []struct {
		name, export string
		module       []byte
		n            uint64 // for a few milliseconds a round
	}{
		{"GoWordSplit", "split", goGuest, 500},
		{"GoJSONDecode", "decode", goGuest, 100},
		{"ByteLoopSplit", "split", loops, 300},
		{"ByteLoopSum", "sum", loops, 300},
	} {
		b.Run(w.name, func(b *testing.B) {
			m, err := parse(w.module)
			must(b, err)
			unguarded := w.module
			if m.goVersion != "" {
				unguarded = m.encodeReshaped()
			}
			plain, checked := h.start(b, unguarded), h.start(b, guarded(b, w.module))
			var ratios []float64
			var total time.Duration
			h.yields = 0
			for b.Loop() {
				start := time.Now()
				want := call(b, plain, w.export, w.n)
				middle := time.Now()
				got := call(b, checked, w.export, w.n)
				took := time.Since(middle)
				if got != want {
					b.Fatalf("the guarded guest returned %d, want %d", got, want)
				}
				total += took
				ratios = append(ratios, float64(took)/float64(middle.Sub(start)))
			}
			slices.Sort(ratios)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ratios[len(ratios)/2], "guarded/plain")
			b.ReportMetric(float64(total.Microseconds())/float64(max(h.yields, 1)), "µs/yield")
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	module := buildGoGuest(b)
	for _, step := range []struct {
		name string
		run  func() error
	}{
		{"Inspect", func() error { _, err := Inspect(module); return err }},
		{"Validate", func() error { return Validate(b.Context(), module) }},
		{"Guard", func() error { _, err := Guard(module); return err }},
	} {
		b.Run(step.name, func(b *testing.B) {
			b.SetBytes(int64(len(module)))
			for b.Loop() {
				must(b, step.run())
			}
		})
	}
}
