package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can override it.
	_ = flag.Set("rapid.checks", "40")
	goleak.VerifyTestMain(m)
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func keyOf(bolt string, group int, rest string) string {
	return string(Range{bolt, group, group}.span().from) + rest
}

// segmentOf takes an empty value as a deletion.
func segmentOf(entries map[string]string) []byte {
	var segment bytes.Buffer
	w := NewWriter(&segment)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		var stored []byte
		if entries[key] != "" {
			stored = AppendValue(nil, []byte(entries[key]), 0)
		}
		check(w.Add([]byte(key), stored))
	}
	check(w.Close())
	return segment.Bytes()
}

func restore(l *Log) (map[string]string, error) {
	entries := map[string]string{}
	return entries, l.Restore(context.Background(), func(key, stored []byte) error {
		value, _ := ParseValue(stored)
		entries[string(key)] = string(value)
		return nil
	})
}

// tidy does all that Compact would, here and now.
func tidy(l *Log) error {
	ctx := context.Background()
	err := l.sweep(ctx)
	if inputs, oldest := l.claim(); inputs != nil {
		err = errors.Join(err, l.replace(ctx, inputs, oldest))
	}
	return errors.Join(err, l.deleteObsolete(ctx))
}

// flaky is a Dir of a given epoch, whose commits may fail before or after taking effect.
type flaky struct {
	*Dir
	epoch         uint64
	before, after bool
	written       atomic.Int64
}

var errFlaky = errors.New("flaky")

func (f *flaky) Epoch() uint64 { return f.epoch }

func (f *flaky) Commit(ctx context.Context, m *Manifest) error {
	if f.before {
		return errFlaky
	}
	if err := f.Dir.Commit(ctx, m); err != nil || !f.after {
		return err
	}
	return errFlaky
}

func (f *flaky) Put(ctx context.Context, name string, from io.Reader) error {
	data, err := io.ReadAll(from)
	f.written.Add(int64(len(data)))
	return errors.Join(err, f.Dir.Put(ctx, name, bytes.NewReader(data)))
}

var everything = []Range{{"a", 0, 1024}}

func TestStateIsWholeThroughCompactionFailuresAndChangesOfWorkers(t *testing.T) {
	const groups = 6
	rapid.Check(t, func(rt *rapid.T) {
		dir, truth := must(OpenDir(t.TempDir(), false)), map[string]string{}
		store, logs := &flaky{Dir: dir}, []*Log(nil)
		owned := func(l *Log, key string) bool {
			return slices.ContainsFunc(l.manifest.Owns, func(r Range) bool { return key >= string(r.span().from) && key < string(r.span().to) })
		}
		verify := func(l *Log) {
			want := maps.Clone(truth)
			maps.DeleteFunc(want, func(key, _ string) bool { return !owned(l, key) })
			if diff := cmp.Diff(want, must(restore(l))); diff != "" {
				rt.Fatalf("worker %d of epoch %d (-want +got):\n%s", l.manifest.Worker, store.epoch, diff)
			}
		}
		// An epoch may end before some of its workers have adopted anything.
		newEpoch := func(rt *rapid.T) {
			store, logs = &flaky{Dir: dir, epoch: store.epoch + 1}, nil
			for worker, workers := 0, rapid.IntRange(1, 3).Draw(rt, "workers"); worker < workers; worker++ {
				other := workers - 1 - worker
				owns := []Range{{"a", worker * groups / workers, (worker + 1) * groups / workers}, {"ab", other * groups / workers, (other + 1) * groups / workers}}
				if l := NewLog(store, worker, owns, zap.NewNop()); worker == 0 || rapid.IntRange(0, 4).Draw(rt, "starts") > 0 {
					verify(l)
					logs = append(logs, l)
				}
			}
		}
		newEpoch(rt)
		pick := func(rt *rapid.T) *Log { return logs[rapid.IntRange(0, len(logs)-1).Draw(rt, "worker")] }
		rt.Repeat(map[string]func(*rapid.T){
			"epoch":   newEpoch,
			"restart": func(rt *rapid.T) { verify(pick(rt)) },
			"tidy": func(rt *rapid.T) {
				store.before, store.after = rapid.IntRange(0, 5).Draw(rt, "before") == 0, rapid.IntRange(0, 5).Draw(rt, "after") == 0
				if err := tidy(pick(rt)); err != nil && !errors.Is(err, errFlaky) {
					rt.Fatal(err)
				}
				store.before, store.after = false, false
			},
			"append": func(rt *rapid.T) {
				l := pick(rt)
				for range rapid.IntRange(1, 9).Draw(rt, "checkpoints") {
					r := rapid.SampledFrom(l.manifest.Owns).Draw(rt, "range")
					key := keyOf(r.Bolt, rapid.IntRange(r.From, r.To-1).Draw(rt, "group"), rapid.SampledFrom([]string{"", "x", "xy"}).Draw(rt, "key"))
					value := rapid.SampledFrom([]string{"", "1", "2", strings.Repeat("3", 20<<10)}).Draw(rt, "value")
					store.after = rapid.IntRange(0, 5).Draw(rt, "after") == 0
					for l.Append(context.Background(), segmentOf(map[string]string{key: value})) != nil {
						store.after = false
					}
					if truth[key] = value; value == "" {
						delete(truth, key)
					}
				}
			},
		})
		last := NewLog(&flaky{Dir: dir, epoch: store.epoch + 1}, 0, []Range{{"a", 0, groups}, {"ab", 0, groups}}, zap.NewNop())
		verify(last)
		check(last.sweep(context.Background()))
		if names := must(dir.Names(context.Background())); len(dir.manifests) != 1 || len(names) != len(last.manifest.Segments) {
			rt.Fatalf("%d manifests and the segments %v are left", len(dir.manifests), names)
		}
	})
}

func manyKeys(from, to int) map[string]string {
	entries := map[string]string{}
	for n := from; n < to; n++ {
		entries[keyOf("a", n%1024, fmt.Sprintf("key%06d/", n))] = fmt.Sprint("value of ", n)
	}
	return entries
}

func TestWhatIsWrittenFollowsWhatChangedAndNotTheSizeOfTheState(t *testing.T) {
	written := func(keys int) int64 {
		store := &flaky{Dir: must(OpenDir(t.TempDir(), false)), epoch: 1}
		l := NewLog(store, 0, everything, zap.NewNop())
		must(restore(l))
		check(l.Append(t.Context(), segmentOf(manyKeys(0, keys))))
		store.written.Store(0)
		for i := range 200 {
			check(errors.Join(l.Append(t.Context(), segmentOf(manyKeys(i%20*10, i%20*10+10))), tidy(l)))
		}
		if len(l.manifest.Segments) > 2*minMerge {
			t.Errorf("%d segments are left", len(l.manifest.Segments))
		}
		return store.written.Load()
	}
	if small, large := written(2000), written(200_000); large != small {
		t.Errorf("the same changes wrote %d bytes beside 2,000 keys and %d beside 200,000", small, large)
	}
}

func TestCompactionInTheBackgroundLeavesFewSegmentsAndNoExpiredEntry(t *testing.T) {
	dir := must(OpenDir(t.TempDir(), false))
	l := NewLog(dir, 0, everything, zap.NewNop())
	must(restore(l))
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() { l.Compact(ctx); close(done) }()
	defer func() { stop(); <-done }()
	var expired bytes.Buffer
	w := NewWriter(&expired)
	check(errors.Join(w.Add([]byte(keyOf("a", 1, "gone")), AppendValue(nil, []byte("old news"), 1)), w.Close(), l.Append(ctx, expired.Bytes())))
	if got := must(restore(l)); len(got) != 0 {
		t.Errorf("restored %q", got)
	}
	for i := range 100 {
		check(l.Append(ctx, segmentOf(manyKeys(i, i+1))))
	}
	for deadline := time.Now().Add(time.Minute); len(must(dir.Names(ctx))) >= minMerge; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("left: %v", must(dir.Names(ctx)))
		}
	}
	for _, name := range must(dir.Names(ctx)) {
		if text, _ := os.ReadFile(filepath.Join(dir.path, name)); bytes.Contains(text, []byte("old news")) {
			t.Errorf("%s still has the entry", name)
		}
	}
	if diff := cmp.Diff(manyKeys(0, 100), must(restore(l))); diff != "" {
		t.Error(diff)
	}
}

func TestLookupFindsAKeyInALargeSegmentAndItsLaterChanges(t *testing.T) {
	path := t.TempDir()
	l := NewLog(must(OpenDir(path, true)), 0, everything, zap.NewNop())
	must(restore(l))
	check(l.Append(t.Context(), segmentOf(manyKeys(0, 50_000))))
	check(l.Append(t.Context(), segmentOf(map[string]string{keyOf("a", 7, "key000007/"): "", keyOf("a", 8, "key000008/more"): "added"})))
	for n, want := range map[int]string{0: "=value of 0", 7: "", 8: "=value of 8 more=added", 1023: "=value of 1023", 49_999: "=value of 49999", 50_000: ""} {
		entries, cut, err := Lookup(t.Context(), ReadDir(path), "a", []byte(keyOf("a", n%1024, fmt.Sprintf("key%06d/", n))[2:]), 1<<20)
		var got []string
		for _, e := range entries {
			got = append(got, fmt.Sprintf("%s=%s", e.Key, e.Value))
		}
		if strings.Join(got, " ") != want || cut || err != nil {
			t.Errorf("key %d: got %q, %v, %v, want %q", n, got, cut, err, want)
		}
	}
	if entries, cut, err := Lookup(t.Context(), ReadDir(path), "a", []byte{0, 8}, 1); len(entries) != 1 || !cut || err != nil {
		t.Errorf("past the limit: got %d entries, %v, %v", len(entries), cut, err)
	}
	if _, _, err := Lookup(t.Context(), ReadDir(path), "b", []byte{0, 8}, 1); !errors.Is(err, ErrNoState) {
		t.Errorf("another bolt: got %v", err)
	}
}

// These bytes are format 1, as users have stored it.
const (
	storedSegment  = "shst\x01\x16\x00\x00\x00\u0091bY\x00\a\x02a\x00\x00\x01ray\x00x\a\x01\x02s\x00y\x03\x01\x00\x02\x00\x00\x00\x00\x00\x00\x00\x00\v\x00\x00\x00>\xf8G\xee\x00\a\x01a\x00\x00\x01ray\x05+\x00\x00\x00\x00\x00\x00\x00"
	storedManifest = `{"version":1,"manifests":[{"epoch":3,"worker":0,"owns":[{"bolt":"a","from":0,"to":1024}],"segments":[{"name":"3-0-X","size":70}]}],"checksum":"99384b0270739821"}`
)

func storedDir(t *testing.T, segment, manifest string) string {
	path := t.TempDir()
	check(errors.Join(os.WriteFile(filepath.Join(path, "3-0-X"), []byte(segment), 0o600), os.WriteFile(filepath.Join(path, manifestsFile), []byte(manifest), 0o600)))
	return path
}

func TestFormatOneOpens(t *testing.T) {
	dir := must(OpenDir(storedDir(t, storedSegment, storedManifest), true))
	want := map[string]string{keyOf("a", 1, "ray"): "x", keyOf("a", 1, "rays"): "y"}
	if diff := cmp.Diff(want, must(restore(NewLog(dir, 0, everything, zap.NewNop())))); diff != "" || dir.Epoch() != 4 {
		t.Errorf("epoch %d: %s", dir.Epoch(), diff)
	}
}

func TestDamageIsReportedAndNeverReadAsLessState(t *testing.T) {
	recordsEnd := int(little.Uint64([]byte(storedSegment[len(storedSegment)-footerSize:])))
	for at := range recordsEnd {
		flipped := []byte(storedSegment)
		flipped[at] ^= 0x04
		for _, segment := range []string{string(flipped), storedSegment[:at]} {
			l := NewLog(must(OpenDir(storedDir(t, segment, storedManifest), false)), 0, everything, zap.NewNop())
			if _, err := restore(l); !IsLost(err) || !strings.Contains(err.Error(), "3-0-X") {
				t.Errorf("%q: got %v", segment, err)
			}
		}
	}
	for manifest, want := range map[string]string{
		strings.Replace(storedManifest, `"to":1024`, `"to":102`, 1): "is damaged",
		storedManifest[:5]: "is damaged",
		strings.Replace(storedManifest, `"version":1`, `"version":2`, 1): "upgrade shamal",
	} {
		if _, err := OpenDir(storedDir(t, storedSegment, manifest), true); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", manifest, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(storedSegment))
	f.Fuzz(func(t *testing.T, segment []byte) {
		if err := Read(segment, func(_, _ []byte) error { return nil }); err != nil && !IsLost(err) {
			t.Error(err)
		}
	})
}
