package scheduler

import (
	"cmp"
	"math"
	"slices"
)

const (
	mebibyte = 1 << 20

	// What a new worker is taken to use until its machine next reports.
	newWorkerMemory = 64 * mebibyte
	newWorkerCPUs   = 0.05

	// memoryPerCPU is how much free memory counts as much as one free core.
	memoryPerCPU = 2 << 30
)

// host is a machine, less what this call has given out.
type host struct {
	Machine
	crowding float64 // the lower, the better for a new worker
	siblings int     // workers of the request in hand
}

type fleet struct {
	hosts  []host // by name, which breaks ties
	byName map[string]*host
}

func newFleet(machines []Machine) *fleet {
	f := &fleet{hosts: make([]host, 0, len(machines)), byName: make(map[string]*host, len(machines))}
	for _, m := range machines {
		if m.Name != "" {
			f.hosts = append(f.hosts, host{Machine: m})
		}
	}
	slices.SortStableFunc(f.hosts, func(a, b host) int { return cmp.Compare(a.Name, b.Name) })
	f.hosts = slices.CompactFunc(f.hosts, func(a, b host) bool { return a.Name == b.Name })
	for i := range f.hosts {
		h := &f.hosts[i]
		if math.IsNaN(h.FreeCPUs) {
			h.FreeCPUs = 0
		}
		if h.CPUs > 0 {
			h.FreeCPUs = min(h.FreeCPUs, h.CPUs)
		}
		h.addWorkers(0)
		f.byName[h.Name] = h
	}
	return f
}

// hasRoom reports whether that many new workers fit.
func (f *fleet) hasRoom(r Request, workers int) bool {
	each := estimate(r)
	for i := 0; i < len(f.hosts) && workers > 0; i++ {
		if h := &f.hosts[i]; h.admits(r, each) {
			workers -= int(min(int64(h.slots()), h.FreeMemory/each))
		}
	}
	return workers <= 0
}

// best returns the host for one more worker, or nil. It scans: what is eligible
// differs for each request, so a heap would be emptied and refilled each time.
func (f *fleet) best(r Request, avoided *host) (best *host) {
	each := estimate(r)
	for i := range f.hosts {
		h := &f.hosts[i]
		better := best == nil || h.siblings < best.siblings || h.siblings == best.siblings && h.crowding < best.crowding
		if better && h != avoided && h.admits(r, each) {
			best = h
		}
	}
	return best
}

// estimate is the free memory that a new worker needs.
func estimate(r Request) int64 {
	if r.WorkerMemory <= 0 {
		return newWorkerMemory
	}
	return min(r.WorkerMemory, newWorkerMemory)
}

// suits reports whether the request's workers may run here, whatever the load.
func (h *host) suits(r Request) bool { return !h.Draining && h.Memory >= r.WorkerMemory }

func (h *host) admits(r Request, estimate int64) bool {
	return h.FreeMemory >= estimate && h.suits(r) && h.slots() > 0
}

func (h *host) slots() int {
	if h.MaxWorkers <= 0 {
		return math.MaxInt
	}
	return max(h.MaxWorkers-max(h.Workers, 0), 0)
}

// take debits a new worker, and returns the host's name.
func (h *host) take(r Request) string {
	h.FreeMemory -= estimate(r)
	h.FreeCPUs -= newWorkerCPUs
	h.siblings++
	h.addWorkers(1)
	return h.Name
}

// addWorkers keeps crowding current. It is the workers for each free core plus
// the workers for each like amount of free memory, so the scarcer of the two
// dominates. The count matters because it is exact, while the free figures lag.
func (h *host) addWorkers(n int) {
	h.Workers += n
	scarcity := 1/max(h.FreeCPUs, newWorkerCPUs) + memoryPerCPU/float64(max(h.FreeMemory, 1))
	h.crowding = (float64(max(h.Workers, 0)) + 1) * scarcity
}
