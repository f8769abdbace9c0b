package state

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/checkpoint"
	"github.com/shamal-stream/shamal/internal/wait"
)

// changes is a copy of what one table wrote between two checkpoints.
type changes struct {
	table   *Table
	records []record
	data    []byte
	durable func()
}

type record struct {
	// head is the start of the key, which settles nearly every comparison without a cache miss.
	head uint64
	// The key runs from keyAt in data, and the value from valueAt to end.
	keyAt, valueAt, end uint32
}

func (c *changes) key(r record) []byte { return c.data[r.keyAt:r.valueAt] }

// Changed reports whether anything was written since the last Checkpoint.
func (t *Table) Changed() bool { return len(t.changed) > 0 }

// maxChanges is about the most that all of a worker's tables put into a checkpoint, which the supervisor holds whole.
const maxChanges = 64 << 20

// Overdue says that so much has changed that nothing more should until Checkpoint.
func (t *Table) Overdue() bool {
	return t.changedSize > t.budget/2 || t.changedSize*t.store.config.Tasks > maxChanges
}

// Checkpoint hands what has changed to the store's next checkpoint, which then calls
// durable. It must follow Commit, and the last one's durable.
func (t *Table) Checkpoint(durable func()) {
	c := &t.sealed
	// A value with no expiry gains a byte.
	size := t.changedSize - len(t.changed)*(entryOverhead-1)
	if cap(c.data) > max(4*size, minBudget) {
		*c = changes{}
	}
	*c = changes{t, slices.Grow(c.records[:0], len(t.changed))[:len(t.changed)], slices.Grow(c.data[:0], size), durable}
	for i, e := range t.changed {
		var head [8]byte
		copy(head[:], e.key())
		keyAt := uint32(len(c.data))
		c.data = append(c.data, e.key()...)
		if e.changed = false; len(e.value()) > 0 {
			c.data = checkpoint.AppendValue(c.data, e.value(), e.expires)
		}
		c.records[i] = record{binary.BigEndian.Uint64(head[:]), keyAt, keyAt + uint32(e.keySize), uint32(len(c.data))}
	}
	clear(t.changed)
	t.changed, t.changedSize = t.changed[:0], 0
	s := t.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sealed = append(s.sealed, c); len(s.sealed) == 1 {
		s.due <- struct{}{}
	}
}

const firstBackoff, maxBackoff = 20 * time.Millisecond, 2 * time.Second

// Run makes checkpoints until ctx ends. Each takes the changes of every table that has handed some over.
func (s *Store) Run(ctx context.Context) {
	var segment bytes.Buffer
	for {
		select {
		case <-s.due:
		case <-ctx.Done():
			return
		}
		began := time.Now()
		s.mu.Lock()
		all := s.sealed
		s.sealed = nil
		s.mu.Unlock()
		encode(&segment, all)
		if !s.commit(ctx, segment.Bytes()) {
			return
		}
		for _, c := range all {
			c.durable() // Its table may now use it again.
		}
		if segment.Cap() > max(4*segment.Len(), minBudget) {
			segment = bytes.Buffer{}
		}
		wait.For(ctx, s.config.Interval-time.Since(began))
	}
}

func (s *Store) commit(ctx context.Context, segment []byte) bool {
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		err := s.config.Commit(ctx, segment)
		switch {
		case ctx.Err() != nil:
			return false
		case err == nil && backoff > firstBackoff:
			s.config.Log.Info("checkpoints are being stored again")
			return true
		case err == nil:
			return true
		case backoff == firstBackoff:
			s.config.Log.Warn("cannot store a checkpoint; the messages that changed state stay pending", zap.Error(err))
		}
		wait.For(ctx, backoff)
	}
}

func encode(segment *bytes.Buffer, all []*changes) {
	slices.SortFunc(all, func(a, b *changes) int {
		return cmp.Or(strings.Compare(a.table.prefix, b.table.prefix), cmp.Compare(a.table.from, b.table.from))
	})
	segment.Reset()
	w := checkpoint.NewWriter(segment)
	var key []byte
	for _, c := range all {
		// A key that left the cache and came back is listed twice, and the later counts.
		slices.SortFunc(c.records, func(a, b record) int {
			if a.head != b.head {
				return cmp.Compare(a.head, b.head)
			}
			return cmp.Or(bytes.Compare(c.key(a), c.key(b)), cmp.Compare(a.keyAt, b.keyAt))
		})
		for i, r := range c.records {
			if i+1 == len(c.records) || !bytes.Equal(c.key(c.records[i+1]), c.key(r)) {
				key = append(append(key[:0], c.table.prefix...), c.key(r)...)
				_ = w.Add(key, c.data[r.valueAt:r.end]) // A buffer takes every write.
			}
		}
	}
	_ = w.Close()
}
