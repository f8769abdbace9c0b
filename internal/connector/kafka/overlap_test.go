//go:build toolchains

package kafka_test

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
	"github.com/shamal-stream/shamal/internal/grant"
)

// many small tuples make a shipment that is left under way when its call ends.
const many = 3000

// stall keeps the broker from taking records until resume.
func stall(t *testing.T, cluster *kfake.Cluster) (requests *atomic.Int32, resume func()) {
	requests, resumed := new(atomic.Int32), make(chan struct{})
	cluster.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		requests.Add(1)
		cluster.SleepControl(func() { <-resumed })
		return nil, nil, false
	})
	resume = sync.OnceFunc(func() { close(resumed) })
	t.Cleanup(resume)
	return requests, resume
}

func allUnavailable(t *testing.T, out *connectortest.Output, count int) {
	t.Helper()
	equal(t, "the acks and the fails", []int{len(out.Acked), len(out.Fails)}, []int{0, count})
	for i, fail := range out.Fails {
		equal(t, fail.Reason, []any{fail.ID, fail.Cause}, []any{i + 1, component.Unavailable})
	}
}

func TestShipmentThatOutlastsItsCallIsAckedOnlyAfterTheAnswer(t *testing.T) {
	t.Parallel()
	cluster := faultyBroker(t)
	requests, resume := stall(t, cluster)
	sink, out := openBolt(t, nil, "brokers: %q, topic: events, timeout: 1m", cluster.ListenAddrs()[0]), new(connectortest.Output)
	sink.give(out, 1, numbers(0, many)...)
	connectortest.Await(t, "the request", func() bool { return requests.Load() > 0 })
	equal(t, "the verdicts", len(out.Acked)+len(out.Fails), 0)
	resume()
	sink.awaitVerdicts(out, many)
	equal(t, "the acks", len(out.Acked), many)
}

// The engine would charge tuples that were held for message_timeout, but does not count the time in a call.
func TestUnansweredShipmentIsWaitedForInACall(t *testing.T) {
	t.Parallel()
	cluster := faultyBroker(t)
	requests, resume := stall(t, cluster)
	sink, out := openBolt(t, nil, "brokers: %q, topic: events, timeout: 1h", cluster.ListenAddrs()[0]), new(connectortest.Output)
	sink.give(out, 1, numbers(0, many)...)
	connectortest.Await(t, "a wake", func() bool { return sink.woken.Load() && requests.Load() > 0 })
	go resume()
	must(t, sink.bolt.Tick(out))
	equal(t, "the acks", len(out.Acked), many)
}

func TestOutageFailsTheShipmentUnderWayAndTheOneBehindIt(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	gate := grant.NewGate(&grant.Grants{})
	sink, out := openBolt(t, gate, "brokers: %q, topic: %s, timeout: 2s", tp.Address, tp.name), new(connectortest.Output)
	sink.give(out, 1, numbers(0, many)...)
	sink.give(out, 1+many, numbers(many, 2*many)...)
	sink.awaitVerdicts(out, 2*many)
	allUnavailable(t, out, 2*many)

	gate.Set(&grant.Grants{Hosts: []string{tp.Address}})
	sink.replay(`{"n":-1}`)
	equal(t, "the topic", slices.Compact(tp.values()), []string{`{"n":-1}`})
}

func TestOutageFailsTheShipmentUnderWayWithNoFurtherInput(t *testing.T) {
	t.Parallel()
	cluster := faultyBroker(t)
	stall(t, cluster)
	sink, out := openBolt(t, nil, "brokers: %q, topic: events, timeout: 1s", cluster.ListenAddrs()[0]), new(connectortest.Output)
	sink.give(out, 1, numbers(0, many)...)
	sink.awaitVerdicts(out, many)
	allUnavailable(t, out, many)
}

func TestCloseAbandonsTheShipmentUnderWay(t *testing.T) {
	t.Parallel()
	cluster := faultyBroker(t)
	requests, _ := stall(t, cluster)
	sink, out := openBolt(t, nil, "brokers: %q, topic: events, timeout: 1h", cluster.ListenAddrs()[0]), new(connectortest.Output)
	sink.give(out, 1, numbers(0, many)...)
	connectortest.Await(t, "the request", func() bool { return requests.Load() > 0 })
	must(t, sink.bolt.Close())
	equal(t, "the acks", len(out.Acked), 0)
}

func TestNextShipmentDoesNotOvertakeOneThatWasRefusedForARecord(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1, "max.message.bytes=100000")
	sink, out := tp.bolt("compression: none"), new(connectortest.Output)
	sink.give(out, 1, slices.Insert(numbers(0, many), 77, `{"x":"`+strings.Repeat("x", 200_000)+`"}`)...)
	sink.give(out, 2+many, numbers(many, 2*many)...)
	sink.give(out, 2+2*many, numbers(2*many, 3*many)...)
	sink.awaitVerdicts(out, 1+3*many)
	rejected(t, out, map[component.ID]string{78: "too large"})
	equal(t, "the acks", len(out.Acked), 3*many)
	if !slices.Equal(tp.values(), numbers(0, 3*many)) {
		t.Error("the topic does not have the tuples, once each and in order")
	}
}
