package advise

import (
	"fmt"
	"strings"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/topology"
)

// oneTask is a global grouping, under which every tuple has the same key.
func (s *study) oneTask(p *part) *api.Advice {
	index, grouping := p.mainInput()
	if grouping != topology.Global || p.sharesOutput() {
		return nil
	}
	return &api.Advice{
		Kind: api.BottleneckHotKey, Component: p.Name, Summary: p.label() + " is the bottleneck: a global grouping gives all of its input to one task.",
		Evidence: s.slowEvidence(p, fmt.Sprintf("its input from %s has the grouping global", p.Inputs[index].From)),
		Remedy:   noMoreExecutors + ". Group by fields, or reduce the tuples in a parallel bolt before it.",
	}
}

func (s *study) hotKey(p *part) *api.Advice {
	index, grouping := p.mainInput()
	if grouping != topology.Fields && grouping != topology.PartialKey {
		return nil
	}
	// A key stays on one executor, so spreading the others gains 1/share at the very most.
	const dominant, skewing = 0.6, 0.35
	key, others := p.hottestKey(), p.othersCapacity()
	if skewed := len(p.Executors) > 1 && others < mostly*p.Capacity; key.Share < skewing || key.Share < dominant && !skewed {
		return nil
	}
	evidence := []string{fmt.Sprintf("%s of that executor's work is for %s = %s", percent(key.Share), strings.Join(p.Inputs[index].Fields, ", "), key.Key)}
	if len(p.Executors) > 1 {
		evidence = append(evidence, fmt.Sprintf("its other executors are busy %s of the time, on average", percent(others)))
	}
	advice := &api.Advice{
		Kind: api.BottleneckHotKey, Component: p.Name, Summary: p.label() + " is the bottleneck: one hot key keeps an executor busy.",
		Evidence: s.slowEvidence(p, evidence...),
		Remedy:   noMoreExecutors + ". Add a field to the key, or reduce the key's tuples in a parallel bolt before it.",
	}
	if grouping == topology.Fields && !s.isWindowed(p) {
		advice.Remedy += " Or, only if it keeps nothing by key, let two tasks share each key with the grouping partial-key."
		sets := []string{fmt.Sprintf("%sinputs[%d].grouping=%s", setPath(p), index, topology.PartialKey)}
		if len(p.Executors) == 1 {
			sets = append(sets, parallelismSets(p, 2)...)
		}
		s.restartWith(advice, sets...)
	}
	return advice
}

// hottestKey has its share of the busiest executor's time.
func (p *part) hottestKey() (key measure.HotKey) {
	for _, t := range p.Tasks {
		if share := t.HotKey.Share * t.Recent.Busy / max(p.hardest.Recent.Busy, 1e-9); t.Executor == p.hardest.Executor && share > key.Share {
			key = measure.HotKey{Key: t.HotKey.Key, Share: share}
		}
	}
	return key
}

// othersCapacity is the mean of all its executors but the busiest.
func (p *part) othersCapacity() (mean float64) {
	for _, e := range p.Executors {
		if e.Executor != p.hardest.Executor {
			mean += e.Capacity / float64(len(p.Executors)-1)
		}
	}
	return mean
}

// isWindowed reports whether p is a window or has one, and so needs all of a key's tuples in one task.
func (s *study) isWindowed(p *part) bool {
	for _, other := range s.parts {
		if other.owner() == p.owner() && other.Uses == "window" {
			return true
		}
	}
	return false
}
