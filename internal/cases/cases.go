// Package cases reads the YAML cases of `shamal test` and runs them, on one
// component or on a whole topology, within this process. It knows nothing of
// flags, builds or workers.
package cases

import (
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
)

// Case is one test. A Runner takes it once CheckStreams has passed.
type Case struct {
	Name string
	file string
	at   topology.Value
	// subject is the component under test, or nil for the whole topology.
	subject *topology.Component
	// configs holds, by component, the keys that replace the topology's.
	configs map[string]config
	clock   time.Time
	seed    uint64
	stubs   []stub
	// initial is what the bolt's state starts with, or nil.
	initial *givenState
	steps   []*step
	// inputs are those of all the steps. The file numbers them from 1.
	inputs []input
}

type config struct {
	line   int
	fields []byte
}

type input struct {
	from  component.Source
	tuple []byte
}

// call is a part of a bolt's life cycle that a step asks for.
type call string

const (
	callNone   call = ""
	callTick   call = "tick"
	callDrain  call = "drain"
	callFinish call = "finish"
)

// step does its actions in the order of these fields, and then checks what they caused.
type step struct {
	at      topology.Value
	advance time.Duration
	feeds   []feed
	call    call
	// take is how many messages to read from a spout; 0 is all of them.
	take int

	// These are nil when they are not checked.
	emits       *expectedTuples
	receives    *expectedTuples
	acks, holds *expectedInputs
	state       *givenState
	// failures are a bolt's fails, or else dead letters. No other may happen.
	failures []expectedFailure
}

// feed is the inputs with the indexes from first up to end, which share a source.
type feed struct {
	at         topology.Value
	from       component.Source
	first, end int
}

type expectedTuples struct {
	at    topology.Value
	lists []tupleList
}

// tupleList is what one stream emits, or one bolt receives.
type tupleList struct {
	at     topology.Value
	name   string
	tuples [][]byte
}

type expectedInputs struct {
	line    int
	numbers []int
}

// failure is a failed input or a dead letter.
type failure struct {
	// input is 0 for what did not come from the case.
	input                    int
	component, cause, reason string
	// shown stands for the tuple in a message.
	shown string
}

// expectedFailure matches whatever agrees with the fields that it sets.
type expectedFailure struct {
	line int
	failure
}

// isSink reports whether c is a built-in that only writes to the outside.
func isSink(c *topology.Component, d component.Description) bool {
	return c.Uses != "" && !c.Spout && len(d.Streams) == 0
}

func streamNames(d component.Description) []string {
	names := make([]string, len(d.Streams))
	for i, stream := range d.Streams {
		names[i] = stream.Name
	}
	return names
}
