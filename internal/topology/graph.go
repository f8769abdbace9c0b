package topology

import (
	"slices"
	"strconv"
	"strings"

	"github.com/shamal-stream/shamal/internal/component"
)

func (c *Component) inputPath(index int, keys ...string) []string {
	return append(c.Path("inputs", strconv.Itoa(index)), keys...)
}

func (t *Topology) checkTaskCount(p *Problems) {
	total, largest := 0, &Component{}
	for i := range t.Components {
		c := &t.Components[i]
		if total += c.Tasks; c.Tasks > largest.Tasks {
			largest = c
		}
	}
	if total > MaxTasks {
		p.At(t, largest.Path("tasks"), "the topology has %d tasks, and the limit is %d; lower tasks or parallelism, starting with %s, which has %d",
			total, MaxTasks, largest.Label(), largest.Tasks)
	}
}

// checkGraph checks names and inputs, and puts each component after those that it reads.
func (t *Topology) checkGraph(p *Problems) {
	g := graph{topology: t, problems: p, byName: map[string]*Component{}, visits: map[*Component]visit{}}
	for i := range t.Components {
		c := &t.Components[i]
		if g.byName[c.Name] != nil {
			p.At(t, c.Path(), "%s has the name of a spout or of a window; rename one of them", c.Label())
			continue
		}
		g.byName[c.Name] = c
		g.names = append(g.names, c.Name)
	}
	for i := range t.Components {
		g.visit(&t.Components[i])
	}
	t.Components = g.ordered
}

type visit uint8

const (
	unvisited visit = iota
	onTrail
	placed
)

type graph struct {
	topology *Topology
	problems *Problems
	byName   map[string]*Component
	names    []string
	visits   map[*Component]visit
	// trail runs upstream: each name reads the next.
	trail   []string
	ordered []Component
}

func (g *graph) visit(c *Component) {
	if g.visits[c] != unvisited {
		return
	}
	g.visits[c], g.trail = onTrail, append(g.trail, c.Name)
	seen := map[component.Source]bool{}
	for i, in := range c.Inputs {
		source := component.Source{Component: in.From, Stream: in.Stream}
		if in.From != "" {
			g.follow(c, i, seen[source])
		}
		seen[source] = true
	}
	g.visits[c], g.trail = placed, g.trail[:len(g.trail)-1]
	g.ordered = append(g.ordered, *c)
}

func (g *graph) follow(c *Component, index int, repeated bool) {
	in := c.Inputs[index]
	from := g.byName[in.From]
	report := func(key, format string, args ...any) {
		g.problems.At(g.topology, c.inputPath(index, key), format, args...)
	}
	switch {
	case g.problems.full() && (from == nil || g.visits[from] == onTrail):
		g.problems.dropped++ // without the cost of a hint or a path
	case from == nil:
		report("from", "%s reads from %s, but no spout or bolt has that name; %s", c.Label(), quote(in.From), Hint(in.From, g.names))
	case repeated:
		report("from", "%s reads stream %s of %s twice; remove one of the inputs", c.Label(), quote(in.Stream), quote(in.From))
	case g.visits[from] == onTrail:
		cycle := slices.Clone(g.trail[slices.Index(g.trail, in.From):])
		slices.Reverse(cycle)
		report("from", "the bolts form a cycle: %s; remove one of these inputs", clip(in.From+" -> "+strings.Join(cycle, " -> "), 2000))
	case in.Grouping == Direct && from.Uses != "":
		report("grouping", "%s has grouping: direct, but the built-in %s never chooses a task; use another grouping", c.Label(), quote(from.Uses))
	default:
		g.visit(from)
	}
}

// CheckStreams compares the file with what the components say of themselves:
// their kinds, their streams, and the fields that groupings name. A component
// with no description is passed over.
func (t *Topology) CheckStreams(descriptions map[string]component.Description) error {
	var p Problems
	for i := range t.Components {
		c := &t.Components[i]
		if d, ok := descriptions[c.Name]; ok && d.Kind != c.Kind() {
			p.At(t, c.Path("module"), "%s is under %ss, but its module is a %s; move it under %[3]ss", quote(c.Name), c.Kind(), d.Kind)
		}
		if descriptions[c.Name].Stateful {
			t.checkKeyed(&p, c)
		}
		if c.Time != nil {
			t.checkTimeField(&p, c, descriptions[c.Name].Streams)
		}
		for index, in := range c.Inputs {
			if d, ok := descriptions[in.From]; ok {
				t.checkInput(&p, c, index, d.Streams)
			}
		}
	}
	return p.Err()
}

func (t *Topology) checkInput(p *Problems, c *Component, index int, streams []component.Stream) {
	in := c.Inputs[index]
	names := make([]string, len(streams))
	for i, stream := range streams {
		names[i] = stream.Name
	}
	switch found := slices.Index(names, in.Stream); {
	case len(streams) == 0:
		p.At(t, c.inputPath(index, "from"), "%s reads from %s, which emits nothing; read from another component", c.Label(), quote(in.From))
	case found < 0:
		p.At(t, c.inputPath(index, "stream"), "%s reads stream %s, but the streams of %s are: %s", c.Label(), quote(in.Stream), quote(in.From), list(names))
	case streams[found].Fields != nil:
		for _, field := range in.Fields {
			if !slices.Contains(streams[found].Fields, field) {
				p.At(t, c.inputPath(index, "fields"), "%s groups by %s, but %s emits: %s", c.Label(), quote(field), quote(in.From), list(streams[found].Fields))
			}
		}
	}
}
