package engine

// A message is launched on one core and settled on another, and a batch is filled on one and read on another.
// Used one by one, each of their cache lines waits its turn to cross over. Touched in a tight loop, they cross together.

// warmAhead is how many messages, or entries of a ledger, are fetched together.
const warmAhead = 64

// warmSpare readies the next spare messages to be written, once for each warmAhead of them.
func (l *launcher) warmSpare() {
	if len(l.spare) == 0 || len(l.spare)%warmAhead != 0 {
		return
	}
	for _, m := range l.spare[len(l.spare)-warmAhead:] {
		clear(m.bytes)
		m.bytes, m.id, m.edges, m.badInput = m.bytes[:0], 0, 0, false // One field in each line.
	}
}

// warmAcked readies messages to be settled.
func (s *shard) warmAcked(acked []*message) {
	for _, m := range acked {
		s.warmed += m.tupleSize + int(m.instance) + int(m.launched)
	}
}

// warm readies as much of a used batch to be written as was filled before.
func (b *batch) warm() {
	clear(b.data)
	clear(b.ends)
	clear(b.edges)
	clear(b.edgeEnds)
}
