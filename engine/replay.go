package engine

import (
	"container/heap"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/component"
)

// start runs the goroutines that see a source's messages through, so that its
// executor may block in an emit.
func (s *source) start() {
	s.started.Do(func() {
		s.worker.spawn(s.replay)
		s.worker.spawn(s.storeDeadLetters)
	})
}

func (s *source) replay() error {
	var f *flights
	var due []*message
	for {
		var wait time.Duration
		if due, wait = s.takeDue(due[:0], time.Now()); len(due) == 0 {
			if err := s.worker.wait(s.replayDue, wait); err != nil {
				return err
			}
			continue
		}
		if f == nil {
			f = newFlights(s, newEmitter(s.worker, s.node))
		}
		if err := s.relaunch(f, due); err != nil {
			return err
		}
		clear(due)
	}
}

// takeDue returns some messages to replay now, or one suspect, or else how long to wait.
func (s *source) takeDue(due []*message, now time.Time) (_ []*message, wait time.Duration) {
	s.shard.mu.Lock()
	defer s.shard.mu.Unlock()
	if s.alone != nil {
		return due, forever
	}
	if len(s.replays) > 0 && s.replays[0].history.suspect && !s.replays[0].due.After(now) {
		return s.takeSuspect(due, now)
	}
	if s.clearing {
		s.clearing = false
		s.changed.raise()
	}
	for size := 0; len(s.replays) > 0 && size < maxWindow; {
		next := s.replays[0]
		if next.due.After(now) || next.history.suspect {
			return due, next.due.Sub(now)
		}
		due, size = append(due, heap.Pop(&s.replays).(*message)), size+next.size()
	}
	return due, forever
}

func (s *source) takeSuspect(due []*message, now time.Time) (_ []*message, wait time.Duration) {
	s.clearing = true
	turn := s.linksChanged.Add(s.replays[0].history.turnAfterDeath(s.node.firstTask+s.index, s.worker.plan.spoutTasks))
	switch {
	case s.inFlight > 0:
		// Bolts may be holding the others until more come, and none will.
		if now.Sub(s.lastClearingDrain) >= drainPeriod {
			s.lastClearingDrain = now
			s.worker.markers.sendDrain(s.node)
		}
		return due, drainPeriod
	case !s.worker.readiness.all():
		return due, forever
	case turn.After(now):
		return due, turn.Sub(now)
	}
	s.alone = heap.Pop(&s.replays).(*message)
	return append(due, s.alone), 0
}

func (s *source) relaunch(f *flights, due []*message) error {
	for _, m := range due {
		to, err := f.emitter.destinations(m.stream, m.task, m.tuple())
		if err != nil {
			return err
		}
		if m.history.last.cause != component.Lost {
			s.logFailure("replaying a message", m)
		}
		f.stage(m, to)
	}
	s.shard.mu.Lock()
	drain := s.draining || s.alone != nil || !s.node.Spout
	now := time.Since(epoch)
	for _, m := range due {
		s.launch(m, now)
	}
	f.launched()
	s.counts.Replayed += int64(len(due))
	s.changed.raise()
	s.shard.mu.Unlock()
	if err := f.send(); err != nil {
		return err
	}
	if drain {
		s.worker.markers.sendDrain(s.node)
	}
	return nil
}

func (s *source) logFailure(what string, m *message) {
	log := s.worker.troubleLog.next(what)
	if log == nil {
		return
	}
	h := m.history
	fields := []zap.Field{zap.String("from", s.node.Name)}
	if origin := s.originOf(m); origin != "" {
		fields = append(fields, zap.String("origin", origin))
	}
	if h.last.by != nil {
		fields = append(fields, zap.String("failed_in", h.last.by.Name))
	}
	log.Warn(what, append(fields, zap.Stringer("cause", h.last.cause), zap.Int("attempts", h.attempts), zap.String("error", h.last.reason))...)
}

// drainPeriod is how often a task that waits for its last messages asks bolts to flush.
const drainPeriod = 250 * time.Millisecond

// settleAll waits, asking bolts to flush, until nothing is pending or the deadline passes.
func (s *source) settleAll(deadline time.Time) error {
	var nextDrain time.Time
	for s.snapshot().Pending > 0 {
		if !deadline.IsZero() && time.Now().After(deadline) {
			break
		}
		if err := s.awaitChange(&nextDrain); err != nil {
			return err
		}
	}
	return nil
}
