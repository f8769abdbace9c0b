package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

// delivery gathers the client's word on each record of one send.
type delivery struct {
	parcels []parcel

	// The client writes these, on one goroutine at a time, until it closes answered.
	failures map[*kgo.Record]error
	owed     int
	answered chan struct{}

	// flushed ends when the client has no record left, or else with an outage.
	flushed context.Context
	cancel  context.CancelFunc
	outage  error
}

func newDelivery(parcels []parcel) *delivery {
	d := &delivery{parcels: parcels, owed: len(parcels), answered: make(chan struct{})}
	if d.flushed, d.cancel = context.WithCancel(context.Background()); d.owed == 0 {
		close(d.answered)
	}
	return d
}

func (d *delivery) take(record *kgo.Record, err error) {
	if err != nil {
		if d.failures == nil {
			d.failures = map[*kgo.Record]error{}
		}
		d.failures[record] = err
	}
	if d.owed--; d.owed == 0 {
		close(d.answered)
	}
}

func (d *delivery) end(outage error) {
	d.outage = outage
	d.cancel()
}

func (d *delivery) hasEnded() bool { return d.flushed.Err() != nil }

func (d *delivery) whenEnded(call func()) { context.AfterFunc(d.flushed, call) }

// succeeded waits for the end, and reports whether the brokers have every record.
func (d *delivery) succeeded() bool {
	if <-d.flushed.Done(); d.outage != nil {
		return false
	}
	<-d.answered
	return len(d.failures) == 0
}
