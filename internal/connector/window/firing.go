package window

import (
	"container/heap"

	"github.com/shamal-stream/shamal/internal/component"
)

// firing is a window's results on their way. A window has one at a time, so
// that the replay of an older total cannot arrive after a newer one.
type firing struct {
	// moment has the results' event time.
	moment
	serial uint64
	paneID string
	// taken is what the window had when it fired, and progress belongs to its contents.
	taken, progress sides
	unsettled       int
}

type firings struct {
	serial   uint64
	bySerial map[uint64]*firing
	byPane   map[string]*firing
	byTime   timeline[*firing]
	// unfinished has more results, for which there was no room.
	unfinished *firing
}

func newFirings() firings {
	return firings{bySerial: map[uint64]*firing{}, byPane: map[string]*firing{}}
}

func (all *firings) begin(p *pane) *firing {
	all.serial++
	f := &firing{moment: moment{at: p.end - 1}, serial: all.serial, paneID: string(p.id), taken: p.taken}
	all.bySerial[f.serial], all.byPane[f.paneID] = f, f
	heap.Push(&all.byTime, f)
	return f
}

func (all *firings) end(f *firing) {
	delete(all.bySerial, f.serial)
	delete(all.byPane, f.paneID)
	heap.Remove(&all.byTime, f.index)
}

// advancing is one call of Advance.
type advancing struct {
	*bolt
	out  component.Results
	room int
	// horizon is the time up to which timers go off.
	horizon int64
}

func (b *bolt) Advance(now *component.Moment, out component.Results) (component.Outlook, error) {
	a := advancing{bolt: b, out: out, room: now.Room, horizon: max(now.Watermark, longAgo/2)}
	if now.Watermark != component.EndOfTime {
		b.watermark = now.Watermark
	}
	err := a.run(now.Settled)
	outlook := component.Outlook{More: b.firings.unfinished != nil || b.store.timers.dueBy(a.horizon), Hold: b.firings.byTime.earliest()}
	if next := b.store.timers.waiting.earliest(); next != component.EndOfTime {
		outlook.Hold = min(outlook.Hold, max(next, component.NoTime+1)-1)
	}
	return outlook, err
}

func (a *advancing) run(settled []component.Verdict) error {
	for _, verdict := range settled {
		f := a.firings.bySerial[verdict.ID]
		if f.unsettled--; f.unsettled == 0 && f != a.firings.unfinished {
			if err := a.conclude(f); err != nil {
				return err
			}
		}
	}
	if f := a.firings.unfinished; f != nil && a.room > 0 {
		p, err := a.step([]byte(f.paneID))
		if err == nil {
			err = a.emit(p, f)
		}
		if err != nil {
			return err
		}
	}
	for a.room > 0 && a.store.timers.dueBy(a.horizon) {
		if err := a.store.visitTimers(a.horizon, a.goOff); err != nil {
			return err
		}
	}
	return nil
}

// step begins the work on one window, and loads it.
func (a *advancing) step(id []byte) (*pane, error) {
	if err := a.store.Begin(0); err != nil {
		return nil, err
	}
	a.pane.id = append(a.pane.id[:0], id...)
	return &a.pane, a.store.load(&a.pane)
}

func (a *advancing) goOff(id []byte) (more bool, err error) {
	if a.firings.byPane[string(id)] != nil {
		return true, nil
	}
	p, err := a.step(id)
	switch {
	case err != nil:
	case !p.stored:
		err = errUnreadable
	case p.hasNews() && a.dueTime(p) <= a.horizon:
		err = a.emit(p, a.firings.begin(p))
	default:
		err = a.rest(p, false)
	}
	return a.room > 0, err
}

func (a *advancing) emit(p *pane, f *firing) error {
	for a.firings.unfinished = f; a.contents.more(p, f); a.room-- {
		if a.room == 0 {
			return nil
		}
		// Reading a large join must not fill the cache.
		if err := a.store.Begin(0); err != nil {
			return err
		}
		result, err := a.contents.next(a.result[:0], p, f)
		if err != nil {
			return err
		}
		a.result = result
		if err := a.out.Emit(f.serial, resultStream, f.at, result); err != nil {
			return err
		}
		f.unsettled++
	}
	if a.firings.unfinished = nil; f.unsettled == 0 {
		return a.conclude(f)
	}
	return nil
}

// conclude notes that all of a firing's results have settled.
func (a *advancing) conclude(f *firing) error {
	a.firings.end(f)
	p, err := a.step([]byte(f.paneID))
	if err != nil || !p.stored { // A session may have been merged into another.
		return err
	}
	p.sent = f.taken
	return a.rest(p, true)
}

// rest forgets a window that can change no more, and otherwise sets its timer.
func (a *advancing) rest(p *pane, changed bool) error {
	due := a.dueTime(p)
	if !p.hasNews() && (due <= a.watermark || isFull(p)) {
		return a.forget(p)
	}
	if due != p.timer {
		if err := a.store.setTimer(p, due); err != nil {
			return err
		}
		changed = true
	}
	// At the end of input, a window that has been sent is kept for a later run, and is due no more in this one.
	if p.hasNews() || a.horizon != component.EndOfTime {
		a.store.timers.expect(p)
	}
	if !changed {
		return nil
	}
	return a.store.save(p)
}

// longAgo moves the timer of a full window by count, which waits for no watermark, before every real time.
const longAgo = component.NoTime / 2

// dueTime is when a window is to fire or, if it has nothing new, to be forgotten.
func (b *bolt) dueTime(p *pane) int64 {
	_, letter, _, _ := parseID(p.id)
	switch {
	case letter == countLetter && !isFull(p):
		return component.EndOfTime
	case letter == countLetter:
		return longAgo + p.end
	case p.hasNews():
		return p.end
	}
	return p.end + b.lateness
}

// forget goes by the window's own shape, which an upgrade may have changed since.
// It may be cut short at any step, so it first stores that nothing is left to add or emit.
func (a *advancing) forget(p *pane) error {
	_, letter, _, _ := parseID(p.id)
	err := a.store.save(p)
	if err == nil && letter != countLetter {
		err = a.store.closeUpTo(groupOf(p.id), p.end)
	}
	if err == nil {
		err = a.store.dropKept(p)
	}
	switch {
	case err != nil:
	case letter == sessionLetter:
		err = a.store.unlistAll(p)
	case letter == countLetter:
		err = a.store.uncount(p)
	}
	if err != nil {
		return err
	}
	return a.store.remove(p)
}
