// Package scheduler decides which machine runs each worker. It is a pure
// function of its arguments, and knows nothing of clocks, stores or processes.
package scheduler

// Machine is a supervisor's last report. Its figures include the workers that
// requests name in Current.
type Machine struct {
	// Name is unique and not empty.
	Name               string
	Memory, FreeMemory int64
	CPUs, FreeCPUs     float64
	// MaxWorkers is 0 for no limit. It turns new workers away and evicts none.
	Workers, MaxWorkers int
	// Draining machines take no worker, and those that they have must move.
	Draining bool
}

// Request asks for machines for one topology's workers.
type Request struct {
	Workers int
	// WorkerMemory is a cap, not a reservation: a machine needs that much in
	// all, but only a little of it free.
	WorkerMemory int64
	// Current holds, by worker index, the machine that the worker runs on now:
	// "" or an unknown name if none. It may be shorter or longer than Workers.
	Current []string
	// Avoid is a machine where the topology just failed. It is used only if no
	// other will do, even if Current names it.
	Avoid string
}

// Placement answers a Request.
type Placement struct {
	// Machines holds a name for each worker, or is nil if Unplaced is set.
	Machines []string
	// Unplaced says why, and what to do. It is stored, so it quotes no figure
	// that moves with the load.
	Unplaced string
}

// Place answers the requests in order, each wholly or not at all. A worker stays
// where it is if it can. Any other goes to a machine with the fewest workers of
// its topology, and among those to the one with most to spare for each worker.
//
// A worker that leaves a machine gives back its slot; its memory returns with
// the machine's next report. An unplaced request takes and gives back nothing.
// The order of machines does not matter, and neither argument is changed.
func Place(machines []Machine, requests []Request) []Placement {
	f := newFleet(machines)
	placements := make([]Placement, len(requests))
	for i, request := range requests {
		placements[i] = f.place(request)
	}
	return placements
}

func (f *fleet) place(r Request) Placement {
	r.Workers = max(r.Workers, 0)
	staying, leaving := f.sortCurrent(r)
	for _, h := range leaving {
		h.addWorkers(-1)
	}
	if missing := r.Workers - len(staying); !f.hasRoom(r, missing) {
		why := f.explain(r, missing)
		for _, h := range leaving {
			h.addWorkers(1)
		}
		return Placement{Unplaced: why}
	}

	names := make([]string, r.Workers)
	avoided := f.byName[r.Avoid]
	for _, worker := range staying {
		names[worker] = r.Current[worker]
		f.byName[names[worker]].siblings++
	}
	for worker, name := range names {
		if name == "" {
			h := f.best(r, avoided)
			if h == nil {
				h = avoided // hasRoom counted it
			}
			names[worker] = h.take(r)
		}
	}
	// These go last: they can do without a new slot, and the others could not.
	for _, worker := range staying {
		if names[worker] == r.Avoid {
			if h := f.best(r, avoided); h != nil {
				avoided.addWorkers(-1)
				avoided.siblings--
				names[worker] = h.take(r)
			}
		}
	}
	for _, name := range names {
		f.byName[name].siblings = 0
	}
	return Placement{Machines: names}
}

// sortCurrent returns the workers that can stay, and the host of each that cannot.
func (f *fleet) sortCurrent(r Request) (staying []int, leaving []*host) {
	for worker, name := range r.Current {
		switch h := f.byName[name]; {
		case h == nil:
		case worker < r.Workers && h.suits(r):
			staying = append(staying, worker)
		default:
			leaving = append(leaving, h)
		}
	}
	return staying, leaving
}
