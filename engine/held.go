package engine

import (
	"fmt"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

// heldTuples are those that a rich bolt has kept past the call that gave them.
type heldTuples struct {
	call  heldCall
	byID  map[component.ID]*heldTuple
	spare []*heldTuple
	// settled are the ids in byID that have been settled since the last flush.
	settled []component.ID
	// acked has when each of those that were acked was given.
	acked []time.Time
	// edges counts those of all the tuples in byID.
	edges int

	// Tuples that timed out, and untracked ones, are not remembered one by one:
	// a bolt that never acks would fill memory. These mark the ids that may be such.
	lastTimedOut, lastUntracked component.ID
	// untracked counts the untracked tuples that are still unsettled.
	untracked int64
}

type heldTuple struct {
	anchor
	id component.ID
	// since is the executor's age when the tuple was given or last extended.
	since uint32
	stamp component.Stamp
	// given is when its call began.
	given time.Time
}

func (t *boltTask) hold(id component.ID, from *anchor, given time.Time) {
	held := &t.held
	if len(from.edges) == 0 {
		held.lastUntracked = id
		held.untracked++
		return
	}
	var h *heldTuple
	if last := len(held.spare) - 1; last >= 0 {
		h, held.spare = held.spare[last], held.spare[:last]
	} else {
		h = new(heldTuple)
	}
	h.edges = append(h.edges[:0], from.edges...)
	h.children, h.settled, h.spoiled, h.spoiledBy = from.children, false, from.spoiled, from.spoiledBy
	if h.id, h.since, h.given = id, t.executor.age, given; t.node.timed {
		h.stamp = t.input.Stamps[id-t.call.first]
	}
	if held.byID == nil {
		held.byID = map[component.ID]*heldTuple{}
	}
	held.byID[id] = h
	held.edges += len(h.edges)
	for _, e := range h.edges {
		t.executor.newlyHeld = append(t.executor.newlyHeld, e.root)
	}
}

func (held *heldTuples) remove(id component.ID) {
	if h := held.byID[id]; h != nil {
		delete(held.byID, id)
		held.edges -= len(h.edges)
		held.spare = append(held.spare, h)
	}
}

func (held *heldTuples) removeSettled() {
	for _, id := range held.settled {
		held.remove(id)
	}
	held.settled = held.settled[:0]
}

func (held *heldTuples) removeIf(drop func(*heldTuple) bool) {
	held.removeSettled()
	for id, h := range held.byID {
		if drop(h) {
			held.remove(id)
		}
	}
}

func (held *heldTuples) mayHaveDropped(id component.ID) bool {
	return id != 0 && id <= max(held.lastTimedOut, held.lastUntracked)
}

func (held *heldTuples) appendRoots(roots []uint64) []uint64 {
	for _, h := range held.byID {
		for _, e := range h.edges {
			roots = append(roots, e.root)
		}
	}
	return held.call.appendRoots(roots)
}

// timeOutHeld fails what the bolt has held for longer than message_timeout, in its name.
func (t *boltTask) timeOutHeld() error {
	if t.splitHeldCall(); len(t.held.byID) == 0 {
		return nil
	}
	f := t.failure(component.Timeout, fmt.Sprintf(
		"%s held a tuple for over %s (message_timeout) and did not ack, fail or extend it", t.node, t.worker.topology.MessageTimeout))
	t.held.removeIf(func(h *heldTuple) bool {
		if t.executor.age-h.since <= ticksPerTimeout {
			return false
		}
		t.failAnchor(&h.anchor, f)
		t.held.lastTimedOut = max(t.held.lastTimedOut, h.id)
		return true
	})
	return t.Flush()
}
