package state

import "github.com/shamal-stream/shamal/internal/component"

// undoLog has what each write since the last Commit replaced.
type undoLog struct {
	writes []overwrite
	values []byte
	// input is the one that is writing, and inputFrom its first write.
	input     component.ID
	inputFrom int
	// size is about the memory of all the writes, and inputSize of this input's.
	size, inputSize int
	// The writes of inputs up to acked stand if the call fails, and so do the first kept of all.
	acked component.ID
	kept  int
}

type overwrite struct {
	entry   *entry
	input   component.ID
	expires int64
	// The old value runs from here to the next one's, in values.
	valueAt int
}

func (u *undoLog) begin(id component.ID) { u.input, u.inputFrom, u.inputSize = id, len(u.writes), 0 }

func (u *undoLog) remember(e *entry, size int) {
	u.writes = append(u.writes, overwrite{e, u.input, e.expires, len(u.values)})
	u.values = append(u.values, e.value()...)
	u.size, u.inputSize = u.size+size, u.inputSize+size
}

func (u *undoLog) clear() {
	clear(u.writes)
	if cap(u.values) > minBudget {
		u.values = nil
	}
	*u = undoLog{writes: u.writes[:0], values: u.values[:0]}
}

func (t *Table) undoLast() {
	u := &t.undo
	last := u.writes[len(u.writes)-1]
	t.set(last.entry, u.values[last.valueAt:], last.expires)
	u.writes, u.values = u.writes[:len(u.writes)-1], u.values[:last.valueAt]
}

// Uncommitted reports whether anything was written since the last Commit.
func (t *Table) Uncommitted() bool { return len(t.undo.writes) > 0 }

// Acked hears that an input of this call was acked, so that its writes and all before them must stand.
func (t *Table) Acked(id component.ID) { t.undo.acked = max(t.undo.acked, id) }

// AckedEarlier is Acked for an input of an earlier call, on which any write so far may rest.
func (t *Table) AckedEarlier() { t.undo.kept = len(t.undo.writes) }

// Failed undoes an input's writes, unless another has begun since.
func (t *Table) Failed(id component.ID) {
	for u := &t.undo; id == u.input && len(u.writes) > max(u.inputFrom, u.kept); {
		t.undoLast()
	}
}

// Rollback undoes the writes that no ack rests on. Commit must follow.
func (t *Table) Rollback() {
	for u := &t.undo; len(u.writes) > u.kept; t.undoLast() {
		if input := u.writes[len(u.writes)-1].input; input != 0 && input <= u.acked {
			return
		}
	}
}
