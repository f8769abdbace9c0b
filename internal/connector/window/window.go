// Package window has the window and join bolts, which keep their windows in keyed state.
// It is told of event time, and knows nothing of how watermarks or checkpoints are made.
//
// A shape decides which windows a tuple is in, and contents what a window keeps
// and emits. Every window has one timer in state, which stays until its results
// have settled, so a new instance emits again whatever an old one may have lost.
package window

import (
	"context"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/topology"
)

// BuiltIns are those of this package.
var BuiltIns = []setting.BuiltIn{
	{Name: "window", Kind: component.KindBolt, Settings: windowSettings, Define: defineWindow},
	{Name: "join", Kind: component.KindBolt, Settings: joinSettings, Define: defineJoin},
}

var (
	offsetSetting   = setting.Setting{Name: "offset", Type: setting.Duration, Default: time.Duration(0), Help: "Moves the starts, which are at multiples since 1970 in UTC. With `size: 1d`, `5h` gives the days of UTC-5"}
	latenessSetting = setting.Setting{Name: "allowed_lateness", Type: setting.Duration, Default: time.Duration(0), Help: "How long after its end a window still takes late tuples"}
)

var windowSettings = []setting.Setting{
	{Name: "size", Type: setting.Duration, Help: "The length of a window by time"},
	{Name: "slide", Type: setting.Duration, Help: "With `size`: from one window's start to the next. Default: `size`"},
	offsetSetting,
	{Name: "gap", Type: setting.Duration, Help: "Makes sessions: the silence that ends one"},
	{Name: "count", Type: setting.Integer, Help: "Makes windows of this many tuples"},
	{Name: "every", Type: setting.Integer, Help: "With `count`: the tuples from one window's start to the next. Default: `count`"},
	latenessSetting,
	{Name: "by", Type: setting.TextList, Help: "Each set of these fields' values has windows of its own. They include the grouping fields, which are the default"},
	{Name: "aggregate", Type: setting.TextMap, Required: true, Help: "Each field to emit, and its aggregate"},
}

var joinSettings = []setting.Setting{
	{Name: "size", Type: setting.Duration, Required: true, Help: "The length of the tumbling windows within which tuples match"},
	offsetSetting,
	latenessSetting,
	{Name: "type", Type: setting.Text, Default: "inner", Choices: []string{"inner", "left"}, Help: "`left` also emits each tuple of the first input that has no match"},
}

const (
	startField, endField = "window_start", "window_end"

	// maxOverlap bounds the windows that one tuple is in, each of which costs it a write.
	maxOverlap = 4096
	maxSpan    = 36500 * 24 * time.Hour
)

// The streams of both bolts.
const (
	resultStream = iota
	lateStream
)

// plan is what the tasks of one bolt have in common.
type plan struct {
	// family keeps a join's keys apart from those of a window that once had its name.
	family   byte
	shape    shape
	lateness int64
	// by is nil if each input's grouping fields are the key.
	by       []string
	contents func(*store, component.Task) contents
}

func (p plan) definition(fields []string) component.Definition {
	return component.Definition{
		Description: component.Description{
			Kind: component.KindBolt, Stateful: true, Windowed: true,
			Streams: []component.Stream{resultStream: {Name: component.DefaultStream, Fields: fields}, lateStream: {Name: topology.LateStream}},
		},
		OpenBolt: func(_ context.Context, task component.Task) (component.Bolt, error) { return newBolt(p, task), nil },
	}
}

func defineWindow(c *setting.Config) (component.Definition, error) {
	p := plan{family: 'w', lateness: c.Duration("allowed_lateness").Milliseconds()}
	err := checkSpans(c)
	if err == nil {
		p.shape, err = readShape(c)
	}
	if err == nil {
		p.by, err = readBy(c)
	}
	if err != nil {
		return component.Definition{}, err
	}
	aggregates, fields, err := readAggregates(c, slices.Concat([]string{startField, endField}, p.by))
	p.contents = func(s *store, task component.Task) contents { return newTotals(s, task, p.by, aggregates) }
	return p.definition(fields), err
}

func defineJoin(c *setting.Config) (component.Definition, error) {
	if inputs := len(c.Component.Inputs); inputs != 2 {
		return component.Definition{}, c.Topology.ErrorAt(c.Component.Path("inputs"), "%s joins two inputs, the left and then the right, but has %d", c.Component.Label(), inputs)
	}
	size, keepLeft := c.Duration("size").Milliseconds(), c.Text("type") == "left"
	return plan{
		family: 'j', shape: byTime{size, size, c.Duration("offset").Milliseconds()}, lateness: c.Duration("allowed_lateness").Milliseconds(),
		contents: func(s *store, task component.Task) contents {
			return &join{store: s, keepLeft: keepLeft, rightKey: task.Keys[right], taken: map[string]bool{}}
		},
	}.definition(nil), checkSpans(c)
}

func checkSpans(c *setting.Config) error {
	for _, name := range []string{"size", "slide", "gap", "offset", "allowed_lateness"} {
		switch span := c.Duration(name); {
		case span%time.Millisecond != 0 || span > maxSpan:
			return c.Errorf(name, "%s is %s; write whole milliseconds, up to 36500d", name, span)
		case span == 0 && c.Given(name) && name != "offset" && name != "allowed_lateness":
			return c.Errorf(name, "%s is 0; write 1ms or more", name)
		}
	}
	return nil
}

func readShape(c *setting.Config) (shape, error) {
	given := slices.DeleteFunc([]string{"size", "gap", "count"}, func(name string) bool { return !c.Given(name) })
	switch len(given) {
	case 0:
		return nil, c.Errorf("size", "a window needs a size, such as 1m, or a gap for sessions, or a count of tuples")
	case 1:
	default:
		return nil, c.Errorf(given[1], "%s and %s make different kinds of window; keep one", given[0], given[1])
	}
	for _, pair := range [][2]string{{"slide", "size"}, {"offset", "size"}, {"every", "count"}} {
		if c.Given(pair[0]) && given[0] != pair[1] {
			return nil, c.Errorf(pair[0], "%s goes with %s, and not with %s", pair[0], pair[1], given[0])
		}
	}
	switch given[0] {
	case "gap":
		return bySession{c.Duration("gap").Milliseconds()}, nil
	case "size":
		size := c.Duration("size").Milliseconds()
		slide, err := readStep(c, "size", "slide", size, c.Duration("slide").Milliseconds())
		return byTime{size, slide, c.Duration("offset").Milliseconds()}, err
	}
	if c.Given("allowed_lateness") {
		return nil, c.Errorf("allowed_lateness", "no tuple is late for a window by count; remove allowed_lateness")
	}
	if c.Integer("count") > maxCount {
		return nil, c.Errorf("count", "count is %d, and the limit is %d", c.Integer("count"), maxCount)
	}
	every, err := readStep(c, "count", "every", c.Integer("count"), c.Integer("every"))
	return byCount{c.Integer("count"), every}, err
}

func readStep(c *setting.Config, lengthName, stepName string, length, step int64) (int64, error) {
	if !c.Given(stepName) {
		step, stepName = length, lengthName
	}
	switch {
	case step == 0:
		return 0, c.Errorf(stepName, "%s is 0; write 1 or more", stepName)
	case step > length:
		return 0, c.Errorf(stepName, "%s is more than %s, so some tuples would be in no window; lower it", stepName, lengthName)
	case (length-1)/step >= maxOverlap:
		return 0, c.Errorf(stepName, "each tuple would be in %d windows, and the limit is %d; raise %s", (length-1)/step+1, maxOverlap, stepName)
	}
	return step, nil
}

// readBy checks that all the tuples of a window come to one task.
func readBy(c *setting.Config) ([]string, error) {
	by, inputs := append([]string{}, c.TextList("by")...), c.Component.Inputs
	for _, in := range inputs {
		if !c.Given("by") {
			by = append(by[:0], inputs[0].Fields...)
		}
		if !slices.Equal(in.Fields, inputs[0].Fields) {
			return nil, c.Topology.ErrorAt(c.Component.Path("inputs"), "%s groups %q by %q and %q by %q; group every input of a window by the same fields",
				c.Component.Label(), inputs[0].From, inputs[0].Fields, in.From, in.Fields)
		}
		for _, field := range in.Fields {
			if !slices.Contains(by, field) {
				return nil, c.Errorf("by", "its input is grouped by %q, so each task would see a part of a window; add that field to by, or use grouping: global", field)
			}
		}
	}
	for i, field := range by {
		if slices.Contains(by[:i], field) || field == startField || field == endField {
			return nil, c.Errorf("by", "its results would have the field %.80q twice; remove it from by, or rename it with a map bolt", field)
		}
	}
	return by, nil
}
