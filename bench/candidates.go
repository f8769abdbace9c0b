//go:build linux

package main

import (
	"maps"
	"slices"
)

// usualCandidates is how many of a peer's settings are tried without -thorough.
const usualCandidates = 3

// candidates lists the settings worth trying for a contender, the likeliest first.
func candidates(name string, j job) []settings {
	var common settings
	var list []settings
	switch name {
	case nameStorm:
		// Load-aware shuffling costs a little, but on two workers it keeps tuples off the network.
		common = settings{"topology.stats.sample.rate": 0.001, "topology.disable.loadaware.messaging": j.Workers == 1}
		list = stormForThroughput
		if j.Rate > 0 {
			list = stormForLatency
		}
	case nameFlink:
		common = settings{"pipeline.object-reuse": true, "execution.buffer-timeout.enabled": false}
		list = flinkForThroughput
	default:
		return []settings{{"parallelism": j.Workers}}
	}
	var all []settings
	for _, own := range list {
		candidate := common.with(settings{"parallelism": j.Workers}).with(own)
		if name == nameStorm && j.Workers > 1 {
			// Nothing flushes the batch that Netty's thread is filling, so the last messages would time out.
			candidate["topology.producer.batch.size"] = 1
		}
		// On two workers some come out alike, and would use up a peer's few tries.
		if !slices.ContainsFunc(all, func(earlier settings) bool { return maps.Equal(earlier, candidate) }) {
			all = append(all, candidate)
		}
	}
	return all
}

func stormBatches(size, pending, flushMillis int) settings {
	return settings{
		"topology.producer.batch.size": size, "topology.transfer.batch.size": size, "topology.transfer.buffer.size": 8192,
		"topology.max.spout.pending": pending, "topology.batch.flush.interval.millis": flushMillis,
	}
}

var (
	// stormSleeps skips the polling that comes before an idle executor sleeps, which takes CPU from the busy ones.
	stormSleeps = settings{"topology.bolt.wait.progressive.level2.count": 0, "topology.backpressure.wait.progressive.level2.count": 0}
	// stormSpoutPolls has the spout poll as bolts do, where by default it sleeps for 1 ms.
	stormSpoutPolls = settings{"topology.spout.wait.progressive.level2.count": 1000}

	stormForThroughput = []settings{
		stormBatches(100, 5000, 10).with(stormSleeps),
		stormBatches(1000, 20000, 10).with(stormSleeps),
		stormBatches(100, 1000, 1),
		stormBatches(1, 5000, 1).with(stormSleeps),
		stormBatches(1, 1000, 1),
		stormBatches(10, 2000, 1).with(stormSleeps),
		stormBatches(1000, 5000, 10),
		stormBatches(100, 5000, 10).with(stormSleeps).with(settings{"parallelism": 2}),
	}
	stormForLatency = []settings{
		stormBatches(1, 5000, 1),
		stormBatches(1, 5000, 1).with(stormSpoutPolls),
		stormBatches(100, 5000, 1),
		stormBatches(10, 5000, 1).with(stormSpoutPolls),
		stormBatches(1, 5000, 1).with(stormSleeps),
	}
	flinkForThroughput = []settings{
		{"chain-source": true},
		{"chain-source": true, "parallelism": 2},
		{"chain-source": false, "parallelism": 2},
		{"chain-source": true, "execution.buffer-timeout.enabled": true},
	}
)
