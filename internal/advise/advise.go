// Package advise names a topology's bottleneck from its figures, says what lifts it,
// and decides when to autoscale. It does no I/O and reads no clock.
package advise

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/internal/api"
)

// Room is what a topology could grow into. The zero value is a cluster of which nothing is known.
type Room struct {
	// Machines are those that take workers. Under shamal run there is one, whose name is empty.
	Machines []Machine
	// CPUQuota is the tenant's cores, or 0 for no limit. CPUElsewhere is what its other topologies use of them.
	CPUQuota, CPUElsewhere float64
	// WorkersAtQuota says that the tenant may not start another worker.
	WorkersAtQuota bool
	// WorkerMemory is the topology's cap, or 0 if that is not known.
	WorkerMemory int64
	// ForOperator lets the advice show what a tenant may not know: others' load, and machines that it is not on.
	ForOperator bool
	// Tenant is empty unless a command has to name it, as the operator's must.
	Tenant string
	// Local says that this is shamal run, where a change is a --set.
	Local bool
	// File and Set are what it was started with, rebalances included, for a command that starts it again.
	File string
	Set  []string
}

// Machine is a supervisor's machine.
type Machine struct {
	Name  string // as in api.WorkerMetrics
	Cores float64
	// Elsewhere is the cores that other topologies use. This one's are in its figures.
	Elsewhere float64
}

// leastSeconds is the shortest span whose figures are believed.
const leastSeconds = 3

const noMoreExecutors = "More executors will not help"

// For names the bottleneck of the topology that m measures.
func For(m api.Metrics, room Room) api.Advice {
	s := newStudy(m, room)
	// An earlier cause would also show as a later one: a slow bolt, for one, holds its spout at max_pending.
	for _, cause := range []func() *api.Advice{
		s.unmeasured, s.failing, s.contendedAckers, s.slowBolt, s.slowSpout, s.spentCores, s.slowLinks, s.fullWindow,
	} {
		if advice := cause(); advice != nil {
			advice.Evidence = append([]string{}, advice.Evidence...)
			return *advice
		}
	}
	return s.keepsUp()
}

func (s *study) unmeasured() *api.Advice {
	advice := &api.Advice{Kind: api.BottleneckNone}
	// Its tasks would pass for idle.
	silent := slices.IndexFunc(s.Workers, func(w api.WorkerMetrics) bool { return w.Cores == 0 })
	switch {
	case s.Ended:
		advice.Summary = "It has no workers now, so there is nothing to measure."
	case len(s.Unreachable) > 0:
		advice.Summary = "It cannot be judged, since some of its figures are missing."
		advice.Evidence = []string{"no answer from " + strings.Join(s.Unreachable, ", ")}
	case s.Seconds < leastSeconds:
		advice.Summary, advice.Remedy = "It is too early to say.", "Ask again when it has run for ten seconds."
	case silent >= 0:
		advice.Summary, advice.Remedy = "It cannot be judged, since some of its figures are missing.", "Ask again when every worker has started."
		advice.Evidence = []string{fmt.Sprintf("worker %d has given none", silent)}
	default:
		return nil
	}
	return advice
}

// failing comes first, since messages that wait for a replay fill max_pending, and failed calls are busy time.
func (s *study) failing() *api.Advice {
	var worst *part
	for _, p := range s.parts {
		if failed := p.Recent.Failed.Total(); !p.isSpout() && failed > p.Recent.Acked && (worst == nil || failed > worst.Recent.Failed.Total()) {
			worst = p
		}
	}
	// A bolt on a side stream may fail all of its few tuples, and hold nothing up.
	if worst == nil || worst.Recent.Failed.Total()*10 < s.completed() {
		return nil
	}
	failed := worst.Recent.Failed
	advice := &api.Advice{
		Kind: api.BottleneckNone, Component: worst.Name, Summary: worst.label() + " fails most of its tuples.",
		Evidence: []string{fmt.Sprintf("%s failed %d tuples and acked %d in %.0f s", worst.Name, failed.Total(), worst.Recent.Acked, s.Seconds)},
		Remedy:   noMoreExecutors + ". " + s.whereFailuresAre(),
	}
	if 2*failed.Unavailable > failed.Total() {
		advice.Kind, advice.Summary = api.BottleneckIO, worst.label()+" waits for something that is unavailable."
	}
	return advice
}

func (s *study) whereFailuresAre() string {
	if s.room.Local {
		return "The log says why it fails."
	}
	return fmt.Sprintf("`%s` says why it fails.", s.shellLine([]string{"shamal", "trace", s.Name, "--failed"}))
}

// slowSpout is a spout that is never held back, and never rests.
func (s *study) slowSpout() *api.Advice {
	p := s.busiest(func(p *part) bool {
		return p.isSpout() && p.Capacity >= saturated && p.Recent.Emitted > 0 && !p.waits()
	})
	if p == nil {
		return nil
	}
	advice := s.onCPU(p)
	if advice.Kind == api.BottleneckCPU && advice.Command == "" && len(p.Tasks) == len(p.Executors) {
		advice.Remedy = "Make it do less, or give it more tasks if its source can be shared out. " +
			"Its cursors belong to its tasks, so changing their number means starting from nothing."
	}
	return advice
}

// slowLinks is back-pressure from another worker that no bolt accounts for.
func (s *study) slowLinks() *api.Advice {
	var last *part
	for _, p := range s.parts {
		if p.blocked >= mostly {
			last = p
		}
	}
	if last == nil || len(s.Workers) < 2 {
		return nil
	}
	return &api.Advice{
		Kind: api.BottleneckIO, Component: last.Name, Summary: last.label() + " waits to send, though no bolt that reads it is busy.",
		Evidence: []string{last.heldText(), s.busiestText()},
		Remedy:   noMoreExecutors + ". Send less between workers: use smaller tuples, the grouping local-or-shuffle, or fewer workers.",
	}
}

func (s *study) keepsUp() api.Advice {
	advice := api.Advice{Kind: api.BottleneckNone, Summary: "It is idle: its spouts have emitted nothing of late.", Evidence: []string{}}
	for _, p := range s.parts {
		if p.isSpout() && p.Recent.Emitted > 0 {
			advice.Summary, advice.Remedy = "It keeps up with its input, so the source is the limit.", noMoreExecutors+"."
			advice.Evidence = append(advice.Evidence, fmt.Sprintf("%s emits %s messages a second, and is held back %s of the time",
				p.Name, s.rate(p.Recent.Emitted), percent(p.held())))
		}
	}
	if !s.isCalm() {
		advice.Summary, advice.Remedy = "It is held back at times, but by no one part.", "Ask again under a steady load."
	}
	if advice.Remedy != "" {
		advice.Evidence = append(advice.Evidence, s.busiestText())
	}
	return advice
}
