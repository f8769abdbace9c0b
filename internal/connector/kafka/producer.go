package kafka

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/shamal-stream/shamal/internal/connector/setting"
)

const (
	// largestRecord is far past a broker's default, so that the topic's own limit decides.
	largestRecord = 64 << 20
	// maxTopics bounds what a client remembers, when tuples name their topics.
	maxTopics = 1024
)

// producer sends records, one delivery at a time, and learns the fate of each.
type producer struct {
	ctx        context.Context
	connection *connection
	timeout    time.Duration
	// client is nil until it is needed.
	client    *kgo.Client
	clientCtx context.Context
	abort     context.CancelFunc
	topics    map[string]bool
}

func newProducer(ctx context.Context, config *setting.Config) (*producer, error) {
	connection, err := newConnection(config)
	if err != nil {
		return nil, err
	}
	p := &producer{ctx: ctx, connection: connection, timeout: config.Duration("timeout")}
	return p, p.open()
}

func (p *producer) open() (err error) {
	ctx, abort := context.WithCancel(p.ctx)
	p.client, err = p.connection.newClient(ctx,
		kgo.RequiredAcks(kgo.AllISRAcks()), kgo.ManualFlushing(), kgo.MaxBufferedRecords(math.MaxInt32), kgo.UnknownTopicRetries(2),
		kgo.ProducerBatchMaxBytes(largestRecord), kgo.ProducerBatchCompression(codecs[p.connection.config.Text("compression")]))
	if p.clientCtx, p.abort, p.topics = ctx, abort, map[string]bool{}; err != nil {
		abort()
	}
	return err
}

func (p *producer) close() {
	if p.client != nil {
		p.abort()
		p.client.Close()
		p.client = nil
	}
}

// send starts a delivery. The one before must have succeeded, or been awaited.
func (p *producer) send(parcels []parcel) *delivery {
	d := newDelivery(parcels)
	if len(parcels) == 0 {
		d.end(nil)
		return d
	}
	if len(p.topics) > maxTopics {
		p.close()
	}
	if p.client == nil {
		if err := p.open(); err != nil {
			for _, parcel := range parcels {
				d.take(parcel.record, err)
			}
			d.end(err)
			return d
		}
	}
	client, take, topic := p.client, d.take, ""
	for _, parcel := range parcels {
		if parcel.record.Topic != topic {
			topic = parcel.record.Topic
			p.topics[topic] = true
		}
		client.Produce(context.Background(), parcel.record, take)
	}
	ctx, cancel := context.WithTimeout(p.clientCtx, p.timeout)
	go func() {
		defer cancel()
		d.end(p.connection.explain(client.Flush(ctx)))
	}()
	return d
}

// await returns the error of each record that the brokers have not acknowledged.
// After an outage, the records must not be used again.
func (p *producer) await(d *delivery) (failures map[*kgo.Record]error, outage error) {
	if d.succeeded() {
		return nil, nil
	}
	if d.outage != nil {
		return p.giveUp(d), d.outage
	}
	stale := false
	for record, err := range d.failures {
		d.failures[record] = p.connection.explain(err)
		// A client keeps to the topic, and the producer's id, that it first had.
		stale = stale || !isRecordError(err) && !errors.Is(err, kerr.UnknownTopicOrPartition)
	}
	if stale {
		p.close()
	}
	return d.failures, nil
}

// giveUp closes the client, since an idempotent one never drops a record that
// it has sent, and would deliver each again for every replay.
func (p *producer) giveUp(d *delivery) map[*kgo.Record]error {
	p.close()
	select {
	case <-d.answered:
	case <-time.After(time.Second):
		return allFailed(d.parcels, d.outage)
	}
	for record, err := range d.failures {
		if !errors.As(err, new(*kerr.Error)) {
			d.failures[record] = d.outage
		}
	}
	return d.failures
}

func allFailed(parcels []parcel, err error) map[*kgo.Record]error {
	failures := make(map[*kgo.Record]error, len(parcels))
	for _, parcel := range parcels {
		failures[parcel.record] = err
	}
	return failures
}
