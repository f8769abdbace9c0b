package cases

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// A case's topology has two spouts of its own, with names that no file can give.
// Each has a stream for every component, at that component's index.
const (
	// feederName sends the number of each input to a relay: a bolt that has the name and
	// streams of the spout that it replaces, and that sees every flight of a message.
	feederName = "(input)"
	// callerName sends calls to every task of a bolt, in line behind the bolt's tuples.
	callerName = "(calls)"
)

// wire returns the topology to run, in which nothing happens by the real clock but replays.
func (w *topologyTrial) wire(ctx context.Context) (*topology.Topology, map[string]component.Definition, error) {
	t := *w.topology
	t.Workers, t.Ackers = 1, min(t.Ackers, 1)
	t.MessageTimeout, t.MaxAttempts = 24*time.Hour, min(t.MaxAttempts, maxAttempts)
	// Between two ticks nothing would make room for more.
	t.MaxPending, t.WorkerMemory = maxEmits, 1<<40
	t.Components = []topology.Component{
		{Name: feederName, Spout: true, Parallelism: 1, Tasks: 1, Time: envelopeTime},
		{Name: callerName, Spout: true, Parallelism: 1, Tasks: 1, Time: envelopeTime},
	}
	definitions := map[string]component.Definition{}
	var streams []component.Stream
	for _, c := range w.topology.Components {
		definition, err := w.standIn(ctx, c)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", c.Label(), err)
		}
		if c.Spout {
			c = topology.Component{Name: c.Name, Parallelism: 1, Tasks: 1, Inputs: []topology.Input{{From: feederName, Stream: c.Name, Grouping: topology.Global}}}
		}
		c.Tick, c.Inputs = 0, append(slices.Clip(c.Inputs), topology.Input{From: callerName, Stream: c.Name, Grouping: topology.All})
		t.Components, streams = append(t.Components, c), append(streams, component.Stream{Name: c.Name})
		definitions[c.Name] = w.watch(c.Name, definition)
	}
	definitions[feederName], definitions[callerName] = w.feeder.define(streams), w.caller.define(streams)
	return &t, definitions, nil
}

// standIn replaces what would touch the outside.
func (w *topologyTrial) standIn(ctx context.Context, c topology.Component) (component.Definition, error) {
	description := w.descriptions[c.Name]
	var bolt component.Bolt
	switch {
	case c.Spout:
		bolt = &relay{trial: w, streams: streamNames(description)}
	case isSink(&c, description):
		bolt = discard{}
	default:
		return w.define(ctx, c)
	}
	description.Kind = component.KindBolt
	open := func(context.Context, component.Task) (component.Bolt, error) { return bolt, nil }
	return component.Definition{Description: description, OpenBolt: open}, nil
}

type discard struct{ component.Stateless }

func (discard) Execute(in *component.Input, out component.Output) error {
	for i := range in.Len() {
		out.Ack(in.ID(i))
	}
	return nil
}

type relay struct {
	component.Stateless
	trial   *topologyTrial
	streams []string
}

func (r *relay) Execute(in *component.Input, out component.Output) error {
	for i := range in.Len() {
		given := r.trial.inputs[inputNumber(in.Tuple(i))-1]
		// Only a direct grouping looks at the task.
		if err := out.Emit(slices.Index(r.streams, given.from.Stream), 0, []component.ID{in.ID(i)}, given.tuple); err != nil {
			return err
		}
		out.Ack(in.ID(i))
	}
	r.trial.relayed.Add(int64(in.Len()))
	return nil
}

// envelope is the tuple that the case's own spouts send.
func envelope(text string, at int64) []byte {
	t := tuple.AppendString(tuple.AppendString(tuple.AppendMapHeader(nil, 2), "text"), text)
	return tuple.AppendInt(tuple.AppendString(t, envelopeTime.Field), at)
}

func inputEnvelope(number int, at int64) []byte { return envelope(strconv.Itoa(number), at) }

func openEnvelope(t []byte) string {
	value, _ := tuple.Field(t, "text")
	text, _ := tuple.String(value)
	return string(text)
}

func inputNumber(t []byte) int {
	number, _ := strconv.Atoi(openEnvelope(t)) // The case wrote it.
	return number
}

// queueSpout emits what another goroutine gives it.
type queueSpout struct {
	component.Forgetful
	tracking component.Tracking

	mu      sync.Mutex
	waiting []component.Message
	ended   bool
	wake    func()
}

func (q *queueSpout) define(streams []component.Stream) component.Definition {
	return component.Definition{
		Description: component.Description{Kind: component.KindSpout, Streams: streams},
		OpenSpout: func(_ context.Context, task component.Task) (component.Spout, error) {
			q.change(func() { q.wake = task.Wake })
			return q, nil
		},
	}
}

func (q *queueSpout) change(do func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if do(); q.wake != nil {
		q.wake()
	}
}

func (q *queueSpout) send(stream int, envelope []byte, watermark int64) {
	q.change(func() {
		q.waiting = append(q.waiting, component.Message{Stream: stream, Task: component.AnyTask, Tuple: envelope, Tracking: q.tracking, Latest: watermark})
	})
}

func (q *queueSpout) end() { q.change(func() { q.ended = true }) }

func (q *queueSpout) Next(_ int, out component.SpoutOutput) (component.Pause, error) {
	q.mu.Lock()
	messages, ended := q.waiting, q.ended
	q.waiting = nil
	q.mu.Unlock()
	for i := range messages {
		if err := out.Emit(&messages[i]); err != nil {
			return component.Pause{}, err
		}
	}
	return component.Pause{Wait: time.Hour, Exhausted: ended}, nil
}

// noPositions makes every case start from nothing.
type noPositions struct{}

func (noPositions) Load(string, int) []byte        { return nil }
func (noPositions) Save(string, int, []byte) error { return nil }
func (noPositions) Secure(context.Context) error   { return nil }
