package wasmhost

import (
	"bytes"
	"math"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// cells is a guest's place in its task's state, during one call.
type cells struct {
	// key starts with the current key's keySize bytes, of which there are none if it has none.
	key     []byte
	keySize int
	// tuple is the one of the batch whose key that is.
	tuple uint32
	// ahead are the next keys of a walk, read a few at a time, and shown the first as a tuple.
	ahead [][]byte
	shown []byte
	// walked says that the walk has passed the last key.
	walked bool
	// furthest is the greatest key that this call has reached.
	furthest []byte
	// cost is the work done since the deadline was last looked at.
	cost time.Duration
}

const (
	costPerStateCall = time.Microsecond
	// keyAt is where tuple.AppendKey's bytes start, after the group and the tag.
	keyAt     = 3
	keysAhead = 256
)

func (c *cells) reset() { c.keySize, c.ahead, c.walked = 0, nil, false }

func (g *abiGuest) state() component.State {
	if g.task.State == nil {
		stop(violation(`it used state in %v without declaring that it keeps any; mark the bolt as stateful ("state": true in its description)`, g.call))
	}
	return g.task.State
}

// spend looks at the deadline now and then, since the guest's fuel does not count the host's work.
func (g *abiGuest) spend(size int) {
	if g.cells.cost += costPerStateCall + time.Duration(size)*costPerByte; g.cells.cost > checkEvery {
		g.cells.cost = 0
		g.Check()
	}
}

// begin may wait for a checkpoint, which is not the guest's time.
func (g *abiGuest) begin(id component.ID) {
	began := g.watch.mark()
	stopIf(g.state().Begin(id))
	g.watch.excuse(began, costPerStateCall)
}

// cell returns the key of one of the current key's cells.
func (g *abiGuest) cell(name []byte) []byte {
	c := &g.cells
	if position := g.watch.position; position != nil && (c.keySize == 0 || le.Uint32(position) != c.tuple) {
		g.enterTuple(le.Uint32(position))
	}
	if c.keySize == 0 {
		g.state()
		stop(violation("it used state in %v with no current key; state belongs to the tuple that is being executed, or to the key that a walk has reached", g.call))
	}
	if len(name) > component.MaxStateKeySize {
		stop(violation("the name of a cell has %d bytes, and with its key may have %d", len(name), component.MaxStateKeySize))
	}
	c.key = append(c.key[:c.keySize], name...)
	return c.key
}

func (g *abiGuest) enterTuple(position uint32) {
	if int(position) >= g.batch.Len() {
		stop(violation("its position is %d, in a batch of %d tuples", position, g.batch.Len()))
	}
	g.watch.readPosition()
	g.begin(g.batch.ID(int(position)))
	c, t, fields := &g.cells, g.batch.Tuple(int(position)), g.task.Keys[g.batch.Source]
	var missing int
	if c.key, missing = component.AppendCellKey(c.key[:0], t, fields); missing >= 0 {
		stop(violation("its tuple lacks the field %q of its key", fields[missing]))
	}
	c.keySize, c.tuple = len(c.key), position
}

func (in *instance) importStateGet(stack []uint64) {
	g, to := in.abi, in.span("state_get", stack[2], stack[3])
	key := g.cell(in.span("state_get", stack[0], stack[1]))
	value, err := g.task.State.Get(key)
	if stopIf(err); len(value) <= len(to) {
		copy(to, value)
	}
	stack[0] = uint64(len(value))
	g.spend(len(key) + len(value))
}

func (in *instance) importStatePut(stack []uint64) {
	g, value, ttl := in.abi, in.span("state_put", stack[2], stack[3]), int64(stack[4])
	key := g.cell(in.span("state_put", stack[0], stack[1]))
	var expires int64
	switch {
	case ttl < 0:
		stop(violation("it gave a cell %d ms to live", ttl))
	case ttl > 0:
		expires = wallClock(in.lifetime).UnixMilli() + min(ttl, math.MaxInt64/2)
	}
	if len(value) == 0 {
		stopIf(g.task.State.Delete(key))
	} else if err := tuple.CheckValue(value); err != nil {
		stop(violation("it put a value that is not one msgpack value in its state: %v", err))
	} else {
		stopIf(g.task.State.Put(key, value, expires))
	}
	g.spend(len(key) + len(value))
}

func (in *instance) importStateNext(stack []uint64) {
	g, to, c := in.abi, in.span("state_next", stack[1], stack[2]), &in.abi.cells
	state := g.state()
	if g.call != callTick && g.call != callDrain && g.call != callFinish {
		stop(violation("it walked its keys in %v, and may do so only in tick, drain and finish", g.call))
	}
	if uint32(stack[0]) != 0 {
		c.reset()
	}
	if len(c.ahead) == 0 && !c.walked {
		g.readAhead(state)
	}
	if stack[0] = 0; len(c.ahead) == 0 {
		c.keySize, c.walked = 0, true
		return
	}
	next := c.ahead[0]
	c.shown = tuple.AppendMapHeader(c.shown[:0], len(g.task.Keys[0]))
	names := g.task.Keys[0]
	for value := range tuple.Items(next[keyAt:]) {
		if len(names) > 0 {
			c.shown, names = append(tuple.AppendString(c.shown, names[0]), value...), names[1:]
		}
	}
	if stack[0] = uint64(len(c.shown)); len(c.shown) <= len(to) {
		copy(to, c.shown)
		// Only a key that is further on is progress, so that walking again cannot earn time for ever.
		if bytes.Compare(next, c.furthest) > 0 {
			c.furthest = next
			g.watch.progress()
		}
		g.begin(0)
		c.key, c.keySize, c.ahead = append(c.key[:0], next...), len(next), c.ahead[1:]
	}
	g.spend(len(next))
}

// readAhead reads the keys after the current one. It leaves out those of
// another shape, which an earlier version with another grouping wrote.
func (g *abiGuest) readAhead(state component.State) {
	c := &g.cells
	from, to := state.Groups()
	start, last := component.AppendGroup(nil, from), c.key[:c.keySize]
	if len(last) > 0 {
		start = last
	}
	shape := tuple.AppendArrayHeader([]byte{component.CellTag}, len(g.task.Keys[0]))
	began := g.watch.mark()
	stopIf(state.Scan(start, component.AppendGroup(nil, to), func(cell, _ []byte) bool {
		if bytes.HasPrefix(cell[keyAt-1:], shape) && (len(last) == 0 || !bytes.HasPrefix(cell, last)) {
			last = bytes.Clone(cell[:keyAt+max(0, tuple.ValueSize(cell[keyAt:]))])
			c.ahead = append(c.ahead, last)
		}
		return len(c.ahead) < keysAhead
	}))
	// A walk that starts again is the guest's own doing, and the rest is the disk's.
	if len(c.ahead) > 0 && bytes.Compare(c.ahead[len(c.ahead)-1], c.furthest) > 0 {
		g.watch.excuse(began, costPerStateCall)
	}
	g.Check()
}
