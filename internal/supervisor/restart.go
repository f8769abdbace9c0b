package supervisor

import (
	"time"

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

// progress counts the messages that got through. Dead letters and cursors are
// left out: workers that die of any message would give up on the input line by line.
func (g *Group) progress() uint64 {
	return uint64(report.Messages(g.Counts()).Acked + g.untrackedNow())
}

func (g *Group) untrackedNow() (messages int64) {
	for _, s := range g.slots {
		live := report.Messages(s.snapshot().status.Counts)
		messages += live.Emitted - live.Pending - live.Acked - live.DeadLettered
	}
	return messages
}
