package cases

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
)

// IsFileName reports whether a file is named as a file of cases.
func IsFileName(name string) bool {
	return strings.HasSuffix(name, ".test.yaml") || strings.HasSuffix(name, ".test.yml")
}

// Find lists the case files beside the topology file.
func Find(t *topology.Topology) ([]string, error) {
	entries, err := os.ReadDir(t.Dir)
	var paths []string
	for _, entry := range entries {
		// Editors and archivers leave hidden copies.
		if name := entry.Name(); !strings.HasPrefix(name, ".") && IsFileName(name) {
			paths = append(paths, filepath.Join(filepath.Dir(t.File), name))
		}
	}
	return paths, err
}

// Read reads case files and checks all that needs no module. Its error holds
// one *topology.Error or several.
func Read(t *topology.Topology, paths []string) (all []*Case, err error) {
	for _, path := range paths {
		cases, fault := readFile(t, path)
		all, err = append(all, cases...), errors.Join(err, fault)
	}
	return all, err
}

func readFile(t *topology.Topology, path string) ([]*Case, error) {
	if info, err := os.Stat(path); errors.Is(err, os.ErrNotExist) || err == nil && info.IsDir() {
		return nil, &topology.Error{File: path, Message: "no such file; give the path of a file of cases"}
	}
	root, err := topology.ReadValue(path)
	if err != nil {
		return nil, err
	}
	file := root.Section("the file", fileKeys, nil)
	items := file.Get("cases").Items()
	if len(items) == 0 && root.Err() == nil {
		root.Report("the file has no cases; list them under cases, each with a name")
	}
	var cases []*Case
	lines := map[string]int{}
	for _, item := range items {
		r := reader{topology: t, Case: &Case{file: path, at: item}}
		r.read()
		if line, taken := lines[r.Name]; taken && r.Name != "" {
			item.Report("the case on line %d is also named %.80q; rename one", line, r.Name)
		}
		cases, lines[r.Name] = append(cases, r.Case), item.Line()
	}
	return cases, root.Err()
}

// reader fills in one case.
type reader struct {
	*Case
	topology *topology.Topology
	// asserts says that an expectation was seen, or a fault that may hide one.
	asserts bool
}

func (r *reader) read() {
	s := r.at.Section("a case", slices.Concat(caseKeys, stepKeys), nil)
	if r.Name = s.Text("name"); r.Name == "" && !s.Broken() {
		r.at.Report("the case has no name; add name: with what it shows")
	}
	if s.Has("component") {
		if r.subject = r.component(s.Get("component"), s.Text("component"), "component", anyKind); r.subject == nil {
			return
		}
	} else if s.Broken() {
		return // What it tests is in doubt, and so is the meaning of the other keys.
	}
	r.seed = uint64(s.Quantity("seed"))
	r.readClock(s)
	r.readConfigs(s.Get("config"))
	r.readStubs(s.Get("http"))
	if s.Has("initial_state") {
		r.initial = r.readState(s.Get("initial_state"))
	}
	r.readSteps(s)
	if !r.asserts && !s.Broken() {
		r.at.Report("the case %.80q asserts nothing; say what it expects, as in %s", r.Name, r.kind().example)
	} else if r.subject != nil && !r.subject.Spout && !s.Broken() && r.idle() {
		r.at.Report("the case %.80q gives the bolt nothing to do, so it asserts nothing; add input or call", r.Name)
	}
}

func (r *reader) idle() bool {
	return !slices.ContainsFunc(r.steps, func(st *step) bool { return len(st.feeds) > 0 || st.call != callNone })
}

const anyKind component.Kind = ""

// component reports a name that no component of that kind has, and then returns nil.
func (r *reader) component(at topology.Value, name, noun string, kind component.Kind) *topology.Component {
	var names []string
	for i := range r.topology.Components {
		if c := &r.topology.Components[i]; kind == anyKind || c.Kind() == kind {
			if c.Name == name {
				return c
			}
			names = append(names, c.Name)
		}
	}
	at.Report("%s has no %s named %.80q; %s", r.topology.File, noun, name, topology.Hint(name, names))
	return nil
}

func (r *reader) readClock(s topology.Section) {
	var err error
	if r.clock, err = time.Parse(time.RFC3339, s.Text("clock")); err != nil || r.clock.Unix() < 0 || r.clock.After(latestTime) {
		s.Get("clock").Report("clock is %s; write a time from 1970 to %d with its zone, such as 2030-01-31T09:00:00Z", s.Get("clock"), latestTime.Year()-1)
	}
}

func (r *reader) readConfigs(v topology.Value) {
	r.configs = map[string]config{}
	add := func(c *topology.Component, fields topology.Value) {
		if len(fields.Entries()) > 0 && c != nil {
			r.configs[c.Name] = config{fields.Line(), fields.Msgpack()}
		}
	}
	if r.subject != nil {
		add(r.subject, v)
		return
	}
	for _, entry := range v.Entries() {
		add(r.component(entry, entry.Key(), "bolt", component.KindBolt), entry)
	}
}

func (r *reader) readSteps(s topology.Section) {
	if !s.Has("steps") {
		only := r.readStep(r.at, s)
		if r.subject == nil && only.call == callNone {
			only.call = callFinish
		}
		return
	}
	for _, key := range stepKeys {
		if s.Has(key.Name) {
			s.Get(key.Name).Report("the case has both steps and %s; move %[1]s into a step", key.Name)
		}
	}
	elsewhere := map[string]string{}
	for _, key := range caseKeys {
		elsewhere[key.Name] = "but that belongs to the case; move it there"
	}
	end := r.clock
	for _, item := range s.Get("steps").Items() {
		if last := len(r.steps) - 1; last >= 0 && r.steps[last].call == callFinish {
			item.Report("this step comes after finish, which ends the input; move it up, or use call: drain")
		} else if last >= 0 && r.kind().allows("take") && r.steps[last].take == 0 && r.steps[last].reads() {
			item.Report("the step above has no take, so it reads the spout to its end; give it a take")
		}
		if end = end.Add(r.readStep(item, item.Section("a step", stepKeys, elsewhere)).advance); end.After(latestTime) {
			item.Report("the clock passes the year %d here, which is the limit; advance it less", latestTime.Year()-1)
		}
	}
}

func (r *reader) readStep(at topology.Value, s topology.Section) *step {
	st := &step{at: at, advance: time.Duration(s.Quantity("advance")), call: call(s.Text("call")), take: int(s.Quantity("take"))}
	r.steps = append(r.steps, st)
	r.asserts = r.asserts || s.Broken() || slices.ContainsFunc(expectationKeys, s.Has)
	for _, key := range stepKeys {
		switch v, kind := s.Get(key.Name), r.kind(); {
		case !s.Has(key.Name):
		case kind.allows(key.Name):
			r.readStepKey(st, v)
		default:
			v.Report("%s does not apply to a case that tests %s; use: %s", key.Name, kind.label, strings.Join(kind.keys, ", "))
		}
	}
	if r.subject == nil && st.call == callTick && !slices.ContainsFunc(r.topology.Components, func(c topology.Component) bool { return c.Tick > 0 }) {
		s.Get("call").Report("no bolt of %s has a tick; add one there, as in tick: 1s", r.topology.File)
	}
	return st
}

func (r *reader) readStepKey(st *step, v topology.Value) {
	switch v.Key() {
	case "input":
		r.readInput(st, v)
	case "emits":
		st.emits = readEmits(v)
	case "receives":
		st.receives = r.readReceives(v)
	case "acks":
		st.acks = r.readInputNumbers(v)
	case "holds":
		st.holds = r.readInputNumbers(v)
	case "state":
		st.state = r.readState(v)
	case "fails", "dead_letters":
		st.failures = r.readFailures(v)
	}
}

// CheckStreams compares cases with what the components say of themselves. Its
// error holds one *topology.Error or several.
func CheckStreams(cases []*Case, descriptions map[string]component.Description) (err error) {
	for i, c := range cases {
		c.checkStreams(descriptions)
		if i+1 == len(cases) || cases[i+1].file != c.file {
			err = errors.Join(err, c.at.Err())
		}
	}
	return err
}

func (c *Case) checkStreams(descriptions map[string]component.Description) {
	if c.subject != nil && isSink(c.subject, descriptions[c.subject.Name]) {
		c.at.Report("%s is a sink, which a test never runs; leave out component, and check it with receives", c.subject.Label())
		return
	}
	if c.subject != nil && !c.subject.Spout {
		c.checkState(descriptions[c.subject.Name].Stateful)
	}
	check := func(at topology.Value, name, stream string) {
		if known := streamNames(descriptions[name]); !slices.Contains(known, stream) {
			at.Report("%q has no stream %.80q; %s", name, stream, topology.Hint(stream, known))
		}
	}
	for _, st := range c.steps {
		for _, f := range st.feeds {
			check(f.at, f.from.Component, f.from.Stream)
		}
		if st.emits != nil {
			for _, list := range st.emits.lists {
				check(list.at, c.subject.Name, list.name)
			}
		}
	}
}

// sourceName is how a case names a stream of a component.
func sourceName(s component.Source) string {
	if s.Stream == component.DefaultStream {
		return s.Component
	}
	return fmt.Sprint(s.Component, "/", s.Stream)
}
