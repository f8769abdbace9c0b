package conformance

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/wasmhost"
)

// firstID is just short of 2^32, so that a batch's ids carry into the high word.
const firstID = 1<<32 - 2

// trial is one instance of a guest. After its first fault its methods do nothing.
type trial struct {
	ctx    context.Context
	module *wasmhost.Module
	guest  Guest

	// A check may change these before it opens the guest. The limits are production's by default.
	task    component.Task
	options wasmhost.Options

	// server is set for the checks of the http guest.
	server *server
	// now is the clock by which the state guest's cells expire.
	now time.Time

	recorder
	instance io.Closer
	bolt     component.Bolt
	spout    component.Spout
	// skipped is how far the next batch's first id is past firstID.
	skipped component.ID
	fault   string
}

func newTask() component.Task {
	return component.Task{
		Topology: "trial", Component: "guest", Index: 2, Count: 5,
		Inputs:      []component.Source{{Component: "upstream", Stream: "default"}, {Component: "other", Stream: "extra"}},
		DirectTasks: map[string]int{"side": 300},
	}
}

func (t *trial) run(c check) {
	if t.guest == State {
		t.keepState()
	}
	c.run(t)
	t.close()
	if t.state != nil {
		_ = t.state.Close() // Nothing of it is kept.
	}
}

func (t *trial) failf(format string, args ...any) {
	if t.fault == "" {
		t.fault = fmt.Sprintf(format, args...)
	}
}

// call runs one of the guest's calls, which must succeed.
func (t *trial) call(name string, call func() error) {
	if t.fault != "" {
		return
	}
	err := call()
	if err == nil && t.state != nil {
		err = t.state.Commit()
	}
	if err != nil {
		t.failf("want %s to succeed, got: %v", name, err)
	}
}

func (t *trial) define(config object) (definition component.Definition) {
	t.options.Kind, t.options.Config = t.guest.kind(), encode(config)
	t.call("describe", func() (err error) {
		definition, err = t.module.Define(t.ctx, t.options)
		return err
	})
	if definition.Kind != t.guest.kind() {
		t.failf("want a %s, got a %s", t.guest.kind(), definition.Kind)
	}
	return definition
}

func (t *trial) tryOpen(config object) (err error) {
	definition := t.define(config)
	if t.fault != "" {
		return nil
	}
	t.task.Log, t.task.Metrics = t.logger(), &t.recorder
	if t.guest == Spout {
		t.task.Inputs = nil
		t.spout, err = definition.OpenSpout(t.ctx, t.task)
		t.instance = t.spout
	} else {
		t.bolt, err = definition.OpenBolt(t.ctx, t.task)
		t.instance = t.bolt
	}
	return err
}

func (t *trial) open(config object) { t.call("open", func() error { return t.tryOpen(config) }) }

func (t *trial) close() {
	if t.instance == nil {
		return
	}
	if err := t.instance.Close(); err != nil {
		t.failf("want close to succeed, got: %v", err)
	}
	t.instance = nil
}

// batch gives tuples the next ids. Each is an object, or encoded.
func (t *trial) batch(source int, tuples ...any) (*component.Input, []component.ID) {
	if t.instance == nil {
		t.open(nil)
	}
	in := &component.Input{Source: source, First: firstID + t.skipped}
	t.skipped += component.ID(len(tuples))
	ids := make([]component.ID, len(tuples))
	for i, tuple := range tuples {
		in.Data = append(in.Data, encode(tuple)...)
		in.Ends, ids[i] = append(in.Ends, uint32(len(in.Data))), in.ID(i)
		t.hold(ids[i])
	}
	return in, ids
}

// executeFrom sends one batch from an input, and returns its ids.
func (t *trial) executeFrom(source int, tuples ...any) []component.ID {
	in, ids := t.batch(source, tuples...)
	t.call("execute", func() error { return t.bolt.Execute(in, &t.recorder) })
	return ids
}

func (t *trial) execute(tuples ...any) []component.ID { return t.executeFrom(0, tuples...) }

func (t *trial) executeOne(pairs ...any) component.ID { return t.execute(fields(pairs...))[0] }

func (t *trial) tick()   { t.call("tick", func() error { return t.bolt.Tick(&t.recorder) }) }
func (t *trial) drain()  { t.call("drain", func() error { return t.bolt.Drain(&t.recorder) }) }
func (t *trial) finish() { t.call("finish", func() error { return t.bolt.Finish(&t.recorder) }) }

// want checks all that the guest has done since the last want.
func (t *trial) want(events ...event) {
	if difference := compare(events, t.take()); difference != "" {
		t.failf("%s", difference)
	}
}

func (t *trial) wantError(err error, text string) {
	if err == nil {
		t.failf("want an error with %q, got none", text)
	} else if headline, _, _ := strings.Cut(err.Error(), "\n"); !strings.Contains(headline, text) {
		t.failf("want an error with %q, got: %v", text, err)
	}
}
