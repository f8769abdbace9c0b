//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"
)

const (
	// warmJIT is the share of a pass's CPU time that a warm JVM may spend compiling.
	warmJIT = 0.05
	// passTimeout ends a contender that hangs.
	passTimeout = 5 * time.Minute
	// leastTCPBytes for each message is less than any contender needs to send a share of them.
	leastTCPBytes = 2
	// maxRestarts is for each peer in a race. Storm now and then leaves the last messages of an input in a batch, until they time out.
	maxRestarts = 3
)

// entry is a contender with a job, and the row that gets its figures.
type entry struct {
	*row
	who   contender
	job   job
	input *input
	// candidates are the settings to choose between.
	candidates []settings
}

// pass runs the job once, and checks its output.
func (e *entry) pass(ctx context.Context) (sample, error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	asked, sent := time.Now(), loopbackBytes()
	o, err := e.who.run(ctx, e.job)
	sent = loopbackBytes() - sent
	if err == nil {
		err = o.check(e.job, e.input.want)
	}
	if err != nil {
		return sample{}, err
	}
	if e.job.Workers > 1 && sent < leastTCPBytes*e.job.Messages {
		return sample{}, fmt.Errorf("its workers did not use TCP: loopback carried %d bytes for %d messages", sent, e.job.Messages)
	}
	seconds := time.Duration(o.Last - o.First).Seconds()
	s := sample{
		Seconds: seconds, PerSecond: float64(e.input.units) / seconds, CPUSeconds: o.CPUSeconds, JITShare: o.JITSeconds / max(o.CPUSeconds, 0.01),
		PeakMiB: float64(o.peakBytes) / (1 << 20), DistinctMiB: float64(o.peakBytes-o.sharedBytes) / (1 << 20),
		LoopbackMiB:  float64(sent) / (1 << 20),
		StartSeconds: time.Unix(0, o.First).Sub(asked).Seconds(), Launched: !o.launched.IsZero(),
	}
	if e.job.Rate > 0 {
		s.P50Millis, s.P99Millis = percentile(o.Latencies, 50)/1000, percentile(o.Latencies, 99)/1000
	}
	return s, nil
}

// mayRestart reports whether a pass is to be done again, and counts it. A wrong output never is.
func (e *entry) mayRestart(ctx context.Context, err error) bool {
	if !errors.Is(err, errNoAnswer) || e.Restarts == maxRestarts || ctx.Err() != nil {
		return false
	}
	log.Printf("%s starts again: %v", e.row, err)
	e.Restarts++
	return true
}

// round is a pass that counts. A peer that had to start again is warmed first.
func (e *entry) round(ctx context.Context, warmUp time.Duration) (sample, error) {
	for {
		s, err := e.pass(ctx)
		if !e.mayRestart(ctx, err) {
			return s, err
		}
		if _, err := e.warm(ctx, warmUp); err != nil {
			return sample{}, err
		}
	}
}

// warm repeats the job until the JIT is quiet or time is up, and returns the best pass.
// A new process gets all of the time, a new job a third, and new settings an eighth.
func (e *entry) warm(ctx context.Context, limit time.Duration) (best sample, _ error) {
	for spent, allowed := 0.0, limit/8; ; {
		if err := ctx.Err(); err != nil {
			return best, err
		}
		s, err := e.pass(ctx)
		if e.mayRestart(ctx, err) {
			spent = 0
			continue
		} else if err != nil {
			log.Printf("%s: warm-up: %v", e.row, err)
			return best, err
		}
		log.Printf("%s: warm-up: %s", e.row, s)
		if e.FirstPass == nil {
			e.FirstPass, allowed = &s, limit/3
		}
		if s.Launched {
			allowed = limit
		}
		if spent == 0 || s.beats(best) {
			best = s
		}
		if spent += s.Seconds; s.JITShare <= warmJIT || spent >= allowed.Seconds() {
			return best, nil
		}
	}
}

// tune gives each candidate warm passes, and leaves the contender warm with the best that works.
func (e *entry) tune(ctx context.Context, warmUp time.Duration) (failure error) {
	var best *sample
	for i, candidate := range e.candidates {
		e.job.Settings = candidate
		top, err := e.warm(ctx, warmUp)
		if err != nil {
			e.Tried, failure = append(e.Tried, trial{Settings: candidate, Failure: err.Error()}), err
			continue
		}
		if e.Tried = append(e.Tried, trial{Settings: candidate, Best: &top}); best == nil || top.beats(*best) {
			best, e.Choice = &top, i
		}
	}
	if best == nil {
		return failure
	}
	e.Settings, e.job.Settings = e.candidates[e.Choice], e.candidates[e.Choice]
	if e.Choice == len(e.candidates)-1 {
		return nil
	}
	_, err := e.warm(ctx, warmUp)
	return err
}

// race tunes the entries, and then gives each one turn in every round. A peer
// that fails is reported as missing. Shamal's failure ends the benchmark.
func race(ctx context.Context, entries []*entry, rounds int, warmUp time.Duration) error {
	attempt := func(e *entry, do func() error) error {
		if e.Missing != "" {
			return nil
		}
		err := do()
		if _, isPeer := e.who.(*peer); err != nil && isPeer && ctx.Err() == nil {
			log.Printf("%s does not count: %v", e.row, err)
			e.Missing, e.Rounds = err.Error(), nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", e.row, err)
		}
		return nil
	}
	for _, e := range entries {
		if err := attempt(e, func() error { return e.tune(ctx, warmUp) }); err != nil {
			return err
		}
	}
	for round := range rounds {
		for i := range entries {
			e := entries[(round+i)%len(entries)]
			err := attempt(e, func() error {
				s, err := e.round(ctx, warmUp)
				if err == nil {
					log.Printf("%s: round %d: %s", e.row, round+1, s)
					e.Rounds = append(e.Rounds, s)
				}
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	for _, e := range entries {
		e.summarise()
	}
	return nil
}
