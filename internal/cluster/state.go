package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shamal-stream/shamal/internal/checkpoint"
)

// State is a topology's checkpoints: segments in the blob store, and manifests in etcd. It is a checkpoint.Source.
type State struct {
	store *Store
	id    string
	// blobs is the prefix of the segments.
	blobs string
}

func statePrefix(tenant string) string { return "tenants/" + tenant + "/state/" }

// State goes when the topology does.
func (s *Store) State(t *Topology) State { return State{s, t.ID, statePrefix(t.Tenant) + t.ID + "/"} }

func (s State) manifestKey(name string) string { return s.store.key("owned", s.id, "state", name) }

// Manifests lists them all.
func (s State) Manifests(ctx context.Context) ([]*checkpoint.Manifest, error) {
	all, _, err := list[checkpoint.Manifest](ctx, s.store, s.manifestKey(""))
	return all, err
}

// Get opens a segment.
func (s State) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	segment, err := s.store.blobs.Get(ctx, s.blobs+name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		err = blobError(err)
	}
	return segment, err
}

// RunState is State as one run may write it. With Epoch and Admit it makes a checkpoint.Store.
type RunState struct {
	State
	runID string
	// revisions has, by name, that of each manifest as it was last stored.
	revisions sync.Map
}

// For returns what a run may write for as long as it is the topology's.
func (s State) For(runID string) *RunState { return &RunState{State: s, runID: runID} }

// Put stores a segment.
func (s *RunState) Put(ctx context.Context, name string, from io.Reader) error {
	return s.store.blobs.Put(ctx, s.blobs+name, from)
}

// Delete removes one.
func (s *RunState) Delete(ctx context.Context, name string) error {
	return s.store.blobs.Delete(ctx, s.blobs+name)
}

// Held says whether HoldState is in force.
func (s *RunState) Held(ctx context.Context) (bool, error) { return s.store.stateIsHeld(ctx) }

// Names lists them.
func (s *RunState) Names(ctx context.Context) (names []string, _ error) {
	for key, err := range s.store.blobs.List(ctx, s.blobs) {
		if err != nil {
			return nil, err
		}
		names = append(names, path.Base(key))
	}
	return names, nil
}

// Commit names the revision that it replaces, so that a write which timed out cannot land on top of a later one.
func (s *RunState) Commit(ctx context.Context, m *checkpoint.Manifest) error {
	key := s.manifestKey(m.Name())
	known, _ := s.revisions.LoadOrStore(key, int64(0))
	revision, err := s.store.write(ctx, []clientv3.Cmp{s.store.isRunning(s.id, s.runID), unchanged(key, known.(int64))}, clientv3.OpPut(key, encode(m)))
	if err == nil {
		s.revisions.Store(key, revision)
	}
	if !errors.Is(err, ErrStale) {
		return err
	}
	if _, revision, err = get[checkpoint.Manifest](ctx, s.store, key); err != nil {
		return err
	} else if revision == known {
		return ErrFenced
	}
	s.revisions.Store(key, revision)
	return s.Commit(ctx, m)
}

// Forget deletes a manifest.
func (s *RunState) Forget(ctx context.Context, m *checkpoint.Manifest) error {
	_, err := s.store.write(ctx, []clientv3.Cmp{s.store.isRunning(s.id, s.runID)}, clientv3.OpDelete(s.manifestKey(m.Name())))
	if errors.Is(err, ErrStale) {
		return ErrFenced
	}
	return err
}

type stateHold struct {
	Until time.Time `json:"until"`
}

// HoldState keeps every topology's segments from being deleted until a time, in place of any earlier hold.
func (s *Store) HoldState(ctx context.Context, until time.Time) error {
	_, err := s.write(ctx, nil, clientv3.OpPut(s.key("hold"), encode(stateHold{until})))
	return err
}

func (s *Store) stateIsHeld(ctx context.Context) (bool, error) {
	hold, _, err := get[stateHold](ctx, s, s.key("hold"))
	return err == nil && hold != nil && time.Now().Before(hold.Until), err
}

// SweepState deletes the segments of a tenant's topologies that are gone.
func (s *Store) SweepState(ctx context.Context, tenant string) error {
	// Segments come after their topology's record, so they are listed before it.
	var keys []string
	for key, err := range s.blobs.List(ctx, statePrefix(tenant)) {
		if err != nil {
			return blobError(err)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil
	}
	topologies, _, err := s.topologiesNow(ctx, tenant)
	if err != nil {
		return err
	}
	if held, err := s.stateIsHeld(ctx); err != nil || held {
		return cmp.Or(err, checkpoint.ErrHeld)
	}
	live := map[string]bool{}
	for _, t := range topologies {
		live[t.ID] = true
	}
	for _, key := range keys {
		if id, _, _ := strings.Cut(strings.TrimPrefix(key, statePrefix(tenant)), "/"); !live[id] {
			if err := s.blobs.Delete(ctx, key); err != nil {
				return blobError(err)
			}
		}
	}
	return nil
}
