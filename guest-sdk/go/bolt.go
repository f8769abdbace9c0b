package shamal

import (
	"slices"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"
)

// Bolt is a basic bolt: what it emits is anchored to its input, which is then
// acked or failed for it. Only Execute is required. A panic, or an error from
// any other function, stops the instance, and the host starts a new one.
type Bolt struct {
	// Fields declares the fields of the stream "default", and Streams any others.
	// With Streams set and Fields nil there is no default stream.
	Fields  []string
	Streams []Stream
	// Stateful asks the host to keep cells for each key; see [Output.State] and
	// [Output.Keys]. Every input must then be grouped by fields, or global.
	Stateful bool

	// Open runs first.
	Open func(task *Task) error
	// Request says what to fetch for a tuple: [Get], [Post], or nil for
	// nothing. It runs for up to 64 tuples ahead of Execute, so that their requests
	// overlap, and Execute gets the answer from [Output.Response]. An error fails
	// the tuple, which is then not executed.
	Request func(in Tuple) (*Request, error)
	// Execute handles one tuple, which is valid until it returns. Nil acks the
	// tuple. An error fails it, and discards those of its emits that have not been
	// flushed; see [Reject] and [Unavailable].
	Execute func(in Tuple, out *Output) error
	// Tick runs at each `tick` of the topology file. Its emits are not tracked,
	// unless the bolt is Stateful: then each starts a tracked tree.
	Tick func(out *Output) error
	// Drain runs when upstream is waiting, any number of times. Its emits are as Tick's.
	Drain func(out *Output) error
	// Finish runs once, at the end of finite input. Each emit starts a tracked tree.
	Finish func(out *Output) error
	// Close runs last, on a clean stop.
	Close func(task *Task) error
}

func (b Bolt) bind(task *Task) role {
	e := &executor{task: task, basic: b.Execute, output: Output{Task: task}}
	if b.Request != nil {
		e.basic = (&lookahead{task: task, request: b.Request}).basic(b.Execute)
	}
	r := role{kind: "bolt", fields: b.Fields, streams: b.Streams, stateful: b.Stateful, open: b.Open, close: b.Close}
	if b.Execute == nil {
		r.missing = "Execute"
	}
	r.serve = serveBolt(e, &e.output, b.Tick, b.Drain, b.Finish)
	return r
}

func serveBolt[O any](e *executor, out O, tick, drain, finish func(O) error) func(call, size int32) (int32, error) {
	return func(call, size int32) (int32, error) {
		switch call {
		case abi.Execute:
			e.execute(size)
		case abi.Tick:
			return 0, callIfSet(tick, out)
		case abi.Drain:
			return 0, callIfSet(drain, out)
		case abi.Finish:
			return 0, callIfSet(finish, out)
		}
		return 0, nil
	}
}

// Output is where a [Bolt] emits.
type Output struct {
	*Task
	// pending is the current tuple's request, if any.
	pending *Pending
}

// Emit sends a tuple of these fields on the default stream.
func (o *Output) Emit(fields ...Field) {
	t := o.Task
	if t.defaultStream < 0 || t.current == 0 {
		o.route().Emit(fields...)
		return
	}
	// The usual emit has a fixed start: any task, and one anchor.
	const startSize = abi.RecordHeader + 16
	out := &t.out
	at := len(out.buf)
	if cap(out.buf)-at < startSize {
		out.buf = slices.Grow(out.buf, startSize)
	}
	start := (*[startSize]byte)(out.buf[at : at+startSize])
	abi.PutUint32(start[:], abi.OpEmit|uint32(t.defaultStream)<<16)
	abi.PutUint64(start[abi.RecordHeader:], abi.AnyTask|1<<32)
	abi.PutUint64(start[abi.RecordHeader+8:], t.current)
	b := appendMap(out.buf[:at+startSize], fields)
	// This is out.end, which is too long to be inlined.
	abi.PutUint32(b[at+4:], uint32(len(b)-at-abi.RecordHeader))
	if out.buf = b; len(b) >= flushSize {
		out.flush()
	}
}

// Stream starts an emit on a declared stream.
func (o *Output) Stream(name string) Route { return o.route().Stream(name) }

// Direct starts an emit to one task of a bolt with `grouping: direct`.
func (o *Output) Direct(task int) Route { return o.route().Direct(task) }

// Unanchored starts an emit that is no part of its input's tree: if it is lost
// or fails, nothing is replayed.
func (o *Output) Unanchored() Route { return newRoute(o.Task) }

// Extend starts the current tuple's `message_timeout` again, and flushes.
// Outside Execute it does nothing.
func (o *Output) Extend() {
	if o.current != 0 {
		o.out.extend(o.current)
	}
}

func (o *Output) route() Route {
	r := newRoute(o.Task)
	r.followsInput = true
	return r
}
