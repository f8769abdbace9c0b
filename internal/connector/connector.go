// Package connector finds the built-in that a component uses and checks its
// config. It knows nothing of how tasks are placed, tracked or run.
package connector

import (
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/expression"
	"github.com/shamal-stream/shamal/internal/connector/filespout"
	"github.com/shamal-stream/shamal/internal/connector/generate"
	"github.com/shamal-stream/shamal/internal/connector/kafka"
	"github.com/shamal-stream/shamal/internal/connector/nats"
	"github.com/shamal-stream/shamal/internal/connector/postgres"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/connector/sink"
	"github.com/shamal-stream/shamal/internal/connector/web"
	"github.com/shamal-stream/shamal/internal/connector/window"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

var builtIns = slices.Concat([]setting.BuiltIn{
	{Name: "file", Kind: component.KindSpout, Settings: filespout.Settings, Define: filespout.Define},
	{Name: "generate", Kind: component.KindSpout, Settings: generate.Settings, Define: generate.Define},
	{Name: "file", Kind: component.KindBolt, Settings: sink.FileSettings, Define: sink.DefineFile},
	{Name: "stdout", Kind: component.KindBolt, Define: sink.DefineStdout},
}, expression.BuiltIns, window.BuiltIns, kafka.BuiltIns, nats.BuiltIns, postgres.BuiltIns, web.BuiltIns)

// Define checks a component's `uses` and `config`, and keeps nothing open. The
// built-in reaches files through gate alone. The error holds one *topology.Error or several.
func Define(t *topology.Topology, c *topology.Component, gate *grant.Gate) (component.Definition, error) {
	var sameKind, otherKind []string
	for _, b := range builtIns {
		switch {
		case b.Kind != c.Kind():
			otherKind = append(otherKind, b.Name)
		case b.Name != c.Uses:
			sameKind = append(sameKind, b.Name)
		default:
			config, err := setting.Read(t, c, b.Settings)
			if err != nil {
				return component.Definition{}, err
			}
			config.Gate = gate
			return b.Define(config)
		}
	}
	remedy := topology.Hint(c.Uses, sameKind)
	switch {
	case slices.Contains(otherKind, c.Uses) && c.Spout:
		remedy = "it is a bolt, so move it under bolts"
	case slices.Contains(otherKind, c.Uses):
		remedy = "it is a spout, so move it under spouts"
	case strings.HasSuffix(c.Uses, ".wasm"):
		remedy = "write module: for a WebAssembly file"
	}
	return component.Definition{}, t.ErrorAt(c.Path("uses"), "%s uses %.80q, which is not a built-in %s; %s", c.Label(), c.Uses, c.Kind(), remedy)
}

// Settings has, by name, each built-in of a kind and what it declares. Callers must not change the settings.
func Settings(kind component.Kind) map[string][]setting.Setting {
	byName := map[string][]setting.Setting{}
	for _, b := range builtIns {
		if b.Kind == kind {
			byName[b.Name] = b.Settings
		}
	}
	return byName
}

// FilePath is the path of a file spout or bolt, and otherwise "".
func FilePath(c *topology.Component) string {
	if c.Uses != "file" {
		return ""
	}
	value, _ := tuple.Field(c.Config, "path")
	path, _ := tuple.String(value)
	return string(path)
}

// ReadsStdin reports whether a component is a spout that does.
func ReadsStdin(c *topology.Component) bool { return c.Spout && FilePath(c) == "-" }
