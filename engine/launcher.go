package engine

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

// launcher takes a task's new messages, on its executor's goroutine. It stages
// them without a lock, within the room that it last saw, and admits them to the
// source a batch at a time.
type launcher struct {
	*flights
	worker   *Worker
	instance uint32
	// probe is nil unless the worker keeps dying.
	probe *probe
	// stamper is nil unless the source has a clock.
	stamper *stamper

	room, roomBytes int
	staged          []*message
	stagedBytes     int
	spare           []*message
	// unusedSpare is how many of those have not been needed since the last shedding.
	unusedSpare int
	shedding    shedding
	// leadCursor is that of an untracked message before all of the staged ones.
	leadCursor []byte
	// untracked counts the messages staged without tracking; presumed are those
	// of them with an id, which count as acked since there are no ackers.
	untracked, presumed int64
	untrackedCursor     bool
	verdicts            []component.Verdict
	// taken counts every message, to tell an idle call from a busy one.
	taken uint64
}

func newLauncher(s *source, e *emitter) *launcher {
	l := &launcher{flights: newFlights(s, e), worker: s.worker, probe: newProbe(s)}
	if s.clock != nil {
		l.stamper = &stamper{read: s.clock.settled, untracked: nothingYet}
	}
	return l
}

func (l *launcher) emit(m *component.Message) error {
	l.taken++
	tracked := m.Tracking != component.Untracked && l.worker.topology.Ackers > 0
	if tracked && (l.room <= 0 || l.roomBytes <= 0) {
		if err := l.waitForRoom(); err != nil {
			return err
		}
	}
	to, err := l.emitter.destinations(m.Stream, m.Task, m.Tuple)
	if err == nil && l.stamper != nil {
		err = l.stamp(m)
	}
	switch {
	case err != nil:
		return l.refuse(m, err)
	case !tracked:
		l.stageUntracked(m, to)
	case l.probe != nil:
		return l.probe.send(l, m, to)
	default:
		l.stage(l.keep(m), to)
	}
	if l.emitter.full() || l.stagedBytes >= maxWindow || l.untracked >= maxRoom {
		return l.flush()
	}
	return nil
}

// keep copies a message into the staged list.
func (l *launcher) keep(from *component.Message) *message {
	var m *message
	l.warmSpare()
	if last := len(l.spare) - 1; last >= 0 {
		m, l.spare, l.unusedSpare = l.spare[last], l.spare[:last], min(l.unusedSpare, last)
	} else {
		m = &message{source: l.source}
	}
	m.bytes = append(append(m.bytes[:0], from.Tuple...), from.Cursor...)
	m.tupleSize, m.stream, m.task, m.id, m.instance = len(from.Tuple), from.Stream, from.Task, from.ID, 0
	if from.Tracking == component.WithVerdict {
		m.instance = l.instance
	}
	if m.stamp = l.emitter.stamp; l.stamper != nil {
		m.latest = l.stamper.read
	}
	l.staged = append(l.staged, m)
	l.room--
	l.roomBytes -= m.size()
	l.stagedBytes += m.size()
	return m
}

func (l *launcher) stageUntracked(m *component.Message, to []*outbox) {
	l.emitter.stageUntracked(to, m.Tuple)
	if l.untracked++; l.stamper != nil {
		l.stamper.untracked = l.stamper.read
	}
	if m.Tracking != component.Untracked {
		l.presumed++
	}
	if m.Tracking == component.WithVerdict {
		l.verdicts = append(l.verdicts, component.Verdict{ID: m.ID})
	}
	if len(m.Cursor) > 0 {
		l.untrackedCursor = true
		cursor := &l.leadCursor
		if len(l.staged) > 0 {
			cursor = &l.staged[len(l.staged)-1].laterCursor
		}
		*cursor = append((*cursor)[:0], m.Cursor...)
	}
}

// refuse makes a dead letter of a message that cannot be sent, tracked or not.
func (l *launcher) refuse(m *component.Message, err error) error {
	if !errors.As(err, new(refusal)) {
		return err
	}
	_, err = l.keepDoomed(m, err.Error())
	return err
}

func (l *launcher) reject(bad *component.BadInput) error {
	l.taken++
	from := component.Message{Task: component.AnyTask, Tuple: bad.Raw, Cursor: bad.Cursor, ID: bad.ID}
	if bad.WithVerdict {
		from.Tracking = component.WithVerdict
	}
	m, err := l.keepDoomed(&from, bad.Reason)
	if err == nil {
		m.badInput, m.origin = true, clipReason(bad.Origin)
	}
	return err
}

func (l *launcher) keepDoomed(from *component.Message, reason string) (*message, error) {
	if l.room <= 0 || l.roomBytes <= 0 {
		if err := l.waitForRoom(); err != nil {
			return nil, err
		}
	}
	m := l.keep(from)
	m.history = &history{attempts: 1, last: failure{cause: component.Reject, by: l.source.node, task: l.source.index, reason: clipReason(reason)}}
	return m, nil
}

func (l *launcher) waitForRoom() error {
	if err := l.flush(); err != nil {
		return err
	}
	m := l.emitter.meter
	defer m.stop(&m.cappedInCalls)
	for l.refreshRoom() == 0 {
		m.start(&m.cappedInCalls)
		if err := l.worker.wait(l.source.changed, forever); err != nil {
			return err
		}
	}
	return nil
}

// refreshRoom returns how many messages would go without waiting. Nothing may be staged.
func (l *launcher) refreshRoom() int {
	s := l.source
	s.shard.mu.Lock()
	defer s.shard.mu.Unlock()
	l.restock()
	if l.roomBytes <= 0 {
		return 0
	}
	return l.room
}

func (l *launcher) restock() {
	s := l.source
	l.room, l.roomBytes = s.room()
	if l.probe != nil {
		l.room = min(l.room, int(flag(s.counts.Pending == 0 && l.worker.readiness.all())))
	}
	l.spare = append(l.spare, s.spare...)
	if s.spare = s.spare[:0]; l.shedding.due(l.worker) {
		l.shed()
	}
}

// flush puts the staged trees in the ledger, and only then sends their tuples.
func (l *launcher) flush() error {
	if len(l.staged) == 0 && l.untracked == 0 {
		return nil
	}
	unheard, err := l.admitStaged()
	// At most once: the cursor must be past a message before the message leaves.
	if err == nil && l.untrackedCursor {
		err = l.source.save()
	}
	l.untrackedCursor = false
	if err == nil {
		err = l.send()
	}
	if err == nil && l.stamper != nil {
		l.stamper.sent(l.source)
	}
	if limit := max(l.worker.budget.pending/verdictSize, l.worker.topology.MaxPending); err == nil && unheard > 2*limit {
		err = fmt.Errorf("emitted over %d messages with ids in one call; return from next, so that their verdicts can be heard", 2*limit)
	}
	return err
}

const verdictSize = 16

// admitStaged returns how many verdicts the spout has yet to hear.
func (l *launcher) admitStaged() (unheard int, err error) {
	s := l.source
	s.shard.mu.Lock()
	for s.alone != nil {
		s.shard.mu.Unlock()
		if err := l.worker.wait(s.changed, forever); err != nil {
			return 0, err
		}
		s.shard.mu.Lock()
	}
	defer s.shard.mu.Unlock()
	s.passCursor(s.tail, l.leadCursor)
	now := time.Since(epoch)
	for i, m := range l.staged {
		if i%warmAhead == 0 {
			for _, next := range l.staged[i:min(i+warmAhead, len(l.staged))] {
				s.shard.ledger.Warm(next.root)
			}
		}
		s.admit(m)
		if m.history == nil {
			s.launch(m, now)
		} else {
			s.counts.Failed++
			m.root = rand.Uint64()
			s.noteFailure(m, true, time.Now())
			s.doom(m)
		}
	}
	l.launched()
	s.counts.Emitted += l.untracked
	s.counts.Acked += l.presumed
	s.verdicts = append(s.verdicts, l.verdicts...)
	l.staged, l.leadCursor, l.verdicts = l.staged[:0], l.leadCursor[:0], l.verdicts[:0]
	l.stagedBytes, l.untracked, l.presumed = 0, 0, 0
	l.restock()
	return len(s.verdicts), nil
}
