package state

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"pgregory.net/rapid"

	"github.com/shamal-stream/shamal/internal/component"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can override it.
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

// running is a store whose checkpoints are kept in a list, and whose clock is set by hand.
type running struct {
	*Table
	segments [][]byte
	clock    int64
	stop     func()
}

func (r *running) start(budget int) {
	store := must(Open(Config{Memory: 16 << 20, Log: zap.NewNop(), Commit: func(_ context.Context, segment []byte) error {
		r.segments = append(r.segments, bytes.Clone(segment))
		return nil
	}}))
	for _, segment := range r.segments {
		check(store.Load(segment))
	}
	store.now = func() time.Time { return time.UnixMilli(r.clock) }
	ctx, cancel := context.WithCancel(context.Background())
	var checkpoints sync.WaitGroup
	checkpoints.Go(func() { store.Run(ctx) })
	r.Table, r.stop = store.Table("bolt", 1, 3), func() { cancel(); checkpoints.Wait(); check(store.Close()) }
	r.budget = budget
}

func (r *running) checkpoint() {
	durable := make(chan struct{})
	check(r.Commit())
	r.Checkpoint(func() { close(durable) })
	<-durable
}

func (r *running) all(visit func(key []byte)) map[string]string {
	entries := map[string]string{}
	check(r.Scan(nil, []byte{0xff}, func(key, value []byte) bool {
		entries[string(key)] = string(value)
		visit(key)
		return true
	}))
	return entries
}

type cell struct {
	value   string
	expires int64
}

func TestATableIsAMapThroughEvictionsUndoingAndRestarts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := &running{clock: 1}
		budget := rapid.SampledFrom([]int{300, 1 << 20}).Draw(t, "budget")
		r.start(budget)
		defer func() { r.stop() }()
		truth, durable, nextID := map[string]cell{}, map[string]cell{}, component.ID(1)
		keys := rapid.Custom(func(t *rapid.T) string {
			return fmt.Sprintf("\x00%c%s", rapid.IntRange(1, 2).Draw(t, "group"), rapid.SampledFrom([]string{"", "a", "ab", "long key 1", "long key 2"}).Draw(t, "rest"))
		})
		live := func() map[string]string {
			entries := map[string]string{}
			for key, c := range truth {
				if c.value != "" && (c.expires == 0 || c.expires > r.clock) {
					entries[key] = c.value
				}
			}
			return entries
		}
		input := func(t *rapid.T) {
			for range rapid.IntRange(0, 3).Draw(t, "writes") {
				key := keys.Draw(t, "key")
				if got := string(must(r.Get([]byte(key)))); got != live()[key] {
					t.Fatalf("%q is %q, want %q", key, got, live()[key])
				}
				c := cell{rapid.SampledFrom([]string{"", "1", "22", "333"}).Draw(t, "value"), rapid.SampledFrom([]int64{0, 0, r.clock + 1, r.clock + 3}).Draw(t, "expires")}
				check(r.Put([]byte(key), []byte(c.value), c.expires))
				truth[key] = c
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"call": func(t *rapid.T) {
				kept := maps.Clone(truth)
				for range rapid.IntRange(1, 4).Draw(t, "inputs") {
					before := maps.Clone(truth)
					if r.crowded() {
						kept = before
					}
					check(r.Begin(nextID))
					switch input(t); rapid.SampledFrom([]string{"ack", "fail", "hold"}).Draw(t, "verdict") {
					case "ack":
						r.Acked(nextID)
						kept = maps.Clone(truth)
					case "fail":
						r.Failed(nextID)
						truth = maps.Clone(before)
					}
					nextID++
				}
				if rapid.Bool().Draw(t, "trap") {
					r.Rollback()
					truth = kept
				}
				check(r.Commit())
			},
			"walk": func(t *rapid.T) {
				want, doomed := live(), keys.Draw(t, "doomed")
				got := r.all(func(key []byte) {
					if check(r.Begin(0)); doomed > string(key) && len(want) > 1 {
						check(r.Delete([]byte(doomed)))
						delete(want, doomed)
						delete(truth, doomed)
					}
				})
				if diff := cmp.Diff(want, got); diff != "" {
					t.Fatal(diff)
				}
				check(r.Commit())
			},
			"time passes": func(*rapid.T) { r.clock++ },
			"checkpoint":  func(*rapid.T) { r.checkpoint(); durable = maps.Clone(truth) },
			"restart":     func(*rapid.T) { r.stop(); r.start(budget); truth = maps.Clone(durable) },
		})
	})
}

func TestACheckpointHasEachChangedKeyOnce(t *testing.T) {
	r := new(running)
	r.start(1 << 20)
	defer r.stop()
	for n := range 10_000 {
		check(errors.Join(r.Put(fmt.Appendf(nil, "\x00\x01%d", n), []byte("1"), 0), r.Commit()))
	}
	r.checkpoint()
	for range 1000 {
		check(errors.Join(r.Put([]byte("\x00\x015"), []byte("2"), 0), r.Commit()))
	}
	if r.checkpoint(); len(r.segments[1]) > 100 || r.Changed() {
		t.Errorf("one key's checkpoint has %d bytes", len(r.segments[1]))
	}
}

func TestExpiredEntriesLeaveTheDisk(t *testing.T) {
	r := new(running)
	r.start(10 << 10)
	defer r.stop()
	for ; r.clock < 20_000; r.clock++ {
		check(errors.Join(r.Put(fmt.Appendf(nil, "\x00\x01%d", r.clock*7919%20_011), []byte("1"), r.clock+100), r.Commit()))
	}
	entries, count := must(r.iterate(nil, []byte{0xff})), 0
	for entries.First(); entries.Valid(); entries.Next() {
		count++
	}
	if check(entries.Close()); count > 1000 {
		t.Errorf("the disk has %d entries, and 100 are live", count)
	}
}

func TestLimitsRefuseAWriteAndChangeNothing(t *testing.T) {
	r := new(running)
	r.start(1 << 20)
	defer r.stop()
	key, largest := []byte("\x00\x01"), make([]byte, component.MaxStateValueSize)
	check(r.Begin(1))
	for _, err := range []error{r.Put(key, append(largest, 0), 0), r.Put(slices.Concat(key, make([]byte, component.MaxStateKeySize)), key, 0)} {
		if !errors.Is(err, component.ErrStateLimit) || r.Changed() {
			t.Errorf("got %v", err)
		}
	}
	if err := errors.Join(r.Put(key, largest, 0), r.Put(key, largest, 0)); err != nil {
		t.Error(err)
	}
	if err := r.Put(key, largest, 0); !errors.Is(err, component.ErrStateLimit) {
		t.Errorf("a third large write of one input: got %v", err)
	}
	if err := errors.Join(r.Begin(2), r.Put(key, largest, 0)); err != nil {
		t.Errorf("the next input: got %v", err)
	}
	if _, err := r.Get([]byte("\x00\x03")); !strings.Contains(fmt.Sprint(err), "not in the task's key groups") {
		t.Errorf("another task's key: got %v", err)
	}
}

// A checkpoint goes to the supervisor whole, as one message of limited size.
func TestACheckpointIsOverdueAtAFixedSizeHoweverLargeTheWorker(t *testing.T) {
	const tasks, valueSize = 16, 1 << 20
	store := must(Open(Config{Memory: 64 << 30, Tasks: tasks, Log: zap.NewNop()}))
	defer store.Close()
	table := store.Table("bolt", 0, 1)
	for n := 0; !table.Overdue(); n++ {
		if n*valueSize*tasks > 64<<20 {
			t.Fatalf("each of %d tasks may change over %d MiB", tasks, n)
		}
		check(table.Begin(0))
		check(table.Put([]byte{0, 0, byte(n)}, make([]byte, valueSize), 0))
	}
}

func TestDeletedKeysLeaveTheCacheAndLiveOnesStay(t *testing.T) {
	r := new(running)
	r.start(64 << 20)
	defer func() { r.stop() }()
	const lasting = "\x00\x02"
	key := func(n int) []byte { return fmt.Appendf(nil, "\x00\x01%d", n) }
	check(r.Put([]byte(lasting), []byte("1"), 0))
	for n := range 10 * fewDeleted {
		check(errors.Join(r.Put(key(n), []byte("1"), 0), r.Delete(key(n-100)), r.Commit()))
	}
	if r.cache.used > 2*fewDeleted || r.cached > 4*fewDeleted*entryOverhead || r.cache.get([]byte(lasting)) == nil {
		t.Errorf("the cache has %d entries in %d bytes, and the lasting one is %v", r.cache.used, r.cached, r.cache.get([]byte(lasting)))
	}
	want := r.all(func([]byte) {})
	r.checkpoint()
	r.stop()
	r.start(64 << 20)
	if got := r.all(func([]byte) {}); len(want) != 101 || !maps.Equal(got, want) {
		t.Errorf("it had %d keys, and has %d after a restart", len(want), len(got))
	}
}

func TestATableShrinksAfterABurst(t *testing.T) {
	const burst = 100 * fewDeleted
	r := new(running)
	r.start(64 << 20)
	defer r.stop()
	key := func(n int) []byte { return fmt.Appendf(nil, "\x00\x01%d", n) }
	for n := range burst {
		check(errors.Join(r.Begin(0), r.Put(key(n), []byte("1"), 0)))
	}
	for n := range burst - 1 {
		check(errors.Join(r.Begin(0), r.Delete(key(n))))
	}
	r.checkpoint()
	r.Shed()
	if room := []int{len(r.cache.slots), cap(r.changed), cap(r.unwritten), cap(r.undo.writes)}; slices.Max(room) > burst/10 {
		t.Errorf("with one key, the cache and the lists have room for %v", room)
	}
	if got := r.all(func([]byte) {}); len(got) != 1 || got[string(key(burst-1))] != "1" {
		t.Errorf("it has %d keys, want only the last", len(got))
	}
}
