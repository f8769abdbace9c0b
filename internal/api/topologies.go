package api

import (
	"time"

	"github.com/shamal-stream/shamal/internal/report"
)

// Deploy starts a topology, or upgrades the one of its name.
type Deploy struct {
	Source   string            `json:"source" doc:"The text of the topology file"`
	File     string            `json:"file,omitempty" maxLength:"4096" doc:"The file's name, for messages"`
	Dir      string            `json:"dir,omitempty" maxLength:"4096" doc:"The absolute directory, on the supervisors' machines, that relative paths start at. Default: /"`
	Set      []string          `json:"set,omitempty" maxItems:"256" doc:"Changes to the file, as path=value"`
	Modules  map[string]string `json:"modules,omitempty" doc:"By component, NAME or NAME@sha256:HEX to use in place of its module key"`
	Inactive bool              `json:"inactive,omitempty" doc:"Open every component, but leave the spouts inactive"`
}

// Rebalance changes the shape of the running version.
type Rebalance struct {
	Workers     int            `json:"workers,omitempty" minimum:"1"`
	Parallelism map[string]int `json:"parallelism,omitempty" doc:"Executors, by component"`
}

// Rollback returns to an earlier version.
type Rollback struct {
	Version int `json:"version,omitempty" minimum:"1" doc:"Default: the one that ran before the current one"`
}

// Kill ends a topology and forgets its cursors. Its dead letters stay.
type Kill struct {
	Now bool `json:"now,omitempty" doc:"Do not wait for the messages in flight"`
}

// The states of a Change.
const (
	ChangePending = "pending"
	ChangeDone    = "done"
	ChangeFailed  = "failed"
)

// Change is an order that the cluster has stored, and will see through.
type Change struct {
	ID      string    `json:"id"`
	Action  string    `json:"action" enum:"deploy,rollback,rebalance,activate,deactivate,kill,replay"`
	Ordered time.Time `json:"ordered"`
	State   string    `json:"state" enum:"pending,done,failed"`
	Version int       `json:"version,omitempty" doc:"The version that it starts"`

	Unplaced   string  `json:"unplaced,omitempty" doc:"Why a pending change is waiting for a machine"`
	Error      *Error  `json:"error,omitempty" doc:"Why it failed"`
	RolledBack int     `json:"rolled_back_to,omitempty" doc:"The version that runs in place of one that failed"`
	Paused     float64 `json:"paused_seconds,omitempty" doc:"From the order to drain until the new spouts were reading, or the old were back. Absent if none was stopped"`
	CutShort   bool    `json:"drain_cut_short,omitempty" doc:"Messages were still in flight when the drain ended"`

	Replayed     int `json:"replayed,omitempty" doc:"Dead letters that were processed, and deleted"`
	ReplayFailed int `json:"replay_failed,omitempty" doc:"Dead letters that failed again, and are kept"`
}

// Topologies lists a tenant's topologies by name.
type Topologies struct {
	Topologies []Summary `json:"topologies"`
}

// The states of a topology.
const (
	StateStarting   = "starting"
	StateRunning    = "running"
	StateInactive   = "inactive"
	StateChanging   = "changing"
	StateRestarting = "restarting"
	StateUnplaced   = "unplaced"
	StateFinished   = "finished"
	StateFailed     = "failed"
	StateKilling    = "killing"
)

// Standing is how a topology is doing.
type Standing struct {
	Tenant  string    `json:"tenant"`
	State   string    `json:"state" enum:"starting,running,inactive,changing,restarting,unplaced,finished,failed,killing"`
	Reason  string    `json:"reason,omitempty" doc:"Why it is unplaced, restarting or failed"`
	Version int       `json:"version"`
	Created time.Time `json:"created"`
}

// Summary is a row of a listing.
type Summary struct {
	Name string `json:"name"`
	Standing
	Workers int `json:"workers"`
}

// Status is the report of `shamal run`, live, with counts that span every
// version since the topology was first deployed. A worker with no process has pid 0.
type Status struct {
	report.Report
	Standing
	Epoch       uint64            `json:"epoch" doc:"Rises whenever the workers are replaced together"`
	Modules     map[string]string `json:"modules" doc:"By component, NAME@sha256:HEX"`
	Versions    []int             `json:"versions" doc:"Those that are kept for a rollback"`
	Changes     []Change          `json:"changes" doc:"The latest, oldest first"`
	Unreachable []string          `json:"unreachable,omitempty" doc:"Machines whose counts are missing"`
	Endpoints   map[string]string `json:"endpoints,omitempty" doc:"By http spout, the path at which any nimbus takes its requests"`
}

// Logs is a stretch of a topology's log, from all its machines, in order of time.
type Logs struct {
	Lines       []LogLine `json:"lines"`
	Next        string    `json:"next" doc:"Pass it as after, to go on from here"`
	Unreachable []string  `json:"unreachable,omitempty" doc:"Machines whose lines are missing"`
}

// LogLine is a line that a worker, a guest or a supervisor wrote.
type LogLine struct {
	Time    time.Time `json:"time"`
	Machine string    `json:"machine"`
	Stream  string    `json:"stream" enum:"log,stdout" doc:"stdout is what stdout bolts print"`
	Text    string    `json:"text"`
}
