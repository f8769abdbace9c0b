package engine

import (
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"github.com/shamal-stream/shamal/internal/component"
)

// A root id has its owner's task number in the top bits, so that any worker can
// tell where to send an ack.
const (
	sequenceBits = 52
	sequenceMask = tracedBit - 1
	maxTasks     = 1 << (64 - sequenceBits)
)

func ownerOf(root uint64) int { return int(root >> sequenceBits) }

// edge ties a tuple to one tree. In a report, id is what to XOR into the tree.
type edge struct{ root, id uint64 }

const edgeSize, stampSize = 16, 16

// batch is tuples from one input, on their way to one task.
type batch struct {
	task, input int
	data        []byte
	ends        []uint32
	// Tuple i has the edges up to edgeEnds[i]: none if it is untracked.
	edges    []edge
	edgeEnds []uint32
	// stamps has one for each tuple, or none.
	stamps []component.Stamp

	// peer and receipt say whose credit it uses; peer is localPeer for this worker's.
	peer    int
	receipt uint64
	credit  int
}

const localPeer = -1

var batches = sync.Pool{New: func() any { return new(batch) }}

func newBatch(task, input int) *batch {
	b := batches.Get().(*batch)
	b.task, b.input, b.peer, b.receipt, b.credit = task, input, localPeer, 0, 0
	b.warm()
	b.empty()
	return b
}

func (b *batch) recycle() {
	// One huge tuple must not pin its memory for good.
	if cap(b.data) > maxBulkWindow || cap(b.edges) > maxBulkWindow/edgeSize {
		return
	}
	batches.Put(b)
}

func (b *batch) empty() {
	b.data, b.ends, b.edges, b.edgeEnds, b.stamps = b.data[:0], b.ends[:0], b.edges[:0], b.edgeEnds[:0], b.stamps[:0]
}

// add appends a tuple, whose edges have been appended to b.edges already.
func (b *batch) add(tuple []byte) {
	b.data = append(b.data, tuple...)
	b.ends = append(b.ends, uint32(len(b.data)))
	b.edgeEnds = append(b.edgeEnds, uint32(len(b.edges)))
}

func (b *batch) len() int { return len(b.ends) }

func (b *batch) size() int {
	return len(b.data) + 8*len(b.ends) + edgeSize*len(b.edges) + stampSize*len(b.stamps)
}

func startOf(ends []uint32, i int) uint32 {
	if i == 0 {
		return 0
	}
	return ends[i-1]
}

func (b *batch) absorb(other *batch) {
	for i, end := range other.ends {
		b.ends = append(b.ends, uint32(len(b.data))+end)
		b.edgeEnds = append(b.edgeEnds, uint32(len(b.edges))+other.edgeEnds[i])
	}
	b.data = append(b.data, other.data...)
	b.edges = append(b.edges, other.edges...)
	b.stamps = append(b.stamps, other.stamps...)
	b.credit += other.credit
}

var (
	little      = binary.LittleEndian
	errBadFrame = errors.New("malformed frame")
)

// appendHead writes all of a data frame but b.data, which follows it:
// input, tuple count and edge count, each tuple's two ends, the edges, and the
// stamps if the input's top bit is set.
// The transport's version covers this layout and that of control frames.
func (b *batch) appendHead(dst []byte) []byte {
	dst = little.AppendUint32(dst, uint32(b.input)|uint32(flag(len(b.stamps) > 0))<<31)
	dst = little.AppendUint32(dst, uint32(len(b.ends)))
	dst = little.AppendUint32(dst, uint32(len(b.edges)))
	for i, end := range b.ends {
		dst = little.AppendUint64(dst, uint64(end)|uint64(b.edgeEnds[i])<<32)
	}
	dst = appendEdges(dst, b.edges)
	for _, s := range b.stamps {
		dst = little.AppendUint64(little.AppendUint64(dst, uint64(s.Time)), uint64(s.Watermark))
	}
	return dst
}

func appendEdges(dst []byte, edges []edge) []byte {
	for _, e := range edges {
		dst = little.AppendUint64(little.AppendUint64(dst, e.root), e.id)
	}
	return dst
}

func readEdge(from []byte) edge { return edge{little.Uint64(from), little.Uint64(from[8:])} }

// decode fills an empty batch from a data frame of a topology with that many tasks.
func (b *batch) decode(frame []byte, tasks int) error {
	const fixed = 12
	if len(frame) < fixed {
		return errBadFrame
	}
	count, edges := int(little.Uint32(frame[4:])), int(little.Uint32(frame[8:]))
	edgesAt := fixed + 8*count
	stampsAt := edgesAt + edgeSize*edges
	dataAt := stampsAt + stampSize*count*int(frame[3]>>7)
	if count == 0 || dataAt > len(frame) {
		return errBadFrame
	}
	b.input, b.credit = int(little.Uint32(frame)&^(1<<31)), len(frame)
	b.ends, b.edgeEnds = slices.Grow(b.ends, count), slices.Grow(b.edgeEnds, count)
	var end, edgeEnd uint32
	for at := fixed; at < edgesAt; at += 8 {
		nextEnd, nextEdgeEnd := little.Uint32(frame[at:]), little.Uint32(frame[at+4:])
		if nextEnd <= end || nextEdgeEnd < edgeEnd {
			return errBadFrame
		}
		end, edgeEnd = nextEnd, nextEdgeEnd
		b.ends, b.edgeEnds = append(b.ends, end), append(b.edgeEnds, edgeEnd)
	}
	if int(end) != len(frame)-dataAt || int(edgeEnd) != edges {
		return errBadFrame
	}
	for at := edgesAt; at < stampsAt; at += edgeSize {
		e := readEdge(frame[at:])
		if ownerOf(e.root) >= tasks {
			return errBadFrame
		}
		b.edges = append(b.edges, e)
	}
	for at := stampsAt; at < dataAt; at += stampSize {
		b.stamps = append(b.stamps, component.Stamp{Time: int64(little.Uint64(frame[at:])), Watermark: int64(little.Uint64(frame[at+8:]))})
	}
	b.data = append(b.data, frame[dataAt:]...)
	return nil
}
