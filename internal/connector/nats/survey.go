package nats

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
)

const (
	surveyPeriod = time.Second
	// timedSurveyPeriod is shorter, since acks and windows wait for it.
	timedSurveyPeriod = 250 * time.Millisecond
)

// report sends acks as they fall due, and surveys the consumer.
func (s *session) report(ctx context.Context) (err error) {
	period, owing := surveyPeriod, s.holdings.owing
	if s.task.Timed {
		period, owing = timedSurveyPeriod, nil
	}
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for err == nil {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-owing:
			err = s.ack(ctx, s.holdings.owed())
		case <-ticker.C:
			if err = s.survey(ctx); err == nil {
				s.noteWorking()
			}
		}
	}
	return err
}

// survey checks the consumer, sets the lag, stores event time, and then acks what had settled before all that.
func (s *session) survey(ctx context.Context) error {
	owed := s.holdings.owed()
	info, err := s.consumer.Info(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("consumer %q: %w", s.limits.Name, err)
	case identity(info) != s.consumerID || info.Config.AckWait != s.limits.AckWait:
		return errors.New("the consumer was changed or replaced")
	}
	if err := checkSafe(&info.Config); err != nil {
		return err
	}
	if s.task.Index == 0 { // The tasks' gauges are added up.
		s.task.Metrics.Set("lag", float64(info.NumPending)+float64(info.NumAckPending))
	}
	if most := info.Config.MaxAckPending; most > 0 && info.NumAckPending >= most && info.NumPending > 0 {
		s.warnOnce("the consumer's max_ack_pending holds messages back; raise it for more throughput", zap.Int("max_ack_pending", most))
	}
	if s.task.Timed {
		if err := s.keepTime(ctx, info); err != nil {
			return err
		}
	}
	return s.ack(ctx, owed)
}

func (s *session) keepTime(ctx context.Context, info *jetstream.ConsumerInfo) error {
	floor := info.AckFloor.Stream
	if info.NumAckPending == 0 {
		floor = max(floor, info.Delivered.Stream)
	}
	// The floor also passes a message that the stream has dropped, which the engine may still have.
	oldest := s.holdings.oldest()
	mark := s.timeline.advance(min(floor+1, oldest))
	if config := info.Config; mark != parseBookmark(config.Metadata[timeKey]) {
		if config.Metadata == nil {
			config.Metadata = map[string]string{}
		}
		config.Metadata[timeKey] = mark.String()
		if _, err := s.js.UpdateConsumer(ctx, s.plan.stream, config); err != nil {
			return fmt.Errorf("cannot store event time in the consumer's metadata: %w", err)
		}
	}
	quiet := info.NumPending == 0 && info.NumAckPending == 0 && oldest == math.MaxUint64
	s.timeline.publish(mark.base, quiet, time.Now())
	return nil
}
