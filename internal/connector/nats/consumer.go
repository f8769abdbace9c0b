package nats

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// idKey, in a consumer's metadata, marks it as the spout's own and tells it from an earlier one of its name.
	idKey = "shamal.id"
	// codeAckPendingTooHigh is the server's.
	codeAckPendingTooHigh jetstream.ErrorCode = 10121
)

// attach finds the consumer or creates it. If late is set, `latest` means that time.
func (p *spoutPlan) attach(ctx context.Context, js jetstream.JetStream, late *time.Time) (jetstream.Consumer, error) {
	consumer, err := js.Consumer(ctx, p.stream, p.consumer.Durable)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		if consumer, err = p.create(ctx, js, late); errors.Is(err, jetstream.ErrConsumerExists) { // Another task was first.
			consumer, err = js.Consumer(ctx, p.stream, p.consumer.Durable)
		}
	}
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return nil, fmt.Errorf("there is no stream %q; create it, or name another", p.stream)
	case err != nil:
		return nil, fmt.Errorf("consumer %q of stream %q: %w", p.consumer.Durable, p.stream, err)
	}
	has := consumer.CachedInfo().Config
	sameSubjects := slices.Equal(filters(has), filters(p.consumer))
	switch own := has.Metadata[idKey] != ""; {
	case own && (!sameSubjects || has.AckWait != p.consumer.AckWait):
		has.FilterSubject, has.FilterSubjects, has.AckWait = p.consumer.FilterSubject, p.consumer.FilterSubjects, p.consumer.AckWait
		if consumer, err = js.UpdateConsumer(ctx, p.stream, has); err != nil {
			return nil, fmt.Errorf("cannot change consumer %q: %w", has.Name, err)
		}
	case !sameSubjects && p.config.Given("subjects"):
		return nil, fmt.Errorf("consumer %q was made elsewhere, for the subjects %q; leave subjects out, or name another consumer", has.Name, filters(has))
	}
	return consumer, nil
}

func (p *spoutPlan) create(ctx context.Context, js jetstream.JetStream, late *time.Time) (jetstream.Consumer, error) {
	config := p.consumer
	// The engine bounds what is pending, and the server's default of 1,000 would only slow it.
	config.MaxAckPending, config.Metadata = math.MaxInt32, map[string]string{idKey: rand.Text()}
	if config.DeliverPolicy == jetstream.DeliverNewPolicy && late != nil {
		config.DeliverPolicy, config.OptStartTime = jetstream.DeliverByStartTimePolicy, late
	}
	consumer, err := js.CreateConsumer(ctx, p.stream, config)
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == codeAckPendingTooHigh {
		config.MaxAckPending = 0 // The server picks one within its limits.
		return js.CreateConsumer(ctx, p.stream, config)
	}
	return consumer, err
}

func filters(config jetstream.ConsumerConfig) []string {
	if config.FilterSubject != "" {
		return []string{config.FilterSubject}
	}
	return slices.Sorted(slices.Values(config.FilterSubjects))
}

// identity differs between two consumers that had the same name in turn.
func identity(info *jetstream.ConsumerInfo) string {
	return cmp.Or(info.Config.Metadata[idKey], info.Created.UTC().String())
}

// checkSafe refuses a consumer through which a message could be lost.
func checkSafe(config *jetstream.ConsumerConfig) error {
	var fault string
	switch {
	case config.AckPolicy != jetstream.AckExplicitPolicy:
		fault = "its ack_policy is not explicit"
	case config.MaxDeliver > 0:
		fault = fmt.Sprintf("its max_deliver is %d and not -1", config.MaxDeliver)
	case config.HeadersOnly:
		fault = "it has headers_only"
	default:
		return nil
	}
	return fmt.Errorf("consumer %q could lose messages, since %s; change that, or name another consumer", config.Name, fault)
}

// shortestAckWait is the least time after which the server may deliver a message again.
func shortestAckWait(config *jetstream.ConsumerConfig) time.Duration {
	return slices.Min(append([]time.Duration{config.AckWait}, config.BackOff...))
}
