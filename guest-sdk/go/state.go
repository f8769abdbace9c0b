package shamal

import (
	"iter"
	"math"
	"time"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"
)

const (
	// smallCell is the room that a read offers the host, so that most take one call.
	smallCell  = 256
	cellHeader = 6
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
	cells  *batch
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
	if k.readIn != s.visit {
		k.readIn, k.cells.data = s.visit, k.cells.data[:0]
		k.cells.first++
	}
	// The cell is kept as a tuple of one field, from which an error takes its name.
	header := cellHeader + len(name)
	for size := smallCell; ; {
		if cap(k.cells.data)-len(k.cells.data) < header+size {
			k.grow(header + size)
		}
		cells := k.cells
		start := len(cells.data)
		free := cells.data[start:cap(cells.data)]
		if size = int(s.task.stateGet(name, free[header:])); size == 0 {
			return Value{batch: cells, id: cells.first}
		}
		if header+size > len(free) {
			continue
		}
		// A map of one entry, and a string's widest header. Under WebAssembly, copy is dearer than this loop.
		free[0], free[1], free[2], free[3], free[4], free[5] = 0x81, 0xdb, byte(len(name)>>24), byte(len(name)>>16), byte(len(name)>>8), byte(len(name))
		for i := range len(name) {
			free[cellHeader+i] = name[i]
		}
		cells.data = cells.data[:start+header+size]
		return Value{batch: cells, id: cells.first, place: place{uint32(start), uint32(start + header)}}
	}
}

// grow leaves the old buffer to the values that were read into it.
func (k *keyed) grow(room int) {
	k.cells = &batch{ofCells: true, data: make([]byte, 0, max(room, minCells, min(2*cap(k.cells.data), maxCells)))}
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
func (s State) Delete(name string) { s.Put(field(name, formAbsent, nil, 0)) }

func (s State) write(cell *Field, ttl int64) {
	t := s.task
	if s.visit != t.state.visit {
		t.state.misused()
	}
	b := t.state.scratch[:0]
	// Each call is dear under WebAssembly, so the forms of a count are written here.
	switch n := cell.bits; {
	case cell.form() == formAbsent:
	case cell.form() != formInt || n > math.MaxUint32:
		b = appendValue(b, cell)
	case n < 0x80:
		b = append(b, byte(n))
	case n <= math.MaxUint8:
		b = append(b, 0xcc, byte(n))
	case n <= math.MaxUint16:
		b = append(b, 0xcd, byte(n>>8), byte(n))
	default:
		b = append(b, 0xce, byte(n>>24), byte(n>>16), byte(n>>8), byte(n))
	}
	t.state.scratch, t.out.wrote = b, s.visit
	t.statePut(cell.key(), b, ttl)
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
