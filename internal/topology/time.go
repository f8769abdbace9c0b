package topology

import (
	"cmp"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// EventTime says where a spout's messages have their time, and how far it can be trusted.
type EventTime struct {
	Field string
	// Unit is that of a time which is a number, or zero if none was stated.
	Unit             time.Duration
	Lag, Idle, Ahead time.Duration
}

var timeKeys = []Key{
	{Name: "field", Type: TypeText, Help: "The field that holds the time. Required"},
	{Name: "unit", Type: TypeText, Choices: []string{"s", "ms", "us", "ns"}, Help: "For a time that is a number: what it counts since 1970"},
	{Name: "lag", Type: TypeDuration, Default: "0s", Min: "0s", Max: "36500d", Help: "How far a message may be behind the latest one before it in its partition"},
	{Name: "idle", Type: TypeDuration, Default: "1m", Min: "1ms", Max: "36500d", Help: "How long a partition may be quiet before windows stop waiting for it"},
	{Name: "ahead", Type: TypeDuration, Default: "1h", Min: "0s", Max: "36500d", Help: "How far in the future a time may be. A message past that is a dead letter"},
}

func readEventTime(s *section, c *Component) *EventTime {
	e := &EventTime{
		Field: s.text("field"), Lag: time.Duration(s.quantity("lag", 0)),
		Idle: time.Duration(s.quantity("idle", 0)), Ahead: time.Duration(s.quantity("ahead", 0)),
	}
	e.Unit, _ = time.ParseDuration("1" + s.text("unit")) // It is zero without one.
	if e.Field == "" && !s.broken {
		s.report(s.at, "%s: time needs the field that holds it, as in time: {field: created}", c.Label())
	}
	return e
}

// The built-in that gathers the windows of a module, and its stream of late tuples.
const (
	windowBuiltIn = "window"
	LateStream    = "late"
)

// splitWindow returns a built-in bolt that takes c's inputs, and leaves c reading its
// results. So a window reaches a module as one tuple, with a tuple's guarantees.
func splitWindow(s *section, c *Component) Component {
	settings := s.textEntries("window")
	config := tuple.AppendMapHeader(nil, len(settings))
	if !slices.ContainsFunc(settings, func(e entry) bool { return e.key == "aggregate" }) {
		config = tuple.AppendMapHeader(tuple.AppendString(tuple.AppendMapHeader(nil, len(settings)+1), "aggregate"), 1)
		config = tuple.AppendString(tuple.AppendString(config, "tuples"), "collect")
	}
	for _, e := range settings {
		config = appendConfig(s, tuple.AppendString(config, e.key), e.value)
	}
	window := Component{
		Name: c.Name + "." + windowBuiltIn, WindowOf: c.Name, Uses: windowBuiltIn,
		Parallelism: c.Parallelism, Tasks: c.Tasks, Config: config, Inputs: c.Inputs,
	}
	results := Input{From: window.Name, Stream: "default", Grouping: Global}
	if len(c.Inputs) > 0 {
		results.Grouping, results.Fields = cmp.Or(c.Inputs[0].Grouping, Global), c.Inputs[0].Fields
	}
	c.Inputs = []Input{results}
	return window
}

// readLateOfWindows points each reader of a windowed module's late tuples at its window.
func (t *Topology) readLateOfWindows() {
	windows := map[string]string{}
	for _, c := range t.Components {
		if c.WindowOf != "" {
			windows[c.WindowOf] = c.Name
		}
	}
	for _, c := range t.Components {
		for i, in := range c.Inputs {
			if window := windows[in.From]; window != "" && in.Stream == LateStream {
				c.Inputs[i].From = window
			}
		}
	}
}

// checkKeyed checks that every key of a bolt with state has one task.
func (t *Topology) checkKeyed(p *Problems, c *Component) {
	if c.Tasks > tuple.KeyGroups {
		p.At(t, c.Path("tasks"), "%s keeps state, which has %d key groups, and so cannot have %d tasks; lower tasks or parallelism", c.Label(), tuple.KeyGroups, c.Tasks)
	}
	for index, in := range c.Inputs {
		switch first := c.Inputs[0]; {
		case in.Grouping != Fields && in.Grouping != Global:
			p.At(t, c.inputPath(index, "grouping"), "%s keeps state by key, so its input from %s cannot have the grouping %s; use grouping: fields with the key's fields, or global for one key",
				c.Label(), quote(in.From), in.Grouping)
		case len(in.Fields) != len(first.Fields) && (first.Grouping == Fields || first.Grouping == Global):
			p.At(t, c.inputPath(index, "fields"), "%s keeps state by key, but groups %s by %d fields and %s by %d; group every input by the same key",
				c.Label(), quote(first.From), len(first.Fields), quote(in.From), len(in.Fields))
		}
	}
}

func (t *Topology) checkTimeField(p *Problems, c *Component, streams []component.Stream) {
	if len(streams) == 1 && streams[0].Fields != nil && !slices.Contains(streams[0].Fields, c.Time.Field) {
		p.At(t, c.Path("time", "field"), "%s takes its time from %s, but emits: %s", c.Label(), quote(c.Time.Field), list(streams[0].Fields))
	}
}
