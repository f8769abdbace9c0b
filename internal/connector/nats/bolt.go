package nats

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
)

// A shipment is what is sent before waiting for acks. It stays well within what a stream queues.
const (
	shipmentCount = 2048
	shipmentSize  = 4 << 20
)

// bolt sends all that is queued and waits for the stream, while the next batch
// gathers. So it holds no tuple between calls, and the batches grow with the load.
type bolt struct {
	component.Stateless
	ctx     context.Context
	cluster *cluster
	maker   *messageMaker
	timeout time.Duration

	// publisher is nil while there is no connection. outage says why, until retryAt.
	publisher *publisher
	outage    error
	retryAt   time.Time
	failures  int
}

func openBolt(ctx context.Context, config *setting.Config) (component.Bolt, error) {
	c, err := newCluster(config)
	if err != nil {
		return nil, err
	}
	return &bolt{ctx: ctx, cluster: c, maker: newMessageMaker(config), timeout: config.Duration("timeout")}, nil
}

func (b *bolt) Execute(in *component.Input, out component.Output) error {
	next, outage := 0, b.connect()
	for outage == nil && next < in.Len() {
		if next, outage = b.ship(in, next, out); outage != nil {
			b.disconnect()
		}
	}
	for ; next < in.Len(); next++ {
		out.Fail(in.ID(next), component.Unavailable, outage.Error())
	}
	return b.ctx.Err()
}

func (b *bolt) connect() error {
	if b.publisher != nil && b.publisher.alive.Err() == nil && b.publisher.IsConnected() {
		return nil
	}
	if b.disconnect(); time.Now().Before(b.retryAt) {
		return b.outage
	}
	ctx, cancel := context.WithTimeout(b.ctx, b.timeout)
	defer cancel()
	if b.publisher, b.outage = newPublisher(ctx, b.cluster, b.maker.subjectField != ""); b.outage == nil {
		b.failures = 0
		return nil
	}
	b.retryAt = time.Now().Add(backOff(b.failures))
	b.failures++
	return b.outage
}

// ship settles one shipment of the tuples from next on, and returns the first that it left.
func (b *bolt) ship(in *component.Input, next int, out component.Output) (_ int, outage error) {
	p := b.publisher
	ctx, cancel := context.WithTimeout(b.ctx, b.timeout)
	defer cancel()
	stopCutting := context.AfterFunc(ctx, p.cut)
	p.begin()
	for size := 0; next < in.Len() && len(p.parcels) < shipmentCount && size < shipmentSize; next++ {
		message, err := b.maker.make(in.Tuple(next))
		if err != nil {
			out.Fail(in.ID(next), component.Reject, err.Error())
			continue
		}
		size += message.Size()
		if err := p.send(in.ID(next), message); errors.Is(err, nats.ErrMaxPayload) {
			out.Fail(in.ID(next), component.Reject, fmt.Sprintf("the message is %d bytes, and the server's max_payload is %d; make it smaller, or raise that", bodySize(message), p.MaxPayload()))
		} else if err != nil {
			outage = p.explain(err)
			break
		}
	}
	stopCutting()
	if outage == nil {
		outage = p.await(ctx, out)
	}
	p.settleRest(b.ctx, outage, out)
	return next, outage
}

// bodySize is what a server's limits count: the headers and the value.
func bodySize(m *nats.Msg) int { return m.Size() - len(m.Subject) - len(m.Reply) }

func (b *bolt) disconnect() {
	if b.publisher != nil {
		b.publisher.close()
		b.publisher = nil
	}
}

func (b *bolt) Close() error {
	b.disconnect()
	return nil
}
