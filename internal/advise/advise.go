// Package advise names a topology's bottleneck from its figures, and says what lifts it.
// It does no I/O and reads no clock.
package advise

import "github.com/shamal-stream/shamal/internal/api"

// Room is what a topology could grow into. The zero value is a cluster of which nothing is known.
type Room struct {
	// Machines are those that take workers. Under shamal run there is one, whose name is empty.
	Machines []Machine
	// CPUQuota is the tenant's cores, or 0 for no limit. CPUElsewhere is what its other topologies use of them.
	CPUQuota, CPUElsewhere float64
	// WorkersAtQuota says that the tenant may not start another worker.
	WorkersAtQuota bool
	// Local says that this is shamal run, where a change is a --set.
	Local bool
}

// Machine is a supervisor's machine.
type Machine struct {
	Name  string // as in api.WorkerMetrics
	Cores float64
	// Elsewhere is the cores that other topologies use. This one's are in its figures.
	Elsewhere float64
}

// For names the bottleneck of the topology that m measures.
func For(m api.Metrics, room Room) api.Advice {
	return api.Advice{Kind: api.BottleneckNone, Summary: "It is too early to say.", Evidence: []string{}}
}
