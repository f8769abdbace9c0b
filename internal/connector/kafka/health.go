package kafka

import (
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/grant"
)

// subject is what can be in trouble, besides a partition.
type subject string

const (
	subjectBrokers subject = "brokers"
	subjectGroup   subject = "group"
	subjectCommit  subject = "commit"
)

// halted is a partition that the client has stopped fetching.
type halted partitionID

// health joins a spout's troubles into one outage, with one line in the log and one gauge.
type health struct {
	task component.Task

	mu sync.Mutex
	// troubled has when each was last seen to be.
	troubled map[any]time.Time
	// refusals are the missing grants that were logged in this outage.
	refusals []string
	// explained says that more than a timeout was logged in this outage.
	explained bool
}

func newHealth(task component.Task) *health {
	task.Metrics.Set("unavailable", 0)
	return &health{task: task, troubled: map[any]time.Time{}}
}

// note takes the outcome of the latest work on a subject, a partitionID or a halted.
func (h *health) note(what any, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil {
		h.clear(what)
		return
	}
	// Granting one broker can show that the next is not granted, and each needs telling.
	refusal, refused := errors.AsType[*grant.Refusal](err)
	newRefusal := refused && !slices.Contains(h.refusals, refusal.Flag)
	if newRefusal {
		h.refusals = append(h.refusals, refusal.Flag)
	}
	if explains := !errors.Is(err, errNoAnswer); len(h.troubled) == 0 || newRefusal || explains && !h.explained {
		h.explained = explains
		h.task.Log.Warn("Kafka is unavailable; trying again", zap.Error(err))
		h.task.Metrics.Set("unavailable", 1)
	}
	h.troubled[what] = time.Now()
}

// forgetOld drops the errors of fetches that have not come again. A fetch that
// works and finds nothing is never heard of.
func (h *health) forgetOld() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for what, seen := range h.troubled {
		if _, fetch := what.(partitionID); fetch && time.Since(seen) > failureLife {
			h.clear(what)
		}
	}
}

func (h *health) clear(what any) {
	if _, ok := h.troubled[what]; !ok {
		return
	}
	if delete(h.troubled, what); len(h.troubled) == 0 {
		h.refusals = nil
		h.task.Log.Info("Kafka is available again")
		h.task.Metrics.Set("unavailable", 0)
	}
}
