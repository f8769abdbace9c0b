package engine

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// stamper gives a spout's messages their event time, on its executor's goroutine.
type stamper struct {
	// read is that of all the messages so far, and untracked that of those which no list keeps.
	read, untracked latest
	partitioned     bool
	// now is read once a flush, or is 0.
	now int64
}

// stamp sets the emitter's stamp for a message. Its error is a refusal.
func (l *launcher) stamp(m *component.Message) error {
	st, declared := l.stamper, l.source.node.Time
	if st.now == 0 {
		st.now = l.source.beginArrivals()
	}
	if declared == nil {
		l.emitter.stamp = component.Stamp{Time: st.now, Watermark: component.NoTime}
		return nil
	}
	at, err := eventTime(m.Tuple, declared, st.now)
	if err != nil {
		return err
	}
	before := &st.read.all
	if st.partitioned {
		before = &m.Latest
	}
	l.emitter.stamp, *before = component.Stamp{Time: at, Watermark: behind(*before, declared.Lag)}, max(*before, at)
	if len(m.Cursor) > 0 {
		st.read.atCursor = st.read.all
	}
	return nil
}

func (s *source) beginArrivals() int64 {
	s.shard.mu.Lock()
	defer s.shard.mu.Unlock()
	s.clock.unsent = max(time.Now().UnixMilli(), s.clock.floor)
	return s.clock.unsent
}

// sent lets the watermark pass what has been stamped, as far as it is not pending.
func (st *stamper) sent(s *source) {
	s.shard.mu.Lock()
	defer s.shard.mu.Unlock()
	s.passTime(s.tail, st.untracked)
	s.clock.unsent, st.now = component.EndOfTime, 0
}

// eventTime reads a message's time, in milliseconds. Its error is a refusal.
func eventTime(t []byte, declared *topology.EventTime, now int64) (int64, error) {
	value, found := tuple.Field(t, declared.Field)
	if !found {
		return 0, refusal(fmt.Sprintf("it has no field %q, which is the spout's time", declared.Field))
	}
	at, err := parseTime(value, declared.Unit)
	switch {
	case err != nil:
	case at > now+declared.Ahead.Milliseconds():
		err = fmt.Errorf("that is over %s in the future, and would close every window before it; check time.unit and the zone, or raise time.ahead", declared.Ahead)
	case at < yearOne:
		err = errors.New("that is before the year 1; check time.unit")
	default:
		return at, nil
	}
	shown, _ := tuple.AppendJSON(nil, value)
	return 0, refusal(fmt.Sprintf("its time, in the field %q, is %.80s; %v", declared.Field, shown, err))
}

var yearOne = time.Time{}.UnixMilli()

// Each also takes a fraction of a second.
var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04", time.DateOnly}

func parseTime(value []byte, unit time.Duration) (int64, error) {
	if text, isText := tuple.String(value); isText && len(text) >= len(time.DateOnly) && text[4] == '-' && len(text) < 64 {
		return parseDate(text)
	} else if isText {
		if whole, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return fromEpoch(whole, 0, unit)
		} else if number, err := strconv.ParseFloat(string(text), 64); err == nil {
			return fromEpoch(0, number, unit)
		}
	}
	if whole, ok := tuple.Int(value); ok {
		return fromEpoch(whole, 0, unit)
	} else if number, ok := tuple.Number(value); ok {
		return fromEpoch(0, number, unit)
	} else if at, ok := tuple.Timestamp(value); ok {
		return fromEpoch(0, float64(at.Unix())*1000+float64(at.Nanosecond()/1e6), time.Millisecond)
	}
	return 0, errNotATime
}

var errNotATime = errors.New("write it as 2019-03-23T20:21:09Z or 2019-03-23 20:21:09, or as a number with time.unit")

func parseDate(text []byte) (int64, error) {
	const dateEnd = len(time.DateOnly)
	var buffer [64]byte
	normal := append(buffer[:0], text...)
	if len(normal) > dateEnd && (normal[dateEnd] == ' ' || normal[dateEnd] == 't') {
		normal[dateEnd] = 'T'
	}
	if last := &normal[len(normal)-1]; *last == 'z' {
		*last = 'Z'
	}
	layouts := timeLayouts
	if len(normal) == len(time.DateTime) { // It has no zone, and a failed parse is slow.
		layouts = timeLayouts[1:]
	}
	for _, layout := range layouts {
		if at, err := time.Parse(layout, string(normal)); err == nil {
			return at.UnixMilli(), nil
		}
	}
	return 0, errNotATime
}

// fromEpoch takes an integer, which it keeps exact, or else a float. It rounds down, and clamps what is out of range.
func fromEpoch(whole int64, number float64, unit time.Duration) (int64, error) {
	const limit = 1 << 52
	perMilli := int64(time.Millisecond / max(unit, 1))
	switch {
	case unit == 0:
		return 0, errors.New("a number needs its unit, as in time: {field: ..., unit: ms}")
	case math.IsNaN(number):
		return 0, errNotATime
	case whole == 0:
		// 1.001 s is a hair under 1,001 ms as a float, so microseconds are rounded first.
		micros := math.Round(number * (float64(unit) / float64(time.Microsecond)))
		return int64(max(-limit, min(limit, math.Floor(micros/1000)))), nil
	case perMilli == 0:
		return max(-limit, min(limit, whole)) * unit.Milliseconds(), nil
	case whole%perMilli < 0:
		return whole/perMilli - 1, nil
	}
	return whole / perMilli, nil
}

// inherit sets the stamp of an emit: the latest time of its anchors, and their earliest
// watermark. With none it takes the latest time that the task has seen.
func (t *boltTask) inherit(anchors []component.ID) {
	stamp := component.Stamp{Time: component.NoTime, Watermark: component.EndOfTime}
	for _, id := range anchors {
		var of component.Stamp
		if i := uint64(id - t.call.first); i < uint64(len(t.call.window)) {
			of = t.input.Stamps[i]
		} else if h := t.held.byID[id]; h != nil {
			of = h.stamp
		} else {
			continue
		}
		stamp = component.Stamp{Time: max(stamp.Time, of.Time), Watermark: min(stamp.Watermark, of.Watermark)}
	}
	if stamp.Time == component.NoTime {
		stamp = t.presentStamp()
	}
	t.executor.emitter.stamp = stamp
}

func (t *boltTask) presentStamp() component.Stamp {
	at := max(t.latestTime, t.watermark.time)
	if at == component.NoTime {
		at = time.Now().UnixMilli()
	}
	return component.Stamp{Time: at, Watermark: component.NoTime}
}

// stampAgain is for a dead letter that is being redelivered, under the shard's lock.
func (s *source) stampAgain(m *message) (err error) {
	m.stamp.Watermark, m.latest = component.NoTime, nothingYet
	switch {
	case !s.node.timed:
	case !s.node.Spout:
		return fmt.Errorf("%s feeds a window, and a dead letter does not keep its event time", s.node)
	case s.node.Time != nil:
		m.stamp.Time, err = eventTime(m.tuple(), s.node.Time, time.Now().UnixMilli())
	default:
		m.stamp.Time = max(time.Now().UnixMilli(), s.clock.floor)
	}
	return err
}
