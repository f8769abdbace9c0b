package advise

import (
	"fmt"
	"math"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
)

// A bolt grows above saturated and shrinks below idle, to a size at which it is
// comfortable. The gaps between the three are what keeps it from flapping.
const (
	idle        = 0.3
	comfortable = 0.5
)

// Scaler decides the steps of autoscaling for one run of a topology, from one look at it after another.
// The zero value is ready.
type Scaler struct {
	// lulls has the bolts that have been idle at every look for a while.
	lulls map[string]lull
}

type lull struct {
	since time.Time
	// peak is the greatest capacity in it.
	peak float64
}

// Step is a change of one bolt's executors.
type Step struct {
	Bolt     string
	From, To int
	Why      string
}

// Next takes a look, and returns the step that is due, if any. changed is when the topology last changed.
func (sc *Scaler) Next(m api.Metrics, room Room, changed, now time.Time) (step Step, due bool) {
	s := newStudy(m, room)
	if s.unmeasured() != nil {
		sc.Forget()
		return Step{}, false
	}
	advice, earlier := For(m, room), sc.lulls
	// While anything holds the flow up, an idle bolt may only be waiting for it.
	flowing := advice.Kind == api.BottleneckNone && advice.Component == "" && s.isCalm()
	sc.lulls = map[string]lull{}
	// A bolt is as busy as its window.
	capacities := map[string]float64{}
	for _, p := range s.parts {
		capacities[p.owner()] = max(capacities[p.owner()], p.Capacity)
	}
	for _, p := range s.parts {
		if p.Autoscale == nil {
			continue
		}
		capacity := capacities[p.Name]
		quiet, known := earlier[p.Name]
		if !known || !flowing || capacity >= idle {
			quiet = lull{since: now}
		}
		if quiet.peak = max(quiet.peak, capacity); flowing && capacity < idle {
			sc.lulls[p.Name] = quiet
		}
		cooldown := time.Duration(p.Autoscale.Cooldown * float64(time.Second))
		if due || now.Sub(changed) < cooldown {
			continue
		}
		step = Step{Bolt: p.Name, From: len(p.Executors), To: len(p.Executors), Why: "it is outside its bounds"}
		// Another worker is a claim on the tenant's quota, and so is left to its user.
		switch order := advice.Rebalance; {
		case order != nil && order.Workers == 0 && order.Parallelism[p.Name] > 0 && capacity >= saturated:
			step.To, step.Why = order.Parallelism[p.Name], fmt.Sprintf("it is the bottleneck (%s), and busy %s of the time", advice.Kind, percent(capacity))
		case now.Sub(quiet.since) >= cooldown:
			// Halving at most allows for work that does not spread evenly.
			step.To = max(int(math.Ceil(float64(step.From)*quiet.peak/comfortable)), (step.From+1)/2)
			step.Why = fmt.Sprintf("it has been busy at most %s of the time for %s", percent(quiet.peak), now.Sub(quiet.since).Round(time.Second))
		}
		step.To = min(max(step.To, p.Autoscale.Min), p.Autoscale.Max)
		due = step.To != step.From
	}
	return step, due
}

// Forget is for a look that failed, since a bolt may have been busy then.
func (sc *Scaler) Forget() { sc.lulls = nil }
