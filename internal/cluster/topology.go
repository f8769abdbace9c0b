package cluster

import (
	"crypto/rand"
	"regexp"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/api"
)

// Key names a topology.
type Key struct {
	Tenant string `json:"tenant"`
	Name   string `json:"name"`
}

func (k Key) String() string { return k.Tenant + "/" + k.Name }

// NewID returns an id for a topology, a run or a change.
func NewID() string { return rand.Text() }

var idPattern = regexp.MustCompile(`^[A-Z2-7]{26,}$`)

// IsID reports whether NewID could have made text, which is then safe in a path.
func IsID(text string) bool { return idPattern.MatchString(text) }

// Topology is all that the cluster knows of one topology. It is one record, so
// that every step of a change is one atomic write, from which any leader can go on.
type Topology struct {
	Key
	// ID tells it from earlier topologies of its name.
	ID      string    `json:"id"`
	Created time.Time `json:"created"`

	// What its user has ordered.
	Want    Plan     `json:"want"`
	Active  bool     `json:"active"`
	Kill    Stop     `json:"kill,omitempty"`
	Replay  *Replay  `json:"replay,omitempty"`
	Changes []Change `json:"changes"`
	// Versions are those that are kept, in order.
	Versions []int `json:"versions"`

	// Settled is the last plan that opened, and Previous the last of another version.
	Settled  Plan `json:"settled,omitzero"`
	Previous Plan `json:"previous,omitzero"`
	// Next is being made ready to take the place of Run.
	Run   *Run   `json:"run,omitempty"`
	Next  *Run   `json:"next,omitempty"`
	Epoch uint64 `json:"epoch"`
	// PausedAt is when a run was told to drain for another that has yet to open.
	PausedAt time.Time `json:"paused_at,omitzero"`
	CutShort bool      `json:"cut_short,omitempty"`

	// Finished is the ID of a plan whose input has ended, and Abandoned that of
	// one which could not start and had none to go back to.
	Finished  string  `json:"finished,omitempty"`
	Abandoned string  `json:"abandoned,omitempty"`
	Trouble   Trouble `json:"trouble,omitzero"`
	Unplaced  string  `json:"unplaced,omitempty"`

	// Past adds up the runs that have ended.
	Past engine.Counts `json:"past"`
	// Machines have had its workers, and so have its log. The latest is last.
	Machines []string `json:"machines,omitempty"`
	// Gone is when it ceased to exist. The record stays a while, for whoever awaits a change.
	Gone time.Time `json:"gone,omitzero"`

	// Revision is etcd's, of the write that this was read from.
	Revision int64 `json:"-"`
}

// Plan is a version in a shape.
type Plan struct {
	// ID is that of the change which made it.
	ID      string `json:"id"`
	Version int    `json:"version"`
	// Shape is what rebalances have changed, as arguments of --set.
	Shape        []string `json:"shape,omitempty"`
	Workers      int      `json:"workers"`
	WorkerMemory int64    `json:"worker_memory"`
	// DrainLimit is how long its messages in flight are waited for.
	DrainLimit time.Duration `json:"drain_limit"`
	// Modules has each NAME@DIGEST once.
	Modules []string `json:"modules,omitempty"`
	// Secrets has the name of each that it uses.
	Secrets []string `json:"secrets,omitempty"`
	// Cooldown is the shortest of its bolts with autoscale, or 0 if it has none.
	Cooldown time.Duration `json:"cooldown,omitempty"`
}

// Stop is how a run is to end.
type Stop string

// A drain waits for the messages in flight. A halt leaves them to be read again.
const (
	Drain Stop = "drain"
	Halt  Stop = "halt"
)

// Run is a plan on machines, for one epoch.
type Run struct {
	// ID fences the run's cursors, and Secret admits its workers to each other.
	ID     string `json:"id"`
	Secret []byte `json:"secret"`
	Epoch  uint64 `json:"epoch"`
	Plan   Plan   `json:"plan"`
	// Workers is by index.
	Workers []Placed `json:"workers"`
	// ReplayOnly is for the dead letters of a topology that has finished.
	ReplayOnly bool `json:"replay_only,omitempty"`

	// Since is when it was placed, and then when it was started.
	Since  time.Time `json:"since"`
	Opened bool      `json:"opened,omitempty"`
	Active bool      `json:"active,omitempty"`
	Replay *Replay   `json:"replay,omitempty"`
	Stop   Stop      `json:"stop,omitempty"`
}

// Placed is where a worker is.
type Placed struct {
	Machine string `json:"machine"`
	// Session is the supervisor's process, which the worker cannot outlive.
	Session string `json:"session"`
	Address string `json:"address,omitempty"`
}

// Machines names each of the run's machines once.
func (r *Run) Machines() (names []string) {
	for _, w := range r.Workers {
		if !slices.Contains(names, w.Machine) {
			names = append(names, w.Machine)
		}
	}
	return names
}

// Trouble is the latest failure of a plan that has opened before.
type Trouble struct {
	Message string `json:"message"`
	Machine string `json:"machine,omitempty"`
	// Count is of failures in a row.
	Count   int       `json:"count"`
	RetryAt time.Time `json:"retry_at"`
}

// Replay orders dead letters to be sent again. Its ID is its change's.
type Replay struct {
	ID     string `json:"id"`
	Filter Filter `json:"filter"`
}

// Change is an order, and what came of it.
type Change struct {
	api.Change
	// WasActive is what a failed change goes back to.
	WasActive bool `json:"was_active,omitempty"`
}

// The actions of changes.
const (
	ActionDeploy     = "deploy"
	ActionRollback   = "rollback"
	ActionRebalance  = "rebalance"
	ActionActivate   = "activate"
	ActionDeactivate = "deactivate"
	ActionKill       = "kill"
	ActionReplay     = "replay"
)

// Change finds a change among those that are kept, or is nil.
func (t *Topology) Change(id string) *Change {
	if at := slices.IndexFunc(t.Changes, func(c Change) bool { return c.ID == id }); at >= 0 {
		return &t.Changes[at]
	}
	return nil
}

// Exists is false for nil, and for a topology that is gone.
func (t *Topology) Exists() bool { return t != nil && t.Gone.IsZero() }

// Runs are those of Run and Next that there are.
func (t *Topology) Runs() []*Run {
	return slices.DeleteFunc([]*Run{t.Run, t.Next}, func(r *Run) bool { return r == nil })
}

// Plans are those that run, or may be about to.
func (t *Topology) Plans() []Plan {
	if !t.Exists() {
		return nil
	}
	plans := []Plan{t.Want, t.Settled}
	for _, r := range t.Runs() {
		plans = append(plans, r.Plan)
	}
	return plans
}
