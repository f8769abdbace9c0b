package topology

import (
	"path"
	"strings"
	"time"
)

var notOnSpouts = misplaced{
	"inputs":    "but a spout reads no other component; remove it, or move this under bolts",
	"tick":      "but only bolts get ticks; remove it",
	"autoscale": "but a spout's tasks decide what each reads; remove it",
	"window":    "but only bolts have windows; give a spout time: and a bolt the window",
}

var notOnBolts = misplaced{"time": "but a tuple's time is set where it enters; move it to the spout"}

// readComponent returns it last, after its window if it has one.
func (t *Topology) readComponent(top *section, e entry, spout bool) []Component {
	c := Component{Name: e.key, Spout: spout}
	if !namePattern.MatchString(c.Name) {
		top.report(e.at, "%s has a name that is not allowed; %s", c.Label(), nameRule)
	}
	refused := notOnBolts
	if spout {
		refused = notOnSpouts
	}
	s := top.section(e, c.Label(), c.Label()+": ", top.key(c.Path()[0]).Keys, refused)
	if near := misspelt(top, s, &c); near != "" {
		s.report(s.at, "%s is not in the file and has nothing to run; did you mean %s?", c.Label(), quote(near))
		s.broken = true
	}
	t.readCode(s, &c)
	c.Parallelism = s.integer("parallelism", 0)
	if c.Tasks = s.integer("tasks", c.Parallelism); c.Tasks < c.Parallelism {
		s.report(s.get("tasks").at, "%s has tasks: %d but parallelism: %d, and each executor needs a task; raise tasks or lower parallelism", c.Label(), c.Tasks, c.Parallelism)
	}
	c.Args = s.textList("args")
	c.Env = readEnv(s)
	c.Config = appendConfig(s, nil, &node{kind: kindMap, entries: s.textEntries("config")})
	c.Mounts = t.readMounts(s)
	t.readLimits(s, &c)
	if s.has("time") {
		c.Time = readEventTime(s.child("time"), &c)
	}
	if !spout {
		c.Tick = time.Duration(s.quantity("tick", 0))
		readInputs(s, &c)
	}
	if s.has("autoscale") {
		c.Autoscale = readAutoscale(s.child("autoscale"), &c)
	}
	if s.has("window") {
		window := splitWindow(s, &c)
		return []Component{window, c}
	}
	return []Component{c}
}

// misspelt returns the name that was probably meant by a --set which made a component of its own.
func misspelt(top, s *section, c *Component) string {
	if s.at.Set == "" || s.has("uses") || s.has("module") || s.full() {
		return ""
	}
	var names []string
	for _, e := range top.get(c.Path()[0]).value.entries {
		if e.at.Set == "" {
			names = append(names, e.key)
		}
	}
	return Suggest(c.Name, names)
}

// readCode reads what the component runs.
func (t *Topology) readCode(s *section, c *Component) {
	c.Uses = s.text("uses")
	if module := s.text("module"); module != "" {
		c.Module, c.ModuleAsWritten = t.Abs(module), module
	}
	switch {
	case s.has("uses") && s.has("module"):
		s.report(s.get("module").at, "%s has both uses and module; keep uses for a built-in, or module for a WebAssembly file", c.Label())
	case s.has("uses"):
		for _, key := range s.keys {
			if key.ModuleOnly && s.has(key.Name) {
				s.report(s.get(key.Name).at, "%s has %s, which applies to a module and not to the built-in %s; remove it", c.Label(), key.Name, quote(c.Uses))
				delete(s.given, key.Name)
			}
		}
	case !s.has("module") && !s.broken:
		s.report(s.at, "%s has nothing to run; add uses: for a built-in, or module: for a WebAssembly file", c.Label())
	}
	if s.has("build") {
		c.Build = t.readBuild(s.child("build"), c)
	}
}

func (t *Topology) readBuild(s *section, c *Component) *Build {
	build := &Build{Lang: s.text("lang"), Command: s.text("command"), Dir: t.Abs(s.text("dir"))}
	if s.has("lang") == s.has("command") && !s.broken {
		s.report(s.at, "%s: build needs either lang or command; give exactly one, as in {lang: go, dir: split}", c.Label())
	}
	return build
}

func readAutoscale(s *section, c *Component) *Autoscale {
	a := &Autoscale{Min: s.integer("min", 0), Max: s.integer("max", 0), Cooldown: time.Duration(s.quantity("cooldown", 0))}
	if a.Max < a.Min && !s.broken {
		s.report(s.get("max").at, "%s: autoscale needs a max of at least its min, as in autoscale: {min: 1, max: 8}", c.Label())
	}
	return a
}

func readEnv(s *section) map[string]string {
	var env map[string]string
	for _, e := range s.textEntries("env") {
		if env == nil {
			env = map[string]string{}
		}
		if e.key == "" || strings.ContainsAny(e.key, "=\x00") {
			s.report(e.at, "%senv has the name %s, which no variable can have; write NAME: value", s.owner, quote(e.key))
		}
		env[e.key] = s.element("env", e.value)
		checkSecrets(s, e.value)
	}
	return env
}

func (t *Topology) readMounts(s *section) map[string]string {
	var mounts map[string]string
	for _, e := range s.textEntries("mounts") {
		if mounts == nil {
			mounts = map[string]string{}
		}
		guest, host := path.Join("/", e.key), s.element("mounts", e.value)
		switch {
		case e.key == "" || strings.Contains(e.key, "\x00") || host == "" && e.value.hasText():
			s.report(e.at, "%sthe mount %s needs a guest path and a host directory, as in {/data: ./input}", s.owner, quote(e.key))
		case mounts[guest] != "":
			s.report(e.at, "%s%s is mounted twice; remove one", s.owner, quote(guest))
		}
		mounts[guest] = t.Abs(host)
	}
	return mounts
}

func (t *Topology) readLimits(parent *section, c *Component) {
	s := parent.child("limits")
	c.Limits = Limits{Memory: s.quantity("memory", 0), Timeout: time.Duration(s.quantity("timeout", 0))}
	if c.Module != "" && c.Limits.Memory > t.WorkerMemory && !s.broken {
		s.report(s.get("memory").at, "%s may use %s (limits.memory), but worker_memory is %s; lower the one or raise the other",
			c.Label(), formatSize(c.Limits.Memory), formatSize(t.WorkerMemory))
	}
}

func readInputs(s *section, c *Component) {
	items := s.collection("inputs", kindList, "write a list, such as [{from: lines}]").items
	if len(items) == 0 && !s.broken {
		s.report(s.get("inputs").at, "%s has no input; say what it reads, as in inputs: [{from: lines}]", c.Label())
	}
	for _, item := range items {
		input := s.section(entry{at: item.at, value: item}, "an input of "+c.Label(), s.owner, inputKeys, nil)
		c.Inputs = append(c.Inputs, readInput(input, c))
	}
}

func readInput(s *section, c *Component) Input {
	in := Input{From: s.text("from"), Stream: s.text("stream"), Grouping: Grouping(s.text("grouping")), Fields: s.textList("fields")}
	keyed := in.Grouping == Fields || in.Grouping == PartialKey
	switch {
	case s.broken:
	case in.From == "":
		s.report(s.at, "an input of %s does not say what it reads; add from: with the name of a spout or bolt", c.Label())
	case keyed && len(in.Fields) == 0:
		s.report(s.get("grouping").at, "%s has grouping: %s but no fields; name the key, as in fields: [word]", c.Label(), in.Grouping)
	case !keyed && s.has("fields"):
		s.report(s.get("fields").at, "%s has fields, which the grouping %s ignores; use grouping: fields or partial-key, or remove them", c.Label(), in.Grouping)
	}
	seen := map[string]bool{}
	for _, field := range in.Fields {
		if seen[field] {
			s.report(s.get("fields").at, "%s groups by %s twice; remove one", c.Label(), quote(field))
		}
		seen[field] = true
	}
	return in
}
