package engine

import (
	"time"

	"go.uber.org/zap"
)

// storeDeadLetters releases a doomed message only once it is durable. While the
// store is down such messages stay pending, and in the end hold the spout back.
func (s *source) storeDeadLetters() error {
	for {
		s.shard.mu.Lock()
		doomed := s.doomed
		s.doomed = nil
		s.shard.mu.Unlock()
		if len(doomed) == 0 {
			if err := s.worker.wait(s.lettersDue, forever); err != nil {
				return err
			}
			continue
		}
		if err := s.storeUntilDone(doomed); err != nil {
			return err
		}
		s.shard.mu.Lock()
		for _, m := range doomed {
			s.release(m, true)
		}
		s.counts.DeadLettered += int64(len(doomed))
		s.notify()
		s.shard.mu.Unlock()
	}
}

func (s *source) storeUntilDone(doomed []*message) error {
	letters := make([]DeadLetter, len(doomed))
	now := time.Now()
	for i, m := range doomed {
		letters[i] = s.deadLetter(m, now)
	}
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		err := s.worker.deadLetters.Store(s.worker.ctx, letters)
		if err == nil {
			break
		}
		const what = "cannot store dead letters; they stay pending"
		if log := s.worker.troubleLog.next(what); log != nil && s.worker.ctx.Err() == nil {
			log.Error(what, zap.String("from", s.node.Name), zap.Int("count", len(letters)), zap.Error(err))
		}
		if err := s.worker.wait(nil, backoff); err != nil {
			return err
		}
	}
	for _, m := range doomed {
		s.logFailure("stored a dead letter", m)
	}
	return nil
}

func (s *source) deadLetter(m *message, now time.Time) DeadLetter {
	last := m.history.last
	letter := DeadLetter{
		Time: now, Source: s.node.Name, Task: s.index, DirectTask: m.task, Origin: s.originOf(m),
		Cause: last.cause.String(), Error: last.reason, Attempts: m.history.attempts,
	}
	if m.badInput {
		letter.Raw = m.tuple()
	} else {
		letter.Tuple, letter.Stream = m.tuple(), s.node.definition.Streams[m.stream].Name
	}
	if last.by != nil {
		letter.Component = last.by.Name
	}
	return letter
}

func (s *source) originOf(m *message) string {
	if describe := s.node.definition.Origin; m.origin == "" && describe != nil && len(m.cursor()) > 0 {
		return describe(m.cursor())
	}
	return m.origin
}
