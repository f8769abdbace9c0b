//go:build toolchains

package kafka_test

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
	"github.com/shamal-stream/shamal/internal/connector/kafka/kafkatest"
)

var startBroker = sync.OnceValues(func() (*kafkatest.Broker, error) {
	return kafkatest.Start(kafkatest.Options{Secure: true, Relayed: true})
})

// topic is a test's own, and also names its group.
type topic struct {
	*kafkatest.Broker
	t    *testing.T
	name string
}

func newTopic(t *testing.T, partitions int, configs ...string) topic {
	t.Helper()
	broker, err := startBroker()
	must(t, err)
	return topic{broker, t, broker.Topic(t, partitions, configs...)}
}

func (tp topic) spout(with setup, more string) *source {
	tp.t.Helper()
	return openSpout(tp.t, with, "brokers: %q, topics: %s, group: %[2]s, %s", tp.Address, tp.name, more)
}

func (tp topic) send(partition int, values ...string) {
	tp.t.Helper()
	tp.Send(tp.t, tp.name, partition, values...)
}

func (tp topic) committed(partition int) int64 {
	return tp.Committed(tp.t, tp.name, tp.name, partition)
}

func (tp topic) awaitCommit(s *source, partition int, want int64) {
	tp.t.Helper()
	s.await(fmt.Sprint("a commit of ", want), func() bool { return tp.committed(partition) == want })
}

// This is STORM-2666.
func TestNothingIsCommittedUntilTheFirstRecordSettlesAndNothingCommittedIsReadAgain(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 2)
	tp.send(0, numbers(0, 100)...)
	s := tp.spout(setup{}, "")
	equal(t, "the tuples", s.read(100), numbers(0, 100))
	s.ack(s.Messages[1:]...)
	// The other partition is not held up, and its commit shows that one was made after those acks.
	tp.send(1, `{"n":-1}`)
	s.read(101)
	s.ack(s.Messages[100])
	tp.awaitCommit(s, 1, 1)
	equal(t, "the commit", tp.committed(0), 0)
	s.awaitGauge("lag", 100)
	s.ack(s.Messages[0])
	s.close()
	equal(t, "the commit at close", tp.committed(0), 100)

	tp.send(0, numbers(100, 101)...)
	equal(t, "what the next spout reads", tp.spout(setup{}, "").read(1), numbers(100, 101))
}

func TestUnsettledRecordsAreReadAgainAfterClose(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	tp.send(0, numbers(0, 10)...)
	s := tp.spout(setup{}, "")
	s.read(10)
	s.ack(slices.Delete(s.Messages, 4, 5)...)
	s.close()
	equal(t, "what the next spout reads", tp.spout(setup{}, "").read(6), numbers(4, 10))
}

func (tp topic) transaction(id string, values ...string) (end func(kgo.TransactionEndTry)) {
	t := tp.t
	client, err := kgo.NewClient(kgo.SeedBrokers(tp.Address), kgo.TransactionalID(tp.name+id), kgo.TransactionTimeout(10*time.Minute), kgo.DefaultProduceTopic(tp.name))
	must(t, err)
	t.Cleanup(client.Close)
	must(t, client.BeginTransaction())
	for _, value := range values {
		must(t, client.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
	}
	return func(how kgo.TransactionEndTry) { must(t, client.EndTransaction(t.Context(), how)) }
}

// This is STORM-2994.
func TestCommitPassesTransactionMarkersAndLagReachesZero(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	tp.transaction("a", numbers(0, 2)...)(kgo.TryCommit)
	s := tp.spout(setup{}, "")
	s.read(2)
	s.ackNew()
	tp.awaitCommit(s, 0, 3)

	// No record follows the aborted ones while the last transaction is open.
	aborted := tp.transaction("b", numbers(90, 93)...)
	open := tp.transaction("c", numbers(2, 3)...)
	aborted(kgo.TryAbort)
	tp.awaitCommit(s, 0, 6)
	equal(t, "the messages so far", len(s.Messages), 2)
	open(kgo.TryCommit)
	equal(t, "the tuples", s.read(3), numbers(0, 3))
	s.ackNew()
	tp.awaitCommit(s, 0, 9)
	s.awaitGauge("lag", 0)

	all := openSpout(t, setup{}, "brokers: %q, topics: %s, group: %[2]s-all, read_committed: false", tp.Address, tp.name)
	equal(t, "uncommitted tuples", all.read(6), slices.Concat(numbers(0, 2), numbers(90, 93), numbers(2, 3)))
}

// This is STORM-2546.
func TestCommitPassesCompactedOffsetsAndLagReachesZero(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1, "cleanup.policy=compact", "min.cleanable.dirty.ratio=0", "segment.ms=1")
	// Each record is in a segment of its own, since its time is an hour after the last.
	for n, key := range []string{"kept", "a", "a", "a", "a", "last"} {
		tp.Produce(t, &kgo.Record{Topic: tp.name, Key: []byte(key), Value: []byte(numbers(n, n+1)[0]), Timestamp: time.Now().Add(time.Duration(n-6) * time.Hour)})
	}
	connectortest.Await(t, "compaction", func() bool {
		count := 0
		tp.Read(t, tp.name, func(r *kgo.Record) bool { count++; return r.Offset < 5 })
		return count == 3
	})
	s := tp.spout(setup{}, "")
	equal(t, "the tuples", s.read(3), slices.Concat(numbers(0, 1), numbers(4, 6)))
	s.ack(s.Messages[0])
	tp.awaitCommit(s, 0, 4)
	s.awaitGauge("lag", 2)
	s.ack(s.Messages[1:]...)
	s.awaitGauge("lag", 0)
}

func TestCommitPassesRecordsThatRetentionDeleted(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	first := tp.spout(setup{}, "")
	tp.awaitCommit(first, 0, 0)
	first.close()
	tp.send(0, numbers(0, 5)...)
	var upTo kadm.Offsets
	upTo.AddOffset(tp.name, 0, 5, -1)
	deleted, err := tp.Admin.DeleteRecords(t.Context(), upTo)
	must(t, errors.Join(err, deleted.Error()))
	s := tp.spout(setup{}, "")
	tp.awaitCommit(s, 0, 5)
	s.awaitGauge("lag", 0)
	says(t, s.log(), "offsets 0 to 4 of "+tp.name+"/0 were deleted before they were read")
	tp.send(0, numbers(5, 6)...)
	equal(t, "the tuples", s.read(1), numbers(5, 6))
	s.ackNew()
	s.close()

	tp.send(0, numbers(6, 10)...)
	upTo.AddOffset(tp.name, 0, 8, -1)
	deleted, err = tp.Admin.DeleteRecords(t.Context(), upTo)
	must(t, errors.Join(err, deleted.Error()))
	s = tp.spout(setup{}, "")
	equal(t, "the tuples that are left", s.read(2), numbers(8, 10))
	says(t, s.log(), "offsets 6 to 7 of "+tp.name+"/0 were deleted before they were read")
	equal(t, "the warnings", strings.Count(s.log(), "were deleted"), 1)
}

func TestStartLatestBeginsAtOpenAndOutlastsARestart(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 2)
	tp.send(0, numbers(0, 3)...)
	s := tp.spout(setup{}, "start: latest")
	equal(t, "the commits when open returns", []int64{tp.committed(0), tp.committed(1)}, []int64{3, 0})
	tp.send(0, numbers(3, 4)...)
	equal(t, "the tuples", s.read(1), numbers(3, 4))
	s.close()

	_, err := tp.Admin.UpdatePartitions(t.Context(), 3, tp.name)
	must(t, err)
	connectortest.Await(t, "the new partition", func() bool {
		tp.Client.ForceMetadataRefresh()
		leader, _, _ := tp.Client.PartitionLeader(tp.name, 2)
		return leader >= 0
	})
	tp.send(2, numbers(4, 5)...)
	equal(t, "after a restart", slices.Sorted(slices.Values(tp.spout(setup{}, "start: latest").read(2))), numbers(3, 5))
}

func TestStartLatestBeginsAtOpenInAGroupThatHasMembers(t *testing.T) {
	t.Parallel()
	tp, added := newTopic(t, 1), newTopic(t, 1)
	old := tp.spout(setup{}, "")
	tp.awaitCommit(old, 0, 0)
	added.send(0, numbers(0, 3)...)
	s := openSpout(t, setup{}, "brokers: %q, topics: %s, group: %s, start: latest", tp.Address, added.name, tp.name)
	added.send(0, numbers(3, 4)...)
	equal(t, "the tuples", s.read(1), numbers(3, 4))
}

func TestStartAtATime(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 2)
	for n, value := range numbers(0, 4) {
		tp.Produce(t, &kgo.Record{Topic: tp.name, Value: []byte(value), Timestamp: time.Date(2020, 1, 1, 10+n, 0, 0, 0, time.UTC)})
	}
	tp.Produce(t, &kgo.Record{Topic: tp.name, Partition: 1, Value: []byte(`{}`), Timestamp: time.Date(2019, 1, 1, 0, 0, 0, 0, time.UTC)})
	s := tp.spout(setup{}, "start: 2020-01-01T13:00:00+01:00")
	equal(t, "the tuples", s.read(2), numbers(2, 4))
	tp.awaitCommit(s, 1, 1)
}

func TestMetadataTombstonesAndUnreadableRecords(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 2)
	sent := time.UnixMilli(1700000000123)
	tp.Produce(t,
		&kgo.Record{Topic: tp.name, Partition: 1, Timestamp: sent, Value: []byte("{oops")},
		&kgo.Record{Topic: tp.name, Partition: 1, Timestamp: sent, Value: []byte(`{"a":1}`), Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("é")}, {Key: "none"}}},
		&kgo.Record{Topic: tp.name, Partition: 1, Timestamp: sent, Key: []byte{0xff}})
	s := tp.spout(setup{}, "metadata: kafka")
	equal(t, "the tuples", s.read(2), []string{
		`{"a":1,"kafka":{"topic":"` + tp.name + `","partition":1,"offset":1,"timestamp":1700000000123,"key":null,"headers":{"h":"é","none":null}}}`,
		`{"kafka":{"topic":"` + tp.name + `","partition":1,"offset":2,"timestamp":1700000000123,"key":"/w==","headers":{}}}`,
	})
	equal(t, "the origin", s.origin(s.Messages[1]), tp.name+"/1/2")
	bad := s.Bad[0]
	equal(t, "the dead letter", []any{string(bad.Raw), bad.Origin, bad.WithVerdict}, []any{"{oops", tp.name + "/1/0", true})
	s.ackNew()
	s.awaitGauge("lag", 3)
	must(t, s.spout.Settled([]component.Verdict{{ID: bad.ID, DeadLettered: true}}))
	tp.awaitCommit(s, 1, 3)
}

func TestDefaultGroupIsNamedForTheTopologyAndTheSpout(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	s := openSpout(t, setup{keys: "name: " + tp.name + "\n"}, "brokers: %q, topics: [%s]", tp.Address, tp.name)
	s.await("a commit", func() bool { return tp.Committed(t, "shamal."+tp.name+".s", tp.name, 0) == 0 })
}

func TestMissingTopicIsAnOutageAndOneMadeAgainIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	tp.send(0, numbers(0, 3)...)
	s := tp.spout(setup{}, "")
	s.read(3)
	s.ackNew()
	tp.awaitCommit(s, 0, 3)
	_, err := tp.Admin.DeleteTopic(t.Context(), tp.name)
	must(t, err)
	s.awaitLog(tp.name)
	s.awaitGauge("unavailable", 1)
	tp.CreateTopic(t, tp.name, 1)
	openBolt(t, nil, "brokers: %q, topic: %s", tp.Address, tp.name).writeAll(numbers(3, 8)...)
	equal(t, "the tuples", s.read(8), numbers(0, 8))
	s.ackNew()
	tp.awaitCommit(s, 0, 5)
	s.awaitGauge("unavailable", 0)
}

func TestRecordsThatUnpackToMuchAreFetchedALittleAtATime(t *testing.T) {
	tp := newTopic(t, 1)
	const count, size = 200, 1 << 20
	sink := openBolt(t, nil, "brokers: %q, topic: %s, format: raw, compression: zstd", tp.Address, tp.name)
	for range count {
		sink.writeAll(`{"value":"` + strings.Repeat("x", size) + `"}`)
	}
	before := liveHeap()
	s := tp.spout(setup{}, "format: raw")
	connectortest.Await(t, "the first fetch", s.woken.Load)
	for emitted := 0; emitted < count; emitted += len(s.Messages) {
		s.Messages = nil
		connectortest.Await(t, "a record", func() bool {
			_, err := s.spout.Next(1, s)
			must(t, err)
			return len(s.Messages) > 0
		})
		if emitted%20 == 0 && liveHeap()-before > count*size/2 {
			t.Fatalf("the spout holds %d bytes", liveHeap()-before)
		}
	}
}

func TestRecordsKeepTheirBytesWhileFetchesReuseMemory(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	s := tp.spout(setup{}, "")
	var want []string
	for _, codec := range []string{"snappy", "gzip", "none", "lz4", "zstd"} {
		sink := tp.bolt("compression: " + codec)
		for _, count := range []int{3000, 3000, 1, 2900, 40, 3000} {
			values := numbers(len(want), len(want)+count)
			sink.writeAll(values...)
			want = append(want, values...)
			// Part of a fetch is left waiting while the next is unpacked.
			_, err := s.spout.Next(2000, s)
			must(t, err)
		}
	}
	if !slices.Equal(s.read(len(want)), want) {
		t.Error("the spout read something else")
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestBatchTooLargeToUnpackStopsItsPartitionAndSaysWhy(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 1)
	openBolt(t, nil, "brokers: %q, topic: %s, compression: zstd", tp.Address, tp.name).writeAll(`{"x":"` + strings.Repeat("x", 17<<20) + `"}`)
	s := tp.spout(setup{keys: "worker_memory: 128MiB\n"}, "")
	s.awaitLog(tp.name + "/0 unpacks to over 16777216 bytes")
	s.awaitGauge("unavailable", 1)
	s.awaitGauge("lag", 1)
}

func TestAStoppedPartitionIsNoOutageOnceItsTopicIsMadeAgain(t *testing.T) {
	t.Parallel()
	tp := newTopic(t, 2)
	tp.bolt("compression: zstd").writeAll(`{"x":"` + strings.Repeat("x", 17<<20) + `"}`)
	s := tp.spout(setup{keys: "worker_memory: 128MiB\n"}, "")
	s.awaitLog("unpacks to over")
	_, err := tp.Admin.DeleteTopic(t.Context(), tp.name)
	must(t, err)
	tp.CreateTopic(t, tp.name, 1)
	tp.bolt("").writeAll(numbers(0, 3)...)
	equal(t, "the tuples", s.read(3), numbers(0, 3))
	s.awaitGauge("unavailable", 0)
}
