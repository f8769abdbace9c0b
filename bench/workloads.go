//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
)

const (
	workloadWords   = "wordcount"
	workloadLatency = "latency"
	workloadHops    = "passthrough"
	workloadEvents  = "events"
	workloadScaling = "scaling"

	variantUnacked = "unacked"
	// variantBeside is two workers, in the same rounds as one and on its input.
	variantBeside = "beside 1 worker"
	variantHalf   = "half of Storm's top rate"
	variantWords  = "word count"
	variantInput  = "word count of 10× the input"
	variantTasks  = "word count with 10× the tasks"
	variantHops   = "pass-through"
	variantSize   = "pass-through of 10× the tuple size"
)

// The inputs at -scale 1.
const (
	textCopies   = 30
	eventCount   = 500_000
	hopCount     = 1_000_000
	hopLineBytes = 100
	// overTCPDivisor shortens the input of two workers, on which Storm is several times slower.
	overTCPDivisor = 4
)

// latencyLead lets a new process settle before its messages are timed.
const latencyLead = 250 * time.Millisecond

// workload is a set of races, and a table of the report.
type workload struct {
	name, title, unit string
	run               func(*session, context.Context) error
}

func workloads() []workload {
	return []workload{
		{workloadWords, "Word count", "Words", (*session).wordCount},
		{workloadLatency, "Latency", "", (*session).latency},
		{workloadHops, "Three-hop pass-through", "Messages", (*session).passThrough},
		{workloadEvents, "JSON events in windows", "Events", (*session).events},
		{workloadScaling, "Scaling", "", (*session).scaling},
	}
}

func (s *session) scaled(count int) int64 { return max(int64(float64(count)*s.scale), 100) }

func (s *session) wordCount(ctx context.Context) error {
	return s.throughput(ctx, workloadWords, shapeWords, textCopies*len(s.text), func(count int64) (*input, error) {
		return wordsInput(s.scratch, s.text, count)
	})
}

func (s *session) passThrough(ctx context.Context) error {
	return s.throughput(ctx, workloadHops, shapeHops, hopCount, func(count int64) (*input, error) {
		return numberedInput(s.scratch, count, hopLineBytes)
	})
}

func (s *session) events(ctx context.Context) error {
	return s.throughput(ctx, workloadEvents, shapeEvents, eventCount, func(count int64) (*input, error) {
		return eventsInput(s.scratch, count)
	})
}

// throughput has a race for each number of workers.
func (s *session) throughput(ctx context.Context, workload, shape string, messages int, write func(count int64) (*input, error)) error {
	if s.thorough {
		s.stopPeers() // What a JVM has learnt of another workload may slow it.
	}
	for _, workers := range s.workers {
		count := s.scaled(messages)
		if workers > 1 {
			count = s.scaled(messages / overTCPDivisor)
		}
		in, err := write(count)
		if err != nil {
			return err
		}
		j := job{Shape: shape, Workers: workers}
		entries := s.everyone(workload, "", j, in)
		if workload == workloadWords && workers == 1 {
			entries = slices.Concat(entries,
				s.rustOnly(workload, variantUnacked, j, in, settings{"ackers": 0}),
				s.rustOnly(workload, variantBeside, job{Shape: shape, Workers: 2}, in, nil))
		}
		if err := errors.Join(s.race(ctx, entries), os.Remove(in.path)); err != nil {
			return err
		}
	}
	return nil
}

// latency counts words again, in the JVMs that are warm from doing so.
func (s *session) latency(ctx context.Context) error {
	var excerpt []string // All of the text would crowd a topology file.
	for lines := range slices.Chunk(s.text, 8) {
		excerpt = append(excerpt, lines[0])
	}
	file, err := wordsInput(s.scratch, excerpt, int64(len(excerpt)))
	if err != nil {
		return err
	}
	for _, workers := range s.workers {
		atRate := func(variant string, rate int64) error {
			j := job{Shape: shapeWords, Workers: workers, Rate: rate, Lead: int64(float64(rate) * latencyLead.Seconds())}
			in := &input{path: file.path, messages: j.Lead + max(int64(float64(rate)*s.latencyTime.Seconds()), 1)}
			in.want, in.units = countWords(excerpt, in.messages)
			return s.race(ctx, s.everyone(workloadLatency, variant, j, in))
		}
		if storm := s.results.find(workloadWords, nameStorm, workers, ""); storm.Seconds != nil {
			if err := atRate(variantHalf, max(int64(float64(storm.Messages)/storm.Seconds.Median/2), 1)); err != nil {
				return err
			}
		}
		if workers != s.workers[0] && !s.thorough {
			continue
		}
		for _, rate := range s.rates {
			if err := atRate(fmt.Sprint("fixed rate of ", rate), int64(rate)); err != nil {
				return err
			}
		}
	}
	return nil
}

// scaling starts from smaller inputs than the other workloads, so that ten times them is still quick.
func (s *session) scaling(ctx context.Context) error {
	s.stopPeers()
	lines, messages := s.scaled(textCopies*len(s.text)/2), s.scaled(hopCount/4)
	words, err := wordsInput(s.scratch, s.text, lines)
	if err != nil {
		return err
	}
	moreWords, err := wordsInput(s.scratch, s.text, 10*lines)
	if err != nil {
		return err
	}
	small, err := numberedInput(s.scratch, messages, hopLineBytes)
	if err != nil {
		return err
	}
	large, err := numberedInput(s.scratch, messages, 10*hopLineBytes)
	if err != nil {
		return err
	}
	count, hops := job{Shape: shapeWords, Workers: 1}, job{Shape: shapeHops, Workers: 1}
	return s.race(ctx, slices.Concat(
		s.rustOnly(workloadScaling, variantWords, count, words, nil),
		s.rustOnly(workloadScaling, variantInput, count, moreWords, nil),
		s.rustOnly(workloadScaling, variantTasks, count, words, settings{"parallelism": 10}),
		s.rustOnly(workloadScaling, variantHops, hops, small, nil),
		s.rustOnly(workloadScaling, variantSize, hops, large, nil),
	))
}
