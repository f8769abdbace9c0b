// Package control is the protocol between a supervisor and one of its worker
// processes. It runs over inherited pipes, so that no secret is ever in an
// argument or the environment. It knows nothing of why a worker starts or stops.
package control

import (
	"time"

	"go.uber.org/zap/zapcore"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/wall"
)

// The descriptors that a worker inherits.
const (
	// OrdersFD carries the supervisor's messages. Its end means that the supervisor is gone.
	OrdersFD = 3 + iota
	// EventsFD carries the worker's messages.
	EventsFD
	// ListenerFD is where peers connect. A topology's only worker has none.
	ListenerFD
	// AccountFD is the file of a pace.Account, if Spec.Paced.
	AccountFD
)

// Kind says what a message's payload is. The values are the wire's.
type Kind uint8

// From the supervisor.
const (
	// KindSpec comes first, with a Spec in JSON.
	KindSpec Kind = 1
	// KindModule holds a module's bytes. One follows the spec for each of
	// Spec.Modules, in order.
	KindModule Kind = 2
	// KindDrain asks the worker to stop reading and finish what is in flight.
	KindDrain Kind = 3
	// KindHalt asks the worker to stop at once and send a last status. It stays
	// connected until its orders end, so that no peer takes it for dead.
	KindHalt Kind = 4
	// KindStart lets a worker that has loaded its modules begin, with a Start in JSON.
	KindStart Kind = 5
	// KindActivate and KindDeactivate switch the spouts on and off.
	KindActivate   Kind = 6
	KindDeactivate Kind = 7
	// KindReport asks for a status now.
	KindReport Kind = 8
	// KindGrants replaces Settings.Grants, with a *grant.Grants in JSON.
	KindGrants Kind = 11
)

// From the worker.
const (
	// KindStatus is the heartbeat, with a Status in JSON.
	KindStatus Kind = 16
	// KindPosition holds a Position, as AppendPosition writes it.
	KindPosition Kind = 17
	// KindFailure tells of what a restart would not cure, with a Failure in JSON.
	KindFailure Kind = 18
)

// From either side, for a Line.
const (
	KindCall   Kind = 32
	KindAnswer Kind = 33
	KindCancel Kind = 34
)

// The methods of a Line, besides those of built-ins.
const (
	// StoreLetters has the supervisor keep []engine.DeadLetter, in JSON.
	StoreLetters = "letters.store"
	// Redeliver has the worker send []engine.DeadLetter again, and answer with Results, in JSON.
	Redeliver = "letters.redeliver"
	// SecurePositions returns once the positions sent so far would survive the machine.
	SecurePositions = "positions.secure"
	// Restore has the supervisor call Load with segments of the worker's state, and Checkpoint has it store one.
	Restore    = "state.restore"
	Load       = "state.load"
	Checkpoint = "state.checkpoint"
)

// Spec is what one incarnation of a worker is to run.
type Spec struct {
	Topology     *topology.Topology
	Descriptions map[string]component.Description
	// Modules lists, for each module that follows, the components that run it.
	Modules [][]string

	Index        int
	RecentDeaths int
	// ReplayOnly is as in engine.Config.
	ReplayOnly bool
	Paced      bool
	Heartbeat  time.Duration
	Settings   Settings
	// StateDir is for the worker's copy of its state.
	StateDir string
	// Wall, if set, is entered before any module is read.
	Wall *wall.Wall
}

// Peers is how the workers of one epoch find and trust each other.
type Peers struct {
	Addresses []string
	Secret    []byte
	Epoch     uint64
	// Encrypt puts TLS, keyed by the secret, under every connection.
	Encrypt bool
}

// Start is what a worker cannot know until those that it replaces have stopped.
type Start struct {
	Peers
	Positions []Position
	// Draining is set for a worker that starts while the topology is stopping.
	Draining, Inactive bool
}

// Settings are the operator's. A limit of zero is the default.
type Settings struct {
	// CacheDir holds compiled modules. If it is empty, nothing is kept.
	CacheDir          string
	LogLevel          zapcore.Level
	MaxTupleSize      int
	MaxModuleSize     int
	LogLineSize       int
	LogBytesPerSecond int
	// ProfileDir, if set, gets a CPU profile from each worker that ends in order.
	ProfileDir string
	// Grants are the tenant's, or nil for a trusted user.
	Grants *grant.Grants
}

// Status is where a worker stands.
type Status struct {
	Counts engine.Counts
	// Loaded says that it needs only KindStart.
	Loaded bool
	engine.State
	// Done says that all of its tasks have ended, and that Counts is final.
	Done bool
	// Halted says that it has stopped, and only waits for its orders to end.
	Halted bool
	// MaxRSS is getrusage's figure, for systems that do not show one process
	// the memory of another.
	MaxRSS int64
	// CPU and SentBytes are this process's so far.
	CPU       time.Duration
	SentBytes int64
	// Reading is this process's, if one is due, and Events are those since the last status.
	Reading *measure.Reading `json:",omitempty"`
	Events  *measure.Events  `json:",omitempty"`
}

// Results answers Redeliver. An empty entry is a success.
type Results struct {
	Errors []string
	// Ended says that some entry is engine.ErrEnded.
	Ended bool
}

// Failure is why a worker cannot go on.
type Failure struct {
	Message string
	// OutputClosed says that the reader of its results went away.
	OutputClosed bool
}

func (f *Failure) Error() string { return f.Message }
