package cases

import (
	"fmt"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
)

// windowTrial is the part of a boltTrial that a Windowed bolt needs, and its
// component.Results. Each result is acked at once.
type windowTrial struct {
	*boltTrial
	// clocks has one for each input, with the `time` of the first spout upstream that has one.
	clocks    []*sourceClock
	watermark int64
	settled   []component.Verdict
}

func newWindowTrial(b *boltTrial) *windowTrial {
	w := &windowTrial{boltTrial: b, watermark: component.NoTime}
	bySource := map[string]*sourceClock{}
	for _, in := range b.subject.Inputs {
		var declared *topology.EventTime
		for _, c := range b.upstreamOf(in.From) {
			if declared == nil {
				declared = c.Time
			}
		}
		// The streams of one component share its watermark.
		if bySource[in.From] == nil {
			bySource[in.From] = b.newClock(declared)
		}
		w.clocks = append(w.clocks, bySource[in.From])
	}
	return w
}

// fire moves the watermark to where the inputs and the clock have put it, and takes the results that are due.
func (w *windowTrial) fire() error {
	all := noMarks
	for _, clock := range w.clocks {
		all = all.and(clock.mark(w.now()))
	}
	if w.watermark = max(w.watermark, all.time); w.finishing {
		w.watermark = component.EndOfTime
	}
	for {
		now := component.Moment{Watermark: w.watermark, Settled: w.settled, Room: maxEmits}
		w.settled = nil
		outlook, err := w.bolt.(component.Windowed).Advance(&now, w)
		if err = w.ended(err); err != nil {
			return fmt.Errorf("closing its windows: %w", err)
		}
		if !outlook.More && len(w.settled) == 0 {
			return nil
		}
	}
}

func (w *windowTrial) Emit(id uint64, stream int, _ int64, data []byte) error {
	w.settled = append(w.settled, component.Verdict{ID: id})
	return w.boltTrial.Emit(stream, component.AnyTask, nil, data)
}

// closeWindows does nothing for a bolt that has none.
func (b *boltTrial) closeWindows() {
	if b.window == nil || b.failed() {
		return
	}
	if err := b.window.fire(); err != nil {
		b.fail(b.line, "%s failed in %v", b.subject.Label(), err)
	}
}
