package shamal

import (
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"
)

// Task is one running instance of a component: its place in the topology, its
// config, its log and its metrics. [Output], [RichOutput] and [Source] embed it.
type Task struct {
	out records
	// current is the id of the tuple in Execute, or 0. A rich bolt that settles it clears it.
	current uint64
	streams []Stream
	// defaultStream indexes streams, or is -1.
	defaultStream int
	context       Tuple
	inputs        []Input
	metrics       []metric
	state         keyed
}

// Input is a stream that a bolt reads.
type Input struct {
	Component, Stream string
}

func (t *Task) setContext(context []byte) {
	t.context = standalone(context, "context ")
	if !t.context.Has("inputs") {
		return
	}
	for input := range t.context.Field("inputs").Elements() {
		t.inputs = append(t.inputs, Input{input.Field("component").String(), input.Field("stream").String()})
	}
}

// Topology returns the topology's name.
func (t *Task) Topology() string { return t.context.String("topology") }

// Component returns the component's name in the topology file.
func (t *Task) Component() string { return t.context.String("component") }

// Index returns which of the component's tasks this is, from 0.
func (t *Task) Index() int { return int(t.context.Int("task")) }

// Tasks returns how many tasks the component has.
func (t *Task) Tasks() int { return int(t.context.Int("tasks")) }

// Inputs returns a bolt's inputs, in the order of the topology file.
func (t *Task) Inputs() []Input { return slices.Clone(t.inputs) }

// Config returns the component's `config` map, which stays valid. Reading a key
// that is missing or mistyped stops the instance with a message that names it.
func (t *Task) Config() Tuple { return standalone(t.context.Field("config").Raw(), "config ") }

// ResumeCursor returns the cursor that a spout should go on after, or nil to
// start from the beginning.
func (t *Task) ResumeCursor() []byte {
	if !t.context.Has("cursor") {
		return nil
	}
	return t.context.Bytes("cursor")
}

// DirectTasks returns how many tasks a direct emit on stream can choose from: 0
// if nothing reads it with `grouping: direct`.
func (t *Task) DirectTasks(stream string) int {
	if !t.context.Has("direct_tasks") {
		return 0
	}
	if tasks := t.context.Field("direct_tasks"); tasks.Has(stream) {
		return int(tasks.Field(stream).Int())
	}
	return 0
}

// Debug logs a line at debug level.
func (t *Task) Debug(line string) { t.out.host.Log(abi.Debug, line) }

// Info logs a line at info level.
func (t *Task) Info(line string) { t.out.host.Log(abi.Info, line) }

// Warn logs a line at warn level.
func (t *Task) Warn(line string) { t.out.host.Log(abi.Warn, line) }

// Error logs a line at error level.
func (t *Task) Error(line string) { t.out.host.Log(abi.Error, line) }

// Flush hands buffered emits and acks to the host now, and blocks under
// back-pressure. That happens anyway every 64 KiB and when a call ends. A slow
// call uses it to show progress before `limits.timeout`.
func (t *Task) Flush() { t.out.flush() }

func (t *Task) findStream(name string) int {
	for i := range t.streams {
		if t.streams[i].Name == name {
			return i
		}
	}
	return -1
}

// stream returns a declared stream's index.
func (t *Task) stream(name string) int {
	index := t.findStream(name)
	if index < 0 {
		t.undeclared(name)
	}
	return index
}

func (t *Task) undeclared(stream string) {
	names := make([]string, len(t.streams))
	for i, declared := range t.streams {
		names[i] = declared.Name
	}
	panic("emit on stream " + quote(stream) + ", but the component declares: " + strings.Join(names, ", "))
}

// directTask encodes a task index. A negative one must not pass for abi.AnyTask,
// so whatever is out of range becomes an index that the host refuses.
func directTask(index int) uint32 { return uint32(min(uint64(index), abi.AnyTask-1)) }
