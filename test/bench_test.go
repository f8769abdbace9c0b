package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/shamal-stream/shamal/internal/report"
)

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// BenchmarkWordCount runs examples/wordcount with and without acking, in turn.
// A run's time includes starting its workers.
func BenchmarkWordCount(b *testing.B) {
	const copies, words = 100, 100 * 100_801
	text, err := os.ReadFile(opticks(b))
	input, reportFile := filepath.Join(b.TempDir(), "input.txt"), filepath.Join(b.TempDir(), "report.json")
	if err != nil || os.WriteFile(input, bytes.Repeat(append(text, '\n'), copies), 0o644) != nil {
		b.Fatal("cannot make the input: ", err)
	}
	seconds := func(b *testing.B, workers, ackers int) float64 {
		args := wordCount(input, fmt.Sprint("workers=", workers), fmt.Sprint("ackers=", ackers))
		stdout, _ := inRepo(b, shamalBinary, append(args, "--report", reportFile)...)
		var r report.Report
		stored, _ := os.ReadFile(reportFile)
		if err := json.Unmarshal(stored, &r); err != nil || parseCounts(b, stdout)["the"] != copies*9589 {
			b.Fatalf("wrong results (%v):\n%s", err, stdout)
		}
		return r.Seconds
	}
	for _, workers := range []int{1, 2} {
		b.Run(fmt.Sprint(workers, "-workers"), func(b *testing.B) {
			var acked, unacked, ratios []float64
			for b.Loop() {
				with, without := seconds(b, workers, workers), seconds(b, workers, 0)
				acked, unacked, ratios = append(acked, words/with), append(unacked, words/without), append(ratios, without/with)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(acked), "acked-words/s")
			b.ReportMetric(median(unacked), "unacked-words/s")
			b.ReportMetric(median(ratios), "acked/unacked")
		})
	}
}
