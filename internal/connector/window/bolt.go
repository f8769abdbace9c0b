package window

import (
	"errors"
	"fmt"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// contents is what a window keeps of its tuples, and what it emits.
type contents interface {
	// read looks at a tuple, which add then puts into any number of windows.
	read(source int, t []byte) error
	add(p *pane) error
	// merge takes the contents of a session that is about to be removed.
	merge(into, from *pane) error
	// more reports whether a firing has another result, which next then appends.
	more(p *pane, f *firing) bool
	next(dst []byte, p *pane, f *firing) ([]byte, error)
}

// refusal is an error that is the tuple's own.
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// bolt is one task of a window or a join.
type bolt struct {
	component.Stateless
	plan
	task     component.Task
	store    *store
	contents contents
	firings  firings
	// watermark is never EndOfTime, since a later run may go on with more input.
	watermark int64

	// key is the present tuple's group and key, with which its windows' ids start.
	key         []byte
	pane, other pane
	result      []byte
}

func newBolt(p plan, task component.Task) *bolt {
	s := newStore(task.State, p.family)
	return &bolt{plan: p, task: task, store: s, contents: p.contents(s, task), firings: newFirings(), watermark: component.NoTime}
}

func (b *bolt) Execute(in *component.Input, out component.Output) error {
	var late, partlyLate float64
	for i := range in.Len() {
		id, t := in.ID(i), in.Tuple(i)
		if err := b.store.Begin(id); err != nil {
			return err
		}
		placed, err := b.place(in.Source, t, in.Stamps[i])
		switch {
		case err != nil:
		case placed.windows == 0:
			late++
			err = b.turnAway(id, t, out)
		case placed.missedSome:
			partlyLate++
		}
		switch {
		case err == nil:
			out.Ack(id)
		case errors.As(err, new(refusal)), errors.Is(err, component.ErrStateLimit):
			out.Fail(id, component.Reject, err.Error())
		default:
			return err
		}
	}
	if late+partlyLate > 0 {
		b.task.Metrics.Add("late", late)
		b.task.Metrics.Add("partly_late", partlyLate)
	}
	return nil
}

func (b *bolt) place(source int, t []byte, stamp component.Stamp) (placement, error) {
	grouping := b.task.Keys[source]
	by := b.by
	if by == nil {
		by = grouping
	}
	hash, _ := tuple.KeyHash(t, grouping) // The key has these fields too.
	group := tuple.KeyGroup(hash)
	var missing int
	if b.key, missing = tuple.AppendKey(component.AppendGroup(b.key[:0], group), t, by); missing >= 0 {
		return placement{}, refuse("it has no field %q, by which the windows are kept", by[missing])
	}
	if err := b.contents.read(source, t); err != nil {
		return placement{}, err
	}
	// The watermark starts afresh in a new process, and the store remembers what is gone for good.
	closed, err := b.store.closedUpTo(group)
	if err != nil {
		return placement{}, err
	}
	if watermark := max(stamp.Watermark, b.watermark); watermark != component.NoTime {
		closed = max(closed, watermark-b.lateness)
	}
	return b.shape.place(b, stamp.Time, closed)
}

func (b *bolt) turnAway(id component.ID, t []byte, out component.Output) error {
	if len(b.task.Read) > lateStream && b.task.Read[lateStream] {
		return out.Emit(lateStream, component.AnyTask, []component.ID{id}, t)
	}
	return refusal("it is late: its window had closed; raise the spout's time.lag or allowed_lateness, or read the stream late")
}

// add puts the present tuple into a window that has been loaded, and saves that.
func (b *bolt) add(p *pane) error {
	if err := b.contents.add(p); err != nil {
		return err
	}
	// A timer that is too early is moved when it goes off, and not for each tuple of a session.
	if due := b.dueTime(p); !p.stored || due < p.timer {
		if err := b.store.setTimer(p, due); err != nil {
			return err
		}
		b.store.timers.expect(p)
	}
	return b.store.save(p)
}

func appendTime(dst []byte, at int64) []byte {
	return time.UnixMilli(at).UTC().AppendFormat(dst, time.RFC3339Nano)
}

// appendBounds appends the first two fields of a result.
func appendBounds(dst []byte, p *pane) []byte {
	var text [40]byte
	dst = tuple.AppendString(tuple.AppendString(dst, startField), appendTime(text[:0], p.start))
	return tuple.AppendString(tuple.AppendString(dst, endField), appendTime(text[:0], p.end))
}
