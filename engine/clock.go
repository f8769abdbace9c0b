package engine

import (
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/component"
)

// latest is the greatest event time of some messages: of all, and of those up to the last with a cursor.
type latest struct{ all, atCursor int64 }

var nothingYet = latest{component.NoTime, component.NoTime}

func (l *latest) raise(other latest) {
	l.all, l.atCursor = max(l.all, other.all), max(l.atCursor, other.atCursor)
}

// clock is the event time of a spout's task that feeds a window. The shard's lock guards it.
type clock struct {
	// settled is that of the settled prefix of the task's messages.
	settled latest
	// partitions is the spout, if it keeps its own position.
	partitions component.Partitioned
	// A spout with no time field stamps its messages as they arrive, never before
	// floor. unsent is the stamp of those that it has yet to send, or EndOfTime.
	floor, unsent int64
}

// passTime is passCursor for event time.
func (s *source) passTime(after *message, times latest) {
	if after != nil {
		after.latest.raise(times)
		return
	}
	s.clock.settled.raise(times)
	if s.clock.partitions == nil && s.clock.settled.atCursor > s.saved.latest {
		s.saved.latest, s.unsaved = s.clock.settled.atCursor, true
	}
}

// behind is the watermark that a greatest event time gives.
func behind(latest int64, lag time.Duration) int64 {
	if latest == component.NoTime {
		return latest
	}
	return latest - lag.Milliseconds()
}

// markPeriod is how often a spout's watermark is worked out.
const markPeriod = 100 * time.Millisecond

// timekeeper publishes the watermark of one spout's task.
//
// A watermark follows what will never be read again, and not what has been read or
// settled, so that neither a replay nor a restart can make a message late.
type timekeeper struct {
	*spoutTask
	// secured is the event time of the last position that is safe from the loss of this machine.
	secured int64
	// emitted is the count when the task last did anything, at busyAt.
	emitted   int64
	busyAt    time.Time
	frontiers []component.Frontier
}

func (w *Worker) keepEventTime() error {
	var keepers []*timekeeper
	for _, e := range w.spoutExecutors {
		for _, t := range e.tasks {
			if e.node.timed {
				keepers = append(keepers, &timekeeper{spoutTask: t, secured: component.NoTime, busyAt: time.Now()})
			}
		}
	}
	for len(keepers) > 0 {
		if err := w.wait(nil, markPeriod); err != nil {
			return err
		}
		if err := w.secureTimes(keepers); err != nil {
			return err
		}
		for _, k := range keepers {
			k.publish(time.Now())
		}
	}
	return nil
}

// secureTimes makes the positions durable if any has moved on in event time.
func (w *Worker) secureTimes(keepers []*timekeeper) error {
	saved, moved := make([]int64, len(keepers)), false
	for i, k := range keepers {
		k.source.shard.mu.Lock()
		saved[i] = k.source.saved.latest
		k.source.shard.mu.Unlock()
		if saved[i] > k.secured {
			moved = true
			if err := k.source.save(); err != nil {
				return err
			}
		}
	}
	if moved && w.securePositions() {
		for i, k := range keepers {
			k.secured = saved[i]
		}
	}
	return nil
}

func (w *Worker) securePositions() bool {
	err := w.positions.Secure(w.ctx)
	const what = "cannot store positions; windows wait for that"
	if err != nil && w.ctx.Err() == nil {
		if log := w.troubleLog.next(what); log != nil {
			log.Warn(what, zap.Error(err))
		}
	}
	return err == nil
}

func (k *timekeeper) publish(now time.Time) {
	s, w := k.source, k.worker
	reading := !isInactive(w.spell.Load()) && !w.stopping.Load() && w.readiness.all()
	s.shard.mu.Lock()
	c, counts, resumable, saved := *s.clock, s.counts, len(s.saved.cursor) > 0, s.saved.latest
	if k.node.Time == nil && reading {
		c.floor = min(now.UnixMilli(), c.unsent)
		if s.head != nil {
			c.floor = min(c.floor, s.head.stamp.Time)
		}
		s.clock.floor = max(s.clock.floor, c.floor)
	}
	s.shard.mu.Unlock()
	working := counts.Pending > 0 || counts.Emitted != k.emitted || saved > k.secured
	if !reading || working && c.partitions == nil {
		k.emitted, k.busyAt = counts.Emitted, now
	}
	switch {
	case k.node.Time == nil:
		k.publishMark(mark{time: c.floor})
	case c.partitions != nil:
		k.publishMark(k.markOfPartitions(c.partitions, now))
	case resumable:
		k.publishMark(k.markOf(k.secured, k.busyAt, now))
	default:
		k.publishMark(k.markOf(c.settled.all, k.busyAt, now))
	}
}

func (k *timekeeper) markOfPartitions(spout component.Partitioned, now time.Time) mark {
	var known bool
	if k.frontiers, known = spout.Frontiers(k.frontiers[:0]); !known {
		return unknown
	}
	all := noMarks
	for _, f := range k.frontiers {
		quietSince := f.QuietSince
		if quietSince.IsZero() {
			quietSince = now
		} else if quietSince.Before(k.busyAt) {
			quietSince = k.busyAt
		}
		all = all.and(k.markOf(f.Latest, quietSince, now))
	}
	return all
}

// markOf lets an idle partition's event time run on with the clock, so that its last windows close.
func (k *timekeeper) markOf(latest int64, quietSince, now time.Time) mark {
	quiet := now.Sub(quietSince)
	m := mark{behind(latest, k.node.Time.Lag), quiet >= k.node.Time.Idle}
	if m.idle && m.time != component.NoTime {
		m.time += quiet.Milliseconds()
	}
	return m
}
