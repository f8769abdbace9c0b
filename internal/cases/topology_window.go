package cases

import (
	"time"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
)

// The engine carries each tuple's stamp, but its watermarks move by the real clock.
// So the case's spouts never give it one, and each window is told the case's own.

// envelopeTime is how the engine reads a stamp from an envelope.
var envelopeTime = &topology.EventTime{Field: "time", Unit: time.Millisecond, Ahead: 1<<63 - 1}

// earliest is the least time that the engine takes.
var earliest = time.Time{}.UnixMilli()

// Frontiers are never known.
func (*queueSpout) Frontiers(dst []component.Frontier) ([]component.Frontier, bool) {
	return dst, false
}

// startClocks gives one to each spout that feeds a window.
func (w *topologyTrial) startClocks() {
	var windows []string
	for name, description := range w.descriptions {
		if description.Windowed {
			windows = append(windows, name)
		}
	}
	w.clocks, w.marks, w.watermarks = map[string]*sourceClock{}, map[string]mark{}, map[string]int64{}
	for _, c := range w.upstreamOf(windows...) {
		w.marks[c.Name], w.watermarks[c.Name] = mark{time: component.NoTime}, component.NoTime
		if c.Spout {
			w.clocks[c.Name] = w.newClock(c.Time)
		}
	}
}

// feed sends an input, or stores its dead letter if it has no usable time.
func (w *topologyTrial) feed(spout, number int) {
	in, stamp := w.inputs[number-1], component.Stamp{Watermark: component.NoTime}
	if clock := w.clocks[in.from.Component]; clock != nil {
		var err error
		if stamp, err = clock.stamp(in.tuple, w.now()); err != nil {
			letter := engine.DeadLetter{Source: feederName, Component: in.from.Component, Cause: component.Reject.String(), Error: err.Error(), Tuple: inputEnvelope(number, 0)}
			w.update(func() { w.letters = append(w.letters, letter) })
			return
		}
	}
	w.feeder.send(spout, inputEnvelope(number, stamp.Time), stamp.Watermark)
	w.fed++
}

// hearMarks works out a component's watermark from those before it in a sweep, and
// returns the time for its call, which the engine gives to emits without anchors.
func (w *topologyTrial) hearMarks(c *topology.Component) (at int64) {
	if _, timed := w.marks[c.Name]; !timed {
		return earliest
	}
	input := noMarks
	for _, in := range c.Inputs {
		input = input.and(w.marks[in.From])
	}
	if c.Spout {
		if counts := w.worker.Counts().Spouts[feederName]; counts.Pending > 0 || counts.Emitted < w.fed {
			return earliest
		}
		input = w.clocks[c.Name].mark(w.now())
	}
	w.marks[c.Name] = input
	w.update(func() {
		w.watermarks[c.Name] = max(w.watermarks[c.Name], input.time)
		at = max(w.watermarks[c.Name], earliest)
	})
	return at
}

// fire follows a window's call. It returns once the results that are due are in the
// queues downstream, and holds the watermark there behind those that are unsettled.
func (w *topologyTrial) fire(index int) error {
	name := w.topology.Components[index].Name
	for more := true; more; {
		// The engine advances a window after each batch, so the answer to one more call follows that.
		w.update(func() { w.moreDue, w.hold = false, component.EndOfTime })
		if err := w.ask(index, callNone, earliest); err != nil {
			return err
		}
		w.update(func() {
			more = w.moreDue
			w.marks[name] = mark{min(w.watermarks[name], w.hold), w.marks[name].idle && w.hold == component.EndOfTime}
		})
	}
	return nil
}

// Advance is called only if the bolt is Windowed.
func (b *watchedBolt) Advance(now *component.Moment, out component.Results) (component.Outlook, error) {
	w, told := b.trial, *now
	w.update(func() { told.Watermark = max(now.Watermark, w.watermarks[b.name]) })
	err := b.during(nil, func() (err error) {
		b.outlook, err = b.bolt.(component.Windowed).Advance(&told, watchedResults{w, out})
		return err
	})
	// With no room, more is due only once a bolt lets go of what it holds.
	b.stuck = now.Room == 0
	return b.outlook, b.abort("in closing its windows", err)
}

type watchedResults struct {
	trial *topologyTrial
	component.Results
}

func (r watchedResults) Emit(id uint64, stream int, at int64, tuple []byte) error {
	if err := r.trial.budget.spend(tuple); err != nil {
		return err
	}
	r.trial.update(func() { r.trial.activity++ })
	return r.Results.Emit(id, stream, at, tuple)
}
