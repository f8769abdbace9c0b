package engine

import (
	"time"

	"github.com/shamal-stream/shamal/internal/topology"
)

// What follows is for `shamal test`, which stands in for spouts and waits for the graph to rest.

// EventTime reads a message's time as its spout's task would. An error is the reason of its dead letter.
func EventTime(message []byte, declared *topology.EventTime) (int64, error) {
	return eventTime(message, declared, time.Now().UnixMilli())
}

// ResultCounts counts the trees that the worker's bolts have started, all together.
func (w *Worker) ResultCounts() (sum SpoutCounts) {
	for _, e := range w.boltExecutors {
		for _, t := range e.tasks {
			sum = t.source.addTo(sum)
		}
	}
	return sum
}
