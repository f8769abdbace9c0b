package report

import (
	"math"

	"github.com/shamal-stream/shamal/engine"
)

// Sum adds counts, and shares nothing with them. A metric that is not a finite
// number is left out, since JSON cannot hold it.
func Sum(parts ...engine.Counts) engine.Counts {
	sum := engine.Counts{Spouts: map[string]engine.SpoutCounts{}, Bolts: map[string]engine.BoltCounts{}}
	for _, part := range parts {
		for name, counts := range part.Spouts {
			sum.Spouts[name] = addSpout(sum.Spouts[name], counts)
		}
		for name, counts := range part.Bolts {
			sum.Bolts[name] = addBolt(sum.Bolts[name], counts)
		}
	}
	return sum
}

// Past is what stays true of a dead worker's counts once another takes over.
func Past(counts engine.Counts) engine.Counts {
	past := Sum(counts)
	for name, spout := range past.Spouts {
		spout.Pending, spout.Read, spout.Total, spout.Gauges = 0, 0, 0, nil
		past.Spouts[name] = spout
	}
	for name, bolt := range past.Bolts {
		bolt.Gauges = nil
		past.Bolts[name] = bolt
	}
	return past
}

// Messages adds the counts of all spouts. Total is 0 unless each knows its own.
func Messages(counts engine.Counts) engine.SpoutCounts {
	var all engine.SpoutCounts
	finite := true
	for _, spout := range counts.Spouts {
		all = addSpout(all, spout)
		finite = finite && (spout.Total > 0 || spout.Emitted == 0)
	}
	if !finite {
		all.Read, all.Total = 0, 0
	}
	return all
}

// DeadLettered counts the dead letters of spouts and bolts.
func DeadLettered(counts engine.Counts) int64 {
	total := Messages(counts).DeadLettered
	for _, bolt := range counts.Bolts {
		total += bolt.DeadLettered
	}
	return total
}

// Settled counts the messages that need no more work, untracked ones included.
func Settled(counts engine.Counts) int64 {
	var total int64
	for _, spout := range counts.Spouts {
		total += max(spout.Acked+spout.DeadLettered, spout.Emitted-spout.Pending)
	}
	return total
}

func addSpout(a, b engine.SpoutCounts) engine.SpoutCounts {
	a.Emitted += b.Emitted
	a.Acked += b.Acked
	a.Failed += b.Failed
	a.TimedOut += b.TimedOut
	a.Replayed += b.Replayed
	a.DeadLettered += b.DeadLettered
	a.Pending += b.Pending
	a.Restarts += b.Restarts
	a.Read += b.Read
	a.Total += b.Total
	a.Counters, a.Gauges = addMetrics(a.Counters, b.Counters), addMetrics(a.Gauges, b.Gauges)
	return a
}

func addBolt(a, b engine.BoltCounts) engine.BoltCounts {
	a.Executed += b.Executed
	a.Incomplete = a.Incomplete || b.Incomplete
	a.Emitted += b.Emitted
	a.Acked += b.Acked
	a.Failed += b.Failed
	a.TimedOut += b.TimedOut
	a.Restarts += b.Restarts
	a.DeadLettered += b.DeadLettered
	a.Counters, a.Gauges = addMetrics(a.Counters, b.Counters), addMetrics(a.Gauges, b.Gauges)
	return a
}

func addMetrics(into, from map[string]float64) map[string]float64 {
	for name, value := range from {
		sum := into[name] + value
		if math.IsNaN(sum) || math.IsInf(sum, 0) {
			continue
		}
		if into == nil {
			into = map[string]float64{}
		}
		into[name] = sum
	}
	return into
}
