package engine

import (
	"bytes"
	"errors"
	"sync/atomic"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

// spoutExecutor serves some of a spout's tasks in turn, on one goroutine.
type spoutExecutor struct {
	worker *Worker
	node   *node
	tasks  []*spoutTask
	wake   signal
}

func (e *spoutExecutor) run() error {
	emitter := newEmitter(e.worker, e.node)
	for _, t := range e.tasks {
		t.launcher = newLauncher(t.source, emitter)
		t.source.start()
		defer t.discard()
		if err := t.open(); err != nil {
			return err
		}
	}
	e.worker.readiness.executorOpened()
	for {
		running, wait := false, forever
		for _, t := range e.tasks {
			if t.ended {
				continue
			}
			idle, err := t.step()
			if err != nil {
				return err
			}
			running, wait = running || !t.ended, min(wait, idle)
		}
		if !running {
			return nil
		}
		if err := e.worker.wait(e.wake, wait); err != nil {
			return err
		}
	}
}

// spoutTask drives one instance of a spout, and is its component.SpoutOutput.
type spoutTask struct {
	task
	launcher *launcher
	spout    component.Spout
	opened   time.Time
	// openCursor is where the instance began, to tell whether it got anywhere.
	openCursor []byte
	active     bool
	exhausted  bool
	draining   bool
	resting    bool
	// restedIn is the last inactive spell in which the task had nothing pending.
	restedIn atomic.Uint64
	// overrunning is when the present call first emitted while inactive.
	overrunning time.Time
	// notBefore is when to call next, and nextFlush when to send a drain.
	notBefore, nextFlush time.Time
	woken                atomic.Bool
	verdicts             []component.Verdict
	read, total          atomic.Int64
}

const (
	// maxRoom bounds a call, so that the first tuples do not wait for the last.
	maxRoom = 1024
	// idleWait keeps a spout that has nothing to say, and names no pause, from spinning.
	idleWait = time.Millisecond
	// A spout with no cursor cannot show progress, so one that lasts this long is believed.
	provenAge = time.Minute
)

var errAbandoned = errors.New("the topology is stopping")

// step does what the task is due, and returns how long it can then be left.
func (t *spoutTask) step() (time.Duration, error) {
	if t.spout == nil && !t.draining {
		if err := t.open(); err != nil || t.ended {
			return 0, err
		}
	}
	verdicts, pending := t.source.takeVerdicts(t.verdicts)
	if t.verdicts = verdicts; len(verdicts) > 0 && t.spout != nil {
		if err := t.spout.Settled(verdicts); err != nil {
			return 0, t.replace(err)
		}
	}
	t.meter.stop(&t.meter.capped)
	switch spell := t.worker.spell.Load(); {
	case t.draining:
		return t.drain(pending)
	case t.exhausted || t.worker.stopping.Load():
		return 0, t.startDraining()
	case isInactive(spell):
		return t.rest(spell, pending)
	case t.resting:
		t.resting, t.notBefore = false, time.Time{}
		t.source.setDraining(false)
	}
	if wait := time.Until(t.notBefore); !t.woken.Swap(false) && wait > 0 {
		return wait, nil
	}
	t.notBefore = time.Time{}
	room := t.launcher.refreshRoom()
	if room == 0 {
		t.meter.start(&t.meter.capped)
		return forever, nil
	}
	// A quarter of the window at a time keeps every step of the pipeline busy.
	return 0, t.next(min(room, max(t.worker.topology.MaxPending/4, 64), maxRoom))
}

func (t *spoutTask) open() (err error) {
	if t.stage == ended {
		t.restIn(everySpell)
		return t.end(nil, true)
	}
	if t.worker.stopping.Load() {
		return t.startDraining()
	}
	if t.worker.replayOnly {
		return nil
	}
	context := t.context()
	t.launcher.instance, context.Cursor = t.source.newInstance()
	context.Timed = t.node.timed && t.node.Time != nil
	context.Wake = func() {
		t.woken.Store(true)
		t.source.changed.raise()
	}
	t.openCursor, t.notBefore = context.Cursor, time.Time{}
	spout, err := openInstance(&t.task, t.node.definition.OpenSpout, context)
	if err == nil {
		t.spout, t.opened = spout, time.Now()
		if partitioned, st := t.source.opened(spout), t.launcher.stamper; st != nil {
			st.partitioned = partitioned
			if len(context.Cursor) > 0 { // What came after it will be read again.
				st.read.all = st.read.atCursor
			}
		}
	}
	return err
}

func (t *spoutTask) next(room int) error {
	if !t.active {
		if err := t.reach(working); err != nil {
			return err
		}
		if err := t.spout.Activate(); err != nil {
			return t.replace(err)
		}
		t.active = true
	}
	t.worker.pace(t.worker.ctx)
	before := t.launcher.taken
	t.overrunning = time.Time{}
	t.launcher.emitter.meter = &t.meter
	t.meter.start(&t.meter.calls)
	pause, err := t.spout.Next(room, t)
	if flushErr := t.launcher.flush(); err == nil {
		err = flushErr
	}
	t.meter.endCall(t.spout)
	if errors.Is(err, errAbandoned) {
		t.discard()
		return t.startDraining()
	}
	if err != nil {
		return t.replace(err)
	}
	if pause.Wait <= 0 && t.launcher.taken == before {
		pause.Wait = idleWait
	}
	if t.exhausted = pause.Exhausted; pause.Wait > 0 {
		t.notBefore = time.Now().Add(pause.Wait)
	}
	return nil
}

// replace drops a broken instance. The next step opens another, unless the task is draining.
func (t *spoutTask) replace(err error) error {
	t.discard()
	_, cursor := t.source.newInstance()
	return t.broke(err, bytes.Equal(cursor, t.openCursor) && time.Since(t.opened) < provenAge)
}

func (t *spoutTask) discard() {
	if t.spout != nil {
		_ = t.spout.Close() // It is broken or abandoned, and that has been reported.
		t.spout, t.active = nil, false
		t.meter.instanceEnded()
	}
}

func (t *spoutTask) startDraining() error {
	t.draining, t.nextFlush = true, time.Time{}
	t.source.close()
	if t.active && !t.exhausted {
		t.active = false
		if err := t.spout.Deactivate(); err != nil {
			return t.replace(err)
		}
	}
	return nil
}

func (t *spoutTask) drain(pending int64) (time.Duration, error) {
	if pending > 0 {
		return t.askToFlush(), nil
	}
	// The end of input fires every window, after which nothing may be read again.
	if t.exhausted && t.node.timed {
		if err := t.source.save(); err != nil || !t.worker.securePositions() {
			return drainPeriod, err
		}
	}
	spout := t.spout
	t.spout = nil
	t.restIn(everySpell)
	return 0, t.end(spout, t.exhausted || t.worker.replayOnly)
}

// askToFlush sends a drain if one is due, and returns the time until the next.
func (t *spoutTask) askToFlush() time.Duration {
	if time.Until(t.nextFlush) <= 0 {
		t.worker.markers.sendDrain(t.node)
		t.nextFlush = time.Now().Add(drainPeriod)
	}
	return time.Until(t.nextFlush)
}

func (t *spoutTask) Emit(m *component.Message) error {
	if err := t.mayEmit(); err != nil {
		return err
	}
	return t.launcher.emit(m)
}

func (t *spoutTask) Reject(bad *component.BadInput) error {
	if err := t.mayEmit(); err != nil {
		return err
	}
	return t.launcher.reject(bad)
}

func (t *spoutTask) mayEmit() error {
	switch {
	case t.worker.abandoning.Load():
		return errAbandoned
	case isInactive(t.worker.spell.Load()):
		return t.holdBack()
	}
	return nil
}

func (t *spoutTask) Flush() error { return t.launcher.flush() }

func (t *spoutTask) Progress(done, total int64) {
	t.read.Store(done)
	t.total.Store(total)
}
