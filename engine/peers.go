package engine

import (
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/component"
)

// The first byte of a control frame. Components are named by a 16-bit index.
const (
	// failuresFrame is a row of: root, component, cause, shared, reason size, task, reason.
	failuresFrame = iota + 1
	// acksFrame is a row of: root, XOR.
	acksFrame
	// renewalsFrame is a row of roots.
	renewalsFrame
	// drainFrame is a component.
	drainFrame
	// endFrame is a component, and whether its tasks there reached the end of input.
	endFrame
	// lostFrame says that the sender lost a connection, and with it any tree's tuples.
	lostFrame
	// readyFrame says that the sender has opened all its tasks.
	readyFrame
	// markFrame is a component, its watermark there, and whether that is idle.
	markFrame
)

const (
	failureHeadSize = 16
	// Rows are cut into frames, so that none comes near the transport's limit.
	rowsPerFrame     = 4096
	failuresPerFrame = 64
)

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// sendReport sends failures first, as a shard applies them. It returns its buffer for reuse.
func (w *Worker) sendReport(peer int, news *report, frame []byte) []byte {
	for failures := range slices.Chunk(news.failures, failuresPerFrame) {
		frame = append(frame[:0], failuresFrame)
		for _, f := range failures {
			frame = little.AppendUint16(little.AppendUint64(frame, f.root), uint16(f.by.index))
			frame = little.AppendUint16(append(frame, byte(f.cause), flag(f.shared)), uint16(len(f.reason)))
			frame = append(little.AppendUint16(frame, uint16(f.task)), f.reason...)
		}
		w.links().Control(peer, frame)
	}
	for acks := range slices.Chunk(news.acks, rowsPerFrame) {
		frame = appendEdges(append(frame[:0], acksFrame), acks)
		w.links().Control(peer, frame)
	}
	for roots := range slices.Chunk(news.renewals, rowsPerFrame) {
		frame = append(frame[:0], renewalsFrame)
		for _, root := range roots {
			frame = little.AppendUint64(frame, root)
		}
		w.links().Control(peer, frame)
	}
	return frame
}

// Data takes a frame that a peer gave to Links.Send. It never blocks.
func (w *Worker) Data(peer, task int, payload []byte, receipt uint64) error {
	if task < 0 || task >= len(w.inboxes) || w.inboxes[task] == nil {
		return fmt.Errorf("worker %d sent tuples for task %d, which is not a bolt's on this worker", peer, task)
	}
	b := newBatch(task, 0)
	if err := b.decode(payload, len(w.plan.tasks)); err != nil {
		return err
	}
	if n := w.plan.tasks[task].node; b.input >= len(n.Inputs) || n.stamped() != (len(b.stamps) > 0) {
		return errBadFrame
	}
	b.peer, b.receipt = peer, receipt
	return w.inboxes[task].put(b)
}

// Control takes a frame that a peer gave to Links.Control. Calls for one peer must not overlap.
func (w *Worker) Control(peer int, payload []byte) error {
	if len(payload) == 0 {
		return errBadFrame
	}
	kind, body := payload[0], payload[1:]
	switch {
	case kind == failuresFrame || kind == acksFrame || kind == renewalsFrame:
		news := w.peerReports[peer]
		defer news.flush()
		return w.readRows(news, kind, body)
	case kind == drainFrame && len(body) == 2 && w.nodeAt(body) != nil:
		w.markers.drainArrived(w.nodeAt(body))
	case kind == endFrame && len(body) == 3 && w.nodeAt(body) != nil:
		w.markers.endArrived(w.nodeAt(body), peer, body[2] == 1)
	case kind == readyFrame:
		w.readiness.set(peer, true)
		w.watermarks.repeat(peer)
	case kind == markFrame && len(body) == 11 && w.nodeAt(body) != nil:
		w.watermarks.arrived(w.nodeAt(body), peer, mark{int64(little.Uint64(body[2:])), body[10] == 1})
	case kind == lostFrame:
		w.replayAll(fmt.Sprintf("worker %d lost a connection", peer))
	default:
		return errBadFrame
	}
	return nil
}

func (w *Worker) nodeAt(field []byte) *node {
	if index := int(little.Uint16(field)); index < len(w.plan.nodes) {
		return w.plan.nodes[index]
	}
	return nil
}

func (w *Worker) readRows(news *reports, kind byte, rows []byte) error {
	for len(rows) > 0 {
		if len(rows) < 8 || !w.ownsRoot(little.Uint64(rows)) {
			return errBadFrame
		}
		root, size := little.Uint64(rows), 8
		switch {
		case kind == renewalsFrame:
			news.renew(root)
		case kind == acksFrame && len(rows) >= edgeSize:
			size = edgeSize
			news.ack(root, readEdge(rows).id)
		case kind == failuresFrame && len(rows) >= failureHeadSize:
			size = failureHeadSize + int(little.Uint16(rows[12:]))
			by, cause := w.nodeAt(rows[8:]), component.Cause(rows[10])
			if size > len(rows) || by == nil || cause > component.Lost {
				return errBadFrame
			}
			news.fail(root, failure{cause, rows[11] == 1, by, int(little.Uint16(rows[14:])), string(rows[failureHeadSize:size])})
		default:
			return errBadFrame
		}
		rows = rows[size:]
	}
	return nil
}

func (w *Worker) ownsRoot(root uint64) bool {
	return ownerOf(root) < len(w.plan.tasks) && w.plan.tasks[ownerOf(root)].worker == w.index
}

// Up says that a connection to a peer has been made.
func (w *Worker) Up(peer int) {
	w.connections.Add(1)
	// The peer may be a new process, which has not heard what has ended.
	w.markers.repeatEnds(peer)
	w.readiness.tell(peer)
}

// Down says that the connection to a peer has died. Nobody knows which trees had
// tuples on it, so every worker replays all that it has in flight.
func (w *Worker) Down(peer int) {
	w.readiness.set(peer, false)
	w.watermarks.lose(peer)
	w.replayAll(fmt.Sprintf("the connection to worker %d was lost", peer))
	for other := range w.topology.Workers {
		if other != peer && other != w.index {
			w.links().Control(other, []byte{lostFrame})
		}
	}
}

func (w *Worker) replayAll(reason string) {
	lost := 0
	w.eachShard(func(s *shard) { lost += s.loseAll(reason, w.connections.Load()) })
	if lost > 0 {
		w.log.Warn("replaying the messages in flight", zap.Int("count", lost), zap.String("reason", reason))
	}
}
