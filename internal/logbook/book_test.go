package logbook

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBook(t testing.TB, limit int64) *Book {
	b := Open(filepath.Join(t.TempDir(), "logs", "counts"), limit)
	t.Cleanup(func() { must(t, b.Close()) })
	return b
}

func say(t testing.TB, b *Book, text string) {
	t.Helper()
	if n, err := io.WriteString(b.Writer("out"), text); n != len(text) || err != nil {
		t.Errorf("a write of %d bytes gave %d and %v", len(text), n, err)
	}
}

func numbers(from, to int) (lines []string) {
	for i := from; i < to; i++ {
		lines = append(lines, fmt.Sprint(i))
	}
	return lines
}

func sayNumbers(t testing.TB, b *Book, from, to int) {
	say(t, b, strings.Join(numbers(from, to), "\n")+"\n")
}

func texts(lines []Line) (all []string) {
	for _, line := range lines {
		all = append(all, line.Text)
	}
	return all
}

// follow reads from an offset to the end.
func follow(t *testing.T, dir string, offset int64) (all []Line, next int64) {
	t.Helper()
	for {
		found, next, err := After(dir, offset)
		must(t, err)
		if all = append(all, found...); next == offset {
			return all, next
		}
		offset = next
	}
}

func expect(t *testing.T, got []Line, want ...string) {
	t.Helper()
	if !slices.Equal(texts(got), want) {
		t.Fatalf("got %d lines, want %d:\n%.300s\n%.300s", len(got), len(want), fmt.Sprintf("%q", texts(got)), fmt.Sprintf("%q", want))
	}
}

func expectLog(t *testing.T, dir string, want ...string) {
	t.Helper()
	got, _ := follow(t, dir, 0)
	expect(t, got, want...)
}

func TestNothingIsCreatedUntilALineAndThenPrivately(t *testing.T) {
	b := newBook(t, 1<<20)
	say(t, b, "")
	must(t, b.Close())
	expectLog(t, b.dir)
	if found, next, err := Tail(b.dir, 5); len(found) != 0 || next != 0 || err != nil {
		t.Errorf("a missing log gave %v, %d and %v", found, next, err)
	}
	if _, err := os.Stat(filepath.Dir(b.dir)); !os.IsNotExist(err) {
		t.Fatalf("before any line, the directory gave %v", err)
	}
	say(t, b, "one\n")
	for path, want := range map[string]os.FileMode{filepath.Dir(b.dir): 0o700, b.dir: 0o700, segment{}.path(b.dir): 0o600} {
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v, want %v", path, info.Mode(), want)
		}
	}
}

func TestAnyBytesComeBackAsText(t *testing.T) {
	b := newBook(t, 64<<20)
	full, zeros := strings.Repeat("x", maxText), strings.Repeat("\x00", maxText)
	say(t, b, "one\n\nbad \xff\x1b[0m\r\nno newline")
	say(t, b, full+"\n"+full+"yz\n"+full[1:]+"é\n"+strings.Repeat(zeros+"\n", 4))
	expectLog(t, b.dir, "one", "", "bad \ufffd\x1b[0m\r", "no newline",
		full, full+" [cut: 2 more bytes]", full[1:]+" [cut: 2 more bytes]", zeros, zeros, zeros, zeros)
}

func TestFilesStayWithinTheLimitAcrossRestarts(t *testing.T) {
	b := newBook(t, 0)
	written := 0
	for _, limit := range []int64{64 << 10, 64 << 10, 8 << 10} {
		b := Open(b.dir, limit)
		for _, lines := range []int{3000, 1, 7, 100} {
			sayNumbers(t, b, written, written+lines)
			written += lines
			entries, err := os.ReadDir(b.dir)
			must(t, err)
			var total int64
			for _, entry := range entries {
				info, err := entry.Info()
				must(t, err)
				total += info.Size()
			}
			if total > limit || total < limit*2/3 {
				t.Fatalf("the files hold %d bytes under a limit of %d", total, limit)
			}
			found, _, err := Tail(b.dir, written)
			must(t, err)
			expect(t, found, numbers(written-len(found), written)...)
			must(t, b.Close())
		}
	}
}

func TestALineCutAtAnyByteIsMendedOrSkipped(t *testing.T) {
	cut := encode(Line{Text: "cut"})
	for size := range len(cut) {
		b := newBook(t, 1<<20)
		must(t, os.MkdirAll(b.dir, 0o700))
		must(t, os.WriteFile(segment{}.path(b.dir), append(encode(Line{Text: "before"}), cut[:size]...), 0o600))
		found, next, err := Tail(b.dir, 5)
		must(t, err)
		expect(t, found, "before")
		say(t, b, "after\n")
		if found, _ = follow(t, b.dir, next); size == len(cut)-1 {
			expect(t, found, "cut", "after")
		} else {
			expect(t, found, "after")
		}
	}
}

func TestLinesThatCannotBeWrittenAreCounted(t *testing.T) {
	b := newBook(t, 1<<20)
	obstacle := filepath.Dir(b.dir)
	must(t, os.WriteFile(obstacle, nil, 0o600))
	say(t, b, "one\ntwo\n")
	say(t, b, "three")
	if _, next, err := After(b.dir, 9); err == nil || next != 9 {
		t.Errorf("a log that cannot be read gave %d and %v", next, err)
	}
	must(t, os.Remove(obstacle))
	say(t, b, "four\n")
	say(t, b, "five\n")
	expectLog(t, b.dir, "log lines dropped: 3, because they could not be written: open "+b.dir+": not a directory", "four", "five")
}

func TestAFollowerMissesNothingThatItIsNotToldOf(t *testing.T) {
	const writers, lines = 4, 2000
	for _, limit := range []int64{minLimit, 1 << 20} { // the larger rotates, but removes nothing
		b := newBook(t, limit)
		var writing sync.WaitGroup
		for writer := range writers {
			writing.Go(func() {
				for i := range lines {
					_, _ = fmt.Fprintln(b.Writer(fmt.Sprint(writer)), i)
				}
			})
		}
		done := make(chan struct{})
		go func() { writing.Wait(); say(t, b, "end"); close(done) }()
		t.Cleanup(func() { <-done })
		due, seen := map[string]int{}, 0
		for offset, ended := int64(0), false; !ended; {
			var found []Line
			found, offset = follow(t, b.dir, offset)
			for _, line := range found {
				var i int
				if ended = line.Text == "end"; line.Stream == noticeStream {
					clear(due)
				} else if _, err := fmt.Sscan(line.Text, &i); err == nil {
					if want, known := due[line.Stream]; known && i != want {
						t.Fatalf("writer %s went to %d, want %d", line.Stream, i, want)
					}
					due[line.Stream], seen = i+1, seen+1
				}
			}
		}
		if limit > minLimit && seen != writers*lines {
			t.Errorf("saw %d lines of %d", seen, writers*lines)
		}
	}
}
