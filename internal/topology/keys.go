package topology

// Limits on a topology as a whole.
const (
	// MaxFileSize bounds the file, both as it is and with its aliases expanded.
	MaxFileSize = 1 << 20
	// MaxTasks bounds the tasks of all components together.
	MaxTasks = 4096

	defaultPending = 1024
	// Throughput is at most max_pending for each checkpoint or round trip.
	defaultBulkPending = 32768

	maxDepth = 64
	tooDeep  = "values are nested %d deep here, and the limit is %d; nest less"
)

// NamePattern is the regular expression for the name of a topology or a component.
const NamePattern = `^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`

// Key declares one key of the file. Checks, defaults and the reference tables all come from it.
type Key struct {
	Name string
	Type Type
	// Default, Min and Max are written as they would be in the file. A key
	// whose default depends on another says so in Help.
	Default, Min, Max string
	// Choices, if set, are the only values allowed.
	Choices []string
	// Keys are those of a section, or of each section in a list or map of them.
	Keys []Key
	// ModuleOnly marks a key that means nothing to a built-in.
	ModuleOnly bool
	Help       string
}

// Type is the form of a key's value.
type Type string

// The types.
const (
	TypeText        Type = "text"
	TypeInteger     Type = "integer"
	TypeDuration    Type = "duration"
	TypeSize        Type = "size"
	TypeTextList    Type = "list of text"
	TypeTextMap     Type = "map of text"
	TypeAnyMap      Type = "map"
	TypeSection     Type = "section"
	TypeSectionList Type = "list of sections"
	TypeSectionMap  Type = "sections by name"
)

// Keys declares the top of the file and, through Key.Keys, all the rest. Callers must not change it.
func Keys() []Key { return fileKeys }

// Languages lists the values of a build's `lang`.
func Languages() []string { return []string{"go", "rust", "c", "zig", "assemblyscript", "js"} }

var fileKeys = []Key{
	{Name: "name", Type: TypeText, Help: "Names the topology in logs and reports. Default: the directory's name if that is valid, or else `topology`"},
	{Name: "workers", Type: TypeInteger, Default: "1", Min: "1", Max: "256", Help: "Worker processes"},
	{Name: "worker_memory", Type: TypeSize, Default: "1GiB", Min: "16MiB", Max: "1TiB", Help: "The most memory that a worker may use. A cap, not a reservation"},
	{Name: "ackers", Type: TypeInteger, Min: "0", Max: "1024", Help: "Shards of the ledger that tracks messages; 0 delivers at most once. Default: one per worker"},
	{Name: "max_pending", Type: TypeInteger, Min: "1", Max: "16777216", Help: "Messages that each spout task may have unsettled. Default: 1024, or 32768 if a bolt keeps state or writes to Kafka, NATS or Postgres"},
	{Name: "message_timeout", Type: TypeDuration, Default: "30s", Min: "1ms", Max: "24h", Help: "How long a bolt may hold a tuple before its message is replayed"},
	{Name: "max_attempts", Type: TypeInteger, Default: "5", Min: "1", Max: "1000000", Help: "Failures after which a message becomes a dead letter"},
	{Name: "checkpoint_interval", Type: TypeDuration, Default: "10ms", Min: "0s", Max: "1m", Help: "The least time from the start of one checkpoint of a worker's state to the next"},
	{Name: "trace_rate", Type: TypeInteger, Default: "10", Min: "0", Max: "1000", Help: "Messages a second whose trees each spout task traces, and as many replays. Failures are recorded whatever it is"},
	{Name: "spouts", Type: TypeSectionMap, Keys: append(spoutKeys, componentKeys...), Help: "The sources. At least one is needed"},
	{Name: "bolts", Type: TypeSectionMap, Keys: append(boltKeys, componentKeys...), Help: "The steps"},
}

var componentKeys = []Key{
	{Name: "uses", Type: TypeText, Help: "The built-in to run. Give this or `module`"},
	{Name: "module", Type: TypeText, Help: "The WebAssembly file to run or, in a cluster, an upload as `NAME` or `NAME@sha256:...`"},
	{Name: "config", Type: TypeAnyMap, Help: "Handed to the component when it opens"},
	{Name: "parallelism", Type: TypeInteger, Default: "1", Min: "1", Max: "4096", Help: "Executors"},
	{Name: "tasks", Type: TypeInteger, Min: "1", Max: "4096", Help: "Instances, shared between the executors. Default and least: `parallelism`"},
	{Name: "build", Type: TypeSection, Keys: buildKeys, ModuleOnly: true, Help: "How to make the module"},
	{Name: "args", Type: TypeTextList, ModuleOnly: true, Help: "WASI arguments"},
	{Name: "env", Type: TypeTextMap, ModuleOnly: true, Help: "WASI environment"},
	{Name: "mounts", Type: TypeTextMap, ModuleOnly: true, Help: "Guest path to host directory, read-only"},
	{Name: "limits", Type: TypeSection, Keys: limitKeys, ModuleOnly: true, Help: "Bounds on each instance"},
}

var spoutKeys = []Key{
	{Name: "time", Type: TypeSection, Keys: timeKeys, Help: "The event time of its messages, for windows. Default: when each arrives"},
}

var boltKeys = []Key{
	{Name: "inputs", Type: TypeSectionList, Keys: inputKeys, Help: "The streams that the bolt reads. At least one is needed"},
	{Name: "tick", Type: TypeDuration, Min: "1ms", Max: "24h", Help: "How often each task gets a tick. Default: never"},
	{Name: "autoscale", Type: TypeSection, Keys: autoscaleKeys, Help: "Lets a cluster change `parallelism` as it would advise"},
	{Name: "window", Type: TypeAnyMap, ModuleOnly: true, Help: "Settings of the `window` built-in. The module then gets each window as one tuple"},
}

var autoscaleKeys = []Key{
	{Name: "min", Type: TypeInteger, Default: "1", Min: "1", Max: "4096", Help: "The fewest executors"},
	{Name: "max", Type: TypeInteger, Min: "1", Max: "4096", Help: "The most. Required"},
	{Name: "cooldown", Type: TypeDuration, Default: "2m", Min: "1s", Max: "24h", Help: "How long after any change of the topology it waits"},
}

var buildKeys = []Key{
	{Name: "lang", Type: TypeText, Choices: Languages(), Help: "The language of the source. Give this or `command`"},
	{Name: "command", Type: TypeText, Help: "A command that writes the module"},
	{Name: "dir", Type: TypeText, Default: ".", Help: "Where the source is"},
}

var limitKeys = []Key{
	{Name: "memory", Type: TypeSize, Default: "128MiB", Min: "64KiB", Max: "4GiB", Help: "Linear memory. At most `worker_memory`"},
	{Name: "timeout", Type: TypeDuration, Default: "5s", Min: "1ms", Max: "24h", Help: "Time without progress on one tuple"},
}

var inputKeys = []Key{
	{Name: "from", Type: TypeText, Help: "The spout or bolt to read. Required"},
	{Name: "stream", Type: TypeText, Default: "default", Help: "Which of its streams"},
	{Name: "grouping", Type: TypeText, Default: string(Shuffle), Help: "Which tasks get each tuple", Choices: []string{
		string(Shuffle), string(LocalOrShuffle), string(Fields), string(PartialKey), string(All), string(Global), string(Direct), string(None),
	}},
	{Name: "fields", Type: TypeTextList, Help: "The key of a `fields` or `partial-key` grouping"},
}
