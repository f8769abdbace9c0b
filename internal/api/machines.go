package api

import "time"

// Machines lists the machines by name.
type Machines struct {
	Machines []Machine `json:"machines"`
	Leader   string    `json:"leader,omitempty" doc:"The name of the nimbus that schedules"`
}

// The states of a machine.
const (
	MachineReady    = "ready"
	MachineDraining = "draining"
	MachineDrained  = "drained"
	MachineLeaving  = "leaving"
	// MachineDown is one that was drained, and whose supervisor has since stopped.
	MachineDown = "down"
)

// Machine is a supervisor, and what its machine has.
type Machine struct {
	Name       string    `json:"name"`
	State      string    `json:"state" enum:"ready,draining,drained,leaving,down"`
	Address    string    `json:"address"`
	Release    string    `json:"release"`
	Started    time.Time `json:"started"`
	Memory     int64     `json:"memory"`
	FreeMemory int64     `json:"free_memory"`
	CPUs       float64   `json:"cpus"`
	FreeCPUs   float64   `json:"free_cpus"`
	Workers    int       `json:"workers"`
	MaxWorkers int       `json:"max_workers,omitempty"`
	Stuck      string    `json:"stuck,omitempty" doc:"Why a worker cannot leave a machine that is draining"`
}
