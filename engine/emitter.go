package engine

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// refusal is why a well-formed tuple cannot be sent. Trying again would not
// help, and the instance that emitted it is sound.
type refusal string

func (r refusal) Error() string { return string(r) }

// emitter stages one goroutine's tuples by destination and sends them as batches.
type emitter struct {
	worker *Worker
	// routes has, for each stream, one for each subscriber.
	routes [][]*route
	filled []*outbox
	// staged is the size of what is in the filled outboxes.
	staged int
	// fullAt leaves room in a task's window for a second batch, so that the
	// sender and the receiver can work at once.
	fullAt       int
	maxTupleSize int
	random       uint64
	// meter is that of the task that is using it.
	meter *meter
	// stamp is that of the tuples that are staged next.
	stamp component.Stamp

	chosen []*outbox
	head   []byte
	parts  [2][]byte
}

// outbox gathers what one sender has for one input of one task.
type outbox struct {
	task, input int
	peer        int
	// inbox is nil if the task is on another worker.
	inbox   *inbox
	stamped bool
	batch   *batch
	chosen  uint64
}

func newEmitter(w *Worker, from *node) *emitter {
	e := &emitter{
		worker: w, routes: make([][]*route, len(from.subscribers)), random: rand.Uint64(), meter: new(meter),
		fullAt: w.budget.window / 2, maxTupleSize: w.maxTupleSize,
	}
	for stream, subscribers := range from.subscribers {
		for _, s := range subscribers {
			e.routes[stream] = append(e.routes[stream], newRoute(w, s))
		}
	}
	return e
}

// destinations validates a tuple and says where it goes, until the next call.
// An error is a refusal, or else the fault of a broken instance.
func (e *emitter) destinations(stream, task int, t []byte) (to []*outbox, err error) {
	if uint(stream) >= uint(len(e.routes)) {
		return nil, fmt.Errorf("emitted on stream %d, but declares %d streams", stream, len(e.routes))
	}
	if len(t) > e.maxTupleSize {
		return nil, refusal(fmt.Sprintf("emitted a tuple of %d bytes, and the limit is %d", len(t), e.maxTupleSize))
	}
	if err := tuple.Check(t); err != nil {
		if errors.Is(err, tuple.ErrTooDeep) {
			return nil, refusal("emitted a bad tuple: " + err.Error())
		}
		return nil, fmt.Errorf("emitted a bad tuple: %w", err)
	}
	if routes := e.routes[stream]; len(routes) == 1 {
		to, err = routes[0].choose(task, t)
	} else {
		to, err = e.chooseFromEach(routes, task, t)
	}
	if len(to) > 1 && len(to)*len(t) > e.worker.budget.copies {
		return nil, refusal(fmt.Sprintf("emitted a tuple of %d bytes to %d tasks, and its copies may take %d bytes, an eighth of worker_memory",
			len(t), len(to), e.worker.budget.copies))
	}
	return to, err
}

func (e *emitter) chooseFromEach(routes []*route, task int, t []byte) ([]*outbox, error) {
	e.chosen = e.chosen[:0]
	for _, r := range routes {
		to, err := r.choose(task, t)
		if err != nil {
			return nil, err
		}
		e.chosen = append(e.chosen, to...)
	}
	return e.chosen, nil
}

// newEdgeID steps a SplitMix64 generator. Guests never see its output.
func (e *emitter) newEdgeID() uint64 {
	for {
		e.random += 0x9e3779b97f4a7c15
		id := (e.random ^ e.random>>30) * 0xbf58476d1ce4e5b9
		id = (id ^ id>>27) * 0x94d049bb133111eb
		if id ^= id >> 31; id != 0 {
			return id
		}
	}
}

func (e *emitter) open(box *outbox) {
	box.batch = newBatch(box.task, box.input)
	e.filled = append(e.filled, box)
}

func (e *emitter) add(box *outbox, t []byte) {
	if box.batch.add(t); box.stamped {
		box.batch.stamps = append(box.batch.stamps, e.stamp)
	}
}

// stage adds a tuple with any number of edges to an outbox.
func (e *emitter) stage(box *outbox, t []byte, edges []edge) {
	if box.batch == nil {
		e.open(box)
	}
	box.batch.edges = append(box.batch.edges, edges...)
	e.add(box, t)
	e.staged += len(t) + 8 + edgeSize*len(edges)
}

func (e *emitter) stageUntracked(to []*outbox, t []byte) {
	for _, box := range to {
		if box.batch == nil {
			e.open(box)
		}
		e.add(box, t)
	}
	e.staged += len(to) * (len(t) + 8)
}

// stageInTree adds a tuple of one tree to each outbox, and returns the XOR of its new edges.
func (e *emitter) stageInTree(to []*outbox, t []byte, root uint64) (edges uint64) {
	for _, box := range to {
		if box.batch == nil {
			e.open(box)
		}
		id := e.newEdgeID()
		box.batch.edges = append(box.batch.edges, edge{root, id})
		e.add(box, t)
		edges ^= id
	}
	e.staged += len(to) * (len(t) + 8 + edgeSize)
	return edges
}

func (e *emitter) full() bool { return e.staged >= e.fullAt }

// flush sends all that is staged, waiting for credit. It fails only if the worker is stopping.
func (e *emitter) flush() (err error) {
	for _, box := range e.filled {
		if err == nil {
			err = e.send(box)
		}
		box.batch = nil
	}
	e.filled, e.staged = e.filled[:0], 0
	return err
}

func (e *emitter) send(box *outbox) error {
	window := e.worker.budget.window
	if box.inbox != nil {
		window = box.inbox.window
	}
	if box.backlog(e.worker) >= window {
		e.meter.start(&e.meter.blocked)
		defer e.meter.stop(&e.meter.blocked)
		e.worker.congestion.begin()
		defer e.worker.congestion.end()
	}
	e.worker.sentBytes.Add(int64(len(box.batch.data)))
	if box.inbox != nil {
		return box.inbox.put(box.batch)
	}
	e.head = box.batch.appendHead(e.head[:0])
	e.parts = [2][]byte{e.head, box.batch.data}
	err := e.worker.links().Send(e.worker.ctx, box.peer, box.task, e.parts[:]...)
	e.parts[1] = nil
	box.batch.recycle()
	return err
}

// backlog is the bytes that a task has been sent and has yet to get through, as far as this sender knows.
func (box *outbox) backlog(w *Worker) int {
	if box.inbox != nil {
		return int(box.inbox.lane(box.task).backlog.Load())
	}
	return min(w.links().Backlog(box.peer, box.task), math.MaxInt32)
}

// load adds what is staged for it.
func (box *outbox) load(w *Worker) int {
	if box.batch == nil {
		return box.backlog(w)
	}
	return box.backlog(w) + box.batch.size()
}
