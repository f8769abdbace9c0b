package state

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/shamal-stream/shamal/internal/checkpoint"
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/slack"
)

// Table is one task's state, and a component.State. One goroutine uses it.
//
// Writes go to the cache. They reach Pebble only when the cache is full or a scan
// needs them, and a checkpoint once however often a key was written since the last.
type Table struct {
	store    *Store
	prefix   string
	from, to int

	cache cache
	// last is the entry that was looked up last, since a put mostly follows a get.
	last *entry
	// cached is about what the cache takes, which Commit keeps near budget.
	cached, budget int
	// deleted counts such entries in the cache.
	deleted int
	// evictions counts the times that entries left the cache.
	evictions int

	// changed are the entries that no checkpoint has, and unwritten those that Pebble lacks.
	changed, unwritten []*entry
	changedSize        int
	undo               undoLog
	// sealed is what the last Checkpoint handed over.
	sealed changes

	// sweptTo is where the search for expired entries goes on, or nil for the start.
	sweptTo []byte
	// scratch holds a key with the prefix.
	scratch []byte
}

const (
	// entryOverhead is about what an entry and its place in the cache take besides its bytes.
	entryOverhead = 112
	minBudget     = 256 << 10
	// So few deleted entries are not worth a pass over the cache.
	fewDeleted = 1024
	// maxInputSize bounds what one input may write, with what it overwrites.
	maxInputSize = 4 * component.MaxStateValueSize
)

// Groups is the range of key groups that the task owns.
func (t *Table) Groups() (from, to int) { return t.from, t.to }

func (t *Table) stored(key []byte) []byte {
	t.scratch = append(append(t.scratch[:0], t.prefix...), key...)
	return t.scratch
}

func (t *Table) find(key []byte) (*entry, error) {
	if t.last != nil && bytes.Equal(t.last.key(), key) {
		return t.last, nil
	}
	e := t.cache.get(key)
	if e == nil {
		var err error
		if e, err = t.fetch(key); err != nil {
			return nil, err
		}
	}
	t.last = e
	return e, nil
}

func (t *Table) fetch(key []byte) (*entry, error) {
	if len(key) > component.MaxStateKeySize {
		return nil, fmt.Errorf("%w: a key and its cell's name take %d bytes, and may take %d", component.ErrStateLimit, len(key), component.MaxStateKeySize)
	}
	if len(key) < 2 || int(key[0])<<8|int(key[1]) < t.from || int(key[0])<<8|int(key[1]) >= t.to {
		return nil, fmt.Errorf("the key %x is not in the task's key groups, %d to %d", key, t.from, t.to-1)
	}
	if t.cached > t.budget+2*maxInputSize {
		return nil, fmt.Errorf("%w: one input may use %d bytes", component.ErrStateLimit, 2*maxInputSize)
	}
	e, err := t.read(key)
	if err != nil {
		return nil, component.Fatal(fault(err))
	}
	t.cache.add(e)
	t.cached += cap(e.data) + entryOverhead
	return e, nil
}

func (t *Table) read(key []byte) (*entry, error) {
	stored, closer, err := t.store.db.Get(t.stored(key))
	if errors.Is(err, pebble.ErrNotFound) {
		return newEntry(key, nil), nil
	} else if err != nil {
		return nil, err
	}
	value, expires := checkpoint.ParseValue(stored)
	e := newEntry(key, value)
	e.expires, e.written = expires, true
	return e, closer.Close()
}

func (t *Table) live(value []byte, expires int64) []byte {
	if len(value) == 0 || expires != 0 && checkpoint.Expired(expires, t.store.now().UnixMilli()) {
		return nil
	}
	return value
}

// Get returns nil for a key that is absent or has expired.
func (t *Table) Get(key []byte) ([]byte, error) {
	e, err := t.find(key)
	if err != nil {
		return nil, err
	}
	return t.live(e.value(), e.expires), nil
}

// Put copies a value.
func (t *Table) Put(key, value []byte, expires int64) error {
	if len(value) > component.MaxStateValueSize {
		return fmt.Errorf("%w: a value has %d bytes, and may have %d", component.ErrStateLimit, len(value), component.MaxStateValueSize)
	}
	e, err := t.find(key)
	if err != nil || len(value) == 0 && len(e.value()) == 0 {
		return err
	}
	size := len(e.data) + len(value) + entryOverhead
	if t.undo.inputSize+size > maxInputSize {
		return fmt.Errorf("%w: one input may write and overwrite %d bytes", component.ErrStateLimit, maxInputSize)
	}
	t.undo.remember(e, size)
	t.set(e, value, expires)
	return nil
}

// Delete removes a key, if it is there.
func (t *Table) Delete(key []byte) error { return t.Put(key, nil, 0) }

func (t *Table) set(e *entry, value []byte, expires int64) {
	if e.changed {
		t.changedSize -= len(e.data)
	} else {
		e.changed, t.changed = true, append(t.changed, e)
		t.changedSize += entryOverhead
	}
	if !e.unwritten {
		e.unwritten, t.unwritten = true, append(t.unwritten, e)
	}
	if e.deleted {
		t.deleted--
	}
	if e.deleted = len(value) == 0; e.deleted {
		t.deleted++
	}
	t.cached -= cap(e.data)
	e.data, e.expires = e.key(), expires
	e.data = append(e.data, value...)
	t.cached += cap(e.data)
	t.changedSize += len(e.data)
}

// Begin is component.State's.
func (t *Table) Begin(id component.ID) error {
	if id != 0 && id == t.undo.input {
		return nil
	}
	if t.crowded() {
		if err := t.Commit(); err != nil {
			return err
		}
	}
	t.undo.begin(id)
	return nil
}

// TryBegin is Begin, unless Commit or Checkpoint is due first.
func (t *Table) TryBegin(id component.ID) bool {
	if t.crowded() || t.Overdue() {
		return false
	}
	if id == 0 || id != t.undo.input {
		t.undo.begin(id)
	}
	return true
}

// crowded says that Commit should not wait for the end of the call.
func (t *Table) crowded() bool { return t.cached > t.budget || t.undo.size > t.budget }

// Shed gives back the room that a burst left in the table's lists.
func (t *Table) Shed() {
	t.changed, t.unwritten = slack.Shed(t.changed), slack.Shed(t.unwritten)
	t.undo.writes, t.undo.values = slack.Shed(t.undo.writes), slack.Shed(t.undo.values)
}

// Commit makes every write final.
func (t *Table) Commit() error {
	t.undo.clear()
	// A bolt whose keys come and go, as a window's do, would otherwise fill the cache with those that are gone.
	full := t.cached > t.budget
	if !full && t.deleted <= max(fewDeleted, t.cache.used/2, len(t.cache.slots)/8) {
		return nil
	}
	if err := t.writeOut(); err != nil {
		return err
	}
	if full {
		// Hot keys come back at one read each, which costs less than ranking them at every use.
		t.cache.clear()
		t.cached = 0
	} else {
		t.cached -= t.cache.dropDeleted(t.deleted)
	}
	t.last, t.deleted = nil, 0
	t.evictions++
	return nil
}
