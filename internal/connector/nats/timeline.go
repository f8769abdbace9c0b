package nats

import (
	"fmt"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

const (
	// timeKey, in a consumer's metadata, has a bookmark.
	timeKey = "shamal.time"
	// maxSteps is reached only behind a message that stays pending. Past it the last step moves, which delays windows and harms none.
	maxSteps = 1 << 16
	// quietLife is how long a survey that found nothing to do is believed.
	quietLife = 2 * time.Second
)

// step says that some message up to a sequence number has this event time.
type step struct {
	sequence uint64
	latest   int64
}

// bookmark is what the next instance needs of a timeline. It is stored before any message
// that it covers is acked, since that message's time cannot be learnt again.
type bookmark struct {
	// base is the greatest event time below the consumer's ack floor.
	base int64
	top  step
}

var noBookmark = bookmark{component.NoTime, step{0, component.NoTime}}

func (b bookmark) String() string { return fmt.Sprint(b.base, b.top.sequence, b.top.latest) }

func parseBookmark(text string) (b bookmark) {
	if _, err := fmt.Sscan(text, &b.base, &b.top.sequence, &b.top.latest); err != nil {
		return noBookmark
	}
	return b
}

// timeline knows the greatest event time before each place in the stream. A server redelivers
// out of order, so a message is measured against those before it in the stream, and never
// against those that happened to arrive first. Any goroutine may use it.
type timeline struct {
	mu   sync.Mutex
	base int64
	// steps rise in both fields.
	steps []step
	// highest is the greatest sequence number that was emitted.
	highest uint64

	known      bool
	frontier   component.Frontier
	surveyedAt time.Time
}

func (t *timeline) restore(b bookmark) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.base, t.steps, t.highest = b.base, nil, b.top.sequence
	if b.top.latest > b.base {
		t.steps = []step{b.top}
	}
}

// before is the greatest event time known to come before a message.
func (t *timeline) before(sequence uint64) int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.after(t.stepsBelow(sequence))
}

func (t *timeline) stepsBelow(sequence uint64) int {
	return sort.Search(len(t.steps), func(i int) bool { return t.steps[i].sequence >= sequence })
}

func (t *timeline) after(steps int) int64 {
	if steps == 0 {
		return t.base
	}
	return t.steps[steps-1].latest
}

// record notes an emitted message. One that came out of order counts from the highest
// on, so that the frontier cannot pass what the messages between were told.
func (t *timeline) record(sequence uint64, latest int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.highest, t.frontier.QuietSince = max(t.highest, sequence), time.Time{}
	count := len(t.steps)
	if latest <= t.after(count) {
		return
	}
	if count == maxSteps || count > 0 && t.steps[count-1].sequence == t.highest {
		count--
	}
	t.steps = append(t.steps[:count], step{t.highest, latest})
}

// advance takes the first sequence number that may be delivered again.
func (t *timeline) advance(unacked uint64) bookmark {
	t.mu.Lock()
	defer t.mu.Unlock()
	passed := t.stepsBelow(unacked)
	t.base = t.after(passed)
	if t.steps = slices.Delete(t.steps, 0, passed); len(t.steps) == 0 {
		return bookmark{t.base, step{0, t.base}}
	}
	return bookmark{t.base, t.steps[len(t.steps)-1]}
}

// publish takes a base that has been stored.
func (t *timeline) publish(base int64, quiet bool, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !quiet {
		t.frontier.QuietSince = time.Time{}
	} else if t.frontier.QuietSince.IsZero() || now.Sub(t.surveyedAt) > quietLife {
		t.frontier.QuietSince = now
	}
	t.known, t.frontier.Latest, t.surveyedAt = true, base, now
}

// loseTouch is for an outage, in which anything may have been published.
func (t *timeline) loseTouch() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.frontier.QuietSince = time.Time{}
}

func (t *timeline) current(now time.Time) (_ component.Frontier, known bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.Sub(t.surveyedAt) > quietLife {
		return component.Frontier{Latest: t.frontier.Latest}, t.known
	}
	return t.frontier, t.known
}
