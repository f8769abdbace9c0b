package api

import (
	"time"

	"github.com/shamal-stream/shamal/internal/measure"
)

// Traces is what is remembered of a topology's messages, from GET /topologies/{name}/traces.
// The query may have failed=true, component (which failed it) and limit.
type Traces struct {
	Messages    []TracedMessage `json:"messages" doc:"Latest first"`
	Unreachable []string        `json:"unreachable,omitempty"`
}

// The states of a TracedMessage.
const (
	MessageAcked      = "acked"
	MessageReplaying  = "replaying"
	MessageDeadLetter = "dead_letter"
)

// TracedMessage is a message that was sampled or has failed.
type TracedMessage struct {
	ID      measure.ID `json:"id"`
	Source  string     `json:"source"`
	Origin  string     `json:"origin,omitempty"`
	Tuple   string     `json:"tuple" doc:"As JSON. It may be cut short"`
	State   string     `json:"state" enum:"acked,replaying,dead_letter" doc:"As last recorded"`
	Time    time.Time  `json:"time" doc:"Of that record"`
	Flights int        `json:"flights"`
	// LastFailure is nil for a message that never failed.
	LastFailure *measure.Failure `json:"last_failure,omitempty"`
}

// Trace is all that is known of one message, from GET /topologies/{name}/traces/{id}.
type Trace struct {
	TracedMessage
	Attempts    []Attempt `json:"attempts" doc:"Its flights that were recorded, oldest first"`
	Unreachable []string  `json:"unreachable,omitempty"`
}

// Attempt is one flight. One with neither a failure nor a tree was acked, and not sampled.
type Attempt struct {
	Flight  int              `json:"flight" doc:"From 1"`
	Root    measure.ID       `json:"root"`
	Failure *measure.Failure `json:"failure,omitempty"`
	Tree    []Node           `json:"tree,omitempty" doc:"Depth first, from the source. Absent if the flight was not sampled"`
}

// Node is a step of a tree. One with several parents is listed under the first.
type Node struct {
	Parent    int        `json:"parent" doc:"Its index in the tree, or -1 for the source"`
	Edge      measure.ID `json:"edge"`
	Component string     `json:"component"`
	Task      int        `json:"task"`
	Worker    int        `json:"worker" doc:"-1 if it is not known"`
	Outcome   string     `json:"outcome" enum:"acked,error,reject,unavailable,timeout,lost,unknown" doc:"unknown: it was sent, and has not settled or its record is gone"`
	Error     string     `json:"error,omitempty"`
	Tuple     string     `json:"tuple,omitempty"`
	Sent      time.Time  `json:"sent" doc:"By its parent"`
	Start     time.Time  `json:"start,omitzero"`
	End       time.Time  `json:"end,omitzero"`
	More      int        `json:"more_children,omitempty" doc:"Those that are not listed"`
}
