// Package check judges a chaos run by what a user could read: the input file,
// the sinks' files, and the cluster's answers. It imports nothing of Shamal's,
// so that no mistake in the engine can be repeated here and cancel out.
package check

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
)

// The kinds of message. Any other is poison, and must become a dead letter.
const (
	Plain = "plain"
	// Trips makes a guest trap unless its instance is new, so it succeeds in the end.
	Trips = "trips"
	// Closing is last, and so much later that every window before it closes. Its own stays open.
	Closing = "closing"
)

// Message is a line of the input.
type Message struct {
	// N is the line's number, from 0.
	N    int    `json:"n"`
	Kind string `json:"kind"`
	Key  int    `json:"key"`
	// Rank numbers the healthy messages of one key, from 0.
	Rank int `json:"rank"`
	// At is the event time, in milliseconds since 1970.
	At int64 `json:"at"`
}

// Healthy messages must reach the sink, and may not become dead letters.
func (m Message) Healthy() bool { return m.Kind == Plain || m.Kind == Trips || m.Kind == Closing }

// Evidence is all that a run leaves once it has settled.
type Evidence struct {
	// Input, Sink and Windows are files of JSON lines.
	Input, Sink, Windows []byte
	WindowSize           time.Duration
	// DeadLetters is what `shamal dead-letters list --json` printed.
	DeadLetters []byte
	// State is what `shamal state get` printed for each key. One with no state is absent.
	State map[int][]byte
}

// eachLine decodes JSON lines. A line that is torn, or has another shape, is a violation.
func eachLine[T any](v *Verdict, file string, text []byte, visit func(T)) {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		var value T
		if err := json.Unmarshal(line, &value); err != nil || !bytes.HasSuffix(line, []byte("\n")) {
			v.violate(Unreadable, fmt.Sprintf("line %d of the %s is %.200q", number, file, line))
			continue
		}
		visit(value)
	}
}
