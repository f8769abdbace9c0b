package advise

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shamal-stream/shamal/internal/api"
)

// The bounds of the file's keys.
const (
	mostPending = 1 << 24
	mostAckers  = 1024
)

// fullWindow is a source that waits at max_pending while no bolt is busy.
func (s *study) fullWindow() *api.Advice {
	var p *part
	for _, other := range s.parts {
		if other.capped >= mostly && (p == nil || other.capped > p.capped) {
			p = other
		}
	}
	if p == nil {
		return nil
	}
	advice := s.atMaxPending(p)
	if holder := s.slowestToAck(p); holder != nil {
		advice.Evidence = append(advice.Evidence, fmt.Sprintf("%s holds a tuple for longest: %s", holder.Name, duration(holder.Recent.Process.Mean())))
	}
	advice.Evidence = append(advice.Evidence, s.busiestText())
	// The time that messages took is how many were pending, on average.
	pending := max(float64(p.Levels.Pending), p.Recent.Complete.Seconds/s.Seconds)
	switch {
	case p.Recent.Complete.Count() == 0:
		advice.Summary = p.label() + " is at max_pending, and none of its messages has completed of late."
		advice.Remedy = noMoreExecutors + ". A bolt holds tuples without acking them. If it gathers more than max_pending before it acks, raise that."
	case pending < mostly*float64(s.MaxPending)*p.capped:
		advice.Summary = p.label() + " is held back by the memory for pending messages."
		advice.Evidence = append(advice.Evidence, fmt.Sprintf("only about %.0f messages are pending", pending))
		advice.Remedy = noMoreExecutors + ". Raise worker_memory, of which an eighth is for pending messages, or send smaller ones."
	case s.MaxPending >= mostPending:
		advice.Remedy = noMoreExecutors + ", and max_pending is at its most. Have the bolts ack sooner."
	default:
		advice.Remedy = fmt.Sprintf("%s. Raise max_pending to %d.", noMoreExecutors, s.widerWindow())
		s.restartWith(advice, fmt.Sprint("max_pending=", s.widerWindow()))
	}
	return advice
}

func (s *study) widerWindow() int {
	const factor, least = 8, 64
	return min(max(factor*s.MaxPending, least), mostPending)
}

func (s *study) atMaxPending(p *part) *api.Advice {
	evidence := []string{fmt.Sprintf("%s is at max_pending (%d for each task) %s of the time", p.Name, s.MaxPending, percent(p.capped))}
	if complete := p.Recent.Complete; complete.Count() > 0 {
		evidence = append(evidence, fmt.Sprintf("%s messages complete a second, each after %s", s.rate(complete.Count()), duration(complete.Mean())))
	}
	return &api.Advice{Kind: api.BottleneckMaxPending, Component: p.Name, Summary: p.label() + " is held back by max_pending.", Evidence: evidence}
}

func (s *study) slowestToAck(source *part) (found *part) {
	for _, p := range s.parts {
		if source.feeds(p) && p.Recent.Process.Count() > 0 && (found == nil || p.Recent.Process.Mean() > found.Recent.Process.Mean()) {
			found = p
		}
	}
	return found
}

// narrowWindow is a busy bolt for which so few tuples can be pending that new executors would get none.
func (s *study) narrowWindow(p *part) *api.Advice {
	from := s.mostHeld(p)
	if from.capped < mostly || from.Recent.Acked == 0 || p.sharesOutput() {
		return nil
	}
	tuples := 0.0
	for _, source := range s.parts {
		if source.feeds(p) && source.isSpout() {
			tuples += float64(s.MaxPending * len(source.Tasks))
		}
	}
	tuples *= max(1, float64(p.Recent.Executed)/float64(from.Recent.Acked))
	if tuples >= float64(2*len(p.Executors)) {
		return nil
	}
	advice := s.atMaxPending(from)
	advice.Evidence = append(advice.Evidence, s.busyText(p))
	advice.Remedy = fmt.Sprintf("Raise max_pending to %d, and then ask again: until then, more executors of %s would have no tuples.", s.widerWindow(), p.owner())
	s.restartWith(advice, fmt.Sprint("max_pending=", s.widerWindow()))
	return advice
}

// contendedAckers is a worker whose executors spend much of their time queueing for a ledger.
func (s *study) contendedAckers() *api.Advice {
	if s.Ackers == 0 || len(s.Workers) == 0 {
		return nil
	}
	const share = 0.3
	w := slices.MaxFunc(s.Workers, func(a, b api.WorkerMetrics) int { return cmp.Compare(a.RecentAckerWait, b.RecentAckerWait) })
	// Without a core to spare, whoever has the ledger is waiting for one.
	if w.RecentAckerWait < share*max(1, w.RecentCores) || s.spareCores(w.Machine) < usefulCore || s.used(w.Machine) < starved*s.demand(w.Machine) {
		return nil
	}
	sources := 0
	for _, p := range s.parts {
		for _, t := range p.Tasks {
			if p.isSpout() && t.Worker == w.Index {
				sources++
			}
		}
	}
	advice := &api.Advice{
		Kind: api.BottleneckAckers, Summary: "The ackers are the bottleneck: executors queue to report their acks.",
		Evidence: []string{
			fmt.Sprintf("executors of worker %d wait %.1f s a second for a ledger, and compute for %.1f", w.Index, w.RecentAckerWait, w.RecentCores),
			fmt.Sprintf("ackers is %d, and that worker has %d spout tasks", s.Ackers, sources),
		},
		Remedy: noMoreExecutors + ", nor will more ackers, since each spout task uses one. Give the spouts more tasks, or emit fewer anchored tuples.",
	}
	if ackers := min(sources*len(s.Workers), mostAckers); ackers > max(s.Ackers, len(s.Workers)) {
		advice.Remedy = fmt.Sprintf("%s. Raise ackers to %d, so that each spout task has a ledger of its own.", noMoreExecutors, ackers)
		s.restartWith(advice, fmt.Sprint("ackers=", ackers))
	}
	return advice
}
