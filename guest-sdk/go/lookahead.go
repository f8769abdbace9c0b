package shamal

import (
	"errors"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"
)

// lookaheadSize is how many tuples, the current one included, may have a request in flight.
const lookaheadSize = 64

// lookahead runs a bolt's Request function ahead of its Execute. It wraps
// Execute, so that a bolt without the function pays nothing.
type lookahead struct {
	task    *Task
	request func(Tuple) (*Request, error)
	// next is the id of the first tuple that request has not seen.
	next  uint64
	slots [lookaheadSize]slot
}

// slot is what Request made of one tuple.
type slot struct {
	pending *Pending
	refusal error
}

// advance fills the slots from in onwards, and takes that of in.
func (l *lookahead) advance(in Tuple) slot {
	b := in.batch
	end := min(in.id+lookaheadSize, b.first+uint64(abi.Uint32(b.data[abi.BatchCount:])))
	l.task.state.visit = 0 // The host would take another tuple's state for that of in.
	for l.next = max(l.next, in.id); l.next < end; l.next++ {
		l.slots[l.next%lookaheadSize] = l.ask(b.tuple(l.next))
	}
	l.task.state.visit = in.id
	taken := l.slots[in.id%lookaheadSize]
	l.slots[in.id%lookaheadSize] = slot{}
	return taken
}

func (l *lookahead) ask(in Tuple) (s slot) {
	defer func() {
		if cause := recover(); cause != nil {
			bad, ok := cause.(*fieldError)
			if !ok || bad.tuple.id != in.id {
				panic(cause)
			}
			s.refusal = Reject(bad)
		}
	}()
	request, err := l.request(in)
	if err != nil || request == nil {
		return slot{refusal: err}
	}
	return slot{pending: l.task.Send(request)}
}

func (b *batch) tuple(id uint64) Tuple {
	ends, dataAt := b.data[abi.Uint32(b.data[abi.BatchEndsAt:]):], abi.Uint32(b.data[abi.BatchDataAt:])
	i, start := id-b.first, dataAt
	if i > 0 {
		start += abi.Uint32(ends[4*(i-1):])
	}
	return Tuple{b, id, start, dataAt + abi.Uint32(ends[4*i:])}
}

func (l *lookahead) basic(execute func(Tuple, *Output) error) func(Tuple, *Output) error {
	return func(in Tuple, out *Output) (err error) {
		s := l.advance(in)
		if s.refusal != nil {
			return s.refusal
		}
		out.pending = s.pending
		// Deferred, because a bad field unwinds Execute. The request may be a POST that matters.
		defer func() {
			if out.pending = nil; s.pending != nil && s.pending.handle != 0 {
				if _, failure := s.pending.Wait(); err == nil {
					err = failure
				}
			}
		}()
		return execute(in, out)
	}
}

// rich waits before Execute, which could otherwise ack a tuple whose request then fails.
func (l *lookahead) rich(execute func(Tuple, *RichOutput)) func(Tuple, *RichOutput) {
	return func(in Tuple, out *RichOutput) {
		s := l.advance(in)
		defer func() { out.response = nil }()
		if s.pending != nil {
			out.response, s.refusal = s.pending.Wait()
		}
		if s.refusal != nil {
			out.Fail(in, s.refusal)
			return
		}
		execute(in, out)
	}
}

// Response waits for the request that [Bolt.Request] made for the current tuple,
// as [Task.Fetch] does. If it made none, that is an error.
func (o *Output) Response() (*Response, error) {
	if o.pending == nil {
		return nil, errors.New("there is no response, since the bolt's Request function made no request for this tuple")
	}
	return o.pending.Wait()
}

// Response returns the answer to the request that [RichBolt.Request] made for
// the current tuple, or nil if it made none.
func (o *RichOutput) Response() *Response { return o.response }
