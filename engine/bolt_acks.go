package engine

import (
	"fmt"

	"github.com/shamal-stream/shamal/internal/component"
)

func (t *boltTask) Ack(id component.ID) bool {
	a := t.find(id)
	if a == nil || a.settled {
		held := t.settledUnknown(id, a, "acked")
		t.tally.acked += int64(flag(held))
		return held
	}
	if a.settled = true; len(t.hops) > 0 {
		t.endHops(a.edges, nil)
	}
	if a.spoiled {
		t.totals.failed[a.spoiledBy].Add(1)
	} else {
		t.tally.acked++
		t.keepWrites(id)
		for _, e := range a.edges {
			t.ackEdge(edge{e.root, e.id ^ a.children})
		}
	}
	if t.held.call.has(id) {
		t.held.call.acked += int64(flag(!a.spoiled))
	} else if !t.inCall(id) {
		if t.letGo(id); !a.spoiled {
			t.held.acked = append(t.held.acked, t.held.byID[id].given)
		}
	}
	return true
}

// AckRun merges the acks of a tree's tuples, which mostly come together. It leaves all but the plain ones to Ack.
func (t *boltTask) AckRun(first component.ID, count int) (held bool) {
	var merged edge
	var plain int64
	var lastPlain component.ID
	traced := len(t.hops) > 0
	run := t.call.window[first-t.call.first:][:count]
	for i := range run {
		a, id := &run[i], first+component.ID(i)
		if a.settled || a.spoiled || len(a.edges) != 1 || traced && a.edges[0].root&tracedBit != 0 {
			held = t.Ack(id) || held
			continue
		}
		e := a.edges[0]
		if e.root != merged.root {
			if plain > 0 {
				t.ackEdge(merged)
			}
			merged = edge{root: e.root}
		}
		merged.id ^= e.id ^ a.children
		a.settled, plain, lastPlain = true, plain+1, id
	}
	if plain > 0 {
		t.tally.acked += plain
		t.keepWrites(lastPlain)
		t.ackEdge(merged)
	}
	return held || plain > 0
}

// keepWrites says that an acked tuple's writes to state must stand.
func (t *boltTask) keepWrites(id component.ID) {
	switch {
	case t.state == nil:
	case t.inCall(id):
		t.state.Acked(id)
	default:
		t.state.AckedEarlier()
	}
}

func (t *boltTask) ackEdge(e edge) {
	if t.state != nil {
		t.state.ack(e.root, e.id)
	} else {
		t.executor.reports.ack(e.root, e.id)
	}
}

func (t *boltTask) inCall(id component.ID) bool {
	return uint64(id-t.call.first) < uint64(len(t.call.window))
}

// letGo notes a held tuple as settled. It is forgotten at the next flush, so
// that an emit wrongly anchored to it before then can still fail its trees.
func (t *boltTask) letGo(id component.ID) {
	if !t.inCall(id) && !t.held.call.has(id) {
		t.held.settled = append(t.held.settled, id)
	}
}

func (t *boltTask) Fail(id component.ID, cause component.Cause, reason string) bool {
	a := t.find(id)
	if a == nil || a.settled {
		held := t.settledUnknown(id, a, "failed")
		t.totals.failed[cause].Add(int64(flag(held)))
		return held
	}
	if t.state != nil {
		t.state.Failed(id)
	}
	t.failAnchor(a, t.failure(cause, reason))
	t.letGo(id)
	return true
}

// settledUnknown deals with an ack or fail of a tuple that the task does not hold.
func (t *boltTask) settledUnknown(id component.ID, known *anchor, verb string) bool {
	if known != nil || !t.held.mayHaveDropped(id) {
		t.logTrouble("ignored an ack or fail", fmt.Sprintf("%s tuple %d, which it had already settled or was never given", verb, id))
		return false
	}
	if id <= t.held.lastTimedOut || t.held.untracked == 0 {
		return false
	}
	t.held.untracked--
	return true
}

func (t *boltTask) failAnchor(a *anchor, f failure) {
	a.settled = true
	t.totals.failed[f.cause].Add(1)
	t.endHops(a.edges, &f)
	if len(a.edges) == 0 {
		t.logTrouble("an untracked tuple failed, and will not be replayed", f.reason)
	}
	t.failEdges(a.edges, f)
}

func (t *boltTask) failEdges(edges []edge, f failure) {
	f.shared = f.shared || len(edges) > 1
	for _, e := range edges {
		t.executor.reports.fail(e.root, f)
	}
}
