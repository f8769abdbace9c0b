package state

import (
	"bytes"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/shamal-stream/shamal/internal/checkpoint"
	"github.com/shamal-stream/shamal/internal/component"
)

// batchSize keeps a batch well within a memtable.
const batchSize = 128 << 10

// writeOut brings Pebble up to date with the cache.
func (t *Table) writeOut() error {
	if len(t.unwritten) == 0 {
		return nil
	}
	// A memtable takes keys far quicker in order.
	slices.SortFunc(t.unwritten, func(a, b *entry) int { return bytes.Compare(a.key(), b.key()) })
	batch := t.store.db.NewBatch()
	defer batch.Close()
	var value []byte
	var err error
	expiring := 0
	for _, e := range t.unwritten {
		key := t.stored(e.key())
		if len(e.value()) > 0 {
			value = checkpoint.AppendValue(value[:0], e.value(), e.expires)
			err = batch.Set(key, value, nil)
		} else if e.written {
			err = batch.Delete(key, nil)
		}
		if e.unwritten, e.written = false, len(e.value()) > 0; e.expires != 0 {
			expiring++
		}
		if err == nil && batch.Len() >= batchSize {
			err = batch.Commit(pebble.NoSync)
			batch.Reset()
		}
		if err != nil {
			return component.Fatal(fault(err))
		}
	}
	clear(t.unwritten)
	t.unwritten = t.unwritten[:0]
	if err = batch.Commit(pebble.NoSync); err == nil && expiring > 0 {
		err = t.sweep(2 * expiring)
	}
	if err != nil {
		return component.Fatal(fault(err))
	}
	return nil
}

func (t *Table) iterate(from, to []byte) (*pebble.Iterator, error) {
	return t.store.db.NewIter(&pebble.IterOptions{LowerBound: bytes.Clone(t.stored(from)), UpperBound: bytes.Clone(t.stored(to))})
}

// sweep looks at some entries in turn, and deletes those that have expired. Looking at two
// for each that is written keeps the disk in proportion to what is live. Checkpoints drop theirs as they merge.
func (t *Table) sweep(count int) error {
	if t.sweptTo == nil {
		t.sweptTo = component.AppendGroup(nil, t.from)
	}
	entries, err := t.iterate(t.sweptTo, component.AppendGroup(nil, t.to))
	if err != nil {
		return err
	}
	batch, now := t.store.db.NewBatch(), t.store.now().UnixMilli()
	defer batch.Close()
	for entries.First(); entries.Valid() && count > 0 && err == nil; entries.Next() {
		if _, expires := checkpoint.ParseValue(entries.Value()); checkpoint.Expired(expires, now) {
			err = batch.Delete(entries.Key(), nil)
		}
		count--
	}
	if t.sweptTo = nil; entries.Valid() {
		t.sweptTo = bytes.Clone(entries.Key()[len(t.prefix):])
	}
	return errors.Join(err, entries.Close(), batch.Commit(pebble.NoSync))
}

// Scan is component.State's.
func (t *Table) Scan(from, to []byte, visit func(key, value []byte) bool) (err error) {
	from, to = slices.MaxFunc([][]byte{from, component.AppendGroup(nil, t.from)}, bytes.Compare), slices.MinFunc([][]byte{to, component.AppendGroup(nil, t.to)}, bytes.Compare)
	to = bytes.Clone(to) // visit may reuse the caller's.
	for from != nil && bytes.Compare(from, to) < 0 {
		if from, err = t.scanCached(from, to, visit); err != nil {
			return err
		}
	}
	return nil
}

// scanCached lays the cache over a snapshot of Pebble. If visit has the cache emptied,
// the snapshot may be stale, so it returns the key to go on from.
func (t *Table) scanCached(from, to []byte, visit func(key, value []byte) bool) (rest []byte, err error) {
	if err := t.writeOut(); err != nil {
		return nil, err
	}
	entries, err := t.iterate(from, to)
	if err != nil {
		return nil, component.Fatal(fault(err))
	}
	evictions := t.evictions
	for entries.First(); entries.Valid(); entries.Next() {
		key := entries.Key()[len(t.prefix):]
		if t.evictions != evictions {
			rest = bytes.Clone(key)
			break
		}
		value, expires := checkpoint.ParseValue(entries.Value())
		if e := t.cache.get(key); e != nil {
			value, expires = e.value(), e.expires
		}
		if t.live(value, expires) != nil && !visit(key, value) {
			break
		}
	}
	if err := entries.Close(); err != nil {
		return nil, component.Fatal(fault(err))
	}
	return rest, nil
}
