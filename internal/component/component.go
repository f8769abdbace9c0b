// Package component is the contract between the engine and the spouts and
// bolts that it runs, whether built in or WebAssembly. It knows nothing of
// tracking, routing or sandboxes.
package component

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"
)

// Kind tells spouts from bolts.
type Kind string

// The kinds of component.
const (
	KindSpout Kind = "spout"
	KindBolt  Kind = "bolt"
)

// DefaultStream is the stream that an input reads unless it names another.
const DefaultStream = "default"

// AnyTask is the task of an emit that is not direct.
const AnyTask = -1

// Stream is an output that a component declares.
type Stream struct {
	Name string `json:"name"`
	// Fields is nil when they are known only at run time.
	Fields []string `json:"fields,omitempty"`
}

// Description is what can be known of a component without opening it.
type Description struct {
	Kind Kind `json:"kind"`
	// Streams are named by their index in emits.
	Streams []Stream `json:"streams"`
	// Stateful says that a bolt uses Task.State, and Windowed that it is a Windowed too.
	Stateful bool `json:"stateful,omitempty"`
	Windowed bool `json:"windowed,omitempty"`
	// Bulk says that a bolt sends what it is given to a server at once, and waits for the
	// answer. It gets a longer queue, and its topology a higher default max_pending.
	Bulk bool `json:"bulk,omitempty"`
}

// Definition opens the tasks of one component. Its functions may be called
// from several goroutines at once.
//
// The context given to an open function lasts as long as the instance. When it
// is cancelled, the call in progress must return soon. An open that fails is
// tried again a few times before the topology gives up, unless it is Fatal.
type Definition struct {
	Description
	OpenSpout func(context.Context, Task) (Spout, error)
	OpenBolt  func(context.Context, Task) (Bolt, error)
	// Origin, if set, turns a spout's cursor into a place that a person can
	// find, such as "events.jsonl:14". Dead letters carry it.
	Origin func(cursor []byte) string
	// WholeBatches says that a bolt pays per call, as for a sync, and not per
	// tuple. Otherwise the engine shrinks batches until calls are short.
	WholeBatches bool
}

// Task is what one instance is told when it opens.
type Task struct {
	Topology  string
	Component string
	Index     int
	Count     int
	// Inputs are a bolt's subscriptions, which Input.Source indexes.
	Inputs []Source
	// Keys has each input's grouping fields.
	Keys [][]string
	// Read says, by stream, whether any bolt subscribes to it.
	Read []bool
	// State is nil unless the bolt is Stateful.
	State State
	// Timed says that a window waits for this spout's event time.
	Timed      bool
	Supervisor Supervisor
	// DirectTasks gives, by stream name, how many tasks a direct emit can choose from.
	DirectTasks map[string]int
	// Cursor is where a spout goes on after; nil at the start.
	Cursor []byte
	// Reopened says that an earlier instance of this task began work in this run.
	Reopened bool
	// MaxTupleSize is the size past which the engine refuses a tuple.
	MaxTupleSize int
	// Log already names the component and the task.
	Log     *zap.Logger
	Metrics Metrics
	// Wake cuts short a spout's Pause.Wait, or has a bolt's Tick called soon. Any goroutine may call it.
	Wake func()
}

// Source is a stream of another component.
type Source struct {
	Component string
	Stream    string
}

// Metrics keeps a component's own figures. Any goroutine may call it.
type Metrics interface {
	Add(name string, delta float64)
	Set(name string, value float64)
}

// Metered is a Spout or a Bolt that knows what it uses. It is asked between calls.
type Metered interface {
	Usage() Usage
}

// Usage is an instance's, since it opened.
type Usage struct {
	Memory int64
	// Waited is the time in its calls for which it slept or waited for a server.
	Waited time.Duration
}

// ErrTimeout is wrapped by the error of a call that was stopped for making no
// progress, so that it is counted as a timeout.
var ErrTimeout = errors.New("timed out")

// Fatal marks an error that a new instance cannot cure, such as a closed
// stdout. The topology stops at once.
func Fatal(err error) error { return fatal{err} }

// IsFatal reports whether err was marked by Fatal.
func IsFatal(err error) bool { return errors.As(err, new(fatal)) }

type fatal struct{ error }

func (f fatal) Unwrap() error { return f.error }
