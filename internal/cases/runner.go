package cases

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/catalog"
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector"
	"github.com/shamal-stream/shamal/internal/console"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
	"github.com/shamal-stream/shamal/wasmhost"
)

// WithoutInputFiles returns a copy of t that can be checked on a machine that
// lacks the files of its spouts.
func WithoutInputFiles(t *topology.Topology) *topology.Topology {
	stdin := tuple.AppendString(tuple.AppendString(tuple.AppendMapHeader(nil, 1), "path"), "-")
	copied := *t
	copied.Components = slices.Clone(t.Components)
	for i, c := range copied.Components {
		if _, named := tuple.Field(c.Config, "path"); named && c.Spout && c.Uses == "file" {
			copied.Components[i].Config = overlay(c.Config, stdin)
		}
	}
	return &copied
}

// overlay returns the fields of base that are not in over, and then those of over.
func overlay(base, over []byte) []byte {
	var body []byte
	count, replaced := 0, map[string]bool{}
	add := func(name, value []byte) { body, count = append(tuple.AppendString(body, name), value...), count+1 }
	for name := range tuple.Fields(over) {
		replaced[string(name)] = true
	}
	for name, value := range tuple.Fields(base) {
		if !replaced[string(name)] {
			add(name, value)
		}
	}
	for name, value := range tuple.Fields(over) {
		add(name, value)
	}
	return append(tuple.AppendMapHeader(nil, count), body...)
}

// ResolveSecrets replaces each ${secret:NAME} in the case's config.
func (c *Case) ResolveSecrets(lookup func(name string) (string, bool)) error {
	for name, own := range c.configs {
		t := c.place(topology.Topology{Components: []topology.Component{{Config: own.fields}}}, own)
		if err := t.ResolveSecrets(lookup); err != nil {
			return err
		}
		c.configs[name] = config{own.line, t.Components[0].Config}
	}
	return nil
}

// place makes every error about t point at the case's config.
func (c *Case) place(t topology.Topology, own config) *topology.Topology {
	t.File, t.Source = c.file, &topology.Source{Place: topology.Place{Line: own.line}}
	return &t
}

// Runner runs cases, one at a time.
type Runner struct {
	topology     *topology.Topology
	settings     control.Settings
	descriptions map[string]component.Description
	gate         *grant.Gate
	host         *wasmhost.Host
	modules      map[string]*wasmhost.Module
	// defined keeps the definitions that no case has changed.
	defined map[string]component.Definition
}

// NewRunner loads the modules that were checked. The caller must Close it.
func NewRunner(ctx context.Context, t *topology.Topology, checked *catalog.Checked, settings control.Settings) (*Runner, error) {
	gate := grant.NewGate(settings.Grants)
	host, err := catalog.NewHost(settings, gate, nil)
	if err != nil {
		return nil, err
	}
	r := &Runner{t, settings, checked.Descriptions, gate, host, map[string]*wasmhost.Module{}, map[string]component.Definition{}}
	for _, m := range checked.Modules {
		module, err := host.Load(ctx, m.Wasm)
		if err != nil {
			r.Close()
			return nil, fmt.Errorf("loading the module of %q: %w", m.Components[0], err)
		}
		for _, name := range m.Components {
			r.modules[name] = module
		}
	}
	return r, nil
}

// Close frees the modules.
func (r *Runner) Close() { _ = r.host.Close() }

// Run returns what to show of a case, in whole lines, and whether it passed.
// The result means nothing if ctx has ended.
func (r *Runner) Run(ctx context.Context, c *Case) (report string, passed bool) {
	var log logTail
	t := &trial{Runner: r, Case: c, log: console.NewLogger(&log, r.settings.LogLevel)}
	t.nanoseconds.Store(c.clock.UnixNano())
	network := &stubNetwork{stubs: c.stubs, used: make([]int, len(c.stubs))}
	ctx = wasmhost.Reroute(wasmhost.Simulate(ctx, t.now, c.seed), network)
	switch {
	case c.subject == nil:
		t.runTopology(ctx)
	case c.subject.Spout:
		t.runSpout(ctx)
	default:
		t.runBolt(ctx)
	}
	network.judge(&t.verdict, c.at.Line())
	heading := oneLine(fmt.Sprintf("%s:%d: %s", c.file, c.at.Line(), c.Name))
	if !t.failed() {
		return "ok   " + heading + "\n", true
	}
	var parts []string
	for _, p := range t.problems[:min(len(t.problems), maxShownLines)] {
		parts = append(parts, indent(fmt.Sprintf("%s:%d: %s", oneLine(c.file), p.line, p.text), "  "))
	}
	if text := log.String(); text != "" {
		parts = append(parts, indent("log:\n"+text, "  "))
	}
	return indent(strings.Join(slices.Insert(parts, 0, "FAIL "+heading), "\n"), "     ") + "\n", false
}

// oneLine and indent keep users' text from passing for a result.
var oneLine = strings.NewReplacer("\n", `\n`).Replace

func indent(text, by string) string { return strings.ReplaceAll(text, "\n", "\n"+by) }

// trial is one run of one case.
type trial struct {
	*Runner
	*Case
	verdict
	log    *zap.Logger
	budget emitBudget
	// nanoseconds is the time that guests see.
	nanoseconds atomic.Int64
}

// latestTime keeps the clock well within 64 bits of nanoseconds.
var latestTime = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

func (t *trial) now() time.Time { return time.Unix(0, t.nanoseconds.Load()) }

func (t *trial) advance(d time.Duration) {
	if t.now().Before(latestTime) {
		t.nanoseconds.Add(int64(d))
	}
}

// define gives a component the case's config.
func (t *trial) define(ctx context.Context, c topology.Component) (definition component.Definition, err error) {
	own, changed := t.configs[c.Name]
	if known, ok := t.defined[c.Name]; ok && !changed {
		return known, nil
	}
	file := t.topology
	if changed {
		c.Config, file = overlay(c.Config, own.fields), t.place(*file, own)
	}
	if c.Uses != "" {
		definition, err = connector.Define(file, &c, t.gate)
	} else {
		definition, err = catalog.Define(ctx, t.modules[c.Name], &c)
	}
	if err == nil && !changed {
		t.defined[c.Name] = definition
	}
	return definition, err
}

// soleTask opens the subject as the only task of its component.
func (t *trial) soleTask() component.Task {
	direct := map[string]int{}
	streams := streamNames(t.descriptions[t.subject.Name])
	read := make([]bool, len(streams))
	for _, c := range t.topology.Components {
		for _, in := range c.Inputs {
			if stream := slices.Index(streams, in.Stream); in.From == t.subject.Name && stream >= 0 {
				read[stream] = true
			}
			if least, seen := direct[in.Stream]; in.From == t.subject.Name && in.Grouping == topology.Direct && (!seen || c.Tasks < least) {
				direct[in.Stream] = c.Tasks
			}
		}
	}
	return component.Task{
		Topology: t.topology.Name, Component: t.subject.Name, Count: 1, Inputs: inputsOf(t.subject), DirectTasks: direct,
		Keys: keysOf(t.subject), Read: read,
		MaxTupleSize: t.settings.MaxTupleSize, Log: t.log.With(zap.String("component", t.subject.Name)),
		Metrics: noMetrics{}, Wake: func() {},
	}
}

type noMetrics struct{}

func (noMetrics) Add(string, float64) {}
func (noMetrics) Set(string, float64) {}

// logTail keeps the last entries of a log. The logger serializes its writes.
type logTail struct {
	entries []string
	dropped int
}

func (l *logTail) Write(entry []byte) (int, error) {
	if l.entries = append(l.entries, string(entry)); len(l.entries) > maxShownLines {
		l.entries, l.dropped = l.entries[1:], l.dropped+1
	}
	return len(entry), nil
}

func (l *logTail) String() string {
	text := strings.TrimSuffix(strings.Join(l.entries, ""), "\n")
	if l.dropped > 0 {
		return fmt.Sprintf("... %d earlier lines\n%s", l.dropped, text)
	}
	return text
}
