package deadletter

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/shamal-stream/shamal/engine"
)

func letter(reason string) engine.DeadLetter {
	return engine.DeadLetter{
		Time: time.Now(), Source: "events", DirectTask: -1, Origin: "in:1", Tuple: []byte("\x81\xa1n\x07"),
		Component: "price", Cause: "error", Error: reason,
	}
}

func store(t *testing.T, s *Store, letters ...engine.DeadLetter) {
	t.Helper()
	if err := s.Store(t.Context(), letters); err != nil {
		t.Error(err)
	}
}

func readAll(t *testing.T, dir string) (all []Record) {
	t.Helper()
	if err := Read(dir, time.Time{}, func(r *Record) { all = append(all, *r) }); err != nil {
		t.Fatal(err)
	}
	return all
}

func TestVersion1SampleIsReadAndStillWritten(t *testing.T) {
	at := time.Date(2026, 3, 14, 9, 26, 53, 589e6, time.UTC)
	dir := t.TempDir()
	store(t, Open(dir, "orders"), engine.DeadLetter{
		Time: at, Source: "events", Task: 1, Stream: "default", DirectTask: 0, Origin: "events.jsonl:14",
		Tuple: []byte("\x81\xa1n\x07"), Component: "price", Cause: "error", Error: "no such product", Attempts: 5,
	}, engine.DeadLetter{
		Time: at.Round(time.Second), Source: "events", Stream: "default", DirectTask: -1, Origin: "events.jsonl:15",
		Raw: []byte("oops"), Component: "events", Cause: "reject", Error: "not JSON",
	})
	sample, written := readAll(t, "testdata"), readAll(t, dir)
	if len(written) != 2 || written[0].ID == written[1].ID {
		t.Fatalf("wrote %+v", written)
	}
	for i := range written {
		written[i].ID = sample[i].ID
	}
	if diff := cmp.Diff(sample, written); diff != "" {
		t.Error(diff)
	}
}

func TestBytesThatJSONCannotShowAreKeptExactly(t *testing.T) {
	dir, raw, malformed := t.TempDir(), letter("raw"), letter("malformed")
	raw.Tuple, raw.Raw, malformed.Tuple = nil, []byte("\xff\n\x1b"), []byte("\x81\xc1")
	store(t, Open(dir, "t"), raw, malformed)
	got := readAll(t, dir)
	if string(got[0].Raw) != string(raw.Raw) || string(got[1].Msgpack) != string(malformed.Tuple) {
		t.Errorf("got %+v", got)
	}
}

func TestNothingIsCreatedBeforeTheFirstLetter(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "letters")
	store(t, Open(dir, "t"))
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("the directory: %v", err)
	}
	if summary, err := Summarize(dir, time.Time{}); err != nil || summary.Count != 0 {
		t.Errorf("got %+v, %v", summary, err)
	}
}

func TestStoreRecoversWhenItsDirectoryComesBack(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "letters")
	s := Open(dir, "t")
	store(t, s, letter("removed"))
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(dir, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := s.Store(t.Context(), []engine.DeadLetter{letter("refused")}); err == nil {
		t.Error("a letter was accepted with nowhere to put it")
	}
	if err := os.Remove(dir); err != nil {
		t.Fatal(err)
	}
	store(t, s, letter("kept"))
	if got := readAll(t, dir); len(got) != 1 || got[0].Error != "kept" {
		t.Errorf("got %+v", got)
	}
}

func TestStoresShareADirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "b")
	var writers sync.WaitGroup
	for range 3 {
		s := Open(dir, "t")
		for range 4 {
			writers.Go(func() { store(t, s, letter(strings.Repeat("x", 10_000)), letter("short")) })
		}
	}
	writers.Wait()
	if files, _ := os.ReadDir(dir); len(files) != 3 || len(readAll(t, dir)) != 24 {
		t.Errorf("got %d letters in %d files, want 24 in 3", len(readAll(t, dir)), len(files))
	}
}

func TestOnlyATornLastLineIsTolerated(t *testing.T) {
	sample, err := os.ReadFile("testdata/version-1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for tail, want := range map[string]string{
		`{"version":1,"id":"AB`: "",
		"{\"version\n":          "x.jsonl:3: not a dead letter",
		"{}\n":                  "x.jsonl:3: not a dead letter",
		`{"version":2}` + "\n":  "x.jsonl:3: format version 2 is newer",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "x.jsonl"), []byte(string(sample)+tail), 0o600); err != nil {
			t.Fatal(err)
		}
		summary, err := Summarize(dir, time.Time{})
		if summary.Count != 2 || (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("after %q: %d letters and %v, want 2 and %q", tail, summary.Count, err, want)
		}
	}
}

func TestSummaryIsRecentFrequentAndBounded(t *testing.T) {
	dir, since, old := t.TempDir(), time.Now(), letter("old")
	old.Time = since.Add(-time.Millisecond)
	letters := []engine.DeadLetter{old, letter("rare"), letter("common\n  at f"), letter("common\n  at g")}
	for i := range 2 * countedReasons {
		letters = append(letters, letter(fmt.Sprint("unique ", i)))
	}
	store(t, Open(dir, "t"), letters...)
	summary, err := Summarize(dir, since)
	if err != nil || summary.Count != len(letters)-1 || len(summary.Reasons) != shownReasons {
		t.Fatalf("got %+v, %v", summary, err)
	}
	if want := (Reason{"price", "error", "common", "in:1", 2}); summary.Reasons[0] != want {
		t.Errorf("the first reason is %+v, want %+v", summary.Reasons[0], want)
	}
}
