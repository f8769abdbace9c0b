package engine

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/shamal-stream/shamal/internal/slack"
)

// boltExecutor runs some of a bolt's tasks on one goroutine, from one inbox.
type boltExecutor struct {
	worker  *Worker
	node    *node
	tasks   []*boltTask
	inbox   *inbox
	emitter *emitter
	reports *reports

	// age counts the periods in which held tuples could have been settled. It
	// stands still while the executor is blocked, which is not the guest's fault.
	age                 uint32
	nextAging, nextTick time.Time
	// newlyHeld are the roots of tuples held from the active batch, and
	// listedRoots how many the inbox has been given.
	newlyHeld   []uint64
	listedRoots int
	// woken says that some task is.
	woken atomic.Bool
}

func (e *boltExecutor) run() error {
	e.emitter, e.reports = newEmitter(e.worker, e.node), newReports(e.worker)
	for _, t := range e.tasks {
		defer t.discard()
	}
	if err := e.eachTask((*boltTask).start); err != nil {
		return err
	}
	e.worker.readiness.executorOpened()
	now := time.Now()
	e.nextAging, e.nextTick = now.Add(e.worker.agingPeriod()), now.Add(e.node.Tick)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for e.worker.pace(e.worker.ctx); e.worker.ctx.Err() == nil; e.worker.pace(e.worker.ctx) {
		if e.node.definition.Stateful || e.woken.Load() && e.woken.Swap(false) {
			if err := e.eachTask((*boltTask).attend); err != nil {
				return err
			}
		}
		if d, ok := e.inbox.take(); ok {
			if ended, err := e.deliver(d); ended || err != nil {
				return err
			}
			continue
		}
		select {
		case <-e.inbox.ready:
		case <-e.worker.ctx.Done():
		case <-timer.C:
			if err := e.keepTime(time.Now()); err != nil {
				return err
			}
			timer.Reset(time.Until(e.nextDuty()))
		}
	}
	return e.worker.ctx.Err()
}

func (e *boltExecutor) deliver(d delivery) (ended bool, err error) {
	switch d.marker {
	case noMarker:
		return false, e.execute(d.batch)
	case timeMarker:
		return false, e.eachTask(func(t *boltTask) error { return t.hearWatermark(d.mark) })
	case drainMarker:
		if err = e.eachTask((*boltTask).drain); err == nil {
			e.worker.markers.executorDrained(e.node)
		}
		return false, err
	default:
		err = e.eachTask(func(t *boltTask) error { return t.endInput(d.marker == finishMarker) })
		e.inbox.replaceHeldRoots(nil)
		return true, err
	}
}

func (e *boltExecutor) eachTask(do func(*boltTask) error) error {
	for _, t := range e.tasks {
		if !t.ended {
			if err := do(t); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *boltExecutor) execute(b *batch) error {
	t := e.tasks[b.task-e.inbox.firstTask]
	if t.ended {
		return fmt.Errorf("%s got tuples after its input had ended", e.node)
	}
	if err := t.execute(b); err != nil {
		return err
	}
	e.inbox.release(b, e.newlyHeld)
	e.listedRoots += len(e.newlyHeld)
	e.newlyHeld = e.newlyHeld[:0]
	if b.peer != localPeer {
		e.worker.links().Release(b.peer, b.task, b.receipt, b.credit)
	}
	b.recycle()
	if e.listedRoots > minStaleRoots && e.listedRoots > 2*e.heldEdges() {
		e.listHeldRoots()
	}
	return nil
}

// The inbox's list keeps the roots of settled tuples until this many have gathered.
const minStaleRoots = 4096

func (e *boltExecutor) heldEdges() (count int) {
	for _, t := range e.tasks {
		count += t.held.edges + len(t.held.call.edges)
	}
	return count
}

func (e *boltExecutor) listHeldRoots() {
	roots := e.newlyHeld[:0]
	for _, t := range e.tasks {
		roots = t.held.appendRoots(roots)
	}
	e.inbox.replaceHeldRoots(roots)
	e.listedRoots, e.newlyHeld = len(roots), roots[:0]
}

func (e *boltExecutor) nextDuty() time.Time {
	if e.node.Tick > 0 && e.nextTick.Before(e.nextAging) {
		return e.nextTick
	}
	return e.nextAging
}

// keepTime gives the ticks and timeouts that are due. It runs between calls.
func (e *boltExecutor) keepTime(now time.Time) error {
	if e.node.Tick > 0 && !now.Before(e.nextTick) {
		if err := e.eachTask((*boltTask).tick); err != nil {
			return err
		}
		// Ticks that were missed are skipped, so that a slow one cannot starve the input.
		e.nextTick = e.nextTick.Add(e.node.Tick)
		if after := time.Now(); e.nextTick.Before(after) {
			e.nextTick = after.Add(e.node.Tick)
		}
	}
	if now.Before(e.nextAging) {
		return nil
	}
	e.age++
	e.nextAging = time.Now().Add(e.worker.agingPeriod())
	if err := e.eachTask((*boltTask).timeOutHeld); err != nil {
		return err
	}
	e.listHeldRoots()
	e.newlyHeld = slack.Shed(e.newlyHeld)
	return e.eachTask((*boltTask).shed)
}
