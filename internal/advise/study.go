package advise

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/shamal-stream/shamal/internal/api"
)

// Shares of the time.
const (
	saturated  = 0.8
	mostly     = 0.5
	noticeable = 0.15
)

// study is a topology's figures, as shares of the recent time.
type study struct {
	api.Metrics
	room Room
	// parts has each after all of its inputs.
	parts []*part
}

// part is a component.
type part struct {
	*api.ComponentMetrics
	// hardest is its busiest executor.
	hardest api.ExecutorMetrics
	// blocked and capped are those of the executor, or the task, that had most.
	blocked, capped float64
	// index is its place in parts. feeders has a bit there for each component upstream of it, near and far.
	index   int
	feeders big.Int
}

func newStudy(m api.Metrics, room Room) *study {
	s, byName := &study{Metrics: m, room: room}, map[string]*part{}
	for i := range m.Components {
		p := &part{ComponentMetrics: &m.Components[i], index: i}
		for _, e := range p.Executors {
			if p.blocked = max(p.blocked, s.share(e.Recent.Blocked)); e.Capacity > p.hardest.Capacity {
				p.hardest = e
			}
		}
		for _, t := range p.Tasks {
			p.capped = max(p.capped, s.share(t.Recent.Capped))
		}
		for _, in := range p.Inputs {
			if from := byName[in.From]; from != nil {
				p.feeders.Or(&p.feeders, &from.feeders).SetBit(&p.feeders, from.index, 1)
			}
		}
		s.parts, byName[p.Name] = append(s.parts, p), p
	}
	return s
}

func (s *study) share(seconds float64) float64 { return min(seconds/max(s.Seconds, 1e-3), 1) }

func (p *part) isSpout() bool { return p.Kind == "spout" }

// feeds reports whether p is upstream of other.
func (p *part) feeds(other *part) bool { return other.feeders.Bit(p.index) == 1 }

// owner is the name under which the file has it.
func (p *part) owner() string { return cmp.Or(p.WindowOf, p.Name) }

// label starts a sentence.
func (p *part) label() string {
	switch {
	case p.isSpout():
		return fmt.Sprintf("Spout %q", p.Name)
	case p.WindowOf != "":
		return fmt.Sprintf("The window of bolt %q", p.WindowOf)
	}
	return fmt.Sprintf("Bolt %q", p.Name)
}

// held is the share of time in which it could not emit.
func (p *part) held() float64 { return min(p.blocked+p.capped, 1) }

// Built-ins report no waiting. These spend their calls on a server, or on one output that their tasks share.
var (
	usesServer = []string{"kafka", "nats", "postgres", "http"}
	usesOutput = []string{"file", "stdout"}
)

func (p *part) sharesOutput() bool { return !p.isSpout() && slices.Contains(usesOutput, p.Uses) }

func (p *part) waitsUnseen() bool { return slices.Contains(usesServer, p.Uses) || p.sharesOutput() }

// waits reports whether its busy time is more waiting than computing.
func (p *part) waits() bool { return p.waitsUnseen() || p.Recent.Waiting > mostly*p.Recent.Busy }

// busiest is nil if none is eligible. Of equals it takes the furthest downstream.
func (s *study) busiest(eligible func(*part) bool) (found *part) {
	for _, p := range s.parts {
		if eligible(p) && (found == nil || p.Capacity >= found.Capacity) {
			found = p
		}
	}
	return found
}

// mostHeld is the feeder of p that was held back for longest, or nil if it has none.
func (s *study) mostHeld(p *part) (found *part) {
	for _, from := range s.parts {
		if from.feeds(p) && (found == nil || from.held() > found.held()) {
			found = from
		}
	}
	return found
}

// isCalm reports whether nothing is held back to speak of.
func (s *study) isCalm() bool {
	return !slices.ContainsFunc(s.parts, func(p *part) bool { return p.held() >= noticeable })
}

// completed counts the recent messages whose trees were acked.
func (s *study) completed() (messages int64) {
	for _, p := range s.parts {
		if p.isSpout() {
			messages += p.Recent.Acked
		}
	}
	return messages
}

func (s *study) busyText(p *part) string {
	verb, count := "executes", p.Recent.Executed
	if p.isSpout() {
		verb, count = "emits", p.Recent.Emitted
	}
	who := "its one executor is"
	if len(p.Executors) > 1 {
		who = fmt.Sprintf("the busiest of its %d executors is", len(p.Executors))
	}
	return fmt.Sprintf("%s %s %s tuples a second, and %s busy %s of the time", p.Name, verb, s.rate(count), who, percent(p.Capacity))
}

func (s *study) busiestText() string {
	p := s.busiest(func(p *part) bool { return !p.isSpout() })
	if p == nil {
		return "it has no bolt"
	}
	return fmt.Sprintf("the busiest bolt, %s, is busy %s of the time", p.Name, percent(p.Capacity))
}

func (p *part) heldText() string {
	if p.capped > p.blocked {
		return fmt.Sprintf("%s is at max_pending %s of the time", p.Name, percent(p.capped))
	}
	return fmt.Sprintf("%s is under back-pressure %s of the time", p.Name, percent(p.blocked))
}

func (s *study) rate(count int64) string {
	rate := float64(count) / s.Seconds
	if rate < 10 {
		return fmt.Sprintf("%.2g", rate)
	}
	return humanize.Comma(int64(math.Round(rate)))
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// duration has about three digits.
func duration(seconds float64) string {
	d, unit := time.Duration(min(seconds, 1e9)*float64(time.Second)), time.Nanosecond
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit).String()
}
