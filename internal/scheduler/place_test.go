package scheduler

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

const gibibyte = 1 << 30

// machine is idle, with 8 GiB and 4 cores, but for the changes.
func machine(name string, changes ...func(*Machine)) Machine {
	m := Machine{Name: name, Memory: 8 * gibibyte, FreeMemory: 8 * gibibyte, CPUs: 4, FreeCPUs: 4}
	for _, change := range changes {
		change(&m)
	}
	return m
}

func draining(m *Machine)              { m.Draining = true }
func free(bytes int64) func(*Machine)  { return func(m *Machine) { m.FreeMemory = bytes } }
func idle(cpus float64) func(*Machine) { return func(m *Machine) { m.FreeCPUs = cpus } }
func running(workers, limit int) func(*Machine) {
	return func(m *Machine) { m.Workers, m.MaxWorkers = workers, limit }
}

func ask(workers int, current ...string) Request {
	return Request{Workers: workers, WorkerMemory: gibibyte, Current: current}
}

func avoidingA(r Request) Request { r.Avoid = "a"; return r }

func TestPlace(t *testing.T) {
	type ms = []Machine
	type rs = []Request
	a, b, c := machine("a"), machine("b"), machine("c")
	for name, test := range map[string]struct {
		machines ms
		requests rs
		want     string // "-" is unplaced
	}{
		"equal machines take turns":        {ms{b, a}, rs{ask(1), ask(1), ask(1)}, "a | b | a"},
		"more free memory wins":            {ms{machine("a", free(gibibyte)), b}, rs{ask(1)}, "b"},
		"more free CPU wins":               {ms{machine("a", idle(1)), b}, rs{ask(1)}, "b"},
		"CPU that is no number is none":    {ms{machine("a", idle(math.NaN())), b}, rs{ask(1)}, "b"},
		"busy CPUs turn nothing away":      {ms{machine("a", idle(0))}, rs{ask(2)}, "a a"},
		"workers weigh while figures lag":  {ms{machine("a", running(3, 0)), machine("b", free(7*gibibyte))}, rs{ask(1)}, "b"},
		"a topology's workers part":        {ms{a, machine("b", running(50, 0))}, rs{ask(3)}, "a b a"},
		"new workers avoid staying ones":   {ms{a, machine("b", running(50, 0))}, rs{ask(2, "", "a")}, "b a"},
		"staying needs no room":            {ms{machine("a", running(2, 1), free(0)), b}, rs{ask(2, "a", "a")}, "a a"},
		"staying takes no room":            {ms{machine("a", running(1, 2))}, rs{ask(1, "a"), ask(1)}, "a | a"},
		"only the lost worker moves":       {ms{a, b, c}, rs{ask(3, "c", "gone", "a")}, "c b a"},
		"a drain moves workers":            {ms{machine("a", draining), b}, rs{ask(2, "a", "b")}, "b b"},
		"a raised cap moves workers":       {ms{{Name: "a", Memory: gibibyte - 1, FreeMemory: gibibyte - 1}, b}, rs{ask(1, "a")}, "b"},
		"shrinking frees a slot":           {ms{machine("a", running(2, 2))}, rs{ask(1, "a", "a"), ask(1), ask(1)}, "a | a | -"},
		"a request reuses its own slot":    {ms{machine("a", running(1, 1))}, rs{ask(1, "", "a")}, "a"},
		"the unplaced take nothing":        {ms{machine("a", running(0, 2))}, rs{ask(3), ask(2)}, "- | a a"},
		"the unplaced give nothing back":   {ms{machine("a", running(1, 1))}, rs{ask(2, "", "", "a"), ask(1)}, "- | -"},
		"estimates are debited":            {ms{machine("a", free(128*mebibyte))}, rs{ask(1), ask(1), ask(1)}, "a | a | -"},
		"a small cap is the estimate":      {ms{machine("a", free(32*mebibyte))}, rs{{Workers: 2, WorkerMemory: 16 * mebibyte}}, "a a"},
		"avoid beats staying":              {ms{machine("a", running(1, 1)), b}, rs{avoidingA(ask(1, "a")), ask(2)}, "b | a b"},
		"avoid beats parting":              {ms{a, b}, rs{avoidingA(ask(2))}, "b b"},
		"avoid is a last resort":           {ms{a, machine("b", running(0, 1))}, rs{avoidingA(ask(2))}, "b a"},
		"avoid stays if it must":           {ms{machine("a", running(1, 1), free(0))}, rs{avoidingA(ask(1, "a"))}, "a"},
		"avoid leaves room to the lost":    {ms{machine("a", free(0)), machine("b", running(0, 1))}, rs{avoidingA(ask(2, "a"))}, "a b"},
		"an absurd request blocks no more": {ms{a}, rs{ask(math.MaxInt), ask(1)}, "- | a"},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, p := range Place(test.machines, test.requests) {
				if p.Machines == nil {
					p.Machines = []string{"-"}
				}
				got = append(got, strings.Join(p.Machines, " "))
			}
			if got := strings.Join(got, " | "); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestUnplacedSaysWhyWhateverTheSwingInFreeMemory(t *testing.T) {
	small := Machine{Name: "small", Memory: 512*mebibyte + 5}
	for want, machines := range map[string][]Machine{
		"the cluster has no machines; start a supervisor":                                                    nil,
		"every machine is draining or stopping (1 in all); it waits for one to start, or for a drain to end": {machine("a", draining)},
		"worker_memory is 1 GiB, but the largest machine that is not draining has 512 MiB; lower worker_memory or add a larger machine": {
			small, machine("a", draining),
		},
		"no room for 5 more workers under the limit of 6 workers on 2 usable machines; raise the limit, kill a topology or add a machine": {
			machine("a", running(1, 3)), machine("b", running(1, 3)),
		},
		"too little free memory for 5 more workers, at 64 MiB each, on 1 usable machine (not counting 1 draining and 1 smaller than worker_memory); " +
			"free some memory, kill a topology or add a machine": {machine("a"), machine("b", draining), small},
	} {
		for swing := int64(0); swing < 300*mebibyte; swing += 25 * mebibyte {
			for i := range machines {
				machines[i].FreeMemory = swing
			}
			if got := Place(machines, []Request{ask(5)})[0].Unplaced; got != want {
				t.Fatalf("with %d bytes free\n got %s\nwant %s", swing, got, want)
			}
		}
	}
}

func many[T any](n int, each func(i int) T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = each(i)
	}
	return all
}

func TestAHundredSmallTopologiesFitOnOneServer(t *testing.T) {
	for i, p := range Place([]Machine{machine("a", free(7*gibibyte))}, many(100, func(int) Request { return ask(1) })) {
		if p.Unplaced != "" {
			t.Fatalf("topology %d: %s", i, p.Unplaced)
		}
	}
}

func TestWorkersSpreadBySizeEvenIfFreeFiguresNeverMove(t *testing.T) {
	machines := []Machine{machine("a"), {Name: "b", Memory: 24 * gibibyte, FreeMemory: 24 * gibibyte, CPUs: 12, FreeCPUs: 12}}
	for range 40 {
		machines[Place(machines, []Request{ask(1)})[0].Machines[0][0]-'a'].Workers++
	}
	if a, b := machines[0].Workers, machines[1].Workers; a != 10 || b != 30 {
		t.Errorf("got %d and %d workers, want 10 and 30", a, b)
	}
}

// BenchmarkPlace has 1,000 machines and 10,000 topologies of 1 to 4 workers.
func BenchmarkPlace(b *testing.B) {
	fleet := func(changes ...func(*Machine)) []Machine {
		return many(1000, func(i int) Machine {
			return machine(fmt.Sprint("m", i), append(changes, idle(float64(1+i%4)))...)
		})
	}
	fresh := many(10_000, func(i int) Request { return ask(1 + i%4) })
	first := Place(fleet(), fresh)
	for _, c := range []struct {
		name     string
		machines []Machine
		requests []Request
		placed   bool
	}{
		{"new", fleet(), fresh, true},
		{"settled", fleet(), many(len(fresh), func(i int) Request { return ask(1+i%4, first[i].Machines...) }), true},
		{"no memory", fleet(free(0)), fresh, false},
		{"no slots", fleet(running(1, 1)), fresh, false},
		{"too many workers", fleet(), many(len(fresh), func(int) Request { return ask(1 << 20) }), false},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				for _, p := range Place(c.machines, c.requests) {
					if (p.Machines != nil) != c.placed {
						b.Fatalf("got %+v", p)
					}
				}
			}
		})
	}
}
