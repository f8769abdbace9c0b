package tuple_test

import (
	"testing"

	"github.com/shamal-stream/shamal/internal/tuple"
)

const tripJSON = `{"pickup":"2019-03-23 20:21:09","passengers":1,"distance":1.6,"total":12.95,` +
	`"note":"a \"quoted\" word","stops":[1,2,{"x":-3}],"borough":"Manhattan"}`

func benchmark(b *testing.B, run func(b *testing.B, text, fields []byte, key []string)) {
	for _, sample := range []struct{ name, text, key string }{
		{"word", `{"word":"the"}`, "word"},
		{"id", `{"id":1234567,"ok":true}`, "id"},
		{"trip", tripJSON, "borough"},
	} {
		b.Run(sample.name, func(b *testing.B) {
			b.ReportAllocs()
			run(b, []byte(sample.text), fromJSON(b, sample.text), []string{sample.key})
		})
	}
}

func BenchmarkCheck(b *testing.B) {
	benchmark(b, func(b *testing.B, _, fields []byte, _ []string) {
		for b.Loop() {
			_ = tuple.Check(fields)
		}
	})
}

func BenchmarkKeyHash(b *testing.B) {
	benchmark(b, func(b *testing.B, _, fields []byte, key []string) {
		for b.Loop() {
			tuple.KeyHash(fields, key)
		}
	})
}

func BenchmarkAppendJSON(b *testing.B) {
	benchmark(b, func(b *testing.B, text, fields []byte, _ []string) {
		for b.Loop() {
			text, _ = tuple.AppendJSON(text[:0], fields)
		}
	})
}

func BenchmarkFromJSON(b *testing.B) {
	benchmark(b, func(b *testing.B, text, fields []byte, _ []string) {
		for b.Loop() {
			fields, _ = tuple.FromJSON(fields[:0], text)
		}
	})
}
