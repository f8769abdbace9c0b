package cases

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
)

func readTuples(v topology.Value) (tuples [][]byte) {
	if !v.IsList() {
		v.Report("%.80s is %s, but must be a list of tuples; put a dash before each, as in - {line: to be}", v.Key(), v)
		return nil
	}
	for _, item := range v.Items() {
		if !item.IsMap() {
			item.Report("a tuple is a map of fields, such as {line: to be}, but this is %s", item)
		}
		tuples = append(tuples, item.Msgpack())
	}
	return tuples
}

// sources are what a case can feed: a bolt's inputs, or the topology's spouts.
func (r *reader) sources() (sources []component.Source) {
	if r.subject != nil {
		return inputsOf(r.subject)
	}
	for _, c := range r.topology.Components {
		if c.Spout {
			sources = append(sources, component.Source{Component: c.Name, Stream: component.DefaultStream})
		}
	}
	return sources
}

func inputsOf(c *topology.Component) (sources []component.Source) {
	for _, in := range c.Inputs {
		sources = append(sources, component.Source{Component: in.From, Stream: in.Stream})
	}
	return sources
}

func (r *reader) readInput(st *step, v topology.Value) {
	sources := r.sources()
	var names []string
	for _, source := range sources {
		names = append(names, sourceName(source))
	}
	if !v.IsMap() {
		if len(sources) > 1 {
			v.Report("the tuples could come from %.200s; say which, as in input: {%s: [...]}", strings.Join(names, " or "), names[0])
		}
		r.addFeed(st, v, sources[0])
		return
	}
	for _, entry := range v.Entries() {
		name, stream, _ := strings.Cut(entry.Key(), "/")
		from := component.Source{Component: name, Stream: cmp.Or(stream, component.DefaultStream)}
		// A spout's other streams are known only once its module is loaded.
		known := slices.Contains(sources, from) || r.subject == nil && slices.Contains(names, name)
		if !known && entry.IsList() {
			entry.Report("no input comes from %.80q; %s", entry.Key(), topology.Hint(entry.Key(), names))
		}
		r.addFeed(st, entry, from)
	}
}

func (r *reader) addFeed(st *step, v topology.Value, from component.Source) {
	first := len(r.inputs)
	for _, t := range readTuples(v) {
		r.inputs = append(r.inputs, input{from, t})
	}
	st.feeds = append(st.feeds, feed{v, from, first, len(r.inputs)})
}

func readEmits(v topology.Value) *expectedTuples {
	want := &expectedTuples{at: v}
	if !v.IsMap() {
		// An empty list must also suit a component that has no default stream.
		if tuples := readTuples(v); len(tuples) > 0 {
			want.lists = []tupleList{{v, component.DefaultStream, tuples}}
		}
		return want
	}
	for _, entry := range v.Entries() {
		want.lists = append(want.lists, tupleList{entry, entry.Key(), readTuples(entry)})
	}
	return want
}

func (r *reader) readReceives(v topology.Value) *expectedTuples {
	want := &expectedTuples{at: v}
	if !v.IsMap() || len(v.Entries()) == 0 {
		v.Report("receives names no bolt; write a map from a bolt's name to its tuples, as in {out: [{word: be}]}")
		return want
	}
	for _, entry := range v.Entries() {
		r.component(entry, entry.Key(), "bolt", component.KindBolt)
		want.lists = append(want.lists, tupleList{entry, entry.Key(), readTuples(entry)})
	}
	return want
}

func (r *reader) readInputNumbers(v topology.Value) *expectedInputs {
	want := &expectedInputs{line: v.Line()}
	for _, item := range v.Items() {
		want.numbers = append(want.numbers, r.readInputNumber(item))
	}
	slices.Sort(want.numbers)
	want.numbers = slices.Compact(want.numbers)
	return want
}

func (r *reader) readInputNumber(v topology.Value) int {
	if len(r.inputs) == 0 {
		v.Report("%s names an input by its number, but the case has had no input so far", v.Key())
		return 0
	}
	return int(v.Quantity(topology.Key{Name: v.Key(), Type: topology.TypeInteger, Min: "1", Max: strconv.Itoa(len(r.inputs))}))
}

func (r *reader) readFailures(v topology.Value) (failures []expectedFailure) {
	for _, item := range v.Items() {
		s := item.Section("an item of "+v.Key(), failureKeys, nil)
		f := failure{cause: s.Text("cause"), reason: s.Text("reason"), component: s.Text("component")}
		if s.Has("input") {
			f.input = r.readInputNumber(s.Get("input"))
		}
		if f.component != "" {
			r.component(s.Get("component"), f.component, "component", anyKind)
		}
		failures = append(failures, expectedFailure{item.Line(), f})
	}
	return failures
}
