// Package topology reads a topology file and checks it. It knows the file and
// the graph, and nothing of how components are loaded or run.
package topology

import (
	"cmp"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

// Topology is a checked file with its defaults filled in and its paths made
// absolute. It survives encoding/json, which is how workers receive it.
type Topology struct {
	Name string
	// Tenant is whose it is, once a machine of a cluster runs it.
	Tenant string `json:",omitempty"`
	// File is the path as the user gave it, and Dir the absolute directory that
	// relative paths start at.
	File, Dir      string
	Workers        int
	WorkerMemory   int64
	Ackers         int
	MaxPending     int
	MessageTimeout time.Duration
	MaxAttempts    int
	// BulkPending is MaxPending for a topology with a bolt whose acks wait for a checkpoint or a server.
	BulkPending        int
	CheckpointInterval time.Duration
	TraceRate          int
	// Components has the spouts, then the bolts, each after all of its inputs.
	Components []Component
	// Source says where each key was written. ErrorAt and TextAt read it.
	Source *Source `json:",omitempty"`
}

// DrainSlack is how long past message_timeout a drain goes on, so that a tuple held until then is still settled.
const DrainSlack = 2 * time.Second

// Component is a spout or a bolt.
type Component struct {
	Name  string
	Spout bool
	// Uses names a built-in and Module a WebAssembly file; exactly one is set.
	Uses, Module string
	// ModuleAsWritten is Module before it was made a path. In a cluster it may name an upload.
	ModuleAsWritten string
	Build           *Build
	// Parallelism is the number of executors, which share Tasks between them.
	Parallelism, Tasks int
	Args               []string
	Env                map[string]string
	// Config is a msgpack map, in the file's order.
	Config []byte
	// Mounts maps guest paths to host directories.
	Mounts map[string]string
	Limits Limits
	Tick   time.Duration
	Inputs []Input
	// Time is nil for a spout whose messages take their time of arrival.
	Time      *EventTime
	Autoscale *Autoscale
	// WindowOf names the module whose `window` this bolt stands for.
	WindowOf string
}

// Kind is what the file uses the component as.
func (c *Component) Kind() component.Kind {
	if c.Spout {
		return component.KindSpout
	}
	return component.KindBolt
}

// Path leads from the top of the file to keys of the component, for ErrorAt.
func (c *Component) Path(keys ...string) []string {
	if c.WindowOf != "" && len(keys) > 0 && keys[0] == "config" {
		keys = append([]string{windowBuiltIn}, keys[1:]...)
	}
	return append([]string{string(c.Kind()) + "s", cmp.Or(c.WindowOf, c.Name)}, keys...)
}

// Label names the component in a message, as in `bolt "count"`.
func (c *Component) Label() string { return string(c.Kind()) + " " + quote(c.Name) }

// Build says how to make a module: from source in Lang, or by Command.
type Build struct {
	Lang, Command string
	Dir           string
}

// Autoscale bounds the executors that a cluster may give a bolt.
type Autoscale struct {
	Min, Max int
	Cooldown time.Duration
}

// Limits bound each instance of a module.
type Limits struct {
	Memory  int64
	Timeout time.Duration
}

// Input subscribes a bolt to a stream.
type Input struct {
	From, Stream string
	Grouping     Grouping
	Fields       []string
}

// Grouping chooses which tasks of a bolt get a tuple.
type Grouping string

// The groupings.
const (
	Shuffle        Grouping = "shuffle"
	LocalOrShuffle Grouping = "local-or-shuffle"
	Fields         Grouping = "fields"
	PartialKey     Grouping = "partial-key"
	All            Grouping = "all"
	Global         Grouping = "global"
	Direct         Grouping = "direct"
	None           Grouping = "none"
)
