//go:build toolchains && linux

package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// buildUnmetered builds the command with its meters and histograms doing nothing. The product has no such switch.
func buildUnmetered(b *testing.B) string {
	dir, replace := b.TempDir(), map[string]string{}
	for name, stubs := range map[string]map[string]string{
		"engine/meter.go": {
			"(m *meter) start(": "return time.Now()", // Calls are sized by it too.
			"(m *meter) stop(":  "return", "(m *meter) endCall(": "return", "(m *meter) executed(": "return", "(m *meter) sampleKey(": "return",
		},
		"internal/measure/histogram.go": {" *Tally) Observe(": "return"},
	} {
		original := filepath.Join(repoRoot, name)
		source, err := os.ReadFile(original)
		text := string(source)
		for signature, statement := range stubs {
			before, after, found := strings.Cut(text, signature)
			if !found {
				b.Fatalf("%s has no %s: %v", name, signature, err)
			}
			text = before + signature + strings.Replace(after, "{\n", "{\n"+statement+"\n", 1)
		}
		replace[original] = filepath.Join(dir, filepath.Base(name))
		if err := os.WriteFile(replace[original], []byte(text), 0o644); err != nil {
			b.Fatal(err)
		}
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": replace})
	if err := os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o644); err != nil {
		b.Fatal(err)
	}
	inRepo(b, "go", "build", "-buildvcs=false", "-overlay", filepath.Join(dir, "overlay.json"), "-o", dir, "./cmd/shamal")
	return filepath.Join(dir, "shamal")
}

// BenchmarkMetering counts words with metrics and default tracing, and with neither. Rust guests leave the host the largest share.
func BenchmarkMetering(b *testing.B) {
	const copies = 100
	dir, metered, unmetered := b.TempDir(), shamalBinary, buildUnmetered(b)
	defer func() { shamalBinary = metered }()
	text, err := os.ReadFile(opticks(b))
	if err != nil || os.WriteFile(filepath.Join(dir, "input.txt"), bytes.Repeat(append(text, '\n'), copies), 0o644) != nil {
		b.Fatal("cannot make the input: ", err)
	}
	seconds := func(binary string, args ...string) float64 {
		shamalBinary = binary
		t := runTrial(b, dir, fmt.Sprintf(`name: count
spouts: {lines: {uses: file, config: {path: input.txt}}}
bolts:
  split: {%s, inputs: [{from: lines}]}
  count: {%s, inputs: [{from: split, grouping: fields, fields: [word]}]}
  out: {uses: stdout, inputs: [{from: count}]}
`, built("rust", "bench/guests/rust/split"), built("rust", "bench/guests/rust/count")), args...)
		if parseCounts(b, t.stdout)["the"] != copies*9589 {
			b.Fatal("wrong counts")
		}
		return t.Seconds
	}
	var ratios []float64
	for b.Loop() { // In this order, a steady drift of the machine's speed cancels out.
		with := seconds(metered)
		without := seconds(unmetered, "--set=trace_rate=0") + seconds(unmetered, "--set=trace_rate=0")
		ratios = append(ratios, without/(with+seconds(metered)))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ratios), "with/without")
	b.ReportMetric(ratios[len(ratios)/4], "lower-quartile")
	b.ReportMetric(ratios[3*len(ratios)/4], "upper-quartile")
}
