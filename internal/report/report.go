// Package report adds up what a topology's workers have done, for programs and
// for people. It knows nothing of how the counts were collected.
package report

import (
	"encoding/json"
	"time"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/topology"
)

// Report is the document that `run --report` writes.
type Report struct {
	Name    string                        `json:"name"`
	Seconds float64                       `json:"seconds"`
	Workers []Worker                      `json:"workers"`
	Spouts  map[string]engine.SpoutCounts `json:"spouts"`
	Bolts   map[string]Bolt               `json:"bolts"`
}

// Worker is a worker's latest process, and how many came before it.
type Worker struct {
	PID      int `json:"pid"`
	Restarts int `json:"restarts"`
	// Machine is set in a cluster.
	Machine string `json:"machine,omitempty"`
}

// Bolt is a bolt's shape and counts.
type Bolt struct {
	Executors int `json:"executors"`
	Tasks     int `json:"tasks"`
	engine.BoltCounts
}

// New reports on every component of t, whether or not it was heard from.
func New(t *topology.Topology, elapsed time.Duration, workers []Worker, counts engine.Counts) *Report {
	r := &Report{
		Name: t.Name, Seconds: float64(elapsed.Microseconds()) / 1e6, Workers: append([]Worker{}, workers...),
		Spouts: map[string]engine.SpoutCounts{}, Bolts: map[string]Bolt{},
	}
	for _, c := range t.Components {
		if c.Spout {
			spout := counts.Spouts[c.Name]
			spout.Read, spout.Total = 0, 0
			r.Spouts[c.Name] = spout
		} else {
			r.Bolts[c.Name] = Bolt{c.Parallelism, c.Tasks, counts.Bolts[c.Name]}
		}
	}
	return r
}

// JSON is the report as a file's contents.
func (r *Report) JSON() ([]byte, error) {
	text, err := json.MarshalIndent(r, "", "  ")
	return append(text, '\n'), err
}
