// Package acker is the XOR ledger that tells when a tuple tree is complete.
//
// Every edge of a tree has a random 64-bit id, which is XORed into the tree's
// entry twice: when the edge is made, and when its tuple is acked. The entry is
// zero when no edge is open, whatever the tree's size and the order of events.
//
// The ledger is a state machine. It has no I/O, goroutines or clock, and knows
// nothing of tuples or topologies.
package acker

// Outcome is the state of a tree after an event.
type Outcome uint8

// A tree is Acked or Failed by exactly one event, and then forgotten.
const (
	Pending Outcome = iota
	Acked
	Failed
)

// Ledger tracks trees by root id, and hands back each one's message of type M
// with its verdict. The zero value is ready, and one goroutine at a time may use it.
type Ledger[M any] struct {
	trees table[M]
	now   uint32
	// warmed keeps the compiler from dropping the reads of Warm.
	warmed state
}

// Len is the number of entries, those of stray acks included.
func (l *Ledger[M]) Len() int { return l.trees.used }

// Warm brings a root's entry into the processor's cache, and changes nothing. Warming
// a few dozen before using them lets their misses overlap, where each use would wait for its own.
func (l *Ledger[M]) Warm(root uint64) {
	if t := &l.trees; len(t.slots) > 0 {
		l.warmed += t.slots[t.home(root)].state
	}
}

// Init starts a tree whose first edges XOR to edges. Acks and fails may have
// come before it, so it can end the tree too. A root id must not be used twice.
func (l *Ledger[M]) Init(root, edges uint64, message M) Outcome {
	at := l.trees.find(root, l.now)
	tree := &l.trees.slots[at]
	tree.xor ^= edges
	switch {
	case tree.state == failedEarly:
		l.trees.remove(at)
		return Failed
	case tree.xor == 0:
		l.trees.remove(at)
		return Acked
	}
	tree.state, tree.message, tree.renewed = open, message, l.now
	return Pending
}

// Ack takes the XOR of an acked tuple's edge and of its children's edges, or of
// many such. The message is valid unless the outcome is Pending.
func (l *Ledger[M]) Ack(root, edges uint64) (message M, _ Outcome) {
	at := l.trees.find(root, l.now)
	tree := &l.trees.slots[at]
	tree.xor ^= edges
	// An ack is a sign of life. Without this, a tree that is between two holders
	// whenever they renew would expire while it makes progress.
	tree.renewed = l.now
	if tree.xor != 0 || tree.state != open {
		return message, Pending
	}
	return l.trees.remove(at), Acked
}

// Fail ends a tree. The outcome is Pending if its Init has not come.
func (l *Ledger[M]) Fail(root uint64) (message M, _ Outcome) {
	at := l.trees.find(root, l.now)
	if tree := &l.trees.slots[at]; tree.state != open {
		tree.state = failedEarly
		return message, Pending
	}
	return l.trees.remove(at), Failed
}

// Renew starts a tree's age again, if it is open.
func (l *Ledger[M]) Renew(root uint64) {
	if tree := l.trees.lookup(root); tree != nil && tree.state == open {
		tree.renewed = l.now
	}
}

// Tick ages every entry by one, and drops those older than maxAge ticks. It
// calls expired, which must not use the ledger, for each open tree among them.
func (l *Ledger[M]) Tick(maxAge uint32, expired func(M)) {
	l.now++
	l.trees.removeIf(func(tree *entry[M]) bool {
		if l.now-tree.renewed <= maxAge {
			return false
		}
		if tree.state == open {
			expired(tree.message)
		}
		return true
	})
}

// FailAll ends every open tree. It calls failed, which must not use the ledger, for each.
func (l *Ledger[M]) FailAll(failed func(M)) {
	l.trees.removeIf(func(tree *entry[M]) bool {
		if tree.state == open {
			failed(tree.message)
		}
		return tree.state == open
	})
}
