package shamaltest

import "time"

// Result is what a component did in one call.
type Result struct {
	Emits []Emit
	// Acks and Extends hold the ids of input tuples.
	Acks, Extends []uint64
	Fails         []Fail

	// The rest, up to Err, is a spout's. Done and Total are its last progress report.
	BadInputs   []BadInput
	Done, Total int64
	Wait        time.Duration
	Ended       bool

	// Err says that the instance stopped, by a panic or an error, or that it broke
	// a rule, such as by settling a tuple twice.
	Err error
}

// Tuples returns the emitted tuples alone.
func (r Result) Tuples() []Tuple {
	var tuples []Tuple
	for _, emit := range r.Emits {
		tuples = append(tuples, emit.Tuple)
	}
	return tuples
}

// Emit is a bolt's tuple or a spout's message.
type Emit struct {
	Stream string
	Tuple  Tuple
	// Task is the receiver of a Direct emit.
	Direct bool
	Task   int
	// Anchors holds the ids of input tuples.
	Anchors []uint64

	// The rest is a spout's.
	Tracked, HasID bool
	ID             uint64
	Cursor         []byte
}

// Fail is a failed input tuple.
type Fail struct {
	ID uint64
	// Cause is "error", "reject" or "unavailable".
	Cause  string
	Reason string
}

// BadInput is input that a spout stored as a dead letter.
type BadInput struct {
	Origin, Reason string
	Raw, Cursor    []byte
}
