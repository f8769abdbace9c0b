package window

import (
	"encoding/binary"

	"github.com/shamal-stream/shamal/internal/component"
)

// The kinds of record. A key of state is the key group, the bolt's family, one of these, and what is noted here.
const (
	paneRecord    = 'p' // the rest of the id
	timerRecord   = 't' // the time, then the rest of the id
	tupleRecord   = 'k' // the rest of the id, the side and an index
	closedRecord  = 'x' // nothing
	pageRecord    = 's' // the rest of an id that stands for a page of sessions
	counterRecord = 'n' // the rest of an id that stands for all of a key's windows by count

	prefixSize = groupSize + 2
)

// store lays out a task's windows in its state.
type store struct {
	component.State
	family byte
	timers timers
	// closed has closedUpTo of the groups that have been asked for.
	closed     map[int]int64
	key, value []byte
}

func newStore(state component.State, family byte) *store {
	return &store{State: state, family: family, timers: newTimers(state.Groups()), closed: map[int]int64{}}
}

func (s *store) prefix(dst []byte, group int, record byte) []byte {
	return append(component.AppendGroup(dst, group), s.family, record)
}

// keyOf lasts until the next key is made.
func (s *store) keyOf(record byte, id []byte) []byte {
	s.key = append(s.prefix(s.key[:0], groupOf(id), record), id[groupSize:]...)
	return s.key
}

// read returns a value without its version, or nil if it is absent.
func (s *store) read(key []byte) ([]byte, error) {
	value, err := s.Get(key)
	switch {
	case value == nil:
		return nil, err
	case value[0] != formatVersion:
		return nil, errUnreadable
	}
	return value[1:], nil
}

// newValue starts the value of the next write.
func (s *store) newValue() []byte { return append(s.value[:0], formatVersion) }

func (s *store) write(key, value []byte) error {
	s.value = value
	return s.Put(key, value, 0)
}

// load fills in the pane that has p's id, or makes p a new one.
func (s *store) load(p *pane) error {
	value, err := s.read(s.keyOf(paneRecord, p.id))
	if p.stored = value != nil; p.stored {
		return p.decode(value)
	}
	*p = pane{id: p.id, body: p.body[:0], start: component.EndOfTime, end: component.NoTime}
	return err
}

func (s *store) save(p *pane) error {
	p.stored = true
	return s.write(s.keyOf(paneRecord, p.id), p.encode(s.newValue()))
}

// remove deletes a pane and its timer, but not the tuples that it kept.
func (s *store) remove(p *pane) error {
	if err := s.Delete(s.timerKey(p)); err != nil {
		return err
	}
	return s.Delete(s.keyOf(paneRecord, p.id))
}

func (s *store) timerKey(p *pane) []byte {
	s.key = appendPosition(s.prefix(s.key[:0], groupOf(p.id), timerRecord), p)
	return s.key
}

// setTimer must be followed by save.
func (s *store) setTimer(p *pane, at int64) error {
	if p.stored {
		if err := s.Delete(s.timerKey(p)); err != nil {
			return err
		}
	}
	p.timer = at
	return s.write(s.timerKey(p), s.newValue())
}

func (s *store) tupleKey(p *pane, side int, index int64) []byte {
	s.key = appendNumber(append(s.keyOf(tupleRecord, p.id), byte(side)), index)
	return s.key
}

// keep must be followed by save.
func (s *store) keep(p *pane, side int, t []byte) error {
	p.kept[side]++
	return s.write(s.tupleKey(p, side, p.kept[side]-1), append(s.newValue(), t...))
}

// kept returns a tuple that lasts until the next use of the store.
func (s *store) kept(p *pane, side int, index int64) ([]byte, error) {
	t, err := s.read(s.tupleKey(p, side, index))
	if t == nil && err == nil {
		err = errUnreadable
	}
	return t, err
}

// dropKept takes a step for each tuple, since there may be more than fit in memory.
func (s *store) dropKept(p *pane) error {
	for side, count := range p.kept {
		for index := range count {
			if err := s.Begin(0); err != nil {
				return err
			}
			if err := s.Delete(s.tupleKey(p, side, index)); err != nil {
				return err
			}
		}
	}
	return nil
}

// closedUpTo is the latest end of a window that a key group has forgotten, or NoTime.
func (s *store) closedUpTo(group int) (int64, error) {
	if end, known := s.closed[group]; known {
		return end, nil
	}
	value, err := s.read(s.prefix(nil, group, closedRecord))
	r := reader{value, err}
	if s.closed[group] = component.NoTime; value != nil {
		s.closed[group] = r.number()
	}
	return s.closed[group], r.err
}

func (s *store) closeUpTo(group int, end int64) error {
	if before, err := s.closedUpTo(group); err != nil || before >= end {
		return err
	}
	s.closed[group] = end
	return s.write(s.prefix(nil, group, closedRecord), binary.AppendVarint(s.newValue(), end))
}
