package deadletter

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shamal-stream/shamal/engine"
)

// sender succeeds with every letter of its task, unless told otherwise.
type sender struct {
	task    int
	fails   func(n int) bool
	during  func(batch int) error
	batches [][]engine.DeadLetter
}

func (s *sender) Hosts(source string, task int) bool { return source == "events" && task == s.task }

func (s *sender) Replay(_ context.Context, letters []engine.DeadLetter) ([]error, error) {
	s.batches = append(s.batches, letters)
	results := make([]error, len(letters))
	for i := range letters {
		if s.fails != nil && s.fails(number(letters[i].Origin)) {
			results[i] = errors.New("still bad")
		}
	}
	if s.during != nil {
		return results, s.during(len(s.batches))
	}
	return results, nil
}

func (s *sender) sizes() (sizes []int) {
	for _, batch := range s.batches {
		sizes = append(sizes, len(batch))
	}
	return sizes
}

func replayRemovesOnlyWhatSucceeded(t *testing.T, f fixture) {
	letters := numbered(0, 7)
	letters[0].DirectTask, letters[0].Attempts, letters[0].Stream = 0, 5, "direct"
	letters[5].Task = 1
	f.add(letters[:3]...)
	f.add(letters[3:6]...)
	f.add(letters[6])
	before, _, err := f.Page(t.Context(), Filter{}, "", 0)
	succeeds(t, err)
	to := &sender{fails: func(n int) bool { return n%2 == 1 }, during: func(int) error { f.holds(span(0, 7)...); return nil }}
	got, err := f.Replay(t.Context(), between(0, 6), to)
	if want := (Replayed{3, 2, "letter " + before[1].ID + ": still bad"}); err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	if diff := cmp.Diff([][]engine.DeadLetter{letters[:5]}, to.batches); diff != "" {
		t.Error(diff)
	}
	f.holds(1, 3, 5, 6)
}

func TestReplayRemovesOnlyWhatSucceeded(t *testing.T) { inBoth(t, replayRemovesOnlyWhatSucceeded) }

func TestRawInputIsNotReplayed(t *testing.T) {
	f, to := inDir(t), &sender{}
	raw := numbered(0, 1)
	raw[0].Tuple, raw[0].Raw = nil, []byte("oops")
	f.add(raw...)
	got, err := f.Replay(t.Context(), Filter{}, to)
	if err != nil || got.Failed != 1 || !strings.Contains(got.Error, "mend it at the source, then purge") || to.batches != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	f.holds(0)
}

type countedRewrites struct {
	shelf
	count int
}

func (c *countedRewrites) rewrite(ctx context.Context, name string, edit func(io.Writer, io.Reader) error) error {
	c.count++
	return c.shelf.rewrite(ctx, name, edit)
}

func TestALargeFileGoesInBoundedBatchesAndIsRewrittenOnce(t *testing.T) {
	f, to := inDir(t), &sender{fails: func(n int) bool { return n == 7 }}
	letters := numbered(0, 2051)
	letters[2048].Error = strings.Repeat("x", 3<<20)
	letters[2050].Error = letters[2048].Error
	f.add(letters...)
	rewrites := &countedRewrites{shelf: f.shelf}
	f.shelf = rewrites
	_, err := f.Replay(t.Context(), Filter{}, to)
	if err != nil || !slices.Equal(to.sizes(), []int{1024, 1024, 2, 1}) || rewrites.count != 1 {
		t.Errorf("batches of %v and %d rewrites, %v", to.sizes(), rewrites.count, err)
	}
	f.holds(7)
}

func TestWhatSucceededIsRemovedWhenAReplayIsCutShort(t *testing.T) {
	lost := errors.New("the worker died")
	for want, last := range map[error]int{lost: 2, context.Canceled: 1} {
		inBoth(t, func(t *testing.T, f fixture) {
			f.add(numbered(0, 1000)...)
			f.add(numbered(1000, 1030)...)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			got, err := f.Replay(ctx, Filter{}, &sender{during: func(batch int) error {
				switch batch {
				case 2:
					return lost
				case last:
					cancel()
				}
				return nil
			}})
			if !errors.Is(err, want) || got != (Replayed{Succeeded: 1024}) {
				t.Errorf("got %+v, %v; want %v", got, err, want)
			}
			f.holds(span(1024, 1030)...)
		})
	}
}

func TestOneSuccessRemovesOneOfTwoEqualLines(t *testing.T) {
	f, seen := inDir(t), 0
	f.add(numbered(0, 1)...)
	succeeds(t, f.shelf.rewrite(t.Context(), "000001.jsonl", func(to io.Writer, _ io.Reader) error {
		_, err := io.WriteString(to, strings.Repeat(f.text(f.files()[0]), 2))
		return err
	}))
	_, err := f.Replay(t.Context(), Filter{}, &sender{fails: func(int) bool { seen++; return seen == 1 }})
	succeeds(t, err)
	f.holds(0)
}

func TestMachinesReplayTheirSharesAtOnce(t *testing.T) {
	f, letters := inBlobsAt(t, t.TempDir()), numbered(0, 60)
	for i := range letters {
		letters[i].Task = i % 3
	}
	for mixed := range slices.Chunk(letters, 6) {
		f.add(mixed...)
	}
	var machines sync.WaitGroup
	for task := range 3 {
		machines.Go(func() {
			if got, err := f.Replay(t.Context(), Filter{}, &sender{task: task}); err != nil || got.Succeeded != 20 {
				t.Errorf("task %d: %+v, %v", task, got, err)
			}
		})
	}
	machines.Wait()
	f.holds()
}

func TestRacingRemovalsLoseNoLetter(t *testing.T) {
	inBoth(t, func(t *testing.T, f fixture) {
		f.add(numbered(0, 40)...)
		var racers sync.WaitGroup
		for n := 0; n < 40; n += 2 {
			racers.Go(func() {
				if purged, err := f.Purge(t.Context(), between(n, n+1)); err != nil || purged != 1 {
					t.Errorf("purged %d, %v", purged, err)
				}
			})
		}
		racers.Wait()
		if odd := slices.DeleteFunc(f.pages(Filter{}, "", 100), func(n int) bool { return n%2 == 0 }); len(odd) != 20 {
			t.Errorf("kept only %v", odd)
		}
	})
}

func TestLettersAppendedDuringARemovalAreKept(t *testing.T) {
	f := inDir(t)
	live := Open(f.dir, "orders")
	store(t, live, numbered(0, 100)...)
	var worker sync.WaitGroup
	worker.Go(func() {
		for n := 100; n < 200; n++ {
			store(t, live, numbered(n, n+1)...)
		}
	})
	for n := range 100 {
		if _, err := f.Purge(t.Context(), between(n, n+1)); err != nil {
			t.Error(err)
		}
	}
	worker.Wait()
	f.holds(span(100, 200)...)
}
