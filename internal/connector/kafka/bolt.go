package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
)

const (
	// overlapSize is the least shipment that is left under way when a call ends. A smaller
	// one means that the task keeps up, and holding its tuples would cost more than it saves.
	overlapSize = 64 << 10
	// longestHold is how long a shipment is under way before the task does nothing but wait for it.
	longestHold = 100 * time.Millisecond
)

// bolt packs one shipment, and acks another, while the brokers have the one between.
// They never have two: if they refused the first for one record, the second would
// overtake the rest of it. Input gathers meanwhile, so shipments grow with the load.
type bolt struct {
	component.Stateless
	ctx      context.Context
	producer *producer
	// patience is short of message_timeout, which would charge held tuples for an outage.
	// That clock stands still in a call.
	patience time.Duration
	overdue  *time.Timer

	next, sent *shipment
	// delivery is that of sent, or nil if nothing is under way.
	delivery *delivery
	due      time.Time
	wake     func()
}

func openBolt(ctx context.Context, config *setting.Config, task component.Task) (component.Bolt, error) {
	producer, err := newProducer(ctx, config)
	if err != nil {
		return nil, err
	}
	b := &bolt{
		ctx: ctx, producer: producer, wake: task.Wake,
		patience: min(longestHold, config.Topology.MessageTimeout/4), overdue: time.AfterFunc(time.Hour, task.Wake),
		next: &shipment{maker: newRecordMaker(config)}, sent: &shipment{maker: newRecordMaker(config)},
	}
	b.overdue.Stop()
	return b, nil
}

func (b *bolt) Execute(in *component.Input, out component.Output) error {
	for next := 0; next < in.Len(); {
		next = b.next.pack(in, next, out)
		outage := b.sendNext(out)
		if outage == nil {
			continue
		}
		failAll(b.next.parcels, outage, out)
		b.next.empty(true)
		for reason := outage.Error(); next < in.Len(); next++ {
			out.Fail(in.ID(next), component.Unavailable, reason)
		}
	}
	if b.sent.size < overlapSize {
		return b.Drain(out)
	}
	b.due = time.Now().Add(b.patience)
	b.overdue.Reset(b.patience)
	b.delivery.whenEnded(b.wake)
	return b.ctx.Err()
}

// sendNext settles the shipment that is under way, and sends the next unless that met an outage.
func (b *bolt) sendNext(out component.Output) (outage error) {
	if b.delivery != nil && !b.delivery.succeeded() {
		if outage := b.settleSent(out); outage != nil {
			return outage
		}
	}
	arrived := b.sent
	b.sent, b.next = b.next, arrived
	b.delivery = b.producer.send(b.sent.parcels)
	for _, p := range arrived.parcels {
		out.Ack(p.id)
	}
	arrived.empty(true)
	return nil
}

// Tick leaves a shipment alone while there is time to pack another.
func (b *bolt) Tick(out component.Output) error {
	if b.delivery != nil && !b.delivery.hasEnded() && time.Now().Before(b.due) {
		return nil
	}
	return b.Drain(out)
}

func (b *bolt) Drain(out component.Output) error {
	if b.delivery != nil {
		_ = b.settleSent(out) // Its tuples have been told.
	}
	return b.ctx.Err()
}

func (b *bolt) settleSent(out component.Output) (outage error) {
	b.overdue.Stop()
	outage = b.settle(b.delivery, out)
	b.sent.empty(outage == nil)
	b.delivery = nil
	return outage
}

// settle gives every parcel its verdict, and returns the outage if there was one. A broker
// refuses a whole batch for one record, so those are sent again in halves.
func (b *bolt) settle(d *delivery, out component.Output) (outage error) {
	failures, outage := b.producer.await(d)
	var suspects []parcel
	for _, p := range d.parcels {
		switch err := failures[p.record]; {
		case err == nil:
			out.Ack(p.id)
		case isRecordError(err) && len(d.parcels) > 1:
			suspects = append(suspects, p)
		default:
			cause, reason := b.judge(p.record, err)
			out.Fail(p.id, cause, reason)
		}
	}
	middle := len(suspects) / 2
	for _, half := range [][]parcel{suspects[:middle], suspects[middle:]} {
		if outage != nil {
			failAll(half, outage, out)
		} else if len(half) > 0 {
			outage = b.settle(b.producer.send(half), out)
		}
	}
	return outage
}

func failAll(parcels []parcel, outage error, out component.Output) {
	reason := outage.Error()
	for _, p := range parcels {
		out.Fail(p.id, component.Unavailable, reason)
	}
}

func isRecordError(err error) bool {
	return isAny(err, kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.CorruptMessage)
}

func isAny(err error, kinds ...error) bool {
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}

func (b *bolt) judge(record *kgo.Record, err error) (component.Cause, string) {
	switch {
	case isAny(err, kerr.MessageTooLarge, kerr.RecordListTooLarge):
		return component.Reject, fmt.Sprintf("the record is %d bytes, which is too large for topic %q; make it smaller, or raise the topic's max.message.bytes", sizeOf(record), record.Topic)
	case errors.Is(err, kerr.InvalidRecord) && record.Key == nil:
		return component.Reject, fmt.Sprintf("topic %q refused the record, which has no key; if the topic is compacted, give one in key_field (%v)", record.Topic, err)
	case errors.Is(err, kerr.CorruptMessage) && record.Key != nil:
		// Old brokers say this of a missing key. Otherwise it was damaged on the way.
	case isRecordError(err), errors.Is(err, kerr.InvalidTopicException),
		// A tuple may name any topic, so waiting for that one could hold up all the others for ever.
		b.sent.maker.topicField != "" && isAny(err, kerr.UnknownTopicOrPartition, kerr.TopicAuthorizationFailed):
		return component.Reject, topicError(record.Topic, err).Error()
	}
	return component.Unavailable, topicError(record.Topic, err).Error()
}

func (b *bolt) Close() error {
	b.overdue.Stop()
	if b.producer.close(); b.delivery != nil {
		<-b.delivery.flushed.Done()
	}
	return nil
}
