package supervisor

import (
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/report"
)

const (
	// shortLife is longer than the default worker timeout, so that a message
	// which hangs its worker is hunted like one that crashes it.
	shortLife    = 30 * time.Second
	firstBackoff = 20 * time.Millisecond
	maxBackoff   = 500 * time.Millisecond
	// maxFruitless is well above the eight or so deaths in which the engine
	// finds a message that kills its worker.
	maxFruitless = 20
)

// deathRecord decides when a worker is restarted, and when to give up.
type deathRecord struct {
	// recent counts deaths in a row soon after a start, and fruitless those
	// since the topology last made progress.
	recent, fruitless int
	progress          uint64
}

// add takes a death. progress is any value that changes when work gets done.
func (d *deathRecord) add(lifetime time.Duration, progress uint64) (delay time.Duration, hopeless bool) {
	d.recent++
	d.fruitless++
	if lifetime >= shortLife {
		d.recent = 0
	}
	if progress != d.progress {
		d.progress, d.fruitless = progress, 0
	}
	if d.recent > 1 {
		delay = min(firstBackoff<<min(d.recent-2, 16), maxBackoff)
	}
	return delay, d.fruitless >= maxFruitless
}

// progress is a hash of how far the topology has come. Cursors are in it since
// a process may move them, and die before its first heartbeat.
func (g *Group) progress() uint64 {
	var settled int64
	for _, s := range g.slots {
		state := s.snapshot()
		for _, spout := range state.past.Spouts {
			settled += spout.Acked + spout.DeadLettered
		}
		settled += report.Settled(state.status.Counts)
	}
	hash := xxh3.New()
	fmt.Fprint(hash, settled)
	for _, position := range g.config.Positions.All() {
		if cursor, err := engine.Resume(position.Data); err == nil && cursor != nil {
			fmt.Fprintf(hash, " %x", cursor)
		}
	}
	return hash.Sum64()
}
