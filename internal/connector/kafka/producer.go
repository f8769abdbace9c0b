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

// producer sends records, and knows the fate of each when it returns.
type producer struct {
	ctx        context.Context
	connection *connection
	timeout    time.Duration
	// client is nil until it is needed.
	client *kgo.Client
	abort  context.CancelFunc
	topics map[string]bool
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
	if p.abort, p.topics = abort, map[string]bool{}; err != nil {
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

// receipts gathers the client's word on each record of one send.
type receipts struct {
	failures map[*kgo.Record]error
	// owed is counted down by the client, which gives its word on one goroutine at a time.
	owed int
	done chan struct{}
}

func (r *receipts) take(record *kgo.Record, err error) {
	if err != nil {
		if r.failures == nil {
			r.failures = map[*kgo.Record]error{}
		}
		r.failures[record] = err
	}
	if r.owed--; r.owed == 0 {
		close(r.done)
	}
}

// send returns the error of each record that the brokers have not acknowledged.
// After an outage, the records must not be used again.
func (p *producer) send(parcels []parcel) (failures map[*kgo.Record]error, outage error) {
	if len(parcels) == 0 {
		return nil, nil
	}
	if p.client == nil {
		if err := p.open(); err != nil {
			return allFailed(parcels, err), err
		}
	}
	r := &receipts{owed: len(parcels), done: make(chan struct{})}
	take, topic := r.take, ""
	for _, parcel := range parcels {
		if parcel.record.Topic != topic {
			topic = parcel.record.Topic
			p.topics[topic] = true
		}
		p.client.Produce(context.Background(), parcel.record, take)
	}
	ctx, cancel := context.WithTimeout(p.ctx, p.timeout)
	defer cancel()
	if err := p.client.Flush(ctx); err != nil {
		outage = p.connection.explain(err)
		return p.giveUp(parcels, r, outage), outage
	}
	<-r.done
	stale := len(p.topics) > maxTopics
	for record, err := range r.failures {
		r.failures[record] = p.connection.explain(err)
		// A client keeps to the topic, and the producer's id, that it first had.
		stale = stale || !isRecordError(err) && !errors.Is(err, kerr.UnknownTopicOrPartition)
	}
	if stale {
		p.close()
	}
	return r.failures, nil
}

// giveUp closes the client, since an idempotent one never drops a record that
// it has sent, and would deliver each again for every replay.
func (p *producer) giveUp(parcels []parcel, r *receipts, outage error) map[*kgo.Record]error {
	p.close()
	select {
	case <-r.done:
	case <-time.After(time.Second):
		return allFailed(parcels, outage)
	}
	for record, err := range r.failures {
		if !errors.As(err, new(*kerr.Error)) {
			r.failures[record] = outage
		}
	}
	return r.failures
}

func allFailed(parcels []parcel, err error) map[*kgo.Record]error {
	failures := make(map[*kgo.Record]error, len(parcels))
	for _, parcel := range parcels {
		failures[parcel.record] = err
	}
	return failures
}
