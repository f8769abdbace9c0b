package engine

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// keeper ties a task's state to its acks: one leaves only when all that was
// written before it is durable. It is the bolt's component.State.
type keeper struct {
	TaskState
	task *boltTask
	// acks are those since the last flush, and mark what may go downstream once the state is durable.
	acks []edge
	mark mark
	// lastSeal is when changes were last handed to a checkpoint.
	lastSeal time.Time
	// reminder wakes an executor that is gathering, and may get no more input.
	reminder *time.Timer

	// mu guards what the checkpoint's goroutine and the renewal of trees see too.
	mu sync.Mutex
	// waiting acks are for the next checkpoint, and sealed ones for that under way, if busy.
	waiting, sealed []edge
	busy            bool
	// released is used by the checkpoint's goroutine alone.
	released *reports
}

// groupsOf is the key groups that a fields grouping gives one of a bolt's tasks.
func groupsOf(task, tasks int) (from, to int) {
	return (task*tuple.KeyGroups + tasks - 1) / tasks, ((task+1)*tuple.KeyGroups + tasks - 1) / tasks
}

// KeyGroups is some of a bolt's, from one up to but not including another.
type KeyGroups struct {
	Bolt     string
	From, To int
}

// StateOf lists the key groups of each task with state that a worker runs, in the order of bolts' names and of groups.
func StateOf(t *topology.Topology, descriptions map[string]component.Description, worker int) (tasks []KeyGroups) {
	for _, n := range place(t).nodes {
		for _, e := range n.executors {
			for task := e.first; task < e.end && e.worker == worker && descriptions[n.Name].Stateful; task++ {
				from, to := groupsOf(task, n.Tasks)
				tasks = append(tasks, KeyGroups{n.Name, from, to})
			}
		}
	}
	slices.SortStableFunc(tasks, func(a, b KeyGroups) int { return strings.Compare(a.Bolt, b.Bolt) })
	return tasks
}

func newKeeper(t *boltTask) *keeper {
	from, to := groupsOf(t.index, t.node.Tasks)
	return &keeper{TaskState: t.worker.openState(t.node.Name, from, to), task: t, mark: unknown, released: newReports(t.worker)}
}

func (k *keeper) Begin(id component.ID) error {
	if k.TryBegin(id) {
		return nil
	}
	if err := k.commit(); err != nil {
		return err
	}
	return k.TaskState.Begin(id)
}

func (k *keeper) ack(root, edges uint64) {
	if last := len(k.acks) - 1; last >= 0 && k.acks[last].root == root {
		k.acks[last].id ^= edges
	} else {
		k.acks = append(k.acks, edge{root, edges})
	}
}

// flush lets acks go if no write is outstanding, and otherwise leaves them for the next checkpoint.
func (k *keeper) flush() {
	if len(k.acks) == 0 {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case k.Changed():
		k.waiting = append(k.waiting, k.acks...)
	case k.busy:
		k.sealed = append(k.sealed, k.acks...)
	default:
		for _, a := range k.acks {
			k.task.executor.reports.ack(a.root, a.id)
		}
	}
	k.acks = k.acks[:0]
}

// endCall makes a call's writes final, or if it failed those that an ack rests on.
func (k *keeper) endCall(failure error) error {
	if k == nil {
		return nil
	}
	if failure != nil {
		k.Rollback()
	}
	return k.commit()
}

// commit waits for the results that the writes may have replaced, such as a total
// that was emitted and then deleted, and for a checkpoint if memory needs one.
func (k *keeper) commit() error {
	t := k.task
	if t.rooting != anchoring && k.Uncommitted() {
		if err := t.Flush(); err != nil {
			return err
		}
		if err := t.source.settleAll(time.Time{}); err != nil {
			return err
		}
	}
	if err := k.Commit(); err != nil {
		return err
	}
	for k.flush(); !k.gathering() && !k.seal() && k.Overdue(); {
		if err := t.worker.wait(t.source.changed, forever); err != nil {
			return err
		}
	}
	return nil
}

// backlogIntervals is how many checkpoint intervals a task may gather its changes for, while the worker has a backlog.
const backlogIntervals = 10

// gathering says that the checkpoint can wait, since the worker is behind and the spouts have room. A key
// that is written again meanwhile is stored once, which leaves more time for the backlog.
func (k *keeper) gathering() bool {
	t := k.task
	interval := t.worker.topology.CheckpointInterval
	if !k.Changed() || k.Overdue() || time.Since(k.lastSeal) >= backlogIntervals*interval || k.holdsHalfOfPending() {
		return false
	}
	if t.executor.inbox.hasQueued() {
		return true
	}
	if !t.worker.congestion.within(interval / 2) {
		return false
	}
	if k.reminder == nil {
		k.reminder = time.AfterFunc(interval/2, t.executor.inbox.ready.raise)
	}
	k.reminder.Reset(interval / 2)
	return true
}

func (k *keeper) holdsHalfOfPending() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return 2*len(k.waiting) >= k.task.worker.topology.MaxPending
}

// seal starts a checkpoint if one is needed and none is under way. It reports
// whether every write is durable already. Nothing may be uncommitted.
func (k *keeper) seal() (durable bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case k.busy:
		return false
	case !k.Changed():
		k.task.publishMark(k.mark)
		return true
	}
	k.busy, k.sealed, k.waiting = true, k.waiting, k.sealed
	mark := k.mark
	k.lastSeal = time.Now()
	k.Checkpoint(func() { k.release(mark) })
	return false
}

func (k *keeper) release(mark mark) {
	k.mu.Lock()
	for _, a := range k.sealed {
		k.released.ack(a.root, a.id)
	}
	k.sealed, k.busy = k.sealed[:0], false
	k.task.publishMark(mark)
	k.mu.Unlock()
	k.released.flush()
	k.task.source.changed.raise()
}

func (k *keeper) awaitDurable() error {
	for k != nil && !k.seal() {
		if err := k.task.worker.wait(k.task.source.changed, forever); err != nil {
			return err
		}
	}
	return nil
}

func (k *keeper) eachRoot(visit func(root uint64)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, acks := range [][]edge{k.waiting, k.sealed} {
		for _, a := range acks {
			visit(a.root)
		}
	}
}
