package scheduler

import "fmt"

// explain says why the missing workers of a request do not fit.
func (f *fleet) explain(r Request, missing int) string {
	var draining, small, limits int
	var largest int64
	lacking := missing // slots
	for i := range f.hosts {
		switch h := &f.hosts[i]; {
		case h.Draining:
			draining++
		case !h.suits(r):
			small++
			largest = max(largest, h.Memory)
		default:
			limits += h.MaxWorkers
			lacking -= min(lacking, h.slots())
		}
	}
	usable := len(f.hosts) - draining - small
	switch {
	case len(f.hosts) == 0:
		return "the cluster has no machines; start a supervisor"
	case draining == len(f.hosts):
		return fmt.Sprintf("every machine is draining or stopping (%d in all); it waits for one to start, or for a drain to end", draining)
	case usable == 0:
		return fmt.Sprintf("worker_memory is %s, but the largest machine that is not draining has %s; lower worker_memory or add a larger machine",
			size(r.WorkerMemory), size(largest/mebibyte*mebibyte))
	}
	where := count(usable, "usable machine")
	if draining+small > 0 {
		where += fmt.Sprintf(" (not counting %d draining and %d smaller than worker_memory)", draining, small)
	}
	if lacking > 0 {
		return fmt.Sprintf("no room for %s under the limit of %s on %s; raise the limit, kill a topology or add a machine",
			count(missing, "more worker"), count(limits, "worker"), where)
	}
	return fmt.Sprintf("too little free memory for %s, at %s each, on %s; free some memory, kill a topology or add a machine",
		count(missing, "more worker"), size(estimate(r)), where)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// size is exact, so that two sizes that differ never read the same.
func size(bytes int64) string {
	switch {
	case bytes%mebibyte != 0:
		return fmt.Sprintf("%d bytes", bytes)
	case bytes%(1<<30) != 0:
		return fmt.Sprintf("%d MiB", bytes/mebibyte)
	}
	return fmt.Sprintf("%d GiB", bytes>>30)
}
