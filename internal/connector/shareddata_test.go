//go:build shareddata

package connector

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func sharedData(t *testing.T, name string) string {
	dir := os.Getenv("SHAMAL_TEST_DATA")
	if dir == "" {
		t.Fatal("set SHAMAL_TEST_DATA to the directory of shared test data")
	}
	return filepath.Join(dir, name)
}

func readRows[T any](t *testing.T, p project, config string) (rows []T) {
	records := must(drain(t, p.fileSpout(config), task(0, 1, nil))).records
	check(json.Unmarshal([]byte("["+strings.Join(records, ",")+"]"), &rows))
	return rows
}

func TestCSVSpectrumReadsAsItsJSONSays(t *testing.T) {
	paths := must(filepath.Glob(sharedData(t, "csv-spectrum/*.csv")))
	if answers := must(filepath.Glob(sharedData(t, "csv-spectrum/*.json"))); len(paths) < 11 || len(paths) != len(answers) {
		t.Fatalf("found %d files and %d answers, want at least 11 of each", len(paths), len(answers))
	}
	for _, path := range paths {
		text := string(must(os.ReadFile(path)))
		// Git's line-end conversion strips the CRs that these files are there to test.
		if strings.HasSuffix(path, "_crlf.csv") && !strings.Contains(text, "\r") {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		var want []map[string]string
		check(json.Unmarshal(must(os.ReadFile(strings.TrimSuffix(path, "csv")+"json")), &want))
		equal(t, readRows[map[string]string](t, newProject(t, map[string]string{"in": text}), "{path: in, format: csv}"), want)
	}
}

func TestTaxiTotalsAddUp(t *testing.T) {
	config := fmt.Sprintf("{path: %q, format: csv, types: {total: float}}", sharedData(t, "taxis.csv"))
	trips := readRows[struct{ Total float64 }](t, newProject(t, nil), config)
	cents := 0
	for _, trip := range trips {
		cents += int(math.Round(trip.Total * 100))
	}
	equal(t, []int{len(trips), cents}, []int{6433, 11912497})
}
