// Package connectortest opens a built-in from a topology file's text and records what it does, for tests.
package connectortest

import (
	"bytes"
	"context"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// Define makes the last component of a topology file in dir. nil grants are a trusted user's.
func Define(dir string, grants *grant.Grants, text string) (component.Definition, error) {
	t, err := topology.Parse(text, "topology.yaml", dir, nil)
	if err != nil {
		return component.Definition{}, err
	}
	return connector.Define(t, &t.Components[len(t.Components)-1], grant.NewGate(grants))
}

// SpoutFile is a topology of one spout, whose config is in YAML's flow style.
func SpoutFile(uses, config string) string {
	return "spouts:\n  s:\n    uses: " + uses + "\n    config: " + config + "\n"
}

// BoltFile is SpoutFile for a bolt.
func BoltFile(uses, config string) string {
	return "spouts: {s: {uses: generate}}\nbolts:\n  b:\n    uses: " + uses + "\n    config: " + config + "\n    inputs: [{from: s}]\n"
}

// Task is the only task of a component. Its Metrics is a *Metrics.
func Task() component.Task {
	return component.Task{
		Topology: "test", Component: "it", Count: 1, MaxTupleSize: tuple.MaxSize, Log: zap.NewNop(), Wake: func() {},
		Metrics: &Metrics{values: map[string]float64{}},
	}
}

// Metrics keeps counters and gauges together.
type Metrics struct {
	mu     sync.Mutex
	values map[string]float64
}

// Add raises a counter.
func (m *Metrics) Add(name string, delta float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.values[name] += delta
}

// Set sets a gauge.
func (m *Metrics) Set(name string, value float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.values[name] = value
}

// Get reports whether a figure has been given.
func (m *Metrics) Get(name string) (float64, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, given := m.values[name]
	return value, given
}

// Await polls until a condition holds, and fails the test after a minute.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for ; !holds(); time.Sleep(5 * time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// JSON shows a tuple.
func JSON(t []byte) string {
	text, err := tuple.AppendJSON(nil, t)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Batch makes an input of JSON objects, whose ids start at 1.
func Batch(t testing.TB, objects ...string) *component.Input {
	t.Helper()
	in := &component.Input{First: 1}
	for _, object := range objects {
		var err error
		if in.Data, err = tuple.FromJSON(in.Data, []byte(object)); err != nil {
			t.Fatal(err)
		}
		in.Ends = append(in.Ends, uint32(len(in.Data)))
	}
	return in
}

// SpoutOutput records a spout's messages.
type SpoutOutput struct {
	Messages []component.Message
	Bad      []component.BadInput
}

// Emit keeps a copy.
func (o *SpoutOutput) Emit(m *component.Message) error {
	kept := *m
	kept.Tuple, kept.Cursor = bytes.Clone(m.Tuple), bytes.Clone(m.Cursor)
	o.Messages = append(o.Messages, kept)
	return tuple.Check(m.Tuple)
}

// Reject keeps a copy.
func (o *SpoutOutput) Reject(bad *component.BadInput) error {
	kept := *bad
	kept.Raw, kept.Cursor = bytes.Clone(bad.Raw), bytes.Clone(bad.Cursor)
	o.Bad = append(o.Bad, kept)
	return nil
}

// Progress does nothing.
func (*SpoutOutput) Progress(_, _ int64) {}

// Flush does nothing.
func (*SpoutOutput) Flush() error { return nil }

// Output records what a bolt does with its input.
type Output struct {
	Emits []Emit
	Acked []component.ID
	Fails []Fail
}

// Emit is a tuple that a bolt emitted, in JSON.
type Emit struct {
	Stream  int
	Anchors []component.ID
	Tuple   string
}

// Fail is an input that a bolt failed.
type Fail struct {
	ID     component.ID
	Cause  component.Cause
	Reason string
}

// Emit keeps a copy.
func (o *Output) Emit(stream, _ int, anchors []component.ID, t []byte) error {
	o.Emits = append(o.Emits, Emit{stream, append([]component.ID(nil), anchors...), JSON(t)})
	return tuple.Check(t)
}

// Ack notes the id.
func (o *Output) Ack(id component.ID) bool {
	o.Acked = append(o.Acked, id)
	return true
}

// Fail notes the id and why.
func (o *Output) Fail(id component.ID, cause component.Cause, reason string) bool {
	o.Fails = append(o.Fails, Fail{id, cause, reason})
	return true
}

// Extend does nothing.
func (*Output) Extend(component.ID) bool { return true }

// Flush does nothing.
func (*Output) Flush() error { return nil }
