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
	// shipmentSize keeps what is sent together within a broker's default limit on a batch.
	shipmentSize = 768 << 10
	// framingSize is more than the format adds to a record, or to a header.
	framingSize = 24
)

// bolt sends all that is queued and waits for the brokers, while the next batch
// gathers. So it holds no tuple between calls, and the batches grow with the load.
type bolt struct {
	component.Stateless
	ctx      context.Context
	producer *producer
	maker    *recordMaker
	records  []kgo.Record
	parcels  []parcel
}

// parcel is a record, with the tuple that waits for it.
type parcel struct {
	id     component.ID
	record *kgo.Record
}

func openBolt(ctx context.Context, config *setting.Config) (component.Bolt, error) {
	producer, err := newProducer(ctx, config)
	if err != nil {
		return nil, err
	}
	return &bolt{ctx: ctx, producer: producer, maker: newRecordMaker(config)}, nil
}

func (b *bolt) Execute(in *component.Input, out component.Output) error {
	for next := 0; next < in.Len(); {
		next = b.pack(in, next, out)
		outage := b.ship(b.parcels, out)
		if b.maker.reset(outage == nil); outage == nil {
			continue
		}
		b.records = nil
		for reason := outage.Error(); next < in.Len(); next++ {
			out.Fail(in.ID(next), component.Unavailable, reason)
		}
	}
	return b.ctx.Err()
}

// pack makes one shipment of the tuples from next on, and returns the first that it left.
func (b *bolt) pack(in *component.Input, next int, out component.Output) int {
	if most := min(in.Len()-next, shipmentSize/framingSize); len(b.records) < most {
		b.records = make([]kgo.Record, most)
	}
	b.parcels = b.parcels[:0]
	now, size := time.Now(), 0
	for ; next < in.Len() && len(b.parcels) < len(b.records) && size < shipmentSize; next++ {
		record := &b.records[len(b.parcels)]
		*record = kgo.Record{Timestamp: now}
		if err := b.maker.fill(record, in.Tuple(next)); err != nil {
			out.Fail(in.ID(next), component.Reject, err.Error())
			continue
		}
		b.parcels = append(b.parcels, parcel{in.ID(next), record})
		size += sizeOf(record) + framingSize*(1+len(record.Headers))
	}
	return next
}

func sizeOf(record *kgo.Record) int {
	size := len(record.Key) + len(record.Value)
	for _, header := range record.Headers {
		size += len(header.Key) + len(header.Value)
	}
	return size
}

// ship settles every parcel, and returns the outage if there was one. A broker
// refuses a whole batch for one record, so those are sent again in halves.
func (b *bolt) ship(parcels []parcel, out component.Output) (outage error) {
	failures, outage := b.producer.send(parcels)
	var suspects []parcel
	for _, p := range parcels {
		switch err := failures[p.record]; {
		case err == nil:
			out.Ack(p.id)
		case isRecordError(err) && len(parcels) > 1:
			suspects = append(suspects, p)
		default:
			cause, reason := b.judge(p.record, err)
			out.Fail(p.id, cause, reason)
		}
	}
	middle := len(suspects) / 2
	for _, half := range [][]parcel{suspects[:middle], suspects[middle:]} {
		if outage != nil {
			for _, p := range half {
				out.Fail(p.id, component.Unavailable, outage.Error())
			}
		} else if len(half) > 0 {
			outage = b.ship(half, out)
		}
	}
	return outage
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
		b.maker.topicField != "" && isAny(err, kerr.UnknownTopicOrPartition, kerr.TopicAuthorizationFailed):
		return component.Reject, topicError(record.Topic, err).Error()
	}
	return component.Unavailable, topicError(record.Topic, err).Error()
}

func (b *bolt) Close() error {
	b.producer.close()
	return nil
}
