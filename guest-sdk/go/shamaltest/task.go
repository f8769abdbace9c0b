// Package shamaltest runs a component natively, for unit tests. It plays the
// host's side of the ABI, so a test drives the code and the records that the
// module will use. It knows nothing of WebAssembly, routing, limits or replay.
package shamaltest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
	"github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"
)

// Options is what a task is told when it opens. Every field is optional.
type Options struct {
	// Topology and Component default to "test".
	Topology, Component string
	// Tasks defaults to 1.
	Index, Tasks int
	Config       Tuple
	// Inputs defaults to the stream "default" of a component named "input".
	Inputs      []shamal.Input
	DirectTasks map[string]int
	Cursor      []byte
	// GroupBy names the fields that make a Stateful bolt's key. With none, all tuples share one key.
	GroupBy []string
	// HTTP answers each request as it is sent. Without it, sending one is the call's Err.
	HTTP func(Request) Response
}

// Task is an open component. It is not safe for concurrent use, but tasks share nothing.
type Task struct {
	host   *host
	guest  abi.Guest
	inputs []shamal.Input
	nextID uint64
	active bool
}

// Open describes and opens a component. The error is that of its Open or its declaration.
func Open(component shamal.Component, options Options) (*Task, error) {
	describer := &Task{host: newHost()}
	describer.guest = abi.Connect(component, describer.host)
	if err := describer.call(abi.Describe, nil).Err; err != nil {
		return nil, err
	}
	t := &Task{host: newHost(), inputs: slices.Clone(options.Inputs), nextID: 1}
	t.host.kind, t.host.streams = describer.host.kind, describer.host.streams
	t.host.http = options.HTTP
	t.host.state.declared, t.host.state.groupBy = describer.host.state.declared, slices.Clone(options.GroupBy)
	if len(t.inputs) == 0 && t.host.kind == "bolt" {
		t.inputs = []shamal.Input{{Component: "input", Stream: "default"}}
	}
	context, err := appendValue(nil, t.context(options))
	if err != nil {
		return nil, fmt.Errorf("config: %w", err)
	}
	t.guest = abi.Connect(component, t.host)
	if err := t.call(abi.Open, context).Err; err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Task) context(options Options) Tuple {
	inputs := make([]Tuple, len(t.inputs))
	for i, input := range t.inputs {
		inputs[i] = Tuple{"component": input.Component, "stream": input.Stream}
	}
	context := Tuple{
		"topology": cmp.Or(options.Topology, "test"), "component": cmp.Or(options.Component, "test"),
		"task": options.Index, "tasks": max(options.Tasks, 1),
		"config": options.Config, "inputs": inputs, "direct_tasks": options.DirectTasks,
	}
	if len(options.Cursor) > 0 {
		context["cursor"] = options.Cursor
	}
	return context
}

// Streams returns the streams that the component declares.
func (t *Task) Streams() []shamal.Stream { return slices.Clone(t.host.streams) }

// Logs returns every line logged so far, after its level: "info: opened".
func (t *Task) Logs() []string { return slices.Clone(t.host.logs) }

// Metric returns the present value of a counter or gauge.
func (t *Task) Metric(name string) float64 { return t.host.metrics[name] }

// Execute gives a bolt one batch from its first input. A task's tuples are
// numbered from 1 across calls, and results name them by those ids.
func (t *Task) Execute(tuples ...Tuple) Result { return t.ExecuteFrom(0, tuples...) }

// ExecuteFrom is Execute for the input at this index of Options.Inputs.
func (t *Task) ExecuteFrom(input int, tuples ...Tuple) Result {
	if err := t.expect("bolt"); err != nil || len(tuples) == 0 {
		return Result{Err: err}
	}
	if input < 0 || input >= len(t.inputs) {
		return Result{Err: fmt.Errorf("there is no input %d: Options.Inputs has %d", input, len(t.inputs))}
	}
	var ends, data []byte
	state := &t.host.state
	state.batchKeys = make([]string, len(tuples))
	for i, tuple := range tuples {
		var err error
		if data, err = appendValue(data, tuple); err == nil && state.declared {
			state.batchKeys[i], err = state.keyOf(tuple)
		}
		if err != nil {
			return Result{Err: fmt.Errorf("tuple %d: %w", i, err)}
		}
		ends = abi.AppendUint32(ends, uint32(len(data)))
	}
	batch := abi.AppendUint64(nil, t.nextID)
	for _, field := range []int{len(tuples), input, 0, abi.BatchHeader, abi.BatchHeader + len(ends)} {
		batch = abi.AppendUint32(batch, uint32(field))
	}
	t.host.batchFirst = t.nextID
	for range tuples {
		t.host.unsettled[t.nextID] = true
		t.nextID++
	}
	return t.call(abi.Execute, slices.Concat(batch, ends, data))
}

// Tick calls a bolt's Tick.
func (t *Task) Tick() Result { return t.callAs("bolt", abi.Tick, nil) }

// Drain calls a bolt's Drain.
func (t *Task) Drain() Result { return t.callAs("bolt", abi.Drain, nil) }

// Finish calls a bolt's Finish.
func (t *Task) Finish() Result { return t.callAs("bolt", abi.Finish, nil) }

// Next calls a spout's Next, after Activate if the spout is new or was deactivated.
func (t *Task) Next(room int) Result {
	if !t.active {
		if result := t.callAs("spout", abi.Activate, nil); result.Err != nil {
			return result
		}
		t.active = true
	}
	return t.call(abi.Next, abi.AppendUint32(nil, uint32(room)))
}

// Deactivate pauses a spout.
func (t *Task) Deactivate() error {
	t.active = false
	return t.callAs("spout", abi.Deactivate, nil).Err
}

// Verdict tells a spout how the messages with these ids ended.
func (t *Task) Verdict(outcome shamal.Outcome, ids ...uint64) error {
	var row []byte
	for _, id := range ids {
		row = append(abi.AppendUint64(row, id), byte(outcome))
	}
	return t.callAs("spout", abi.Verdicts, row).Err
}

// Close closes the component. No call may follow.
func (t *Task) Close() error {
	err := t.call(abi.Close, nil).Err
	t.host.stopped = errors.New("it was closed")
	return err
}

func (t *Task) expect(kind string) error {
	if t.host.kind != kind {
		return fmt.Errorf("the call is for a %s, and the component is a %s", kind, t.host.kind)
	}
	return nil
}

func (t *Task) callAs(kind string, call int32, payload []byte) Result {
	if err := t.expect(kind); err != nil {
		return Result{Err: err}
	}
	return t.call(call, payload)
}

func (t *Task) call(call int32, payload []byte) (result Result) {
	h := t.host
	if h.stopped != nil {
		return Result{Err: fmt.Errorf("the instance has stopped: %w", h.stopped)}
	}
	h.call, h.payload, h.result = call, payload, &result
	defer func() {
		if h.stopped != nil {
			_ = recover() // Abort's panic. Any other goes on to the test.
			result.Err = errors.Join(result.Err, h.stopped)
		}
	}()
	if answer := t.guest(call, int32(len(payload))); answer == abi.InputEnded {
		result.Ended = true
	} else {
		result.Wait = time.Duration(answer) * time.Millisecond
	}
	return result
}
