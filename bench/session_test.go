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
