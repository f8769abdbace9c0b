package window

import (
	"bytes"
	"container/heap"

	"github.com/shamal-stream/shamal/internal/component"
)

// timers knows where in each key group to look for the next timer, so that the
// groups' timers go off in order of time and none is looked at twice.
type timers struct {
	firstGroup int
	groups     []bookmark
	// waiting has the groups that may have a timer.
	waiting timeline[*bookmark]
	scratch []byte
}

type bookmark struct {
	moment
	group int
	// position is a time and the rest of an id, at or before the group's next timer. It is empty if there is none.
	position []byte
}

func newTimers(from, to int) timers {
	t := timers{firstGroup: from, groups: make([]bookmark, to-from)}
	for group := from; group < to; group++ {
		t.groups[group-from].group = group
		t.lower(group, appendNumber(nil, component.NoTime))
	}
	return t
}

func appendPosition(dst []byte, p *pane) []byte {
	return append(appendNumber(dst, p.timer), p.id[groupSize:]...)
}

// expect makes sure that a pane's timer will be looked at.
func (t *timers) expect(p *pane) {
	t.scratch = appendPosition(t.scratch[:0], p)
	t.lower(groupOf(p.id), t.scratch)
}

func (t *timers) lower(group int, position []byte) {
	mark := &t.groups[group-t.firstGroup]
	waiting := len(mark.position) > 0
	if waiting && bytes.Compare(mark.position, position) <= 0 {
		return
	}
	mark.position, mark.at = append(mark.position[:0], position...), readNumber(position)
	if waiting {
		heap.Fix(&t.waiting, mark.index)
	} else {
		heap.Push(&t.waiting, mark)
	}
}

// dueBy reports whether any timer may be set for a time or earlier.
func (t *timers) dueBy(horizon int64) bool {
	return len(t.waiting) > 0 && t.waiting.earliest() <= horizon
}

// visitTimers passes the ids of the earliest group's timers to visit, up to a horizon or
// until another group's turn. If visit returns false, that timer is the last for now.
func (s *store) visitTimers(horizon int64, visit func(id []byte) (more bool, err error)) error {
	t := &s.timers
	mark := heap.Pop(&t.waiting).(*bookmark)
	from := append(s.prefix(nil, mark.group, timerRecord), mark.position...)
	mark.position, horizon = mark.position[:0], min(horizon, t.waiting.earliest())
	id, more := component.AppendGroup(nil, mark.group), true
	var visitErr error
	err := s.Scan(from, s.prefix(nil, mark.group, timerRecord+1), func(key, _ []byte) bool {
		position := key[prefixSize:]
		if !more || readNumber(position) > horizon {
			t.lower(mark.group, position)
			return false
		}
		id = append(id[:groupSize], position[numberSize:]...)
		more, visitErr = visit(id)
		return visitErr == nil
	})
	if err != nil {
		return err
	}
	return visitErr
}

// moment is an item's place in a timeline.
type moment struct {
	at    int64
	index int
}

func (m *moment) place() *moment { return m }

// timeline is a heap with the earliest item first.
type timeline[T interface{ place() *moment }] []T

func (l timeline[T]) earliest() int64 {
	if len(l) == 0 {
		return component.EndOfTime
	}
	return l[0].place().at
}

func (l timeline[T]) Len() int           { return len(l) }
func (l timeline[T]) Less(i, j int) bool { return l[i].place().at < l[j].place().at }

func (l timeline[T]) Swap(i, j int) {
	l[i], l[j] = l[j], l[i]
	l[i].place().index, l[j].place().index = i, j
}

func (l *timeline[T]) Push(item any) {
	item.(T).place().index = len(*l)
	*l = append(*l, item.(T))
}

func (l *timeline[T]) Pop() any {
	var none T
	last := len(*l) - 1
	item := (*l)[last]
	(*l)[last] = none
	*l = (*l)[:last]
	return item
}
