package engine

import (
	"time"

	"github.com/zeebo/xxh3"

	"github.com/shamal-stream/shamal/internal/component"
)

// probe looks for a message that kills its spout's own worker. That death takes
// the message's history with it, so the evidence is kept in the task's
// position: messages go one at a time, each named there before it leaves.
type probe struct {
	// The culprit was pending at the death, so it is soon after the cursor.
	remaining int
	until     time.Time
}

const (
	minProbed    = 1024
	maxProbeTime = 30 * time.Second
	// maxTurn bounds how long a task keeps the worker's other spouts waiting,
	// since a join may need one of theirs to settle this one's message.
	maxTurn = time.Second
)

func newProbe(s *source) *probe {
	if !s.node.Spout || !s.worker.keepsDying || s.worker.topology.Ackers == 0 {
		return nil
	}
	return &probe{remaining: max(s.worker.topology.MaxPending, minProbed), until: time.Now().Add(maxProbeTime)}
}

func (p *probe) send(l *launcher, from *component.Message, to []*outbox) error {
	s := l.source
	if p.remaining--; p.remaining == 0 || time.Now().After(p.until) {
		l.probe = nil
	}
	fingerprint := xxh3.HashSeed(from.Tuple, xxh3.Hash(from.Cursor)) | 1
	if s.blames(fingerprint) {
		m := l.keep(from)
		m.history = &history{attempts: 1, last: failure{cause: component.Lost, reason: killsWorkers}}
		return l.flush()
	}

	if err := s.worker.wait(s.worker.probeTurn, forever); err != nil {
		return err
	}
	defer s.worker.probeTurn.raise()
	if err := s.saveFlying(fingerprint); err != nil {
		return err
	}
	l.stage(l.keep(from), to)
	if err := l.flush(); err != nil {
		return err
	}
	if err := s.settleAll(time.Now().Add(maxTurn)); err != nil || s.snapshot().Pending > 0 {
		return err
	}
	return s.saveFlying(0)
}

func (s *source) blames(fingerprint uint64) bool {
	s.shard.mu.Lock()
	defer s.shard.mu.Unlock()
	return s.saved.blamed == fingerprint && s.saved.deaths >= strikes
}

func (s *source) saveFlying(fingerprint uint64) error {
	return s.saveChange(func(p *position) { p.flying = fingerprint })
}

// afterDeath blames the message that was flying alone when the position's worker died.
func (p *position) afterDeath() {
	switch p.flying {
	case 0:
	case p.blamed:
		p.deaths = min(p.deaths+1, strikes)
	default:
		p.blamed, p.deaths = p.flying, 1
	}
	p.flying = 0
}
