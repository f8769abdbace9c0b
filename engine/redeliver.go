package engine

import (
	"container/heap"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
)

// ErrEnded is the error of Redeliver for a task that will send no more.
var ErrEnded = errors.New("has reached the end of its input, or is stopping")

// Senders returns a function that says which worker can redeliver the dead
// letters of a task. The task may be one from before a rebalance.
func Senders(t *topology.Topology) func(source string, task int) (worker int) {
	p := place(t)
	return func(source string, task int) int {
		if n := p.node(source); n != nil {
			return p.tasks[n.heirOf(task)].worker
		}
		return 0
	}
}

// heirOf numbers the task that stands for one which the component has, or once had.
func (n *node) heirOf(task int) int { return n.firstTask + max(task, 0)%n.Tasks }

func (p *plan) node(name string) *node {
	if at := slices.IndexFunc(p.nodes, func(n *node) bool { return n.Name == name }); at >= 0 {
		return p.nodes[at]
	}
	return nil
}

// redelivery is a batch of dead letters on their way again.
type redelivery struct {
	letters []DeadLetter
	results []error
	// settled gets a value for each letter, once its result is in.
	settled chan struct{}
}

// Redeliver sends dead letters again as new messages of their source, beside
// max_pending, and returns a result for each: nil once its tree is acked. One
// that fails again is not stored a second time.
func (w *Worker) Redeliver(ctx context.Context, letters []DeadLetter) ([]error, error) {
	r := &redelivery{letters, make([]error, len(letters)), make(chan struct{}, len(letters))}
	select {
	case w.redeliveries <- r:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for range letters {
		select {
		case <-r.settled:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return r.results, nil
}

func (w *Worker) takeRedeliveries() error {
	for {
		select {
		case <-w.ctx.Done():
			return nil
		case r := <-w.redeliveries:
			checkers := map[*node]*emitter{}
			for i := range r.letters {
				settle := func(err error) { r.results[i] = err; r.settled <- struct{}{} }
				if err := w.redeliver(&r.letters[i], checkers, settle); err != nil {
					settle(err)
				}
			}
		}
	}
}

func (w *Worker) redeliver(letter *DeadLetter, checkers map[*node]*emitter, settle func(error)) error {
	n := w.plan.node(letter.Source)
	if n == nil {
		return fmt.Errorf("it came from %q, which the topology no longer has", letter.Source)
	}
	stream := slices.IndexFunc(n.definition.Streams, func(s component.Stream) bool { return s.Name == letter.Stream })
	if stream < 0 || len(n.subscribers[stream]) == 0 {
		return fmt.Errorf("no bolt reads stream %q of %s any longer", letter.Stream, n)
	}
	s := w.sources[n.heirOf(letter.Task)]
	if s == nil {
		return fmt.Errorf("task %d of %s is on another worker", letter.Task, n)
	}
	if checkers[n] == nil {
		checkers[n] = newEmitter(w, n)
	}
	if _, err := checkers[n].destinations(stream, letter.DirectTask, letter.Tuple); err != nil {
		return fmt.Errorf("%s: %w", n, err)
	}
	s.start()
	return s.takeAgain(&message{
		source: s, bytes: slices.Clone(letter.Tuple), tupleSize: len(letter.Tuple), stream: stream, task: letter.DirectTask,
		origin: letter.Origin, history: &history{last: failure{cause: component.Lost}, settle: settle}, due: time.Now(),
	})
}

func (s *source) takeAgain(m *message) error {
	s.shard.mu.Lock()
	defer s.shard.mu.Unlock()
	if s.closed {
		return fmt.Errorf("%s %w", s.node, ErrEnded)
	}
	if err := s.stampAgain(m); err != nil {
		return err
	}
	s.admit(m)
	heap.Push(&s.replays, m)
	s.notify()
	return nil
}

// outcome is the result of a redelivered message that is being released.
func (h *history) outcome(deadLettered bool) error {
	switch {
	case !deadLettered:
		return nil
	case h.last.by != nil:
		return fmt.Errorf("%s (%s): %s", h.last.by, h.last.cause, h.last.reason)
	}
	return errors.New(h.last.reason)
}
