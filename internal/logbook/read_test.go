package logbook

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestTheSampleOfVersion1Opens(t *testing.T) {
	got, _ := follow(t, "testdata/v1", 1000)
	want := []Line{
		{time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC), "worker-0", `opened "counts"`},
		{time.Date(2026, 1, 2, 3, 4, 7, 0, time.UTC), "worker-1", "tab\t<é>"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestForeignBytesAreSkippedAndALaterFormatIsNamed(t *testing.T) {
	b := newBook(t, 64<<20)
	must(t, os.MkdirAll(b.dir, 0o700))
	must(t, os.WriteFile(filepath.Join(b.dir, "7.log"), encode(Line{Text: "not a segment"}), 0o600))
	must(t, os.WriteFile(segment{}.path(b.dir), append([]byte(`{"v":2,"text":[]}`+"\n{}\n"), make([]byte, 2*maxAfter+9)...), 0o600))
	say(t, b, "after\n")
	expectLog(t, b.dir, "a line is in log format 2, but this release reads format 1; upgrade Shamal to see it", "after")
}

func TestTailThenAfterSeeEachLineOnce(t *testing.T) {
	b := newBook(t, 1<<20)
	written := 3000
	sayNumbers(t, b, 0, written)
	for _, lines := range []int{-1, 0, 1, 2500, 1 << 30} {
		found, next, err := Tail(b.dir, lines)
		must(t, err)
		expect(t, found, numbers(max(written-lines, 0), written)...)
		must(t, b.Close())
		sayNumbers(t, b, written, written+1000)
		found, _ = follow(t, b.dir, next)
		expect(t, found, numbers(written, written+1000)...)
		written += 1000
	}
}

func TestReadsAreBounded(t *testing.T) {
	b := newBook(t, 16<<20)
	say(t, b, strings.Repeat(strings.Repeat("x", 10<<10)+"\n", 600))
	tail, _, err := Tail(b.dir, 600)
	must(t, err)
	after, _, err := After(b.dir, 0)
	must(t, err)
	if len(tail) < 400 || len(tail) > maxTail/(10<<10) || len(after) < 100 || len(after) > maxAfter/(10<<10) {
		t.Errorf("of lines of 10 KiB, Tail gave %d and After %d", len(tail), len(after))
	}
}

// Reading all of this sparse terabyte would never end.
func TestTailReadsOnlyTheEnd(t *testing.T) {
	b := newBook(t, 1<<50)
	say(t, b, "first\n")
	must(t, b.Close())
	must(t, os.Truncate(segment{}.path(b.dir), 1<<40))
	say(t, b, "last\n")
	found, _, err := Tail(b.dir, 2)
	must(t, err)
	expect(t, found, "last")
}

func TestAnOffsetInsideALineSkipsOnlyThatLine(t *testing.T) {
	b := newBook(t, 1<<20)
	say(t, b, string(encode(Line{Text: "quoted"})))
	end := b.last().end
	say(t, b, "next\n")
	for offset := int64(1); offset <= end; offset++ {
		found, _ := follow(t, b.dir, offset)
		expect(t, found, "next")
	}
}

func TestAnOffsetOutsideTheLogIsReported(t *testing.T) {
	b := newBook(t, minLimit)
	sayNumbers(t, b, 0, 200)
	oldest, end := bounds(b.segments)
	kept, _ := follow(t, b.dir, oldest)
	expect(t, kept, numbers(200-len(kept), 200)...)
	for offset, want := range map[int64]string{
		5:       fmt.Sprintf("%d bytes of the log were rotated away", oldest-5),
		end + 1: fmt.Sprintf("offset %d is past the end of the log, at %d", end+1, end),
	} {
		found, _ := follow(t, b.dir, offset)
		expect(t, found, append([]string{want + "; going on from the oldest line"}, texts(kept)...)...)
	}

	must(t, os.Remove(b.segments[1].path(b.dir)))
	found, _ := follow(t, b.dir, oldest)
	if want := fmt.Sprint(b.segments[1].size(), " bytes of the log are missing"); !slices.Contains(texts(found), want) {
		t.Errorf("no %q in %q", want, texts(found))
	}
}

func BenchmarkWrite(b *testing.B) {
	w, line := newBook(b, 8<<20).Writer("out"), []byte(strings.Repeat("x", 99)+"\n")
	for b.Loop() {
		_, _ = w.Write(line)
	}
}
