package engine

import (
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

// rooting says which of a call's emits start trees of their own.
type rooting uint8

const (
	anchoring rooting = iota
	// rootingUnanchored is for the ticks and drains of a bolt with state, which is the source of what they emit.
	rootingUnanchored
	// rootingAll is for finish. Every tree has settled by then, so no anchor could matter.
	rootingAll
)

// launcher has an emitter of its own: its tuples must not leave before it has them in the ledger.
func (t *boltTask) launcher() *launcher {
	if t.roots == nil {
		t.source.start()
		t.roots = newLauncher(t.source, newEmitter(t.worker, t.node))
		t.roots.emitter.meter = &t.meter
	}
	return t.roots
}

// callWithoutInput makes a tick, drain or finish. Its second error is the worker's, and not the instance's.
func (t *boltTask) callWithoutInput(call func(component.Output) error, mode rooting) (broken, err error) {
	if t.state != nil || mode == rootingAll {
		t.rooting = mode
	}
	t.beginCall()
	defer t.meter.endCall(t.bolt)
	broken = call(t)
	err = t.state.endCall(broken)
	t.rooting = anchoring
	return broken, err
}

// emitResult starts a tree. Without state its source is the instance's memory, so
// the position must say first that a new process cannot take over.
func (t *boltTask) emitResult(stream, task int, tuple []byte) error {
	if t.state == nil && t.stage != finishing {
		if err := t.reach(finishing); err != nil {
			return err
		}
		t.incomplete.Store(t.forgot)
	}
	if t.tally.emitted++; t.node.timed {
		t.launcher().emitter.stamp = t.presentStamp()
	}
	return t.launcher().emit(&component.Message{Stream: stream, Task: task, Tuple: tuple, Tracking: component.Tracked})
}

// results is a Windowed bolt's component.Results.
type results struct{ *boltTask }

func (r results) Emit(id uint64, stream int, at int64, tuple []byte) error {
	r.tally.emitted++
	r.roots.emitter.stamp = component.Stamp{Time: at, Watermark: component.NoTime}
	return r.roots.emit(&component.Message{Stream: stream, Task: component.AnyTask, Tuple: tuple, Tracking: component.WithVerdict, ID: id})
}

// hearWatermark takes the mark of the bolt's inputs.
func (t *boltTask) hearWatermark(input mark) error {
	t.watermark = mark{max(t.watermark.time, input.time), input.idle}
	if t.meter.setWatermark(t.watermark.time); t.node.definition.Windowed {
		return t.advance(t.watermark.time, true)
	}
	if t.state != nil {
		t.state.mark = input
		t.state.seal()
	} else {
		t.publishMark(input)
	}
	return nil
}

// advance lets a Windowed bolt hear its verdicts and emit what is due, as far as there
// is room. Unless something else has happened, it is called only if it has either to do.
func (t *boltTask) advance(watermark int64, news bool) error {
	l := t.launcher()
	t.verdicts, _ = t.source.takeVerdicts(t.verdicts)
	now := component.Moment{Watermark: watermark, Settled: t.verdicts}
	if !t.worker.stopping.Load() || watermark == component.EndOfTime {
		now.Room = min(l.refreshRoom(), maxRoom)
	}
	if !news && len(now.Settled) == 0 && (!t.moreDue || now.Room == 0) {
		return nil
	}
	t.beginCall()
	outlook, broken := t.bolt.(component.Windowed).Advance(&now, results{t})
	err := t.Flush()
	if t.meter.endCall(nil); err != nil {
		return err
	}
	if broken == nil && watermark != component.EndOfTime {
		t.state.mark = mark{min(watermark, outlook.Hold), t.watermark.idle && outlook.Hold == component.EndOfTime}
	}
	if err := t.state.endCall(broken); err != nil {
		return err
	}
	// Without ackers, results settle as they leave, and nothing else would wake the task.
	if t.moreDue = outlook.More || broken != nil; t.moreDue && now.Room > 0 || t.source.hasVerdicts() {
		t.source.changed.raise()
	}
	if broken != nil {
		return t.replace(broken, t.failureOf(broken), true)
	}
	t.fruitless = 0
	return nil
}

// settleResults fires windows up to a watermark, and returns when none is due or pending.
func (t *boltTask) settleResults(watermark int64) error {
	var nextDrain time.Time
	for news := true; ; news = false {
		if err := t.advance(watermark, news); err != nil {
			return err
		}
		// Verdicts come with the fall of pending, so they are looked for second.
		if t.source.snapshot().Pending == 0 && !t.source.hasVerdicts() && (!t.moreDue || watermark != component.EndOfTime) {
			return nil
		}
		if err := t.source.awaitChange(&nextDrain); err != nil {
			return err
		}
	}
}

func (s *source) hasVerdicts() bool {
	s.shard.mu.Lock()
	defer s.shard.mu.Unlock()
	return len(s.verdicts) > 0
}

// awaitChange waits for news of the task's messages, and asks bolts to flush if that is due.
func (s *source) awaitChange(nextDrain *time.Time) error {
	now := time.Now()
	if !now.Before(*nextDrain) {
		s.worker.markers.sendDrain(s.node)
		*nextDrain = now.Add(drainPeriod)
	}
	return s.worker.wait(s.changed, nextDrain.Sub(now))
}

// attend does what another goroutine has made due, between calls.
func (t *boltTask) attend() error {
	if t.woken.Load() && t.woken.Swap(false) {
		if err := t.tick(); err != nil {
			return err
		}
	}
	if t.node.definition.Windowed {
		if err := t.advance(t.watermark.time, false); err != nil {
			return err
		}
	}
	if t.state != nil && !t.state.gathering() {
		t.state.seal()
	}
	return nil
}
