// Package generate is the spout that emits numbered tuples at a set rate. It
// knows nothing of what reads them.
package generate

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// Settings declares the spout's config.
var Settings = []setting.Setting{
	{Name: "rate", Type: setting.Number, Default: 0.0, Help: "Tuples a second, over all tasks. 0 is as fast as they are taken"},
	{Name: "count", Type: setting.Integer, Default: int64(0), Help: "Tuples in all. 0 is endless"},
	{Name: "fields", Type: setting.Map, Help: "Constant fields, added to each tuple after `n`"},
}

const (
	cursorVersion = 1
	// catchUp is how much lost time is made up: enough for late timers, and no burst after a stall.
	catchUp = 50 * time.Millisecond
)

// plan is what all the tasks share.
type plan struct {
	rate  float64
	count uint64
	// A tuple is head, then n, then tail.
	head, tail []byte
}

// Define makes the spout from its checked config.
func Define(config *setting.Config) (component.Definition, error) {
	p := plan{rate: config.Number("rate"), count: uint64(config.Integer("count"))}
	fields := []string{"n"}
	for name, value := range tuple.Fields(config.Map("fields")) {
		if string(name) == "n" {
			return component.Definition{}, config.Errorf("fields", `the field "n" holds the tuple's number; give the constant another name`)
		}
		fields = append(fields, string(name))
		p.tail = append(tuple.AppendString(p.tail, name), value...)
	}
	p.head = tuple.AppendString(tuple.AppendMapHeader(nil, len(fields)), "n")
	return component.Definition{
		Description: component.Description{
			Kind:    component.KindSpout,
			Streams: []component.Stream{{Name: component.DefaultStream, Fields: fields}},
		},
		OpenSpout: p.open,
		Origin:    origin,
	}, nil
}

func parseCursor(cursor []byte) (n uint64, ok bool) {
	if len(cursor) < 2 || cursor[0] != cursorVersion {
		return 0, false
	}
	n, size := binary.Uvarint(cursor[1:])
	return n, size == len(cursor)-1
}

func origin(cursor []byte) string {
	if n, ok := parseCursor(cursor); ok {
		return fmt.Sprint("n=", n)
	}
	return ""
}

func (p plan) open(_ context.Context, task component.Task) (component.Spout, error) {
	s := &spout{plan: p, next: uint64(task.Index), stride: uint64(task.Count)}
	s.message = component.Message{Task: component.AnyTask, Tracking: component.Tracked}
	// Tasks start out of step, so that together they keep an even pace.
	s.credit = 1 - float64(task.Index)/float64(task.Count)
	if p.count > s.next {
		s.share = (p.count-s.next-1)/s.stride + 1
	}
	if len(task.Cursor) > 0 {
		last, ok := parseCursor(task.Cursor)
		if !ok || last%s.stride != s.next {
			return nil, component.Fatal(errors.New("the saved position is from another version or number of tasks; start again without it, with another data directory or by killing the topology"))
		}
		s.next = last + s.stride
	}
	return s, nil
}

// spout emits the numbers that leave its task's index when divided by stride.
type spout struct {
	component.Forgetful
	plan
	next, stride uint64
	// share is how many of count are this task's.
	share uint64
	// credit is the tuples that were due, and not yet emitted, at credited.
	credit   float64
	credited time.Time
	message  component.Message
}

func (s *spout) Activate() error {
	s.credited = time.Now()
	return nil
}

func (s *spout) Next(room int, out component.SpoutOutput) (component.Pause, error) {
	if s.rate > 0 {
		room = s.due(room)
	}
	for ; room > 0 && !s.ended(); room-- {
		m := &s.message
		m.Tuple = append(tuple.AppendUint(append(m.Tuple[:0], s.head...), s.next), s.tail...)
		m.Cursor = binary.AppendUvarint(append(m.Cursor[:0], cursorVersion), s.next)
		if err := out.Emit(m); err != nil {
			return component.Pause{}, err
		}
		s.next += s.stride
		s.credit--
	}
	if s.count > 0 {
		out.Progress(int64(min(s.next/s.stride, s.share)), int64(s.share))
	}
	if s.ended() || s.rate == 0 || s.credit >= 1 {
		return component.Pause{Exhausted: s.ended()}, nil
	}
	wait := math.Ceil((1 - s.credit) / s.taskRate() * float64(time.Second))
	return component.Pause{Wait: time.Duration(min(wait, float64(time.Hour)))}, nil
}

func (s *spout) ended() bool { return s.count > 0 && s.next >= s.count }

func (s *spout) taskRate() float64 { return s.rate / float64(s.stride) }

// due adds the credit earned since the last call, and says how many tuples may go now.
func (s *spout) due(room int) int {
	now := time.Now()
	earned := now.Sub(s.credited).Seconds() * s.taskRate()
	s.credit, s.credited = min(s.credit+earned, 1+catchUp.Seconds()*s.taskRate()), now
	if s.credit < float64(room) {
		return int(s.credit)
	}
	return room
}
