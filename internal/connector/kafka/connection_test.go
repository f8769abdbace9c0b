//go:build toolchains

package kafka_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/shamal-stream/shamal/internal/connector/kafka/kafkatest"
	"github.com/shamal-stream/shamal/internal/grant"
)

func signIn(s *kafkatest.Security, mechanism, password string) string {
	return fmt.Sprintf("brokers: %q, tls_ca: %q, sasl: %s, username: %s, password: %s", s.SASLAddress, s.Certificate, mechanism, kafkatest.User, password)
}

func TestSpoutAndBoltSignInOverTLS(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"plain", "scram-sha-256", "scram-sha-512", "certificate"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			tp := newTopic(t, 1)
			config := signIn(tp.Security, way, kafkatest.Password)
			if way == "certificate" {
				config = fmt.Sprintf("brokers: %q, tls_ca: %q, tls_cert: %[2]q, tls_key: %q", tp.Security.MutualAddress, tp.Security.Certificate, tp.Security.Key)
			}
			openBolt(t, nil, "%s, topic: %s, timeout: 1m", config, tp.name).writeAll(numbers(0, 2)...)
			equal(t, "the tuples", openSpout(t, setup{}, "%s, topics: %s, group: %[2]s", config, tp.name).read(2), numbers(0, 2))
		})
	}
}

func TestFailingToSignInIsAnOutageThatNamesItsCause(t *testing.T) {
	t.Parallel()
	const password = "not-the-password"
	for reason, config := range map[string]func(*kafkatest.Security) string{
		"SASL_AUTHENTICATION_FAILED": func(s *kafkatest.Security) string { return signIn(s, "plain", password) },
		"unknown authority":          func(s *kafkatest.Security) string { return fmt.Sprintf("brokers: %q, tls: true", s.SASLAddress) },
		"wanted to match elsewhere": func(s *kafkatest.Security) string {
			return signIn(s, "plain", password) + ", tls_server_name: elsewhere"
		},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			tp := newTopic(t, 1)
			s := openSpout(t, setup{}, "%s, topics: %s, group: %[2]s", config(tp.Security), tp.name)
			said := openBolt(t, nil, "%s, topic: %s, timeout: 1s", config(tp.Security), tp.name).awaitOutage(reason)
			s.awaitLog(reason)
			s.awaitGauge("unavailable", 1)
			if said += s.log(); strings.Contains(said, password) {
				t.Errorf("the password is in %q", said)
			}
		})
	}
}

// The parts share the broker's one relay.
func TestThroughARelay(t *testing.T) {
	t.Parallel()
	t.Run("an advertised address that is not granted is refused", func(t *testing.T) {
		tp := newTopic(t, 1)
		gate := grant.NewGate(&grant.Grants{Hosts: []string{tp.Relay.Target}})
		s := openSpout(t, setup{gate: gate}, "brokers: %q, topics: %s, group: %[2]s", tp.Relay.Target, tp.name)
		sink := openBolt(t, gate, "brokers: %q, topic: %s, timeout: 1s", tp.Relay.Target, tp.name)
		sink.awaitOutage("--allow-host " + tp.Relay.Address)
		s.awaitLog("--allow-host " + tp.Relay.Address)
		s.awaitGauge("unavailable", 1)
		equal(t, "the topic", tp.values(), nil)

		gate.Set(&grant.Grants{Hosts: []string{tp.Relay.Target, tp.Relay.Address}})
		sink.replay(`{"n":0}`)
		equal(t, "the first tuple", s.read(1)[0], `{"n":0}`)
		s.awaitGauge("unavailable", 0)
	})
	t.Run("an outage loses nothing", func(t *testing.T) {
		tp := newTopic(t, 1)
		s := openSpout(t, setup{timed: true}, "brokers: %q, topics: %s, group: %[2]s", tp.Relay.Address, tp.name)
		sink := openBolt(t, nil, "brokers: %q, topic: %s, timeout: 1s", tp.Relay.Address, tp.name)
		tp.send(0, `{"t":1}`)
		s.read(1)
		s.ackNew()
		s.awaitFrontiers("1 quiet")
		s.awaitGauge("unavailable", 0)
		s.logs.TakeAll()

		tp.Relay.Cut()
		defer tp.Relay.Mend()
		tp.send(0, `{"t":0}`)
		late := openSpout(t, setup{}, "brokers: %q, topics: %s, group: %[2]s-late, start: latest", tp.Relay.Address, tp.name)
		late.awaitGauge("unavailable", 1)
		sink.awaitOutage(tp.Relay.Address)
		s.awaitGauge("unavailable", 1)
		s.awaitFrontiers("1 behind")
		tp.send(0, `{"t":2}`)
		equal(t, "the lines in the log", s.logs.FilterMessageSnippet("unavailable").Len(), 1)

		tp.Relay.Mend()
		sink.replay(`{"t":3}`)
		equal(t, "the tuples", s.read(4)[:4], []string{`{"t":1}`, `{"t":0}`, `{"t":2}`, `{"t":3}`})
		s.await("all to be committed", func() bool { s.ackNew(); return tp.committed(0) == int64(len(tp.values())) })
		s.awaitGauge("unavailable", 0)
		if got := late.read(2); !slices.Contains(got, `{"t":2}`) || got[0] == `{"t":1}` {
			t.Errorf("a spout that opened in the outage read %v", got)
		}
	})
}

func faultyBroker(t *testing.T) *kfake.Cluster {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "events"))
	must(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

func TestBoltAcksNothingThatTheBrokerHasNotAnswered(t *testing.T) {
	t.Parallel()
	cluster := faultyBroker(t)
	var acks atomic.Int32
	cluster.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		acks.Store(int32(request.(*kmsg.ProduceRequest).Acks))
		return nil, nil, true
	})
	sink := openBolt(t, nil, "brokers: %q, topic: events, timeout: 1s", cluster.ListenAddrs()[0])
	for acks.Load() == 0 {
		sink.awaitOutage("did not answer in time")
	}
	equal(t, "the acks asked for", acks.Load(), -1)
}

func TestGivingUpOnASilentBrokerIsNotTheCauseOfTheNextOutage(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	sink := openBolt(t, nil, "brokers: %q, topic: events, timeout: 200ms", silent.Addr())
	for range 3 {
		if reason := sink.awaitOutage(""); strings.Contains(reason, "client closed") {
			t.Fatal(reason)
		}
	}
}

func TestRefusedCommitIsAnOutageAndIsMadeAgain(t *testing.T) {
	t.Parallel()
	cluster := faultyBroker(t)
	var allowed atomic.Bool
	cluster.ControlKey(int16(kmsg.OffsetCommit), func(given kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		topic, response := given.(*kmsg.OffsetCommitRequest).Topics[0], given.ResponseKind().(*kmsg.OffsetCommitResponse)
		response.Topics = []kmsg.OffsetCommitResponseTopic{{
			Topic: topic.Topic, TopicID: topic.TopicID, Partitions: []kmsg.OffsetCommitResponseTopicPartition{{ErrorCode: kerr.GroupAuthorizationFailed.Code}},
		}}
		return response, nil, !allowed.Load()
	})
	openBolt(t, nil, "brokers: %q, topic: events, timeout: 1m", cluster.ListenAddrs()[0]).writeAll(numbers(0, 3)...)
	s := openSpout(t, setup{}, "brokers: %q, topics: events", cluster.ListenAddrs()[0])
	s.read(3)
	s.ack(s.Messages[:2]...)
	s.awaitLog("GROUP_AUTHORIZATION_FAILED")
	s.awaitGauge("unavailable", 1)
	allowed.Store(true)
	s.awaitGauge("lag", 1)
	s.awaitGauge("unavailable", 0)
}
