package cases

import (
	"slices"
	"time"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
)

// mark is a watermark. One that is idle does not hold the others back.
type mark struct {
	time int64
	idle bool
}

var noMarks = mark{component.NoTime, true}

// and is the earliest that is not idle, or else the latest.
func (m mark) and(other mark) mark {
	switch {
	case m.idle && other.idle:
		return mark{max(m.time, other.time), true}
	case m.idle:
		return other
	case other.idle:
		return m
	}
	return mark{time: min(m.time, other.time)}
}

// sourceClock is the event time of one source of a case's inputs. It follows the
// engine's rules by the case's clock, where the engine would use the real one.
type sourceClock struct {
	// declared is nil if a message's time is when it arrives.
	declared *topology.EventTime
	latest   int64
	busyAt   time.Time
}

func (t *trial) newClock(declared *topology.EventTime) *sourceClock {
	return &sourceClock{declared, component.NoTime, t.clock}
}

// stamp reads the next message. An error is the reason of its dead letter.
func (c *sourceClock) stamp(message []byte, now time.Time) (component.Stamp, error) {
	if c.busyAt = now; c.declared == nil {
		return component.Stamp{Time: now.UnixMilli(), Watermark: component.NoTime}, nil
	}
	at, err := engine.EventTime(message, c.declared)
	stamp := component.Stamp{Time: at, Watermark: c.mark(now).time}
	if err == nil {
		c.latest = max(c.latest, at)
	}
	return stamp, err
}

// mark is the watermark once all that was stamped has settled.
func (c *sourceClock) mark(now time.Time) mark {
	if c.declared == nil {
		return mark{time: now.UnixMilli()}
	}
	quiet := now.Sub(c.busyAt)
	m := mark{c.latest, quiet >= c.declared.Idle}
	if m.time != component.NoTime {
		if m.time -= c.declared.Lag.Milliseconds(); m.idle {
			m.time += quiet.Milliseconds()
		}
	}
	return m
}

// upstreamOf returns the named components and all that they read, however far back, in the graph's order.
func (r *Runner) upstreamOf(names ...string) (found []*topology.Component) {
	for i := range slices.Backward(r.topology.Components) {
		if c := &r.topology.Components[i]; slices.Contains(names, c.Name) {
			found = append(found, c)
			for _, in := range c.Inputs {
				names = append(names, in.From)
			}
		}
	}
	slices.Reverse(found)
	return found
}
