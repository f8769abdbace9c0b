//go:build linux

package main

import (
	"encoding/json"
	"encoding/xml"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCountWordsOfAPartCycle(t *testing.T) {
	got, words := countWords([]string{" to\tbe ", "", "to go"}, 4)
	if !maps.Equal(got, counts{"to": 3, "be": 2, "go": 1}) || words != 6 {
		t.Errorf("got %v, and %d words", got, words)
	}
}

func TestShamalsOutputIsRead(t *testing.T) {
	o := outcome{Counts: counts{}}
	err := o.readOutput([]byte(`{"first":20,"last":30}
{"first":10,"last":25}
{"word":"to","count":2}
{"word":"to","count":2}
{"window_start":"1970-01-01T00:00:10Z","window_end":"1970-01-01T00:00:20Z","page":"/a","count":7}
`))
	if err != nil || o.First != 10 || o.Last != 30 || !maps.Equal(o.Counts, counts{"to": 4, "10000 /a": 7}) {
		t.Errorf("got %+v: %v", o, err)
	}
	if err := o.readOutput([]byte(`{"word":"to","cou`)); err == nil {
		t.Error("half a line was accepted")
	}
}

// smallSession has no peer that was built, so real processes of plain Go stand in.
func smallSession(t *testing.T) *session {
	dir := t.TempDir()
	s := &session{scratch: dir, options: &options{
		root: workspace(dir), out: filepath.Join(dir, "results.json"), chart: filepath.Join(dir, "chart.svg"),
		contenders: []string{nameStorm}, workers: []int{1, 2}, rounds: 2, scale: 0.002,
	}}
	if err := os.MkdirAll(s.root.path("out"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(s.root.failure(nameStorm), []byte("no Maven"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := s.open(t.Context()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.stopPeers)
	return s
}

func TestAMissingPeerIsNamedAndNeverEstimated(t *testing.T) {
	s := smallSession(t)
	for _, w := range workloads() {
		if w.unit == "" {
			continue
		}
		if err := w.run(s, t.Context()); err != nil {
			t.Fatal(err)
		}
		if r := s.results.find(w.name, namePlain, 1, ""); len(r.Rounds) != 2 || r.PeakMiB.Min <= 0 {
			t.Errorf("%s: plain Go has %+v", w.name, r)
		}
	}
	var file struct{ WordCount map[string]*float64 }
	text, _ := os.ReadFile(s.out)
	want := map[string]*float64{"rust_vs_storm": nil, "go_vs_storm": nil, "rust_vs_flink": nil, "acked_vs_unacked": nil}
	if err := json.Unmarshal(text, &file); err != nil || !maps.Equal(file.WordCount, want) {
		t.Errorf("the ratios are %v: %v", file.WordCount, err)
	}
	if printed := tables(&s.results); !strings.Contains(printed, "No figure for Storm on 1: no Maven.") || strings.Contains(printed, "| Storm") {
		t.Errorf("the tables are:\n%s", printed)
	}
	var drawn struct {
		Rects []struct{} `xml:"rect"`
	}
	text, _ = os.ReadFile(s.chart)
	if err := xml.Unmarshal(text, &drawn); err != nil || len(drawn.Rects) != 1+3 {
		t.Errorf("want a background and a bar for each workload: %v\n%s", err, text)
	}
}

func TestAPeerWithAWrongCountHasNoFigure(t *testing.T) {
	s := smallSession(t)
	in, err := wordsInput(s.scratch, s.text, 100)
	if err != nil {
		t.Fatal(err)
	}
	in.want["the"]++
	s.workers = []int{1}
	if err := s.throughput(t.Context(), workloadWords, shapeWords, 100, func(int64) (*input, error) { return in, nil }); err != nil {
		t.Fatal(err)
	}
	if r := s.results.find(workloadWords, namePlain, 1, ""); r.PerSecond != nil || !strings.Contains(r.Missing, `wrong output: "the"`) {
		t.Errorf("got %+v", r)
	}
}

func TestARunThatWasNotAsAskedIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "report.json")
	if err := os.WriteFile(file, []byte(`{"workers":[{"pid":7}],"spouts":{"lines":{"acked":5}}}`), 0o644); err != nil {
		t.Fatal(err)
	}
	measured := map[int]footprint{6: {peak: 1}, 7: {peak: 1}}
	if err := checkReport(file, job{Workers: 1, Messages: 5}, measured); err != nil {
		t.Error(err)
	}
	for want, err := range map[string]error{
		"only 5 of 6":               checkReport(file, job{Workers: 1, Messages: 6}, measured),
		"should on 2":               checkReport(file, job{Workers: 2, Messages: 5}, measured),
		"worker 7 was not measured": checkReport(file, job{Workers: 1, Messages: 5}, map[int]footprint{6: {peak: 1}}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal that says: %s", err, want)
		}
	}
}

func TestAckingCannotBeTurnedOffBehindTheFigures(t *testing.T) {
	t.Chdir("..")
	for _, args := range []string{"-- --set ackers=0", "-- --set=ackers=0"} {
		if _, err := readOptions(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), "ackers cannot be set") {
			t.Errorf("%s: got %v", args, err)
		}
	}
}

func TestAPeerTriesThreeSettingsForEachRateAndNumberOfWorkers(t *testing.T) {
	s := smallSession(t)
	tries := func(name string, j job) []settings {
		return s.enter(label{Contender: name}, j, new(input)).candidates
	}
	s.results.Rows = []*row{
		{label: label{Contender: nameStorm, Workers: 1}, Choice: 1},
		{label: label{Contender: nameStorm, Workers: 1}, Choice: 2, Rate: 50_000},
	}
	if kept := tries(nameStorm, job{Workers: 1}); len(kept) != 1 || !maps.Equal(kept[0], candidates(nameStorm, job{Workers: 1})[1]) {
		t.Errorf("for another workload Storm tries %v", kept)
	}
	for _, name := range []string{nameStorm, nameFlink} {
		for _, j := range []job{{Workers: 2}, {Workers: 1, Rate: 2000}} {
			if got := tries(name, j); len(got) != 3 || maps.Equal(got[0], got[1]) || maps.Equal(got[1], got[2]) || maps.Equal(got[0], got[2]) {
				t.Errorf("for %+v, %s tries %v", j, name, got)
			}
		}
	}
}

func TestRatiosComeFromTheRightRows(t *testing.T) {
	var r results
	for l, perSecond := range map[label]float64{
		{workloadWords, nameRust, 1, ""}: 60, {workloadWords, nameGo, 1, ""}: 10, {workloadWords, nameStorm, 1, ""}: 10,
		{workloadWords, nameFlink, 1, ""}: 30, {workloadWords, nameRust, 1, variantUnacked}: 80, {workloadWords, nameRust, 2, ""}: 50,
		{workloadWords, nameRust, 2, variantBeside}: 30, {workloadWords, nameStorm, 2, ""}: 1, {workloadHops, nameStorm, 1, ""}: 2,
	} {
		r.Rows = append(r.Rows, &row{label: l, PerSecond: spreadOf([]float64{perSecond})})
	}
	r.compare()
	if got, _ := json.Marshal(r.WordCount); string(got) != `{"rust_vs_storm":6,"go_vs_storm":1,"rust_vs_flink":2,"acked_vs_unacked":0.75}` {
		t.Errorf("got %s", got)
	}
	for i, want := range []bool{true, false, true, false, false, false} {
		if target := r.Targets[i]; target.met() != want {
			t.Errorf("%s: met is %v", target.Measure, target.met())
		}
	}
	if got := *r.Targets[4].Ratio; got != 0.5 {
		t.Errorf("2 workers against 1 is %v, want 0.5", got)
	}
}

func TestARatioAgainstAColdPeerSaysSo(t *testing.T) {
	var r results
	for name, jit := range map[string]float64{nameRust: 0, nameStorm: 0.02, nameFlink: 0.3} {
		pass := sample{PerSecond: 10, JITShare: jit}
		measured := &row{label: label{workloadWords, name, 1, ""}, FirstPass: &pass, Rounds: []sample{pass}}
		measured.summarise()
		r.Rows = append(r.Rows, measured)
	}
	r.compare()
	if printed := tables(&r); !strings.Contains(printed, "Flink | 1×, **peer not warm**") || strings.Count(printed, "peer not warm") != 1 {
		t.Errorf("the tables are:\n%s", printed)
	}
}
