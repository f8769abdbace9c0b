package engine

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
)

// Config is all that one worker's share of a topology needs.
type Config struct {
	Topology *topology.Topology
	// Index says which of the topology's workers this is.
	Index int
	// Components has a definition for each component, by name. One with no
	// task on this worker needs only its Description.
	Components  map[string]component.Definition
	Positions   Positions
	DeadLetters DeadLetters
	// OpenState returns the state of a task of a Stateful bolt, which owns the key groups from one up to another.
	OpenState func(bolt string, from, to int) TaskState
	// Supervisor is passed on to the components.
	Supervisor component.Supervisor
	// MaxTupleSize is 8 MiB if zero.
	MaxTupleSize int
	// RecentDeaths is how many times in a row this worker has died soon after
	// starting. From the third, its spouts look for a message that kills it.
	RecentDeaths int
	// Pace, if set, is called before each piece of work, and may block to throttle it.
	Pace func(context.Context)
	// ReplayOnly opens no spout. The only input is from Redeliver, and Stop is its end.
	ReplayOnly bool
	Log        *zap.Logger
}

// Links carries frames to the other workers, in order for each. What they send
// comes back through the Worker's Data, Control, Up and Down.
type Links interface {
	// Send blocks until the peer is up and the task has credit.
	Send(ctx context.Context, peer, task int, parts ...[]byte) error
	// Control never blocks. It keeps a frame for a peer that is down.
	Control(peer int, payload []byte)
	// Release returns the credit of frames that a task has consumed.
	Release(peer, task int, receipt uint64, bytes int)
	// Backlog is the bytes sent to a task that it has not released.
	Backlog(peer, task int) int
}

// Positions keeps how far each task has come, somewhere that outlives the
// worker. A position is opaque, and carries its own format version.
type Positions interface {
	// Load returns nil for a task that has saved nothing.
	Load(component string, task int) []byte
	// Save returns once the position would survive the worker's death. It may be
	// called for every batch, from several goroutines, and must not keep position.
	Save(component string, task int, position []byte) error
	// Secure returns once all that has been saved would survive the machine's death too.
	Secure(ctx context.Context) error
}

// TaskState is a bolt's component.State, with what the engine needs to make its
// writes final and durable. The task's goroutine calls it.
type TaskState interface {
	component.State
	// Acked says that the writes up to an input of this call must stand, and AckedEarlier that all so far must.
	Acked(id component.ID)
	AckedEarlier()
	// Failed undoes an input's writes, unless another has begun since.
	Failed(id component.ID)
	// Rollback undoes the writes that no ack rests on, and Commit makes what is left final.
	Rollback()
	Commit() error
	Uncommitted() bool
	// TryBegin declines when Commit is due, and Overdue asks for Checkpoint, to bound memory.
	TryBegin(id component.ID) bool
	Overdue() bool
	// Changed reports whether anything was written since the last Checkpoint.
	Changed() bool
	// Checkpoint has durable called, from another goroutine, once all that is committed is durable.
	Checkpoint(durable func())
	// Shed gives back the room that a burst left in its buffers.
	Shed()
}

// DeadLetters keeps the messages that the engine gives up on.
type DeadLetters interface {
	// Store returns once all the letters are durable. After an error they stay
	// pending and are offered again. Several goroutines may call it.
	Store(ctx context.Context, letters []DeadLetter) error
}

// DeadLetter is a message that will not be replayed again, and why.
type DeadLetter struct {
	Time time.Time
	// Source, Task and Stream say who emitted the message.
	Source string
	Task   int
	Stream string
	// DirectTask is the receiving task of a direct emit, or -1.
	DirectTask int
	// Origin is where it was read, such as "events.jsonl:14", if known.
	Origin string
	// Tuple is the message. If the input could not be made a tuple, Raw holds it.
	Tuple, Raw []byte
	// Component is the one that failed it last, for Cause.
	Component string
	Cause     string
	Error     string
	Attempts  int
}
