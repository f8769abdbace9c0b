//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/shamal-stream/shamal/test/chaos/check"
	"github.com/shamal-stream/shamal/test/chaos/rig"
)

const soakSamples = 300

// resources have the slack that each may gain after warm-up, in its unit.
var resources = []struct {
	name  string
	slack int64
	of    func(rig.Usage) int64
}{
	{"memory, KiB", 4 << 10, func(u rig.Usage) int64 { return u.Memory >> 10 }},
	{"descriptors", 4, func(u rig.Usage) int64 { return u.Descriptors }},
	{"goroutines", 8, func(u rig.Usage) int64 { return u.Goroutines }},
	{"threads", 4, func(u rig.Usage) int64 { return u.Threads }},
}

// soak has the samples of each process that was there at the start, by name.
type soak struct {
	samples map[string][]rig.Usage
	// ended has why a process could no longer be measured. No fault of a soak should end one.
	ended map[string]error
}

// measure takes samples until the end, while work runs. They are also written to soak.csv.
func (t *trial) measure(ctx context.Context, end time.Time, work func()) (*soak, error) {
	gauge, err := rig.NewGauge(t.path("shamal"))
	if err != nil {
		return nil, err
	}
	table, err := os.Create(t.path("soak.csv"))
	if err != nil {
		return nil, err
	}
	fmt.Fprintln(table, "time,process,memory,descriptors,goroutines,threads")
	pids := map[string]int{}
	for _, d := range t.cluster.Nimbuses {
		pids[d.Name] = d.PID()
	}
	for _, m := range t.cluster.Machines {
		pids[m.Name] = m.PID()
		for _, pid := range m.Workers() {
			pids[fmt.Sprintf("%s worker %d", m.Name, pid)] = pid
		}
	}
	if len(pids) == len(t.cluster.Nimbuses)+len(t.cluster.Machines) {
		return nil, errors.Join(errors.New("the soak finds no worker to measure"), table.Close())
	}

	s := &soak{samples: map[string][]rig.Usage{}, ended: map[string]error{}}
	ctx, stop := context.WithDeadline(ctx, end)
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for period := time.Until(end) / soakSamples; rig.Sleep(ctx, period); {
			for name, pid := range pids {
				u, err := gauge.Read(pid)
				if err != nil {
					s.ended[name] = err
					delete(pids, name)
					continue
				}
				s.samples[name] = append(s.samples[name], u)
				fmt.Fprintf(table, "%s,%s,%d,%d,%d,%d\n", time.Now().Format(time.RFC3339), name, u.Memory, u.Descriptors, u.Goroutines, u.Threads)
			}
		}
	})
	work()
	stop()
	sampling.Wait()
	return s, table.Close()
}

// print reports whether every process lasted, and stayed flat.
func (s *soak) print(out io.Writer) (flat bool) {
	var violations []string
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "median of each later fifth")
	for _, resource := range resources {
		fmt.Fprint(table, "\t", resource.name)
	}
	for _, name := range slices.Sorted(maps.Keys(s.samples)) {
		if len(s.samples[name]) < check.FewestSamples {
			violations = append(violations, name+" has too few samples")
			continue
		}
		fmt.Fprint(table, "\n", name)
		for _, resource := range resources {
			var series []int64
			for _, usage := range s.samples[name] {
				series = append(series, resource.of(usage))
			}
			levels, rising := check.Trend(series, resource.slack)
			if fmt.Fprint(table, "\t", levels); rising {
				violations = append(violations, fmt.Sprintf("a steady rise in %s: %s %v", name, resource.name, levels))
			}
		}
	}
	fmt.Fprintln(table)
	table.Flush()
	for name, err := range s.ended {
		violations = append(violations, fmt.Sprintf("%s did not last: %v", name, err))
	}
	for _, violation := range violations {
		fmt.Fprintln(out, "VIOLATION:", violation)
	}
	return len(violations) == 0
}
