package engine

import (
	"fmt"

	"github.com/shamal-stream/shamal/internal/component"
)

// layOut makes this worker's shards, executors and tasks.
func (w *Worker) layOut() error {
	workers := w.topology.Workers
	// A ledger is on its root's worker, so each worker needs a shard whatever ackers says.
	for range max(1, (w.topology.Ackers+workers-1-w.index)/workers) {
		w.shards = append(w.shards, &shard{})
	}
	for _, t := range w.plan.tasks {
		w.ledgerOf = append(w.ledgerOf, t.worker)
	}
	l := layout{worker: w}
	for _, n := range w.plan.nodes {
		l.names = &metricNames{known: map[string]bool{}}
		for _, e := range n.executors {
			switch {
			case e.worker != w.index:
			case n.Spout && n.definition.OpenSpout != nil:
				l.addSpoutExecutor(n, e)
			case !n.Spout && n.definition.OpenBolt != nil:
				l.addBoltExecutor(n, e)
			default:
				return fmt.Errorf("%s is not defined as one", n)
			}
		}
	}
	return l.err
}

type layout struct {
	worker *Worker
	names  *metricNames
	// sources counts those made so far, which take the shards in turn.
	sources int
	err     error
}

func (l *layout) addSpoutExecutor(n *node, placed placedExecutor) {
	e := &spoutExecutor{worker: l.worker, node: n, wake: newSignal()}
	for index := placed.first; index < placed.end; index++ {
		t := &spoutTask{}
		l.initTask(&t.task, n, index, e.wake)
		e.tasks = append(e.tasks, t)
	}
	l.worker.spoutExecutors = append(l.worker.spoutExecutors, e)
}

func (l *layout) addBoltExecutor(n *node, placed placedExecutor) {
	w := l.worker
	window := w.budget.window
	if n.definition.Bulk {
		window = w.budget.bulkWindow
	}
	e := &boltExecutor{worker: w, node: n, inbox: newInbox(n.firstTask+placed.first, placed.end-placed.first, window)}
	for index := placed.first; index < placed.end; index++ {
		t := &boltTask{executor: e, watermark: unknown, latestTime: component.NoTime}
		if l.initTask(&t.task, n, index, e.inbox.ready); n.definition.Stateful {
			t.state = newKeeper(t)
		}
		w.inboxes[n.firstTask+index] = e.inbox
		e.tasks = append(e.tasks, t)
	}
	w.boltExecutors = append(w.boltExecutors, e)
}

func (l *layout) initTask(t *task, n *node, index int, changed signal) {
	w := l.worker
	shard := l.sources % len(w.shards)
	l.sources++
	saved, err := parsePosition(w.positions.Load(n.Name, index))
	if err != nil {
		l.err = fmt.Errorf("task %d of %s: %w", index, n, err)
	}
	saved.afterDeath()
	t.worker, t.node, t.index, t.stage = w, n, index, saved.stage
	t.metrics, t.meter.inputs, t.meter.watermark = newMetrics(l.names), make([]int64, len(n.Inputs)), component.NoTime
	t.source = &source{
		worker: w, shard: w.shards[shard], node: n, index: index, saved: saved, closed: saved.stage == ended,
		changed: changed, replayDue: newSignal(), lettersDue: newSignal(),
	}
	if n.Spout && n.timed {
		t.source.clock = &clock{settled: latest{saved.latest, saved.latest}, floor: component.NoTime, unsent: component.EndOfTime}
	}
	w.shards[shard].sources = append(w.shards[shard].sources, t.source)
	w.sources[n.firstTask+index] = t.source
	w.ledgerOf[n.firstTask+index] = w.topology.Workers + shard
}
