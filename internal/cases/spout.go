package cases

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/shamal-stream/shamal/internal/component"
)

// surplus is how far a spout is read past what the case expects, to show what else it emits.
const surplus = 10

// maxWait bounds one wait of a guest on the case's clock.
const maxWait = 365 * 24 * time.Hour

var errEnough = errors.New("the case has all the messages that it needs")

// spoutTrial stands in for the engine around one spout, and is its component.SpoutOutput.
type spoutTrial struct {
	*trial
	spout component.Spout
	// unread holds what the spout emitted beyond the room that it was given.
	unread []spoutMessage
	// wanted is how many more messages the case can use. Past it, an emit stops the
	// instance, since a call that emits for ever would not return.
	wanted    int
	exhausted bool
	stopped   bool
	// wait is the pause that the spout asked for, at the case's time paused.
	wait   time.Duration
	paused time.Time
}

// spoutMessage is a tuple or a dead letter.
type spoutMessage struct {
	stream  int
	tuple   []byte
	letter  *failure
	verdict *component.Verdict
}

// reads reports whether a step of a spout's case asks for messages.
func (st *step) reads() bool {
	return st.take > 0 || st.emits != nil || st.failures != nil || st.advance == 0
}

// most is how many messages the step may read.
func (st *step) most() int {
	switch {
	case st.take > 0:
		return st.take
	case st.emits == nil:
		return maxEmits
	}
	most := len(st.failures) + surplus
	for _, list := range st.emits.lists {
		most += len(list.tuples)
	}
	return most
}

func (t *trial) runSpout(ctx context.Context) {
	s := &spoutTrial{trial: t, paused: t.now()}
	for _, st := range t.steps {
		if st.reads() {
			s.wanted += st.most()
		}
	}
	definition, err := t.define(ctx, *t.subject)
	if err == nil {
		s.spout, err = definition.OpenSpout(ctx, t.soleTask())
	}
	if err != nil {
		t.fail(t.at.Line(), "%s failed to open: %v", t.subject.Label(), err)
		return
	}
	err = s.spout.Activate()
	for _, st := range t.steps {
		if err == nil && !t.failed() {
			s.runStep(ctx, st, streamNames(definition.Description))
		}
	}
	if err == nil && !t.failed() && !s.exhausted && !s.stopped {
		err = s.spout.Deactivate()
	}
	if err = errors.Join(err, s.spout.Close()); err != nil && !t.failed() && !s.stopped {
		t.fail(t.at.Line(), "%s failed: %v", t.subject.Label(), err)
	}
}

func (s *spoutTrial) runStep(ctx context.Context, st *step, streams []string) {
	if s.advance(st.advance); !st.reads() {
		return
	}
	messages, err := s.read(ctx, st.most())
	if errors.Is(err, errQuiet) && st.take == 0 {
		err = fmt.Errorf("%w; if it has no end, say how many messages to read with take", err)
	}
	switch count := english.Plural(len(messages), "message", ""); {
	case err != nil:
		s.fail(st.at.Line(), "%s failed after %s: %v", s.subject.Label(), count, err)
	case len(messages) < st.take:
		s.fail(st.at.Line(), "%s ended after %s, and take is %d", s.subject.Label(), count, st.take)
	case st.take == 0 && len(messages) == st.most():
		s.fail(st.at.Line(), "%s has not ended after %s; if it has no end, say how many to read with take", s.subject.Label(), count)
	}
	emits := make([][][]byte, len(streams))
	var letters []failure
	for _, m := range messages {
		if m.letter != nil {
			letters = append(letters, *m.letter)
		} else {
			emits[m.stream] = append(emits[m.stream], m.tuple)
		}
	}
	s.compareFailures(st.at.Line(), "dead letters", st.failures, letters)
	s.compareEmits(st.emits, streams, emits)
}

var errQuiet = errors.New("it neither emitted nor ended")

// read returns count messages, or fewer if the spout ends, and gives their verdicts.
func (s *spoutTrial) read(ctx context.Context, count int) (messages []spoutMessage, err error) {
	lastMessage := time.Now()
	for {
		ready := s.unread[:min(len(s.unread), count-len(messages))]
		if len(ready) > 0 {
			messages, s.unread, lastMessage = append(messages, ready...), s.unread[len(ready):], time.Now()
		}
		if err := s.settle(ready); err != nil || len(messages) == count || s.exhausted || s.stopped {
			return messages, err
		}
		if limit := s.subject.Limits.Timeout; time.Since(lastMessage) > limit {
			return messages, fmt.Errorf("%w for %v (limits.timeout)", errQuiet, limit)
		}
		if err := s.next(ctx, min(count-len(messages), s.topology.MaxPending)); err != nil {
			return append(messages, s.unread...), err
		}
	}
}

func (s *spoutTrial) next(ctx context.Context, room int) error {
	if err := s.pause(ctx); err != nil {
		return err
	}
	pause, err := s.spout.Next(room, s)
	if s.stopped {
		return nil
	}
	if s.exhausted, s.wait = pause.Exhausted, pause.Wait; s.wait <= 0 && len(s.unread) == 0 {
		s.wait = time.Millisecond // as the engine does
	}
	s.paused = s.now()
	return err
}

// pause lets what is left of the spout's wait go by. A built-in does not see the case's clock.
func (s *spoutTrial) pause(ctx context.Context) error {
	if s.subject.Uses == "" {
		s.advance(max(0, min(s.wait, maxWait)-s.now().Sub(s.paused)))
		return ctx.Err()
	}
	select {
	case <-time.After(min(s.wait, 10*time.Millisecond)):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (s *spoutTrial) settle(messages []spoutMessage) error {
	var verdicts []component.Verdict
	for _, m := range messages {
		if m.verdict != nil {
			verdicts = append(verdicts, *m.verdict)
		}
	}
	if len(verdicts) == 0 || s.stopped {
		return nil
	}
	return s.spout.Settled(verdicts)
}

func (s *spoutTrial) keep(m spoutMessage) error {
	// A spout may overrun its room, and still has to hear its verdicts.
	if s.wanted--; s.wanted < -s.topology.MaxPending {
		s.stopped = true
		return errEnough
	}
	s.unread = append(s.unread, m)
	return nil
}

func (s *spoutTrial) Emit(m *component.Message) error {
	refusal, err := s.checkEmit(m.Stream, m.Tuple)
	if err != nil {
		return err
	}
	kept := spoutMessage{stream: m.Stream, tuple: bytes.Clone(m.Tuple)}
	if refusal != "" {
		kept.letter = &failure{component: s.subject.Name, cause: component.Reject.String(), reason: refusal}
	}
	if m.Tracking == component.WithVerdict {
		kept.verdict = &component.Verdict{ID: m.ID, DeadLettered: refusal != ""}
	}
	return s.keep(kept)
}

func (s *spoutTrial) Reject(bad *component.BadInput) error {
	shown := fmt.Sprintf("%.200q at %.200s", bad.Raw, oneLine(bad.Origin))
	if err := s.budget.spend([]byte(bad.Reason)); err != nil {
		return err
	}
	return s.keep(spoutMessage{letter: &failure{component: s.subject.Name, cause: component.Reject.String(), reason: bad.Reason, shown: shown}})
}

func (s *spoutTrial) Progress(int64, int64) {}

func (s *spoutTrial) Flush() error { return nil }
