package engine

import (
	"cmp"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// tracedBit in a root has every task that meets the tree record its hop.
const tracedBit = 1 << (sequenceBits - 1)

// These bound what is kept between two calls of TakeEvents, and of one tuple.
const (
	maxFailures, maxFlights, maxHops = 128, 1024, 2048
	maxFollowedFailures              = 4 * maxFailures
	maxChildren                      = 32
	maxPreview                       = 256
	maxTracedReason                  = 512
)

// tracer gathers a worker's events.
type tracer struct {
	mu     sync.Mutex
	events measure.Events
}

// TakeEvents returns what has been traced since the last call.
func (w *Worker) TakeEvents() measure.Events {
	w.tracer.mu.Lock()
	defer w.tracer.mu.Unlock()
	events := w.tracer.events
	w.tracer.events = measure.Events{}
	return events
}

// keep makes an event only if there is room, so that a flood costs next to nothing.
func keep[T any](t *tracer, list *[]T, limit int, event func() T) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(*list) < limit {
		*list = append(*list, event())
	}
}

// preview shows a value as JSON, and spends nothing on a large one.
func preview(value []byte) string {
	if len(value) <= 16*maxPreview {
		text, _ := tuple.AppendJSON(nil, value)
		return measure.Clip(string(text), maxPreview)
	}
	text := []byte("{")
	for name, field := range tuple.Fields(value) {
		if len(name)+len(field) > 16*maxPreview || len(text) > maxPreview {
			break
		}
		text, _ = tuple.AppendJSON(text, tuple.AppendString(nil, name))
		text, _ = tuple.AppendJSON(append(text, ':'), field)
		text = append(text, ',')
	}
	return strings.TrimSuffix(measure.Clip(string(text), maxPreview), "…") + "…"
}

// sampler picks the flights to trace: up to trace_rate a second, looking at the clock once a batch.
type sampler struct {
	allowance *rate.Limiter
	// spent says that the allowance ran out in this batch.
	spent bool
}

func newSampler(perSecond int) sampler {
	return sampler{allowance: rate.NewLimiter(rate.Limit(perSecond), 2*perSecond)}
}

func (s *sampler) pick() bool {
	s.spent = s.spent || !s.allowance.Allow()
	return !s.spent
}

func (w *Worker) newStep(n *node, task int, t []byte, start time.Time) measure.Step {
	return measure.Step{Component: n.Name, Task: task, Worker: w.index, Start: start, Tuple: preview(t)}
}

// noteChildren adds the tuple that was staged last to a step of one of its trees.
func (w *Worker) noteChildren(step *measure.Step, root uint64, to []*outbox) {
	for _, box := range to {
		b := box.batch
		for _, e := range b.edges[startOf(b.edgeEnds, b.len()-1):] {
			if bolt := w.plan.tasks[box.task].node; e.root == root && len(step.Children) < maxChildren {
				step.Children = append(step.Children, measure.Child{Edge: measure.ID(e.id), Component: bolt.Name, Task: box.task - bolt.firstTask, Sent: time.Now()})
			} else if e.root == root {
				step.More++
			}
		}
	}
}

func endStep(step *measure.Step, f *failure) {
	if step.End, step.Outcome = time.Now(), measure.Acked; f != nil {
		step.Outcome, step.Error = f.cause.String(), measure.Clip(f.reason, maxTracedReason)
	}
}

// followed stands for the unsampled flight of a message whose failure was recorded.
// Its ack is recorded too, or the message would seem to be replaying for ever. It is never written.
var followed = new(measure.Flight)

func (s *source) newFlight(m *message, start time.Time) *measure.Flight {
	flight := &measure.Flight{
		Message: measure.ID(m.root), Root: measure.ID(m.root), Number: 1, Origin: s.originOf(m), Step: s.worker.newStep(s.node, s.index, m.tuple(), start),
	}
	if h := m.history; h != nil {
		flight.Message, flight.Number = cmp.Or(h.id, flight.Message), h.failures+1
	}
	return flight
}

func (s *source) beginFlight(m *message, to []*outbox) {
	m.traced = s.newFlight(m, time.Now())
	s.worker.noteChildren(&m.traced.Step, m.root, to)
}

// endFlight takes nil for one that was acked.
func (s *source) endFlight(m *message, f *failure) {
	t, flight := &s.worker.tracer, m.traced
	if m.traced = nil; flight == followed && f != nil {
		return // Its failure says all that is known.
	}
	keep(t, &t.events.Flights, maxFlights, func() measure.Flight {
		if flight == followed {
			flight = s.newFlight(m, epoch.Add(m.launched))
			flight.Unsampled = true
		}
		if endStep(&flight.Step, f); f != nil {
			m.history.id = flight.Message
		}
		return *flight
	})
}

// noteFailure follows the record of a message's last failure in its history.
func (s *source) noteFailure(m *message, dead bool, now time.Time) {
	h, t, limit := m.history, &s.worker.tracer, maxFailures
	// In a flood, a story that has begun is finished before another is.
	if s.failed[h.last.cause]++; h.id != 0 {
		limit = maxFollowedFailures
	}
	keep(t, &t.events.Failures, limit, func() measure.Failure {
		h.id = cmp.Or(h.id, measure.ID(m.root))
		f := measure.Failure{
			Time: now, Message: h.id, Root: measure.ID(m.root), Source: s.node.Name, Origin: s.originOf(m), Flight: max(h.failures, 1), Attempt: h.attempts,
			Task: h.last.task, Cause: h.last.cause.String(), Error: measure.Clip(h.last.reason, maxTracedReason), DeadLetter: dead,
		}
		if m.badInput {
			f.Tuple = preview(tuple.AppendString(nil, m.tuple()[:min(m.tupleSize, maxPreview)]))
		} else {
			f.Tuple = preview(m.tuple())
		}
		if h.last.by != nil {
			f.Component = h.last.by.Name
		}
		if !dead {
			f.NextRetry = later(m.due, now)
		}
		return f
	})
	if h.id != 0 && !dead {
		m.traced = followed
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// key tells edges apart, since ids are random. A map keyed by the struct would grow as hops come and go.
func (e edge) key() uint64 { return e.root ^ e.id }

// beginHops opens a hop for each edge of a traced tree among some tuples of the batch.
func (t *boltTask) beginHops(b *batch, from, to int, now time.Time) {
	for i := from; i < to; i++ {
		for _, e := range t.call.tuples[i].edges {
			if e.root&tracedBit == 0 || len(t.hops) >= maxHops/4 {
				continue
			}
			if t.hops == nil {
				t.hops = map[uint64]*measure.Hop{}
			}
			t.hops[e.key()] = &measure.Hop{
				Root: measure.ID(e.root), Edge: measure.ID(e.id), Step: t.worker.newStep(t.node, t.index, b.data[startOf(b.ends, i):b.ends[i]], now),
			}
		}
	}
}

func (t *boltTask) traceEmit(anchors []component.ID, to []*outbox) {
	for _, id := range anchors {
		if a := t.find(id); a != nil {
			for _, e := range a.edges {
				if e.root&tracedBit != 0 && t.hops[e.key()] != nil {
					t.worker.noteChildren(&t.hops[e.key()].Step, e.root, to)
				}
			}
		}
	}
}

// endHops takes nil for a tuple that was acked.
func (t *boltTask) endHops(edges []edge, f *failure) {
	for _, e := range edges {
		if e.root&tracedBit != 0 && t.hops[e.key()] != nil {
			hop, tracer := t.hops[e.key()], &t.worker.tracer
			delete(t.hops, e.key())
			endStep(&hop.Step, f)
			keep(tracer, &tracer.events.Hops, maxHops, func() measure.Hop { return *hop })
		}
	}
}
