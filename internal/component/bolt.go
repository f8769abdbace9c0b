package component

import "time"

// Bolt is one task of a step. One goroutine calls it: Execute, Tick and Drain
// in any order, Finish once if the input ends, then Close.
//
// An error from any method means that the instance is broken. The engine
// closes it and opens another; what was given to Output stands, tuples held
// from earlier calls are replayed, and the unsettled tuples of this call run
// again one at a time. To fail only a tuple, use Output.Fail.
type Bolt interface {
	Execute(in *Input, out Output) error
	Tick(out Output) error
	// Drain asks the bolt to settle what it holds. More input may follow.
	Drain(out Output) error
	// Finish ends the input. Each emit without anchors starts a tracked tree.
	Finish(out Output) error
	Close() error
}

// Waiter is a Bolt that may wait for requests to other servers. It overlaps those
// of one call, so the engine does not shrink its calls for the waiting alone.
type Waiter interface {
	// Waited describes the last call.
	Waited() Wait
}

// Wait is what a call spent on requests.
type Wait struct {
	// Total is the time for which the call was blocked.
	Total time.Duration
	// Longest is the time that the slowest of those requests took, which a smaller call would not save.
	Longest time.Duration
}

// Stateless gives the life cycle's empty methods to a bolt that holds nothing.
type Stateless struct{}

// Tick does nothing.
func (Stateless) Tick(Output) error { return nil }

// Drain does nothing.
func (Stateless) Drain(Output) error { return nil }

// Finish does nothing.
func (Stateless) Finish(Output) error { return nil }

// Close does nothing.
func (Stateless) Close() error { return nil }

// ID names an input tuple within one task. It says nothing of the tuple's tree.
type ID uint64

// Input is one or more valid tuples from one source. Its bytes are the
// engine's, and last until Execute returns.
type Input struct {
	// Source indexes Task.Inputs.
	Source int
	// First is the id of tuple 0; the rest follow in order.
	First ID
	// Data holds the tuples one after another, and Ends where each one ends.
	Data []byte
	Ends []uint32
	// Stamps has one for each tuple, if the bolt is Windowed.
	Stamps []Stamp
}

// Len is the number of tuples.
func (in *Input) Len() int { return len(in.Ends) }

// ID is the id of tuple i.
func (in *Input) ID(i int) ID { return in.First + ID(i) }

// Tuple is the bytes of tuple i.
func (in *Input) Tuple(i int) []byte {
	if i == 0 {
		return in.Data[:in.Ends[0]]
	}
	return in.Data[in.Ends[i-1]:in.Ends[i]]
}

// Output takes a bolt's results, during a call and from one goroutine at a
// time. It copies what it keeps, and sends it on when the call returns or
// enough has gathered.
type Output interface {
	// Emit validates a tuple and sends it on a stream, to AnyTask or to the
	// task of a direct grouping. It may block under back-pressure. An error
	// means a malformed tuple, an unknown stream or a worker that is stopping,
	// and the bolt should return it.
	Emit(stream, task int, anchors []ID, tuple []byte) error
	// Ack, Fail and Extend report whether the bolt held that tuple. The engine
	// itself deals with an id that it did not.
	Ack(id ID) bool
	Fail(id ID, cause Cause, reason string) bool
	Extend(id ID) bool
	// Flush sends on what has gathered, for a bolt that is about to wait.
	Flush() error
}

// RunAcker is an Output that is quicker at acking tuples of this call together.
type RunAcker interface {
	// AckRun is Ack for count ids from first, and reports whether the bolt held any.
	AckRun(first ID, count int) bool
}

// Cause is why a tuple failed, which decides what its message is charged.
type Cause uint8

// The values of Error, Reject and Unavailable are those of the ABI.
const (
	// Error costs the message one attempt.
	Error Cause = iota
	// Reject makes it a dead letter at once.
	Reject
	// Unavailable says that something the bolt needs is down. It costs nothing.
	Unavailable
	// Timeout is the engine's word for a tuple held too long. It costs an attempt.
	Timeout
	// Lost is the engine's word for a dead worker, connection or instance. It costs nothing.
	Lost
)

func (c Cause) String() string {
	if c > Lost {
		return "unknown"
	}
	return [...]string{"error", "reject", "unavailable", "timeout", "lost"}[c]
}
