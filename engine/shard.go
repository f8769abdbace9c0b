package engine

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shamal-stream/shamal/acker"
	"github.com/shamal-stream/shamal/internal/component"
)

// shard is one acker: a ledger, and the sources whose trees are in it.
//
// It has no goroutine. Whoever has a report applies it under the lock, once a
// batch, which saves a wake-up on every hop.
type shard struct {
	mu      sync.Mutex
	ledger  acker.Ledger[*message]
	sources []*source
	// warmed keeps the reads of warmAcked from being compiled away.
	warmed int
}

const (
	// Trees are renewed, and held tuples aged, this often in a message_timeout.
	ticksPerTimeout = 4
	// Holders time tuples out themselves, so the ledger only catches trees that
	// nobody holds. It allows two timeouts, so that a late renewal costs nothing.
	ledgerAge = 2 * ticksPerTimeout
)

// apply takes failures first, so that a failed tuple outweighs an ack beside it.
func (s *shard) apply(news *report, waited *atomic.Int64) {
	now := time.Now()
	if !s.mu.TryLock() {
		s.mu.Lock()
		waited.Add(int64(time.Since(now)))
	}
	defer s.mu.Unlock()
	for _, f := range news.failures {
		if m, outcome := s.ledger.Fail(f.root); outcome == acker.Failed {
			m.source.flightFailed(m, f.failure, now)
		}
	}
	s.applyAcks(news.acks, now.Sub(epoch))
	for _, root := range news.renewals {
		s.ledger.Renew(root)
	}
}

func (s *shard) applyAcks(all []edge, now time.Duration) {
	var touched *source
	acked := make([]*message, 0, warmAhead)
	for acks := range slices.Chunk(all, warmAhead) {
		for _, a := range acks {
			s.ledger.Warm(a.root)
		}
		for _, a := range acks {
			if m, outcome := s.ledger.Ack(a.root, a.id); outcome == acker.Acked {
				acked = append(acked, m)
			}
		}
		s.warmAcked(acked)
		for _, m := range acked {
			if touched != nil && touched != m.source {
				touched.notify()
			}
			touched = m.source
			touched.flightAcked(m, now)
		}
		acked = acked[:0]
	}
	if touched != nil {
		touched.notify()
	}
}

// tick replays the trees that no worker has spoken for.
func (s *shard) tick() {
	now := time.Now()
	for _, source := range s.sources {
		for _, l := range source.launches {
			l.eachUnsent(s.ledger.Renew)
		}
		source.shed()
	}
	s.ledger.Tick(ledgerAge, func(m *message) {
		m.source.flightFailed(m, failure{cause: component.Lost, reason: "no worker holds its tuples"}, now)
	})
}

// loseAll replays every tree. One death is heard of from many peers, so a
// message is marked for it once for each value of connections.
func (s *shard) loseAll(reason string, connections uint32) (count int) {
	s.noteLinkChange()
	now := time.Now()
	s.ledger.FailAll(func(m *message) {
		count++
		if h := m.past(); h.lastDeath != connections {
			h.lastDeath = connections
			h.workerDied(m.source.alone == m)
		}
		m.source.flightFailed(m, failure{cause: component.Lost, reason: reason}, now)
	})
	return count
}

func (s *shard) noteLinkChange() {
	now := time.Now()
	for _, source := range s.sources {
		source.linksChanged = now
	}
}

func (s *shard) wakeSources() {
	for _, source := range s.sources {
		source.replayDue.raise()
		source.changed.raise()
	}
}

// eachShard calls visit with the shard locked.
func (w *Worker) eachShard(visit func(*shard)) {
	for _, s := range w.shards {
		s.mu.Lock()
		visit(s)
		s.mu.Unlock()
	}
}

// renewTrees tells the ledgers of all that this worker holds, so that waiting is not failing.
func (w *Worker) renewTrees() {
	news := newReports(w)
	ticker := time.NewTicker(w.agingPeriod())
	defer ticker.Stop()
	for {
		select {
		case <-w.ctx.Done():
			return
		case <-ticker.C:
		}
		w.periods.Add(1)
		for _, e := range w.boltExecutors {
			e.inbox.eachRoot(news.renew)
			for _, t := range e.tasks {
				if t.state != nil {
					t.state.eachRoot(news.renew)
				}
			}
			news.flush()
		}
		w.eachShard((*shard).tick)
	}
}

func (w *Worker) agingPeriod() time.Duration {
	return max(w.topology.MessageTimeout/ticksPerTimeout, time.Millisecond)
}
