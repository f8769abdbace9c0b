package traces

import (
	"time"

	"github.com/shamal-stream/shamal/internal/measure"
)

// These are above what the engine sends, so they cut only what a broken worker does.
const (
	maxName, maxText = 128, 1024
	maxChildren      = 32
)

// Unknown is the outcome of a tuple whose hop is missing.
const Unknown = "unknown"

// boundedTime drops a time that JSON, or a count of nanoseconds, cannot hold.
func boundedTime(t time.Time) time.Time {
	if t = t.UTC(); t.Year() < 1970 || t.Year() > 2200 {
		return time.Time{}
	}
	return t
}

func boundedCause(cause string) string {
	switch cause {
	case "reject", "unavailable", "timeout", "lost":
		return cause
	}
	return "error"
}

func boundedFailure(f measure.Failure) measure.Failure {
	f.Time, f.NextRetry, f.Cause = boundedTime(f.Time), boundedTime(f.NextRetry), boundedCause(f.Cause)
	f.Source, f.Component, f.Module = measure.Clip(f.Source, maxName), measure.Clip(f.Component, maxName), measure.Clip(f.Module, maxName)
	f.Origin, f.Tuple, f.Error = measure.Clip(f.Origin, maxText), measure.Clip(f.Tuple, maxText), measure.Clip(f.Error, maxText)
	return f
}

func boundedFlight(f measure.Flight) measure.Flight {
	f.Origin, f.Step = measure.Clip(f.Origin, maxText), boundedStep(f.Step)
	return f
}

func boundedHop(hop measure.Hop) measure.Hop {
	hop.Step = boundedStep(hop.Step)
	return hop
}

func boundedStep(s measure.Step) measure.Step {
	s.Start, s.End = boundedTime(s.Start), boundedTime(s.End)
	s.Component, s.Tuple, s.Error = measure.Clip(s.Component, maxName), measure.Clip(s.Tuple, maxText), measure.Clip(s.Error, maxText)
	if s.Outcome != measure.Acked {
		s.Outcome = boundedCause(s.Outcome)
	}
	children := make([]measure.Child, min(len(s.Children), maxChildren))
	for i := range children {
		c := s.Children[i]
		c.Component, c.Sent = measure.Clip(c.Component, maxName), boundedTime(c.Sent)
		children[i] = c
	}
	s.More, s.Children = min(max(s.More, 0), 1<<30)+len(s.Children)-len(children), children
	return s
}

// Bounded returns a copy of the failures and flights, cut to the sizes that a Store keeps.
func Bounded(events measure.Events) (failures []measure.Failure, flights []measure.Flight) {
	for _, f := range events.Failures {
		failures = append(failures, boundedFailure(f))
	}
	for _, f := range events.Flights {
		flights = append(flights, boundedFlight(f))
	}
	return failures, flights
}
