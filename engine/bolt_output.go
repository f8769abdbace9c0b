package engine

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

// find returns a tuple of this call, settled or not, or one held from earlier.
func (t *boltTask) find(id component.ID) *anchor {
	if i := uint64(id - t.call.first); i < uint64(len(t.call.window)) {
		return &t.call.window[i]
	}
	if c := &t.held.call; c.has(id) {
		return &c.tuples[id-c.first]
	}
	if h := t.held.byID[id]; h != nil {
		return &h.anchor
	}
	return nil
}

func (t *boltTask) Emit(stream, task int, anchors []component.ID, tuple []byte) error {
	if t.rooting == rootingAll || t.rooting == rootingUnanchored && len(anchors) == 0 {
		return t.emitResult(stream, task, tuple)
	}
	if t.node.timed {
		t.inherit(anchors)
	}
	emitter := t.executor.emitter
	to, err := emitter.destinations(stream, task, tuple)
	if err != nil {
		return t.refuse(anchors, err)
	}
	var only *anchor
	if len(anchors) == 1 {
		only = t.find(anchors[0])
	}
	switch {
	case only == nil || only.settled || len(only.edges) > 1:
		if !t.stageAnchored(to, anchors, tuple) {
			return nil
		}
	case len(only.edges) == 1:
		only.children ^= emitter.stageInTree(to, tuple, only.edges[0].root)
	default:
		only.hasChildren = true
		emitter.stageUntracked(to, tuple)
	}
	if t.tally.emitted++; len(t.hops) > 0 {
		t.traceEmit(anchors, to)
	}
	if emitter.full() {
		return t.Flush()
	}
	return nil
}

// stageAnchored stages a tuple with any number of anchors, each in any number of trees.
func (t *boltTask) stageAnchored(to []*outbox, ids []component.ID, tuple []byte) (sent bool) {
	t.anchors = t.anchors[:0]
	t.call.unanchored = t.call.unanchored || len(ids) == 0
	for _, id := range ids {
		switch a := t.find(id); {
		case a != nil && !a.settled:
			if a.hasChildren = true; len(a.edges) > 0 {
				t.anchors = append(t.anchors, a)
			}
		case a != nil || !t.held.mayHaveDropped(id):
			// Sending it anyway would quietly make it at most once.
			t.failTrees(ids, component.Error, "anchored a tuple to one that it had already acked or failed; emit first, then ack")
			return false
		}
	}
	emitter := t.executor.emitter
	for _, box := range to {
		edges := t.edges[:0]
		for _, a := range t.anchors {
			id := emitter.newEdgeID()
			a.children ^= id
			for _, e := range a.edges {
				edges = append(edges, edge{e.root, id})
			}
		}
		if len(t.anchors) > 1 {
			edges = mergeByRoot(edges)
		}
		if cap(edges) > cap(t.edges) {
			t.edges = edges
		}
		emitter.stage(box, tuple, edges)
	}
	return true
}

// mergeByRoot leaves one edge for each tree. With two, an ack would XOR the
// tuple's children in twice, and they would cancel.
func mergeByRoot(edges []edge) []edge {
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(a.root, b.root) })
	merged := edges[:1]
	for _, e := range edges[1:] {
		if last := &merged[len(merged)-1]; last.root == e.root {
			last.id ^= e.id
		} else {
			merged = append(merged, e)
		}
	}
	return merged
}

func (t *boltTask) refuse(anchors []component.ID, err error) error {
	if !errors.As(err, new(refusal)) {
		return err
	}
	t.failTrees(anchors, component.Reject, err.Error())
	return nil
}

// failTrees fails the trees of an emit that was dropped. The anchors stay the bolt's to settle.
func (t *boltTask) failTrees(anchors []component.ID, cause component.Cause, reason string) {
	t.logTrouble("dropped an emit", reason)
	var edges []edge
	for _, id := range anchors {
		if a := t.find(id); a != nil {
			edges = append(edges, a.edges...)
			a.spoiled, a.spoiledBy = true, cause
		}
	}
	if len(edges) > 0 {
		f := t.failure(cause, reason)
		t.endHops(edges, &f)
		t.failEdges(mergeByRoot(edges), f)
	}
}

func (t *boltTask) Extend(id component.ID) bool {
	t.splitHeldCall()
	if h := t.held.byID[id]; h != nil {
		h.since = t.executor.age
	}
	a := t.find(id)
	return a != nil && !a.settled
}

// Flush sends reports before tuples, so that acks never wait for credit. That
// is safe: a parent's ack opens its children's edges.
func (t *boltTask) Flush() error {
	t.publishTally()
	if t.held.removeSettled(); t.state != nil {
		t.state.flush()
	}
	t.executor.reports.flush()
	if t.roots != nil {
		if err := t.roots.flush(); err != nil {
			return err
		}
	}
	return t.executor.emitter.flush()
}

func (t *boltTask) publishTally() {
	if t.tally.acked > 0 {
		now := time.Now()
		t.meter.mu.Lock()
		t.meter.process.Observe(now.Sub(t.call.began), t.tally.acked-int64(len(t.held.acked))-t.held.call.acked)
		t.meter.process.Observe(now.Sub(t.held.call.given), t.held.call.acked)
		for _, given := range t.held.acked {
			t.meter.process.Observe(now.Sub(given), 1)
		}
		t.meter.mu.Unlock()
		t.held.acked, t.held.call.acked = t.held.acked[:0], 0
	}
	t.totals.executed.Add(t.tally.executed)
	t.totals.emitted.Add(t.tally.emitted)
	t.totals.acked.Add(t.tally.acked)
	t.tally.executed, t.tally.emitted, t.tally.acked = 0, 0, 0
}
