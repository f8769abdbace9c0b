package advise

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// growth is the most by which one piece of advice multiplies a component's executors.
const growth = 4

// slowBolt is the busy bolt that others wait for. One that is itself held back is
// not busy meanwhile, so back-pressure leads down to its cause.
func (s *study) slowBolt() *api.Advice {
	suspects := slices.DeleteFunc(slices.Clone(s.parts), func(p *part) bool { return !s.holdsUp(p) })
	if len(suspects) == 0 {
		return nil
	}
	// Of several that are busy, tuples wait longest at the one that cannot keep up.
	backlog := func(p *part) float64 { return float64(p.Levels.Queued) / float64(max(p.Recent.Executed, 1)) }
	p := slices.MaxFunc(suspects, func(a, b *part) int {
		return cmp.Or(cmp.Compare(backlog(a), backlog(b)), cmp.Compare(a.Capacity, b.Capacity))
	})
	if p.Recent.Executed == 0 {
		return &api.Advice{
			Kind: api.BottleneckNone, Component: p.Name, Summary: p.label() + " is busy, but has finished no tuple of late.",
			Evidence: s.slowEvidence(p), Remedy: "Its log may say what it is doing. Ask again once tuples flow.",
		}
	}
	for _, cause := range []func(*part) *api.Advice{s.oneTask, s.hotKey, s.narrowWindow} {
		if advice := cause(p); advice != nil {
			return advice
		}
	}
	if p.waits() {
		return s.onIO(p)
	}
	return s.onCPU(p)
}

// holdsUp needs more than a busy bolt: one that pays for each call, as for a sync, is busy at any rate of input.
func (s *study) holdsUp(p *part) bool {
	const nearly, least = 0.7, 0.3
	if p.Capacity < least {
		return false
	}
	from := s.mostHeld(p)
	// The file bolt syncs once for all that is queued, so until its queue is full it is the window that limits it.
	if from == nil || p.Uses == "file" && !s.isBackedUp(p) {
		return false
	}
	if from.held() < noticeable {
		return p.Capacity >= saturated && s.isFallingBehind(p)
	}
	// It is measured against the time in which there was input, which is less than all after a start or in bursts.
	return p.Capacity >= nearly*min(from.held()+from.Capacity, 1)
}

// isBackedUp reports whether anything upstream waits for room in a queue.
func (s *study) isBackedUp(p *part) bool {
	return slices.ContainsFunc(s.parts, func(from *part) bool { return from.feeds(p) && from.blocked >= noticeable })
}

// isFallingBehind sees a backlog of over a second that has yet to hold anything back.
func (s *study) isFallingBehind(p *part) bool {
	for _, from := range s.parts {
		if p.Levels.Queued > 0 && from.feeds(p) && from.isSpout() && float64(from.Levels.Pending) > 1+float64(from.Recent.Acked)/s.Seconds {
			return true
		}
	}
	return false
}

func (s *study) slowEvidence(p *part, more ...string) []string {
	evidence := append([]string{s.busyText(p)}, more...)
	if from := s.mostHeld(p); from != nil && from.held() >= noticeable {
		evidence = append(evidence, from.heldText())
	}
	if p.Levels.Queued > 0 {
		evidence = append(evidence, fmt.Sprintf("%s of tuples wait for it", humanize.IBytes(uint64(p.Levels.Queued))))
	}
	return evidence
}

// mainInput is the one that gave the busiest executor most tuples.
func (p *part) mainInput() (index int, grouping topology.Grouping) {
	if len(p.Inputs) == 0 {
		return 0, ""
	}
	if counts := p.hardest.Recent.Inputs; len(counts) > 0 {
		index = min(slices.Index(counts, slices.Max(counts)), len(p.Inputs)-1)
	}
	return index, topology.Grouping(p.Inputs[index].Grouping)
}

func (s *study) onIO(p *part) *api.Advice {
	how := fmt.Sprintf("%s of that time it sleeps or waits for HTTP", percent(p.Recent.Waiting/max(p.Recent.Busy, 1e-9)))
	if p.waitsUnseen() {
		how = fmt.Sprintf("it is the built-in %s, whose calls wait for their writes", p.Uses)
	}
	advice := &api.Advice{Kind: api.BottleneckIO, Component: p.Name, Summary: p.label() + " is the bottleneck: it waits on I/O.", Evidence: s.slowEvidence(p, how)}
	if p.sharesOutput() {
		advice.Remedy = noMoreExecutors + ", since they share one output. Write less, or to something faster."
		return advice
	}
	s.grow(advice, p, growth*len(p.Executors), 0, "Waiting takes no core, so this helps for as long as what it waits for keeps up.")
	return advice
}

// grow completes advice with up to that many executors, and that many workers unless it is 0.
func (s *study) grow(advice *api.Advice, p *part, executors, workers int, why string) {
	most, limit := s.mostExecutors(p, workers)
	if executors = min(executors, most); executors <= len(p.Executors) {
		advice.Remedy = limit
		return
	}
	advice.Remedy = fmt.Sprintf("Give %s %d executors. %s", p.owner(), executors, why)
	if s.room.Local {
		s.restartWith(advice, parallelismSets(p, executors)...)
	} else {
		s.rebalanceTo(advice, p.owner(), executors, workers)
	}
}

// mostExecutors also says why there cannot be more. Past its tasks, each executor brings a new one.
func (s *study) mostExecutors(p *part, workers int) (most int, limit string) {
	tasks, all, copies, memory := len(p.Tasks), 0, 0, int64(0)
	for _, other := range s.parts {
		if all += len(other.Tasks); other.owner() == p.owner() {
			copies, memory = copies+1, memory+other.Levels.Memory
		}
	}
	most, limit = tasks+(topology.MaxTasks-all)/copies, fmt.Sprintf("A topology may have %d tasks, and it has no more to give. Take some from another component.", topology.MaxTasks)
	lower := func(to int, why string) {
		if to < most {
			most, limit = to, why
		}
	}
	switch _, grouping := p.mainInput(); {
	case p.isSpout():
		lower(tasks, noMoreExecutors+", since each of its tasks has one.")
	case grouping == topology.All:
		lower(tasks, noMoreExecutors+", since the grouping all gives each task every tuple. Use another grouping, or make it do less.")
	case grouping == topology.Direct:
		lower(tasks, noMoreExecutors+" until the sender of its direct input names more tasks.")
	case grouping == topology.Fields:
		lower(tuple.KeyGroups, fmt.Sprintf("%s, since keys fall into %d groups.", noMoreExecutors, tuple.KeyGroups))
	}
	if each := memory / int64(max(tasks, 1)); each > 0 && s.room.WorkerMemory > 0 {
		lower(tasks+int(s.spareMemory(workers)/each), fmt.Sprintf("Raise worker_memory or workers first: each new task takes %s, and its workers are near their %s.",
			humanize.IBytes(uint64(each)), humanize.IBytes(uint64(s.room.WorkerMemory))))
	}
	return most, limit
}

// spareMemory keeps a quarter of each worker's for tuples. New tasks are dealt to all workers, so the fullest decides.
func (s *study) spareMemory(workers int) int64 {
	var fullest int64
	for _, w := range s.Workers {
		fullest = max(fullest, w.Memory)
	}
	usable, now := s.room.WorkerMemory/4*3, len(s.Workers)
	return max(0, usable-fullest)*int64(now) + usable*int64(max(0, workers-now))
}
