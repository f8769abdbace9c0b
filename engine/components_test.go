package engine

import (
	"bytes"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
)

type (
	id     = component.ID
	output = component.Output
)

func numbered(n int) []byte {
	return tuple.AppendInt(tuple.AppendString(tuple.AppendMapHeader(nil, 1), "n"), int64(n))
}

func numberOf(t []byte) int {
	value, _ := tuple.Field(t, "n")
	n, err := msgpack.NewDecoder(bytes.NewReader(value)).DecodeInt()
	if err != nil {
		panic(err)
	}
	return n
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// tally counts numbers, from any goroutine.
type tally struct {
	mu     sync.Mutex
	counts map[int]int
}

func (c *tally) add(n int) (times int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[int]int{}
	}
	c.counts[n]++
	return c.counts[n]
}

func (c *tally) of(n int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.counts[n]
}

func (c *tally) seen() []int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.counts))
}

func (c *tally) total() (sum int) {
	for _, n := range c.seen() {
		sum += c.of(n)
	}
	return sum
}

func upTo(count int) (numbers []int) {
	for n := range count {
		numbers = append(numbers, n)
	}
	return numbers
}

// numbers is a spout of the numbers below count, shared between its tasks.
type numbers struct {
	count     int
	untracked bool
	// burst ignores the room that it is given.
	burst bool
	// edit may change a message, or break the instance before it is emitted.
	edit func(n int, m *component.Message) error
	// settled sees each verdict.
	settled     func(component.Verdict)
	acked, dead tally
}

func (s *numbers) open(task component.Task) component.Spout {
	instance := &numbersInstance{numbers: s, next: task.Index, step: task.Count}
	if task.Cursor != nil {
		instance.next = int(little.Uint64(task.Cursor))
	}
	return instance
}

type numbersInstance struct {
	component.Forgetful
	*numbers
	next, step int
}

func (s *numbersInstance) Next(room int, out component.SpoutOutput) (component.Pause, error) {
	for ; s.next < s.count && (room > 0 || s.burst); room-- {
		m := component.Message{
			Task: component.AnyTask, Tuple: numbered(s.next), Tracking: component.WithVerdict, ID: uint64(s.next),
			Cursor: little.AppendUint64(nil, uint64(s.next+s.step)),
		}
		if s.untracked {
			m.Tracking = component.Untracked
		}
		if s.edit != nil {
			if err := s.edit(s.next, &m); err != nil {
				return component.Pause{}, err
			}
		}
		if err := out.Emit(&m); err != nil {
			return component.Pause{}, err
		}
		s.next += s.step
	}
	return component.Pause{Exhausted: s.next >= s.count}, nil
}

func (s *numbersInstance) Settled(verdicts []component.Verdict) error {
	for _, v := range verdicts {
		if s.settled != nil {
			s.settled(v)
		}
		if v.DeadLettered {
			s.dead.add(int(v.ID))
		} else {
			s.acked.add(int(v.ID))
		}
	}
	return nil
}

// scripted is a spout made of one function.
type scripted struct {
	component.Forgetful
	next    func(out component.SpoutOutput) (component.Pause, error)
	settled func([]component.Verdict)
}

func (s *scripted) open(component.Task) component.Spout { return s }

func (s *scripted) Next(_ int, out component.SpoutOutput) (component.Pause, error) {
	return s.next(out)
}

func (s *scripted) Settled(verdicts []component.Verdict) error {
	if s.settled != nil {
		s.settled(verdicts)
	}
	return nil
}

// rich is a bolt made of functions, any of which may be nil.
type rich struct {
	execute             func(n int, in id, out output) error
	tick, drain, finish func(out output) error
}

func (b rich) open(component.Task) component.Bolt { return b }

func (b rich) Execute(in *component.Input, out output) error {
	for i := 0; i < in.Len() && b.execute != nil; i++ {
		if err := b.execute(numberOf(in.Tuple(i)), in.ID(i), out); err != nil {
			return err
		}
	}
	return nil
}

func optional(call func(output) error, out output) error {
	if call == nil {
		return nil
	}
	return call(out)
}

func (b rich) Tick(out output) error   { return optional(b.tick, out) }
func (b rich) Drain(out output) error  { return optional(b.drain, out) }
func (b rich) Finish(out output) error { return optional(b.finish, out) }
func (b rich) Close() error            { return nil }

func emit(out output, n int, anchors ...id) error {
	return out.Emit(0, component.AnyTask, anchors, numbered(n))
}

// relay passes each tuple on, anchored.
var relay = rich{execute: func(n int, in id, out output) error {
	err := emit(out, n, in)
	out.Ack(in)
	return err
}}

// sink acks and counts each tuple.
func sink(got *tally) rich {
	return rich{execute: func(n int, in id, out output) error {
		got.add(n)
		out.Ack(in)
		return nil
	}}
}

// failing counts each tuple, and fails those for which fails is true that time.
func failing(got *tally, cause component.Cause, fails func(n, time int) bool) rich {
	return rich{execute: func(n int, in id, out output) error {
		if fails(n, got.add(n)) {
			out.Fail(in, cause, "no good")
		} else {
			out.Ack(in)
		}
		return nil
	}}
}

// gathering emits one tuple, anchored to all that it holds, when it has size
// of them or is drained. The tuple has a bit set for each of their numbers.
func gathering(size int) func(component.Task) component.Bolt {
	return func(component.Task) component.Bolt {
		var held []id
		bits := 0
		flush := func(out output) (err error) {
			if len(held) > 0 {
				err = emit(out, bits, held...)
			}
			for _, in := range held {
				out.Ack(in)
			}
			held, bits = nil, 0
			return err
		}
		return rich{drain: flush, execute: func(n int, in id, out output) error {
			if held, bits = append(held, in), bits|1<<n; len(held) == size {
				return flush(out)
			}
			return nil
		}}
	}
}
