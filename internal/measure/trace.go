package measure

import (
	"fmt"
	"strconv"
	"time"
)

// ID names a message, a flight or a tuple. In JSON it is 16 hexadecimal digits.
type ID uint64

func (id ID) String() string { return fmt.Sprintf("%016x", uint64(id)) }

// MarshalText serves encoding/json.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText serves encoding/json.
func (id *ID) UnmarshalText(text []byte) error {
	value, err := strconv.ParseUint(string(text), 16, 64)
	*id = ID(value)
	return err
}

// Events is what a worker has traced since it last said. A tree's events come from
// every worker that it passes, in any order, and any of them may be missing.
type Events struct {
	Failures []Failure `json:"failures,omitempty"`
	Flights  []Flight  `json:"flights,omitempty"`
	Hops     []Hop     `json:"hops,omitempty"`
}

// Failure is a flight that failed, or input that could not become one. Every one is
// recorded, except that in a flood some are left out.
type Failure struct {
	Time time.Time `json:"time"`
	// Message is the root of its first flight that was recorded.
	Message ID     `json:"message"`
	Root    ID     `json:"root"`
	Source  string `json:"source" doc:"The spout, or the bolt whose result it is"`
	Origin  string `json:"origin,omitempty" doc:"Where it was read"`
	Tuple   string `json:"tuple" doc:"The message, as JSON. It may be cut short"`
	Flight  int    `json:"flight" doc:"From 1"`
	Attempt int    `json:"attempt" doc:"How many of its failures have counted toward max_attempts"`

	Component string `json:"component,omitempty" doc:"The one that failed it, if any did"`
	Task      int    `json:"task"`
	Module    string `json:"module,omitempty" doc:"That component's module, as sha256:HEX"`
	Cause     string `json:"cause" enum:"error,reject,unavailable,timeout,lost"`
	Error     string `json:"error"`

	NextRetry  time.Time `json:"next_retry,omitzero"`
	DeadLetter bool      `json:"dead_letter,omitempty"`
}

// Acked is the outcome of a step that did not fail. That of any other is its cause.
const Acked = "acked"

// Flight is one sending of a traced message, recorded when it has ended.
type Flight struct {
	Message ID     `json:"message"`
	Root    ID     `json:"root"`
	Number  int    `json:"flight" doc:"From 1"`
	Origin  string `json:"origin,omitempty"`
	// Unsampled marks the ack of a message that had failed. It has no children, and no hops.
	Unsampled bool `json:"unsampled,omitempty"`
	Step
}

// Hop is one tuple of a traced flight at the task that took it, recorded when it has settled.
// A tuple with several anchors in one tree is a child of each.
type Hop struct {
	Root ID `json:"root"`
	Edge ID `json:"edge"`
	Step
}

// Step is what a flight and a hop have in common. Times are by the clock of its worker's machine.
type Step struct {
	Component string    `json:"component"`
	Task      int       `json:"task"`
	Worker    int       `json:"worker"`
	Start     time.Time `json:"start" doc:"When the flight left, or the call that had the tuple began"`
	End       time.Time `json:"end" doc:"When the flight's verdict came, or the tuple was acked or failed"`
	Outcome   string    `json:"outcome" enum:"acked,error,reject,unavailable,timeout,lost"`
	Error     string    `json:"error,omitempty"`
	Tuple     string    `json:"tuple" doc:"As JSON. It may be cut short"`
	Children  []Child   `json:"children,omitempty"`
	More      int       `json:"more_children,omitempty" doc:"Those that are not listed"`
}

// Child is a tuple that a step emitted. Its Hop has the same root and edge.
type Child struct {
	Edge      ID        `json:"edge"`
	Component string    `json:"component"`
	Task      int       `json:"task"`
	Sent      time.Time `json:"sent"`
}
