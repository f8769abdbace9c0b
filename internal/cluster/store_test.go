package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/blobs"
	"github.com/shamal-stream/shamal/internal/cluster/etcd"
)

var embedded *etcd.Embedded

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "shamal-etcd-")
	if err == nil {
		defer os.RemoveAll(dir)
		embedded, err = etcd.Embed(context.Background(), filepath.Join(dir, "etcd"), zap.NewNop())
	}
	if err != nil {
		panic(err)
	}
	defer embedded.Close()
	m.Run()
}

// newStore has a prefix of its own in one real etcd.
func newStore(t *testing.T) *Store {
	s := New(embedded.Client, "/"+NewID(), must(blobs.Open(t.Context(), t.TempDir())))
	must(s.etcd.Put(t.Context(), s.tenantKey(key.Tenant), encode(Tenant{Name: key.Tenant})))
	return s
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

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

var key = Key{"tenant", "numbers"}

func create(t *testing.T, s *Store) *Topology {
	check(s.Edit(t.Context(), key, func(e *Edit) error {
		e.Topology = &Topology{Key: key, ID: NewID()}
		return nil
	}))
	return must(s.Topology(t.Context(), key))
}

func lead(t *testing.T, s *Store, name string, during func(*Term)) {
	check(s.Lead(t.Context(), name, time.Minute, func(_ context.Context, term *Term) { during(term) }))
}

func TestOnlyTheCurrentRunStoresCursors(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	top := create(t, s)
	// More than one transaction takes, by count and by size.
	many := make([]Cursor, 300)
	for i := range many {
		many[i] = Cursor{Spout: "lines", Task: i, Tasks: len(many), Position: make([]byte, 1+i/250*(64<<10))}
	}
	stale := []Cursor{{Spout: "lines", Position: []byte("stale")}}
	lead(t, s, "a", func(term *Term) {
		wantError(t, "before any run", s.PutCursors(ctx, top.ID, "old", stale), ErrFenced)
		for _, id := range []string{"old", "new"} {
			top.Run = &Run{ID: id}
			check(term.Save(ctx, top))
			check(s.PutCursors(ctx, top.ID, id, many))
		}
		wantError(t, "a run that was replaced", s.PutCursors(ctx, top.ID, "old", stale), ErrFenced)
		wantError(t, "asking for that run", s.CheckRun(ctx, top.ID, "old"), ErrFenced)
		wantError(t, "asking for the current one", s.CheckRun(ctx, top.ID, "new"), nil)
		stored := must(s.Cursors(ctx, top.ID))
		equal(t, "how many, and the first", []any{len(stored), *stored[0]}, []any{len(many), many[0]})

		top.Run, top.Gone = nil, time.Now()
		check(term.Save(ctx, top))
		wantError(t, "after a kill", s.PutCursors(ctx, top.ID, "new", stale), ErrFenced)
		equal(t, "cursors after a kill", len(must(s.Cursors(ctx, top.ID))), 0)
	})
}

func TestALeaderWritesNothingOverAnOrderOrAfterItsTerm(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	top := create(t, s)
	var past *Term
	lead(t, s, "a", func(term *Term) {
		past = term
		check(s.Edit(ctx, key, func(e *Edit) error { e.Kill = Drain; return nil }))
		wantError(t, "over an order", term.Save(ctx, top), ErrStale)
	})
	top = must(s.Topology(ctx, key))
	lead(t, s, "b", func(term *Term) {
		equal(t, "the leader", must(s.Leader(ctx)), "b")
		wantError(t, "after its term", past.Save(ctx, top), ErrStale)
		wantError(t, "in its term", term.Save(ctx, top), nil)
	})
	equal(t, "the leader, once all have left", must(s.Leader(ctx)), "")
}

func TestOldVersionsGoButNotThoseThatAreNeeded(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	create(t, s)
	for range 15 {
		check(s.Edit(ctx, key, func(e *Edit) error {
			e.Previous.Version, e.Settled.Version = 1, 3
			e.AddVersion(&Version{})
			return nil
		}))
	}
	top := must(s.Topology(ctx, key))
	var stored []int
	for number := range 20 {
		if must(s.Version(ctx, top, number)) != nil {
			stored = append(stored, number)
		}
	}
	equal(t, "listed", top.Versions, []int{1, 3, 8, 9, 10, 11, 12, 13, 14, 15})
	equal(t, "stored", stored, top.Versions)
}

func TestAWriteTooLargeForEtcdIsNotAnOutage(t *testing.T) {
	s := newStore(t)
	create(t, s)
	wantError(t, "3 MiB", s.Edit(t.Context(), key, func(e *Edit) error {
		e.AddVersion(&Version{Source: make([]byte, 3<<20)})
		return nil
	}), ErrTooLarge)
}

func TestFetchRefusesBytesWithAnotherDigestAndAnUploadMendsThem(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	v := must(s.PutModule(ctx, "tenant", "split", []byte("module"), 1))
	for _, damage := range []string{"modulE", "mod", "module and more"} {
		check(s.blobs.Put(ctx, v.Blob, strings.NewReader(damage)))
		if _, err := s.Fetch(ctx, "tenant", "split@"+v.Digest); !strings.Contains(fmt.Sprint(err), "is damaged") {
			t.Errorf("%q gave %v", damage, err)
		}
	}
	must(s.PutModule(ctx, "tenant", "split", []byte("module"), 1))
	equal(t, "the bytes", string(must(s.Fetch(ctx, "tenant", "split@"+v.Digest))), "module")
}

func follow(t *testing.T, s *Store) <-chan *Update {
	updates, ended := make(chan *Update), make(chan struct{})
	go func() { s.Follow(t.Context(), Everything, updates, zap.NewNop()); close(ended) }()
	t.Cleanup(func() { <-ended })
	return updates
}

func TestFollowGivesTheWholeAcrossPagesAndThenEachChange(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	for batch := range recordsPerRead/operationsPerWrite + 1 {
		var puts []clientv3.Op
		for i := range operationsPerWrite {
			puts = append(puts, clientv3.OpPut(s.key("live", "drains", fmt.Sprint(batch, "-", i)), encode(time.Now())))
		}
		must(s.write(ctx, nil, puts...))
	}
	updates := follow(t, s)
	whole := <-updates
	equal(t, "whole, and how many", []any{whole.Whole, len(whole.Drained)}, []any{true, recordsPerRead + operationsPerWrite})

	lease := must(s.Lease(ctx, time.Minute))
	check(lease.PutMachine(ctx, &Machine{Name: "a", ID: "one"}))
	equal(t, "a machine", (<-updates).Machines["a"].ID, "one")
	wantError(t, "another of its name", lease.PutMachine(ctx, &Machine{Name: "a", ID: "two"}), ErrNameTaken)
	lease.Revoke()
	equal(t, "its end", (<-updates).Machines, map[string]*Machine{"a": nil})
}
