package component

import "time"

// Spout is one task of a source. One goroutine calls it, and may serve other
// tasks too, so a spout with nothing to say returns a Pause and does not block.
//
// An error from any method means that the instance is broken. The engine
// closes it and opens another after the last cursor that it emitted. Messages
// already emitted stay pending.
type Spout interface {
	// Activate comes before the first Next, and again after Deactivate.
	Activate() error
	// Next emits what is ready. Up to room tracked messages go without blocking.
	Next(room int, out SpoutOutput) (Pause, error)
	// Settled gives the final verdicts of messages emitted WithVerdict. The
	// slice is the engine's.
	Settled(verdicts []Verdict) error
	Deactivate() error
	Close() error
}

// Forgetful gives the life cycle's empty methods to a spout that needs none.
type Forgetful struct{}

// Activate does nothing.
func (Forgetful) Activate() error { return nil }

// Settled does nothing.
func (Forgetful) Settled([]Verdict) error { return nil }

// Deactivate does nothing.
func (Forgetful) Deactivate() error { return nil }

// Close does nothing.
func (Forgetful) Close() error { return nil }

// Pause says when to call Next again. The zero value is at once.
type Pause struct {
	Wait time.Duration
	// Exhausted is never: the input has ended.
	Exhausted bool
}

// Tracking is how much a spout wants done for a message.
type Tracking uint8

// The values are those of the ABI.
const (
	// Untracked is a message with no id, delivered at most once.
	Untracked Tracking = iota
	// Tracked is a basic spout's message: replayed until done, with no word back.
	Tracked
	// WithVerdict is Tracked, and Spout.Settled hears of Message.ID.
	WithVerdict
)

// Message is a tuple that starts a tree.
type Message struct {
	Stream int
	// Task is AnyTask, or the task of a direct grouping.
	Task     int
	Tuple    []byte
	Tracking Tracking
	ID       uint64
	// Cursor, if not empty, lets a new instance go on after this message.
	Cursor []byte
	// Latest is for a Partitioned spout with Task.Timed. It gives the greatest event
	// time of the messages before this one in its partition, or NoTime, and Emit
	// raises that to this message's time.
	Latest int64
}

// BadInput is something that a spout read and could not make a tuple of.
type BadInput struct {
	Raw    []byte
	Origin string
	Reason string
	Cursor []byte
	// WithVerdict has Spout.Settled hear of ID once the dead letter is stored.
	WithVerdict bool
	ID          uint64
}

// Verdict is the end of a message: acked, or stored as a dead letter.
type Verdict struct {
	ID           uint64
	DeadLettered bool
}

// SpoutOutput takes a spout's messages, during Next and from one goroutine at
// a time. It copies what it keeps. Next should return any error that it gives.
type SpoutOutput interface {
	// Emit blocks at max_pending and under back-pressure.
	Emit(m *Message) error
	// Reject stores a dead letter, and may block like Emit.
	Reject(bad *BadInput) error
	// Progress says how far finite input has been read, in any one unit.
	Progress(done, total int64)
	// Flush sends on what has gathered, for a spout that is about to wait.
	Flush() error
}
