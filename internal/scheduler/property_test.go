package scheduler

import (
	"flag"
	"os"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can override it.
	_ = flag.Set("rapid.checks", "2000")
	os.Exit(m.Run())
}

func drawCluster(t *rapid.T) (machines []Machine, requests []Request) {
	names := []string{"a", "b", "c", "d", "", "gone"}
	memory := rapid.SampledFrom([]int64{16 * mebibyte, gibibyte, 4 * gibibyte})
	for range rapid.IntRange(1, 6).Draw(t, "requests") {
		requests = append(requests, Request{
			Workers:      rapid.IntRange(0, 5).Draw(t, "workers"),
			WorkerMemory: memory.Draw(t, "worker_memory"),
			Current:      rapid.SliceOfN(rapid.SampledFrom(names), 0, 5).Draw(t, "current"),
			Avoid:        rapid.SampledFrom(names).Draw(t, "avoid"),
		})
	}
	for _, name := range names[:rapid.IntRange(0, 4).Draw(t, "machines")] {
		m := Machine{
			Name: name, Memory: 2 * memory.Draw(t, "memory"), FreeMemory: rapid.Int64Range(0, 40).Draw(t, "free") * 20 * mebibyte,
			CPUs: 4, FreeCPUs: rapid.Float64Range(0, 4).Draw(t, "cpus"),
			MaxWorkers: rapid.IntRange(0, 8).Draw(t, "limit"), Draining: rapid.IntRange(0, 5).Draw(t, "draining") == 5,
		}
		for _, r := range requests {
			m.Workers += occurrences(r.Current, name)
		}
		machines = append(machines, m)
	}
	return machines, requests
}

func occurrences(names []string, name string) int {
	return len(slices.DeleteFunc(slices.Clone(names), func(n string) bool { return n != name }))
}

// The test keeps its own books, one worker at a time, and holds each answer to them.
func TestPlacementsKeepEveryRule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		machines, requests := drawCluster(t)
		for i, p := range Place(machines, requests) {
			machines = audit(t, machines, requests[i], p)
		}
	})
}

// audit returns the machines as the placement leaves them.
func audit(t *rapid.T, before []Machine, r Request, p Placement) []Machine {
	after, each := slices.Clone(before), min(r.WorkerMemory, 64*mebibyte)
	find := func(name string) *Machine {
		if i := slices.IndexFunc(after, func(m Machine) bool { return m.Name == name }); i >= 0 {
			return &after[i]
		}
		return nil
	}
	suits := func(m *Machine) bool { return m != nil && !m.Draining && m.Memory >= r.WorkerMemory }
	admits := func(m *Machine) bool {
		return suits(m) && m.FreeMemory >= each && (m.MaxWorkers == 0 || m.Workers < m.MaxWorkers)
	}
	stays := map[int]bool{}
	for worker, name := range r.Current {
		m := find(name)
		if worker < r.Workers && suits(m) && (p.Machines == nil || name != r.Avoid || p.Machines[worker] == name) {
			stays[worker] = true
		} else if m != nil {
			m.Workers--
		}
	}

	if p.Machines == nil {
		room := len(stays)
		for i := range after {
			for m := &after[i]; admits(m); room++ {
				m.Workers, m.FreeMemory = m.Workers+1, m.FreeMemory-each
			}
		}
		if room >= r.Workers || p.Unplaced == "" {
			t.Fatalf("%+v has room for %d, but got %+v", r, room, p)
		}
		return before
	}
	if len(p.Machines) != r.Workers || p.Unplaced != "" {
		t.Fatalf("%+v got %+v", r, p)
	}
	for worker, name := range p.Machines {
		switch m := find(name); {
		case stays[worker] && name != r.Current[worker]:
			t.Fatalf("worker %d of %+v moved needlessly to %s", worker, r, name)
		case stays[worker]:
		case !admits(m):
			t.Fatalf("worker %d of %+v does not fit on %+v", worker, r, m)
		default:
			m.Workers, m.FreeMemory = m.Workers+1, m.FreeMemory-each
		}
	}
	for _, spare := range after {
		if !admits(&spare) || spare.Name == r.Avoid {
			continue
		}
		for worker, name := range p.Machines {
			if name == r.Avoid || !stays[worker] && occurrences(p.Machines, name) > occurrences(p.Machines, spare.Name)+1 {
				t.Fatalf("worker %d of %+v got %v, though %s has room", worker, r, p.Machines, spare.Name)
			}
		}
	}
	return after
}

func TestOnlyWhatIsPlacedShapesTheAnswer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		machines, requests := drawCluster(t)
		untouched := slices.Clone(machines)
		want := Place(machines, requests)
		if !slices.Equal(machines, untouched) {
			t.Fatal("the machines were changed")
		}
		if got := Place(rapid.Permutation(machines).Draw(t, "order"), requests); !reflect.DeepEqual(got, want) {
			t.Fatalf("another order of machines gave %v, not %v", got, want)
		}
		if i := slices.IndexFunc(want, func(p Placement) bool { return p.Machines == nil }); i >= 0 {
			if got := Place(machines, slices.Delete(requests, i, i+1)); !reflect.DeepEqual(got, slices.Delete(want, i, i+1)) {
				t.Fatalf("without unplaced request %d, the rest got %v, not %v", i, got, want)
			}
		}
	})
}
