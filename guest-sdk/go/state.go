package shamal

import (
	"iter"
	"time"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"
)

const (
	// smallCell is the room that a read offers the host, so that most take one call.
	smallCell = 256
	// The buffer for reads doubles from minCells to maxCells, and goes past that only for one large value.
	minCells, maxCells = 4 << 10, 1 << 20
	// firstStep numbers the steps of walks apart from tuples.
	firstStep = 1 << 63
)

// State is the named cells that the host keeps for one key. It is valid until
// Execute returns, or until the loop over Keys moves on.
type State struct {
	task  *Task
	visit uint64
}

// keyed is a task's side of its state.
type keyed struct {
	declared bool
	// visit is the id of the tuple in Execute, or the step of a walk, or 0 if there is no current key.
	visit uint64
	steps uint64
	// cells has the values that were read in the visit readIn.
	cells  batch
	readIn uint64
	// scratch holds a value on its way out, or a key on its way in.
	scratch []byte
}

// State returns the cells of the current tuple's key: the values of the fields
// that its input is grouped by. If the tuple fails, what it wrote is undone.
func (o *Output) State() State { return o.currentState() }

// State is as for [Output.State]. Write before you settle the tuple. Failing it
// undoes its writes only until a later tuple uses state.
func (o *RichOutput) State() State { return o.currentState() }

// Keys yields each key that has a cell in this task, with its cells, in Tick,
// Drain and Finish. A key has the first input's grouping fields, and may be kept.
// The loop may write and delete cells, and stop early.
func (o *Output) Keys() iter.Seq2[Tuple, State] { return o.walk }

// Keys is as for [Output.Keys].
func (o *RichOutput) Keys() iter.Seq2[Tuple, State] { return o.walk }

func (t *Task) currentState() State {
	if !t.state.declared || t.state.visit == 0 {
		t.state.misused()
	}
	return State{t, t.state.visit}
}

func (k *keyed) misused() {
	if !k.declared {
		panic("the bolt uses state, and needs Stateful: true")
	}
	panic("state was used away from its key: use it in Execute, or inside a loop over Keys")
}

// Get reads a cell. One that has no value reads as the zero of every type; see
// [Value.Exists]. Reading a value as another type rejects the current tuple, or
// in a loop over Keys stops the instance. The Value is valid as long as s.
func (s State) Get(name string) Value {
	k := &s.task.state
	if s.visit != k.visit {
		k.misused()
	}
	cells := &k.cells
	if k.readIn != s.visit {
		k.readIn, cells.data = s.visit, cells.data[:0]
		cells.first++
	}
	var data []byte
	for size := smallCell; ; {
		if cap(cells.data)-len(cells.data) < size {
			// Values that were read already keep the old buffer.
			cells.data = make([]byte, 0, max(size, minCells, min(2*cap(cells.data), maxCells)))
		}
		free := cells.data[len(cells.data):cap(cells.data)]
		if size = int(s.task.stateGet(name, free)); size == 0 {
			break
		}
		if size <= len(free) {
			data, cells.data = free[:size], cells.data[:len(cells.data)+size]
			break
		}
	}
	return Value{tuple: Tuple{batch: cells, id: cells.first}, data: data, field: name}
}

// Put sets the cell that the field names, for ever.
func (s State) Put(cell Field) { s.write(&cell, 0) }

// PutFor sets the cell that the field names until ttl has passed, by the host's
// clock. If ttl is not above 0, it deletes the cell.
func (s State) PutFor(ttl time.Duration, cell Field) {
	if ttl <= 0 {
		s.Delete(cell.key())
		return
	}
	s.write(&cell, int64((ttl-1)/time.Millisecond)+1)
}

// Delete removes a cell. A key is gone with its last cell.
func (s State) Delete(name string) { s.put(name, nil, 0) }

func (s State) write(cell *Field, ttl int64) {
	k := &s.task.state
	k.scratch = appendValue(k.scratch[:0], cell)
	s.put(cell.key(), k.scratch, ttl)
}

func (s State) put(name string, value []byte, ttl int64) {
	t := s.task
	if s.visit != t.state.visit {
		t.state.misused()
	}
	t.out.wrote = s.visit
	t.statePut(name, value, ttl)
}

func (t *Task) walk(yield func(Tuple, State) bool) {
	k := &t.state
	if !k.declared {
		k.misused()
	}
	if k.visit != 0 {
		panic("Keys is for Tick, Drain and Finish, one loop at a time")
	}
	defer func() { k.visit = 0 }()
	for first := int32(abi.FirstKey); ; first = abi.NextKey {
		room := k.scratch[:cap(k.scratch)]
		size := int(t.stateNext(first, room))
		// A key that did not fit may expire before it is asked for again.
		for size > len(room) {
			room = make([]byte, max(size, smallCell))
			k.scratch, size = room, int(t.stateNext(first, room))
		}
		if size == 0 {
			return
		}
		k.steps++
		k.visit = firstStep + k.steps
		if !yield(standalone(append([]byte(nil), room[:size]...), "key "), State{t, k.visit}) {
			return
		}
	}
}
