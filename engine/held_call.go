package engine

import (
	"slices"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

// heldCall keeps a Bulk bolt's last call whole. Such a bolt settles it during
// the next one, so its tuples seldom need a place of their own in heldTuples.
type heldCall struct {
	first  component.ID
	tuples []anchor
	edges  []edge
	given  time.Time
	// acked counts those since the last flush.
	acked int64
}

func (c *heldCall) has(id component.ID) bool { return uint64(id-c.first) < uint64(len(c.tuples)) }

func (c *heldCall) appendRoots(roots []uint64) []uint64 {
	for i := range c.tuples {
		if a := &c.tuples[i]; !a.settled {
			for _, e := range a.edges {
				roots = append(roots, e.root)
			}
		}
	}
	return roots
}

// holdCall keeps the call that has just ended, unless all of it is settled.
func (t *boltTask) holdCall(window []anchor) {
	t.splitHeldCall()
	if !slices.ContainsFunc(window, func(a anchor) bool { return !a.settled }) {
		return
	}
	c := &t.held.call
	c.first, c.given, c.tuples = t.call.first, t.call.began, append(c.tuples, window...)
	for i := range c.tuples {
		start := len(c.edges)
		c.edges = append(c.edges, c.tuples[i].edges...)
		c.tuples[i].edges = c.edges[start:]
	}
	t.executor.newlyHeld = c.appendRoots(t.executor.newlyHeld)
}

// splitHeldCall holds what is left of that call tuple by tuple.
func (t *boltTask) splitHeldCall() {
	c := &t.held.call
	if c.acked > 0 {
		t.publishTally()
	}
	for i := range c.tuples {
		if !c.tuples[i].settled {
			t.hold(c.first+component.ID(i), &c.tuples[i], c.given)
		}
	}
	c.tuples, c.edges = c.tuples[:0], c.edges[:0]
}
