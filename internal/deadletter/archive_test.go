package deadletter

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/blobs"
)

var noon = time.Date(2026, 3, 14, 12, 0, 0, 0, time.UTC)

func succeeds(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is an archive whose files are under dir.
type fixture struct {
	*Archive
	t   testing.TB
	dir string
	// add makes a new file, after the others.
	add func(...engine.DeadLetter)
}

func inDir(t testing.TB) fixture {
	dir, files := t.TempDir(), 0
	return fixture{InDir(dir), t, dir, func(letters ...engine.DeadLetter) {
		files++
		s := Open(dir, "orders")
		s.path = filepath.Join(dir, fmt.Sprintf("%06d.jsonl", files))
		succeeds(t, s.Store(t.Context(), letters))
	}}
}

func inBlobsAt(t testing.TB, location string) fixture {
	store, err := blobs.Open(t.Context(), location)
	succeeds(t, err)
	t.Cleanup(func() { succeeds(t, store.Close()) })
	succeeds(t, InBlobs(store, "dead/orders2", "orders2").Store(t.Context(), numbered(-1, 0)))
	a := InBlobs(store, "dead/orders", "orders")
	return fixture{a, t, filepath.Join(location, "dead/orders"), func(letters ...engine.DeadLetter) {
		succeeds(t, a.Store(t.Context(), letters))
	}}
}

func inBoth(t *testing.T, test func(*testing.T, fixture)) {
	t.Run("dir", func(t *testing.T) { test(t, inDir(t)) })
	t.Run("blobs", func(t *testing.T) { test(t, inBlobsAt(t, t.TempDir())) })
}

// numbered returns letters whose origin, and second after noon, is their number.
func numbered(from, to int) (letters []engine.DeadLetter) {
	for _, n := range span(from, to) {
		l := letter("no such product")
		l.Origin, l.Time = strconv.Itoa(n), noon.Add(time.Duration(n)*time.Second)
		letters = append(letters, l)
	}
	return letters
}

func span(from, to int) (numbers []int) {
	for n := from; n < to; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

func number(origin string) int { n, _ := strconv.Atoi(origin); return n }

func (f fixture) files() (paths []string) {
	_ = filepath.WalkDir(f.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func (f fixture) text(path string) string {
	text, err := os.ReadFile(path)
	succeeds(f.t, err)
	return string(text)
}

func (f fixture) pages(filter Filter, after string, limit int) (numbers []int) {
	f.t.Helper()
	for {
		records, next, err := f.Page(f.t.Context(), filter, after, limit)
		succeeds(f.t, err)
		if len(records) > limit || len(records) == 0 && after+next != "" {
			f.t.Fatalf("a page of at most %d has %d", limit, len(records))
		}
		for _, r := range records {
			numbers = append(numbers, number(r.Origin))
		}
		if after = next; next == "" {
			return numbers
		}
	}
}

func (f fixture) holds(want ...int) {
	f.t.Helper()
	if got := f.pages(Filter{}, "", 1000); !slices.Equal(got, want) {
		f.t.Errorf("it holds %v, want %v", got, want)
	}
}

func between(from, to int) Filter {
	return Filter{Since: noon.Add(time.Duration(from) * time.Second), Until: noon.Add(time.Duration(to) * time.Second)}
}

func TestAFilterChoosesTheSameLettersToPageCountAndPurge(t *testing.T) {
	for name, c := range map[string]struct {
		filter Filter
		want   []int
	}{
		"all":       {Filter{}, span(0, 9)},
		"time":      {between(2, 7), span(2, 7)},
		"component": {Filter{Component: "tax"}, []int{4}},
		"source":    {Filter{Component: "events", Since: noon.Add(7 * time.Second)}, []int{7, 8}},
		"ids":       {Filter{IDs: []string{"unknown"}}, []int{1, 5}},
		"none":      {Filter{Component: "nobody"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			inBoth(t, func(t *testing.T, f fixture) {
				letters, filter := numbered(0, 9), c.filter
				letters[4].Component = "tax"
				for three := range slices.Chunk(letters, 3) {
					f.add(three...)
				}
				if filter.IDs != nil {
					all, _, err := f.Page(t.Context(), Filter{}, "", 0)
					succeeds(t, err)
					filter.IDs = append(slices.Clone(filter.IDs), all[1].ID, all[5].ID)
				}
				for limit := 1; limit < 11; limit++ {
					if got := f.pages(filter, "", limit); !slices.Equal(got, c.want) {
						t.Errorf("pages of %d gave %v, want %v", limit, got, c.want)
					}
				}
				counted, countErr := f.Count(t.Context(), filter)
				purged, purgeErr := f.Purge(t.Context(), filter)
				if err := errors.Join(countErr, purgeErr); err != nil || counted != len(c.want) || purged != len(c.want) {
					t.Errorf("counted %d and purged %d, %v", counted, purged, err)
				}
				f.holds(slices.DeleteFunc(span(0, 9), func(n int) bool { return slices.Contains(c.want, n) })...)
				if name == "all" && f.files() != nil {
					t.Errorf("left %v", f.files())
				}
			})
		})
	}
}

func pagesSurviveRemovals(t *testing.T, f fixture) {
	for _, removed := range [][2]int{{0, 1}, {0, 5}, {0, 6}, {0, 10}} {
		f.add(numbered(0, 10)...)
		f.add(numbered(10, 12)...)
		_, next, err := f.Page(t.Context(), Filter{}, "", 5)
		succeeds(t, err)
		_, err = f.Purge(t.Context(), between(removed[0], removed[1]))
		succeeds(t, err)
		if got, want := f.pages(Filter{}, next, 2), span(max(5, removed[1]), 12); !slices.Equal(got, want) {
			t.Errorf("without %v the rest is %v, want %v", removed, got, want)
		}
		_, err = f.Purge(t.Context(), Filter{})
		succeeds(t, err)
	}
}

func TestPagesSurviveRemovals(t *testing.T) { inBoth(t, pagesSurviveRemovals) }

func TestAPageIsBoundedInBytes(t *testing.T) {
	f, letters := inDir(t), numbered(0, 4)
	for i, size := range []int{3, 3, 3, 9} {
		letters[i].Error = strings.Repeat("x", size<<20)
	}
	f.add(letters...)
	after := ""
	for _, want := range []int{2, 1, 1} {
		records, next, err := f.Page(t.Context(), Filter{}, after, 100)
		if after = next; err != nil || len(records) != want {
			t.Fatalf("got %d letters, want %d: %v", len(records), want, err)
		}
	}
}

func TestABadPageIsRefused(t *testing.T) {
	const mark = `"Mark":"AAAAAAAAAAAAAAAAAAAAAA=="`
	for _, text := range []string{"?", "{}", `{"File":"../other/a.jsonl",` + mark + "}", `{"File":"a.jsonl","Offset":-1,` + mark + "}"} {
		for _, after := range []string{text, base64.RawURLEncoding.EncodeToString([]byte(text))} {
			if _, _, err := inDir(t).Page(t.Context(), Filter{}, after, 1); !errors.Is(err, ErrBadPage) {
				t.Errorf("%s: got %v", after, err)
			}
		}
	}
}

func TestWhatIsNotUnderstoodIsReportedAndKept(t *testing.T) {
	for line, want := range map[string]string{
		"not JSON\n":                  ".jsonl:1: not a dead letter",
		`{"version":2,"id":7}` + "\n": ".jsonl:1: format version 2 is newer",
	} {
		inBoth(t, func(t *testing.T, f fixture) {
			f.add(numbered(0, 3)...)
			f.add(numbered(3, 4)...)
			path := f.files()[0]
			text := strings.ReplaceAll(f.text(path), `{"version"`, `{ "later": [1.0], "version"`)
			succeeds(t, os.WriteFile(path, []byte(line+text), 0o600))
			check := func(got, count int, err error) {
				t.Helper()
				if got != count || !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), want) {
					t.Errorf("got %d, %v; want %d, %s", got, err, count, want)
				}
			}
			records, _, err := f.Page(t.Context(), Filter{}, "", 10)
			check(len(records), 4, err)
			count, err := f.Count(t.Context(), Filter{})
			check(count, 4, err)
			replayed, err := f.Replay(t.Context(), between(0, 2), &sender{})
			check(replayed.Succeeded, 2, err)
			if got := f.text(path); got != line+strings.SplitAfter(text, "\n")[2] {
				t.Errorf("the file is now %q", got)
			}
			count, err = f.Purge(t.Context(), Filter{})
			check(count, 2, err)
			if got := f.text(path); got != line || len(f.files()) != 1 {
				t.Errorf("left %q, in %v", got, f.files())
			}
		})
	}
}

func TestALastLineThatIsCutShortIsDamageOnlyInABlob(t *testing.T) {
	inBoth(t, func(t *testing.T, f fixture) {
		f.add(numbered(0, 2)...)
		path := f.files()[0]
		succeeds(t, os.Truncate(path, int64(len(f.text(path))-1)))
		purged, err := f.Purge(t.Context(), Filter{})
		if blob := !f.shelf.appended(); purged != 1 || errors.Is(err, ErrDamaged) != blob || (f.files() != nil) != blob {
			t.Errorf("purged %d, %v, and left %v", purged, err, f.files())
		}
	})
}

func BenchmarkPageThroughAll(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			f := inDir(b)
			f.add(numbered(0, count)...)
			for b.Loop() {
				if got := len(f.pages(Filter{}, "", 100)); got != count {
					b.Fatalf("got %d", got)
				}
			}
		})
	}
}

func BenchmarkReplaySmallBlobs(b *testing.B) {
	const count = 2000
	f := inBlobsAt(b, b.TempDir())
	for b.Loop() {
		b.StopTimer()
		for n := range count {
			f.add(numbered(n, n+1)...)
		}
		b.StartTimer()
		if got, err := f.Replay(b.Context(), Filter{}, &sender{}); err != nil || got.Succeeded != count {
			b.Fatalf("got %+v, %v", got, err)
		}
	}
}
