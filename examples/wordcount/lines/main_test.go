package main

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/shamal-stream/shamal/guest-sdk/go/shamaltest"
)

func files(nameThenText ...string) fstest.MapFS {
	dir := fstest.MapFS{}
	for i := 0; i < len(nameThenText); i += 2 {
		dir[nameThenText[i]] = &fstest.MapFile{Data: []byte(nameThenText[i+1])}
	}
	return dir
}

type reading struct {
	lines   []string
	cursors [][]byte
	bad     []string
}

func read(t *testing.T, dir fstest.MapFS, path string, options shamaltest.Options) (r reading) {
	t.Helper()
	options.Config = shamaltest.Tuple{"path": path}
	task, err := shamaltest.Open(newLines(dir), options)
	if err != nil {
		t.Fatal(err)
	}
	for done := int64(0); ; {
		result := task.Next(2)
		if result.Err != nil || len(result.Emits) > 2 || result.Done < done || result.Done > result.Total {
			t.Fatalf("%d emits, progress %d of %d, error %v", len(result.Emits), result.Done, result.Total, result.Err)
		}
		for _, emit := range result.Emits {
			r.lines, r.cursors = append(r.lines, emit.Tuple["line"].(string)), append(r.cursors, emit.Cursor)
		}
		for _, bad := range result.BadInputs {
			r.bad = append(r.bad, bad.Origin+": "+bad.Reason)
		}
		if done = result.Done; result.Ended {
			return r
		}
	}
}

func same(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(strings.Join(want, "|"), strings.Join(got, "|")); diff != "" || len(got) != len(want) {
		t.Errorf("%d lines, want %d (-want +got):\n%.500s", len(got), len(want), diff)
	}
}

func TestEveryWayOfSavingAFileGivesTheSameLines(t *testing.T) {
	for _, text := range []string{"a b\n\nc\n", "a b\n\nc", "a b\r\n\r\nc\r\n", "\ufeffa b\r\n\nc"} {
		same(t, read(t, files("f", text), "f", shamaltest.Options{}).lines, "a b", "", "c")
	}
	same(t, read(t, files("empty", "", "mark", "\ufeff"), "*", shamaltest.Options{}).lines)
}

func TestResumesAfterAnyLine(t *testing.T) {
	dir := files("a.md", "\ufeff1\r\n2\n", "b.md", "", "c.md", "3\n\n5", "d.md/x", "no", "e.txt", "no")
	all := read(t, dir, "*.md", shamaltest.Options{})
	same(t, all.lines, "1", "2", "3", "", "5")
	for i, cursor := range all.cursors {
		same(t, read(t, dir, "*.md", shamaltest.Options{Cursor: cursor}).lines, all.lines[i+1:]...)
	}
}

func TestTasksShareTheFiles(t *testing.T) {
	dir := files("a", "1", "b", "2", "c", "3")
	same(t, read(t, dir, "*", shamaltest.Options{Tasks: 2}).lines, "1", "3")
	same(t, read(t, dir, "*", shamaltest.Options{Tasks: 2, Index: 1}).lines, "2")
}

func TestAnExactNameComesBeforeAGlob(t *testing.T) {
	dir := files("n[1]", "exact", "n1", "glob", "odd[", "odd")
	same(t, read(t, dir, "n[1]", shamaltest.Options{}).lines, "exact")
	same(t, read(t, dir, "./odd[", shamaltest.Options{}).lines, "odd")
}

func TestLongLinesPassAndBadOnesAreDeadLetters(t *testing.T) {
	longest := strings.Repeat("x", maxLine)
	got := read(t, files("f", longest+"\r\n"+longest+"y\ncaf\xe9\n"+longest+longest+"\r\nend"), "f", shamaltest.Options{})
	same(t, got.lines, longest, "end")
	same(t, got.bad,
		"f:2: the line has 8388598 bytes, and the limit is 8388597",
		"f:3: the line is not UTF-8: save the file as UTF-8",
		"f:4: the line has 16777194 bytes, and the limit is 8388597")
}

func TestNoMatchingFileIsAnError(t *testing.T) {
	_, err := shamaltest.Open(newLines(files("a.txt", "")), shamaltest.Options{Config: shamaltest.Tuple{"path": "*.md"}})
	if err == nil || !strings.Contains(err.Error(), `no file matches "*.md"`) {
		t.Errorf("got %v", err)
	}
}
