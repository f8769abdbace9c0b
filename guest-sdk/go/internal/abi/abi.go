// Package abi holds the numbers of the guest ABI, version 1, and the seam where
// a host meets the SDK. It knows nothing of components or msgpack.
package abi

// The calls.
const (
	Describe = 1 + iota
	Open
	Execute
	Tick
	Drain
	Finish
	Next
	Verdicts
	Activate
	Deactivate
	Close
)

// The records.
const (
	OpEmit = 1 + iota
	OpAck
	OpFail
	OpExtend
	OpMessage
	OpBadInput
	OpProgress
	OpMetric
	OpDescription
)

// The flags of a fail record.
const (
	CauseError = iota
	CauseReject
	CauseUnavailable
)

// The flags of a message record.
const (
	Untracked = iota
	Tracked
	TrackedWithID
)

// The flags of a metric record.
const (
	Counter = iota
	Gauge
)

// The log levels.
const (
	Debug = iota
	Info
	Warn
	Error
)

// Which key state_next is asked for.
const (
	NextKey = iota
	FirstKey
)

// Where a batch's header keeps each field.
const (
	BatchFirst    = 0
	BatchCount    = 8
	BatchInput    = 12
	BatchPosition = 16
	BatchEndsAt   = 20
	BatchDataAt   = 24
	BatchHeader   = 28
)

// Sizes, limits and special values.
const (
	RecordHeader = 8
	VerdictSize  = 9
	MaxStreams   = 256
	MaxMetrics   = 64
	MaxRequests  = 256
	MaxCursor    = 64 << 10
	AnyTask      = 0xFFFFFFFF
	InputEnded   = -1
)

// Host is what a guest imports.
type Host interface {
	Input(payload []byte)
	Output(records []byte)
	Log(level int32, line string)
	// Abort does not return.
	Abort(message string)
}

// Network is what a guest imports for HTTP. It is apart from Host so that the
// linker can leave it out of a guest that sends nothing.
type Network interface {
	Send(request []byte) (handle int32)
	Wait(handle int32) (size int32)
	// Take drops the result if given no room for it.
	Take(handle int32, result []byte)
}

// State is what a guest imports for keyed state. A module calls the imports
// directly, which is faster, and lets the linker drop them.
type State interface {
	StateGet(name string, room []byte) (size int32)
	StatePut(name string, value []byte, ttlMillis int64)
	StateNext(first int32, room []byte) (size int32)
}

// Guest is what a guest exports.
type Guest func(call, size int32) int32

// Connect joins a shamal.Component to a host. Package shamal sets it, so that
// shamaltest has a way in that users are not promised.
var Connect func(component any, host Host) Guest
