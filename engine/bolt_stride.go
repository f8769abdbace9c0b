package engine

import (
	"math"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

const (
	firstStride = 8
	maxStride   = 1 << 13
	// maxCallSize bounds what a guest must copy in, unless one tuple is larger.
	maxCallSize = 128 << 10
	// A call's results wait for its end, and so do ticks, so calls are kept about this long.
	callTime = 10 * time.Millisecond
	// waitTime is the same for a call that waits for requests, on top of its slowest one.
	waitTime = 250 * time.Millisecond
	// maxWaitingStride is twice what an SDK keeps in flight. More would gain
	// nothing, and make one call very long when a quick server turns slow.
	maxWaitingStride = 128
)

func (t *boltTask) callEnd(b *batch, from int) int {
	if t.node.definition.WholeBatches {
		return b.len()
	}
	fitting, _ := slices.BinarySearch(b.ends[from:], startOf(b.ends, from)+maxCallSize)
	return from + max(1, min(t.stride, fitting))
}

// resize sizes the next call by the last. Fewer tuples would not make its slowest
// request quicker, so that much time is allowed, for work and for waiting alike.
func (t *boltTask) resize(count int, took time.Duration) {
	var wait component.Wait
	if waiter, ok := t.bolt.(component.Waiter); ok {
		wait = waiter.Waited()
	}
	slowest := min(wait.Longest, wait.Total)
	work, workTime := took-wait.Total, max(callTime, min(slowest, waitTime))
	switch {
	case work > 2*workTime:
		t.stride = max(1, int(time.Duration(count)*workTime/work))
	case took > 2*(slowest+waitTime):
		t.stride = max(1, int(time.Duration(count)*(slowest+waitTime)/took))
	case count == t.stride && work < workTime/2 && took < slowest+waitTime/2:
		t.stride = min(2*t.stride, maxStride)
	}
	if t.waits = t.waits || wait.Total > 0; t.waits {
		t.stride = min(t.stride, maxWaitingStride)
	}
}

const asManyAsFit = math.MaxInt

// gather moves queued tuples of the same task and input into b, the active batch,
// until it has enough. Joining on arrival stops wherever two senders take turns,
// and a bolt that waits would pay a round trip for each turn. The emptied batches
// keep their place and their credit, which is released in its turn.
func (in *inbox) gather(b *batch, enough int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	credit := b.credit
	for _, d := range in.queue[in.head:] {
		if d.marker != noMarker || b.len() >= enough || enough == asManyAsFit && b.size()+d.batch.size() > in.window/2 {
			break
		}
		if other := d.batch; other.task == b.task && other.input == b.input {
			b.absorb(other)
			other.empty()
		}
	}
	b.credit = credit
}
