package nats

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
)

// What a consumer can be told of a delivery.
var (
	wordDone     = []byte("+ACK")
	wordWorking  = []byte("+WPI")
	wordReturned = []byte("-NAK")
)

// farewellTimeout is how long a spout that closes waits for the server.
const farewellTimeout = 3 * time.Second

// session is a reader's work over one link. Any error ends it.
type session struct {
	*reader
	*link
	consumer jetstream.Consumer
	// limits is the consumer as the session found it.
	limits jetstream.ConsumerConfig
	// Pulls are answered under inbox. A channel takes that, since NextMsg would make
	// an error of a stored message that looks like a status.
	inbox        string
	subscription *nats.Subscription
	pulled       chan *nats.Msg
}

// serve returns once ctx has ended, or with an outage.
func (r *reader) serve(ctx context.Context) error {
	// A message with broken headers still arrives, and is dealt with alone.
	l, err := r.cluster.connect(ctx, func(err error) bool { return errors.Is(err, nats.ErrBadHeaderMsg) })
	if err != nil {
		return err
	}
	defer l.close()
	s := &session{reader: r, link: l}
	linked, release := l.within(ctx)
	defer release()
	if err := s.begin(linked); err != nil {
		return l.explain(err)
	}
	r.tried()
	group, working := errgroup.WithContext(linked)
	group.Go(func() error { return s.pullAll(working) })
	group.Go(func() error { return s.keepInProgress(working) })
	group.Go(func() error { return s.report(working) })
	if err = l.explain(group.Wait()); ctx.Err() != nil {
		if err := s.leave(); err != nil {
			r.task.Log.Warn("cannot send the last acks to NATS, so some messages will be read again", zap.Error(l.explain(err)))
		}
	}
	return err
}

func (s *session) begin(ctx context.Context) (err error) {
	var late *time.Time
	if s.late {
		late = &s.opened
	}
	if s.consumer, err = s.plan.attach(ctx, s.js, late); err != nil {
		return err
	}
	info := s.consumer.CachedInfo()
	if id := identity(info); id != s.consumerID {
		if s.consumerID != "" {
			s.task.Log.Warn("the consumer was deleted, and its position with it; reading goes on from that of a new one")
		}
		s.consumerID = id
		s.holdings.forget()
		s.timeline.restore(parseBookmark(info.Config.Metadata[timeKey]))
	}
	if s.limits = info.Config; s.limits.InactiveThreshold > 0 {
		s.warnOnce("the server will delete the consumer, and its position, if nothing reads it for its inactive_threshold", zap.Duration("inactive_threshold", s.limits.InactiveThreshold))
	}
	// These come before any pull, which could bring again what the task has.
	if err := s.survey(ctx); err != nil {
		return err
	}
	if err := s.tell(wordWorking, s.holdings.touch(time.Now(), 0)); err != nil {
		return err
	}
	s.inbox, s.pulled = s.NewInbox()+".", make(chan *nats.Msg, 4*pullCount)
	s.subscription, err = s.ChanSubscribe(s.inbox+"*", s.pulled)
	return err
}

func (s *session) tell(word []byte, deliveries []*delivery) error {
	for _, d := range deliveries {
		if err := s.Publish(d.reply, word); err != nil {
			return err
		}
	}
	return nil
}

// keepInProgress stops the server from redelivering what the engine may still replay.
func (s *session) keepInProgress(ctx context.Context) error {
	period := max(shortestAckWait(&s.limits)/4, 10*time.Millisecond)
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
			if err := s.tell(wordWorking, s.holdings.touch(time.Now(), period/2)); err != nil {
				return err
			}
		}
	}
}

// ack waits for an answer to the last ack alone, since a consumer takes them in order.
func (s *session) ack(ctx context.Context, owed []*delivery) error {
	if len(owed) == 0 {
		return nil
	}
	last := len(owed) - 1
	if err := s.tell(wordDone, owed[:last]); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := s.RequestWithContext(ctx, owed[last].reply, wordDone)
	// A consumer ignores the ack of a delivery that it has forgotten in a crash, so that is not
	// sent for ever. At worst, a message comes again.
	if err == nil || errors.Is(err, context.DeadlineExceeded) {
		s.holdings.acked(owed)
	}
	if err != nil {
		return fmt.Errorf("cannot ack: %w", err)
	}
	return nil
}

// leave acks what has settled and returns the rest, so that the next reader need not wait for ack_wait.
func (s *session) leave() error {
	ctx, cancel := context.WithTimeout(s.alive, farewellTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, s.cut)()
	// Once there is no subscriber, an open pull takes nothing more.
	if err := s.subscription.Drain(); err != nil {
		return err
	}
	if err := s.survey(ctx); err != nil {
		return err
	}
	for len(s.pulled) > 0 {
		if d, err := newDelivery(<-s.pulled); err == nil {
			s.holdings.add(d)
		}
	}
	if err := s.tell(wordReturned, s.holdings.forget()); err != nil {
		return err
	}
	return s.FlushWithContext(ctx)
}
