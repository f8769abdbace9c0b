package engine

import (
	"slices"

	"github.com/shamal-stream/shamal/internal/slack"
)

// shedding has a goroutine give back, once in each aging period, the room that it is not using.
// Buffers are reused, so each would otherwise stay as large as the worst burst of the worker's life.
type shedding struct{ period uint32 }

func (s *shedding) due(w *Worker) bool {
	last := s.period
	s.period = w.periods.Load()
	return s.period != last
}

// shed must follow a flush.
func (r *reports) shed() {
	for i := range r.byLedger {
		news := &r.byLedger[i]
		news.failures, news.acks, news.renewals = slack.Shed(news.failures), slack.Shed(news.acks), slack.Shed(news.renewals)
	}
	r.frame = slack.Shed(r.frame[:0])
}

// shed is called under the shard's lock. It keeps the spare messages that were used in the period.
func (l *launcher) shed() {
	l.spare = slices.Clone(l.spare[l.unusedSpare:])
	l.unusedSpare = len(l.spare)
	l.staged, l.verdicts = slack.Shed(l.staged), slack.Shed(l.verdicts)
}

// shed is called under the shard's lock.
func (s *source) shed() {
	s.spare, s.verdicts, s.replays = slack.Shed(s.spare), slack.Shed(s.verdicts), slack.Shed(s.replays)
}

func (t *boltTask) shed() error {
	held := &t.held
	if held.spare = nil; len(held.byID) == 0 {
		held.byID = nil
	}
	held.settled, held.acked = slack.Shed(held.settled), slack.Shed(held.acked)
	if k := t.state; k != nil {
		k.Shed()
		k.mu.Lock()
		defer k.mu.Unlock()
		k.acks, k.waiting, k.sealed = slack.Shed(k.acks), slack.Shed(k.waiting), slack.Shed(k.sealed)
	}
	return nil
}
