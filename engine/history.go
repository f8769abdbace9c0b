package engine

import (
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

// history is what has gone wrong with a message, which decides what happens to it next.
type history struct {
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
}

const (
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 10 * time.Second
	// strikes is how often something must happen to a message before it is
	// taken for more than chance.
	strikes = 3
	// Suspects of different tasks may meet, so each waits a random part of this.
	suspectJitter = 250 * time.Millisecond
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

func (h *history) backoff() time.Duration {
	if h.failures == 1 && h.last.cause == component.Lost {
		return 0
	}
	return min(firstBackoff<<min(h.failures-1, 16), maxBackoff)
}
