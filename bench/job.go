//go:build linux

package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

// The shapes of topology that every contender has.
const (
	shapeWords  = "words"
	shapeEvents = "events"
	shapeHops   = "hops"
)

// settings are in a contender's own terms. All of them know "parallelism".
type settings map[string]any

func (s settings) with(more settings) settings {
	merged := settings{}
	maps.Copy(merged, s)
	maps.Copy(merged, more)
	return merged
}

// job is one pass over an input. A peer gets it as a line of JSON.
type job struct {
	Shape   string `json:"shape"`
	Workers int    `json:"workers"`
	// Input is a file of Messages lines or, with a Rate, of lines to repeat until Messages have gone.
	Input    string `json:"input"`
	Messages int64  `json:"messages"`
	// Rate is in messages a second. At 0 they go as fast as they are taken.
	Rate int64 `json:"rate"`
	// Lead is how many messages go untimed at the start, when there is a Rate.
	Lead     int64    `json:"lead"`
	Settings settings `json:"settings"`
}

// outcome is what came of a job. A peer answers with it as a line of JSON.
type outcome struct {
	// First and Last bound the processing, in nanoseconds since 1970.
	First      int64   `json:"first"`
	Last       int64   `json:"last"`
	CPUSeconds float64 `json:"cpu_seconds"`
	JITSeconds float64 `json:"jit_seconds"`
	Counts     counts  `json:"counts"`
	// Latencies are in microseconds, from when each message was due.
	Latencies []float64 `json:"latencies"`

	// launched is zero unless a process was started for this job.
	launched time.Time
	// sharedBytes is the part of peakBytes that counts a page again.
	peakBytes, sharedBytes int64
}

// contender is an engine under test. It uses no CPU between runs.
type contender interface {
	run(ctx context.Context, j job) (outcome, error)
}

// counts are the output of every workload.
type counts map[string]int64

// check refuses an outcome that is not exactly what the job should give.
func (o outcome) check(j job, want counts) error {
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if o.Counts[key] != want[key] {
			return fmt.Errorf("wrong output: %q is counted %d times, and should be %d", key, o.Counts[key], want[key])
		}
	}
	for key := range o.Counts {
		if _, known := want[key]; !known {
			return fmt.Errorf("wrong output: it counts %q, which is not in the input", key)
		}
	}
	if o.First <= 0 || o.Last <= o.First {
		return fmt.Errorf("wrong timings: the first tuple was at %d, and the last at %d", o.First, o.Last)
	}
	if timed := j.Messages - j.Lead; j.Rate > 0 && int64(len(o.Latencies)) != timed {
		return fmt.Errorf("wrong timings: %d latencies for %d messages", len(o.Latencies), timed)
	}
	if slices.ContainsFunc(o.Latencies, func(micros float64) bool { return micros < 0 }) {
		return fmt.Errorf("wrong timings: a message was done %.0f µs before it was due", -slices.Min(o.Latencies))
	}
	return nil
}
