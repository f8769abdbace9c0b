package engine

import (
	"math/rand/v2"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/measure"
)

// history is what has gone wrong with a message, which decides what happens to it next.
type history struct {
	// id names the message in traces.
	id   measure.ID
	last failure
	// failures counts failed flights, and attempts those that were its own fault.
	failures, attempts int
	// suspect means that it flies alone, to learn whether it is to blame.
	suspect bool
	// sharedAlone counts shared failures of the flights that it made alone.
	sharedAlone int
	// deaths counts the workers that died under it, and deathsAlone those while it flew alone.
	deaths, deathsAlone int
	lastDeath           uint32
	// settle is set for a dead letter that is being redelivered, and takes its result.
	settle func(error)
}

const (
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 10 * time.Second
	// strikes is how often something must happen to a message before it is
	// taken for more than chance.
	strikes = 3
	// Suspects of different tasks that shared a tuple wait a random part of this, to get apart.
	sharedJitter = 250 * time.Millisecond
	// linksSettle lets this worker see a death that it has only heard of. A suspect
	// sent before that would wait for the link, and then fly out of its turn.
	linksSettle = 100 * time.Millisecond
	// turnsTime is shared out between the tasks whose suspects have had as many deaths.
	turnsTime = time.Second
)

const killsWorkers = "a worker died each time that this message was sent alone"

func (h *history) workerDied(alone bool) {
	h.deaths++
	if alone {
		h.deathsAlone++
	}
	h.suspect = h.suspect || h.deaths >= strikes
}

// record charges a failure, and reports whether the message is to be a dead letter.
func (h *history) record(f failure, alone bool, maxAttempts int) (dead bool) {
	h.last = f
	h.failures++
	if h.deathsAlone >= strikes {
		h.last.reason = killsWorkers
		h.attempts++
		return true
	}
	if f.cause == component.Lost || f.cause == component.Unavailable {
		return false
	}
	if f.shared {
		// Alone means alone among its task's messages. It can still share a tuple
		// with another task's, by chance or because a join always does that.
		h.suspect = true
		if alone {
			h.sharedAlone++
		}
		if h.sharedAlone < strikes {
			return false
		}
	}
	h.attempts++
	return f.cause == component.Reject || h.attempts >= maxAttempts
}

func (h *history) nextFlight(now time.Time) time.Time {
	backoff := min(firstBackoff<<min(h.failures-1, 16), maxBackoff)
	switch {
	case h.last.cause == component.Lost && h.deathsAlone > 0:
		return time.Time{} // It is first in line, and turnAfterDeath spaces it.
	case h.last.cause == component.Lost && h.failures == 1:
		return now
	case h.sharedAlone > 0:
		return now.Add(backoff + rand.N(sharedJitter))
	}
	return now.Add(backoff)
}

// turnAfterDeath is how long after a link's loss or return a suspect may fly.
//
// Tasks test their suspects independently, so an innocent one can queue behind
// another task's culprit and die with it. Those with fewer deaths go first, and
// the order of tasks flips with each death, so it gets ahead before its third.
func (h *history) turnAfterDeath(task, spoutTasks int) time.Duration {
	if h.deathsAlone == 0 {
		return linksSettle
	}
	rank := min(task, spoutTasks)
	if h.deathsAlone%2 == 0 {
		rank = spoutTasks - rank
	}
	return linksSettle + time.Duration(h.deathsAlone-1)*turnsTime + time.Duration(rank)*turnsTime/time.Duration(spoutTasks+1)
}
