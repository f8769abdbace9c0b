package leader

import (
	"maps"
	"slices"

	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/scheduler"
)

// world is the cluster as the leader last heard of it.
type world struct {
	topologies map[cluster.Key]*cluster.Topology
	reports    map[cluster.ShareKey]*cluster.Report
	machines   map[string]*cluster.Machine
	drained    map[string]bool
}

func newWorld() *world {
	return &world{map[cluster.Key]*cluster.Topology{}, map[cluster.ShareKey]*cluster.Report{}, map[string]*cluster.Machine{}, map[string]bool{}}
}

// apply takes an update, and marks the topologies that it may bear on.
func (w *world) apply(u *cluster.Update, due map[cluster.Key]bool) {
	everything := u.Whole || len(u.Drained) > 0
	if u.Whole {
		*w = *newWorld()
	}
	for key, t := range u.Topologies {
		// The leader's own writes are here before their news is.
		if known := w.topologies[key]; t == nil || known == nil || t.Revision > known.Revision {
			put(w.topologies, key, t)
			due[key] = true
		}
	}
	for _, key := range u.Unreadable {
		delete(w.topologies, key)
	}
	for key, report := range u.Reports {
		put(w.reports, key, report)
		due[key.Key] = true
	}
	for name, m := range u.Machines {
		known := w.machines[name]
		everything = everything || m == nil || known == nil || m.Session != known.Session || m.Leaving != known.Leaving
		put(w.machines, name, m)
	}
	maps.Copy(w.drained, u.Drained)
	if everything {
		for key := range w.topologies {
			due[key] = true
		}
	}
}

func put[K comparable, T any](into map[K]*T, key K, value *T) {
	if value == nil {
		delete(into, key)
	} else {
		into[key] = value
	}
}

// forScheduler counts each topology's workers where they are, or are going.
func (w *world) forScheduler(drafts map[cluster.Key]*cluster.Topology) []scheduler.Machine {
	workers := map[string]int{}
	for key, t := range w.topologies {
		if drafts[key] != nil {
			t = drafts[key]
		}
		if runs := t.Runs(); len(runs) > 0 {
			for _, placed := range runs[len(runs)-1].Workers {
				workers[placed.Machine]++
			}
		}
	}
	var machines []scheduler.Machine
	for _, name := range slices.Sorted(maps.Keys(w.machines)) {
		m := w.machines[name]
		machines = append(machines, scheduler.Machine{
			Name: name, Memory: m.Memory, FreeMemory: m.FreeMemory, CPUs: m.CPUs, FreeCPUs: m.FreeCPUs,
			Workers: workers[name], MaxWorkers: m.MaxWorkers, Draining: m.Leaving || w.drained[name],
		})
	}
	return machines
}

// progress is what a run's machines say of it.
type progress struct {
	// reports is by machine, and lacks those that have not made one.
	reports  map[string]*cluster.Report
	machines int
	// lost names a machine whose workers are gone, and failed is a report of a failure.
	lost   string
	failed *cluster.Report
	// evicted says that a machine is draining or leaving, and leaving that one is the latter.
	evicted, leaving bool
	// over says that every machine has ended or is gone.
	over bool
}

func (w *world) progress(key cluster.Key, run *cluster.Run) progress {
	p := progress{reports: map[string]*cluster.Report{}, machines: len(run.Machines()), over: true}
	for _, placed := range run.Workers {
		report := w.reports[cluster.ShareKey{Key: key, Run: run.ID, Machine: placed.Machine}]
		put(p.reports, placed.Machine, report)
		if report != nil && report.Failure != "" && p.failed == nil {
			p.failed = report
		}
		m := w.machines[placed.Machine]
		if m == nil || m.Session != placed.Session {
			p.lost = placed.Machine
			continue
		}
		p.leaving = p.leaving || m.Leaving
		p.evicted = p.evicted || m.Leaving || w.drained[m.Name]
		p.over = p.over && report != nil && report.Ended
		if report != nil && report.CutShort && p.lost == "" && run.Stop == "" {
			p.lost = placed.Machine // It stopped by itself.
		}
	}
	return p
}

// all reports whether every machine has made a report of which something holds.
func (p *progress) all(holds func(*cluster.Report) bool) bool {
	for _, report := range p.reports {
		if !holds(report) {
			return false
		}
	}
	return len(p.reports) == p.machines
}

func isLoaded(r *cluster.Report) bool  { return len(r.Addresses) > 0 }
func isOpened(r *cluster.Report) bool  { return r.Opened }
func isActive(r *cluster.Report) bool  { return r.Active }
func isResting(r *cluster.Report) bool { return r.Resting || r.Ended }
func isWhole(r *cluster.Report) bool   { return r.Ended && !r.CutShort }
