//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/shamal-stream/shamal/internal/report"
)

// shamal does each job with a `shamal run` of its own, as a user would.
type shamal struct {
	binary, modules, lang string
	// dir has the topology, the report and the cache of compiled modules.
	dir string
	// args go to every run.
	args []string
}

func (s *shamal) run(ctx context.Context, j job) (outcome, error) {
	file, reportFile := filepath.Join(s.dir, "topology.yaml"), filepath.Join(s.dir, "report.json")
	if err := s.writeTopology(file, j); err != nil {
		return outcome{}, err
	}
	var stdout, stderr bytes.Buffer
	cmd := command(ctx, s.binary, append([]string{"run", file, "--report", reportFile, "--cache-dir", filepath.Join(s.dir, "cache")}, s.args...)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	o := outcome{launched: time.Now(), Counts: counts{}}
	if err := cmd.Start(); err != nil {
		return o, err
	}
	footprints, err := waitWithFootprints(cmd)
	if err != nil {
		return o, fmt.Errorf("%w\n%s", err, &stderr)
	}
	for _, f := range footprints {
		o.peakBytes, o.sharedBytes = o.peakBytes+f.peak, o.sharedBytes+f.shared
	}
	o.CPUSeconds = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	if err := checkReport(reportFile, j, footprints); err != nil {
		return o, err
	}
	return o, o.readOutput(stdout.Bytes())
}

// checkReport refuses a run that was not as the job says, whatever its output.
func checkReport(path string, j job, footprints map[int]footprint) error {
	var r report.Report
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err != nil {
		return err
	}
	if settled := r.Spouts["lines"].Acked; settled < j.Messages {
		return fmt.Errorf("only %d of %d messages were settled", settled, j.Messages)
	}
	if len(r.Workers) != j.Workers {
		return fmt.Errorf("it ran on %d workers, and should on %d", len(r.Workers), j.Workers)
	}
	for _, w := range r.Workers {
		if footprints[w.PID].peak == 0 {
			return fmt.Errorf("the memory of worker %d was not measured: the kernel must list a process's children in /proc", w.PID)
		}
	}
	return nil
}

// readOutput takes in the tuples that reached stdout: counts, windows and timings.
func (o *outcome) readOutput(stdout []byte) error {
	for line := range bytes.Lines(stdout) {
		var t struct {
			Word, Page         string
			WindowStart        time.Time `json:"window_start"`
			Count, First, Last int64
			Latencies          []float64
		}
		if err := json.Unmarshal(line, &t); err != nil {
			return fmt.Errorf("wrong output: %.200q: %w", line, err)
		}
		switch {
		case t.Latencies != nil:
			o.Latencies = t.Latencies
		case t.First != 0:
			o.First, o.Last = min(cmp.Or(o.First, t.First), t.First), max(o.Last, t.Last)
		case t.Page != "":
			o.Counts[windowKey(t.WindowStart.UnixMilli(), t.Page)] += t.Count
		default:
			o.Counts[t.Word] += t.Count
		}
	}
	return nil
}
