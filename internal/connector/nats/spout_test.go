//go:build toolchains

package nats_test

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
)

func TestSpoutGivesSubjectHeadersAndPlaceOfTheChosenSubjects(t *testing.T) {
	r := plainRig(t)
	r.Send(r.named("@.other"), "unread")
	// A user's header may be named like the status of a pull.
	_, err := r.PublishMsg(t.Context(), &nats.Msg{Subject: r.named("@.a.x"), Header: nats.Header{"Status": {"404"}, "Via": {"a", "b"}}})
	r.must(err)
	r.Send(r.named("@.b"), "second")
	got := r.openSpout(`subjects: ["@.a.*", "@.b"], format: raw, metadata: m`).read(2)
	r.want(got[0], r.named(fmt.Sprintf(`{"value":"","m":{"stream":"@","sequence":2,"subject":"@.a.x","timestamp":%d,"delivery":1,"headers":{"Status":"404","Via":["a","b"]}}}`, r.Read(r.stream)[1].Time.UnixMilli())))
	r.want(strings.HasPrefix(got[1], `{"value":"second"`), true)
}

func TestMessagesWithStrangeHeadersStopNothing(t *testing.T) {
	r := plainRig(t)
	socket, err := new(net.Dialer).DialContext(t.Context(), "tcp", r.server.Address)
	r.must(err)
	defer socket.Close()
	text := "CONNECT {\"headers\":true}\r\n"
	for _, head := range []string{"NATS/1.0 503", "NATS/1.0\r\nStatus: 503", "NATS/1.0 100 Idle Heartbeat", "broken", "NATS/1.0\r\n\xff: \xff"} {
		text += fmt.Sprintf("HPUB %s.in %d %[2]d\r\n%s\r\n\r\n\r\n", r.stream, len(head)+4, head)
	}
	_, err = socket.Write([]byte(text))
	r.must(err)
	s := r.openSpout("format: raw, metadata: m")
	s.await("all five", func() bool { return len(s.Messages)+len(s.Bad) == 5 })
	r.want([]any{len(s.Messages), s.Bad[0].Origin, s.log()}, []any{4, r.named("@/4"), ""})
	s.close()
	r.openSpout("format: raw").read(5)
}

func TestOnlyWhatHasSettledIsAckedAndTheRestGoesToTheNextInstance(t *testing.T) {
	r := plainRig(t)
	r.send(`{"n":1}`, `{"n":2}`, "not json", `{"n":4}`, "nor this")
	s := r.openSpout("ack_wait: 1h")
	s.await("all five", func() bool { return len(s.Messages) == 3 && len(s.Bad) == 2 })
	r.want([]any{s.Bad[0].Origin, string(s.Bad[0].Raw), s.Bad[0].WithVerdict}, []any{r.named("@/3"), "not json", true})
	s.awaitGauge("lag", 5)
	s.settle(s.Messages[1])
	s.awaitGauge("lag", 4)
	r.must(s.spout.Settled([]component.Verdict{{ID: s.Bad[0].ID, DeadLettered: true}}))
	s.close()

	s = r.openSpout("ack_wait: 1h")
	s.await("the other three", func() bool { return len(s.Messages) == 2 && len(s.Bad) == 1 })
	r.want(s.read(2), []string{`{"n":1}`, `{"n":4}`})
	r.want(s.Bad[0].Origin, r.named("@/5"))
}

func TestPendingMessageIsKeptInProgress(t *testing.T) {
	r := plainRig(t)
	words, err := r.Conn().SubscribeSync("$JS.ACK.>")
	r.must(err)
	r.send(`{"n":1}`)
	s := r.openSpout("ack_wait: 3s")
	s.read(1)
	for since := time.Now(); time.Since(since) < 4*time.Second; {
		word, err := words.NextMsg(time.Minute)
		r.must(err)
		r.want(string(word.Data), "+WPI")
	}
	r.want(r.consumer().Delivered.Consumer, uint64(1))
}

func TestStartAppliesToANewConsumerAlone(t *testing.T) {
	r := plainRig(t)
	r.send(counted(3)...)
	third := r.Read(r.stream)[2].Time.Format(time.RFC3339Nano)
	for start, first := range map[string]string{"earliest": `{"n":1}`, "2": `{"n":2}`, third: `{"n":3}`, "latest": `{"new":"latest"}`} {
		s := r.openSpout(fmt.Sprintf("start: %q", start))
		r.send(fmt.Sprintf(`{"new":%q}`, start))
		r.want(s.read(1)[0], first)
		s.close()
		s = r.openSpout("start: 1000")
		r.want(s.read(1)[0], first)
		s.close()
		r.must(r.DeleteConsumer(t.Context(), r.stream, "c"))
	}
}

func TestTasksShareTheMessagesAndCountTheLagOnce(t *testing.T) {
	r := plainRig(t)
	first := r.openSpout("")
	r.index = 1
	second := r.openSpout("")
	first.next()
	second.next()
	first.await("both to pull", func() bool { return r.consumer().NumWaiting == 2 })
	r.send(counted(200)...)
	first.await("all", func() bool { second.next(); return len(first.Messages)+len(second.Messages) >= 200 })
	r.want(slices.Sorted(slices.Values(append(first.read(1), second.read(1)...))), slices.Sorted(slices.Values(counted(200))))
	first.awaitGauge("lag", 200)
	lag, _ := second.metrics.Get("lag")
	r.want(lag, 0.0)
}

func TestPullsFollowRoomAndSizeAndStopWhileInactive(t *testing.T) {
	for name, c := range map[string]struct{ size, most int }{"count": {1, 16}, "size": {600 << 10, 3}, "larger than a pull": {3 << 20, 1}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "max_payload: 4MB", jetstream.StreamConfig{})
			total := 2*c.most + 1
			s := r.openSpout("format: raw, ack_wait: 1h")
			r.send(slices.Repeat([]string{strings.Repeat("x", c.size)}, total)...)
			s.next() // This offers room, and takes nothing.
			connectortest.Await(t, "a pull", func() bool { return r.consumer().NumAckPending >= c.most })
			connectortest.Await(t, "a later survey", func() bool { lag, _ := s.metrics.Get("lag"); return int(lag) == total })
			r.want(r.consumer().NumAckPending, c.most)

			r.must(s.spout.Deactivate())
			r.want(len(r.openSpout("format: raw, ack_wait: 1h").read(total)), total)
		})
	}
}

func TestServersLimitOnPendingIsToldOfAndStallsNothing(t *testing.T) {
	r := newRig(t, "", jetstream.StreamConfig{ConsumerLimits: jetstream.StreamConsumerLimits{MaxAckPending: 3}})
	r.send(counted(5)...)
	s := r.openSpout("")
	s.awaitLog("max_ack_pending holds messages back")
	r.want(s.read(3), counted(3))
	s.settle(s.Messages...)
	r.want(s.read(5), counted(5))
}

func TestOwnConsumerHasNoLimitsAndFollowsTheSettings(t *testing.T) {
	r := plainRig(t)
	r.openBolt(`subject: "@.in"`).write(counted(1100)...)
	s := r.openSpout(`subjects: "@.in"`)
	s.room = 512
	s.read(1100)
	s.settle(s.Messages...)
	s.close()
	r.Send(r.named("@.more"), `{"more":1}`)
	r.want(r.openSpout(`subjects: ["@.in", "@.more"], ack_wait: 1m`).read(1), []string{`{"more":1}`})
	config := r.consumer().Config
	r.want([]any{config.AckWait, config.MaxDeliver}, []any{time.Minute, -1})
}

func TestConsumerMadeElsewhereIsUsedAsItIsUnlessItCouldLoseMessages(t *testing.T) {
	r := plainRig(t)
	r.send(counted(5)...)
	for problem, config := range map[string]jetstream.ConsumerConfig{
		"max_deliver is 3": {MaxDeliver: 3}, "ack_policy": {AckPolicy: jetstream.AckAllPolicy}, "headers_only": {HeadersOnly: true},
		"made elsewhere": {FilterSubject: r.named("@.other")}, "pull": {DeliverSubject: "pushed"},
	} {
		config.Durable, config.FilterSubject = "c", cmp.Or(config.FilterSubject, r.named("@.in"))
		_, err := r.CreateConsumer(t.Context(), r.stream, config)
		r.must(err)
		s := r.openSpout(`subjects: "@.in"`)
		s.awaitLog(problem)
		s.awaitGauge("unavailable", 1)
		s.close()
		r.want(len(s.Messages), 0)
		r.must(r.DeleteConsumer(t.Context(), r.stream, "c"))
	}
	_, err := r.CreateConsumer(t.Context(), r.stream, jetstream.ConsumerConfig{Durable: "c", AckWait: time.Hour, MaxRequestBatch: 2, MaxRequestMaxBytes: 10, MaxRequestExpires: 100 * time.Millisecond})
	r.must(err)
	r.want(r.openSpout("").read(5), counted(5))
	r.want(r.consumer().Config.AckWait, time.Hour)
}

func TestSpoutOpensWhileTheServerIsDownAndOutlastsARestart(t *testing.T) {
	r := plainRig(t)
	r.send(`{"old":1}`)
	r.server.Kill()
	s := r.openSpout("start: latest, ack_wait: 1s")
	s.awaitGauge("unavailable", 1)
	r.server.Restart()
	r.send(counted(3)...)
	r.want(s.read(3), counted(3))

	r.server.Kill()
	s.settle(s.Messages[0])
	r.server.Restart()
	r.send(`{"n":4}`)
	s.await("the fourth", func() bool { return slices.Contains(s.read(0), `{"n":4}`) })
	// The server may have forgotten its deliveries, and with them an ack. What is pending never comes twice.
	r.want(slices.DeleteFunc(s.read(0)[1:], func(m string) bool { return m == `{"n":1}` }), counted(4)[1:])
	s.await("all to be acked", func() bool { s.settle(s.Messages...); return r.consumer().AckFloor.Stream == 5 })
	s.awaitGauge("unavailable", 0)
}

func TestVerdictFromADeletedStreamAcksNothingInTheNewOne(t *testing.T) {
	r := plainRig(t)
	r.send(`{"old":1}`)
	s := r.openSpout("")
	s.read(1)
	r.must(r.DeleteStream(t.Context(), r.stream))
	s.awaitLog("there is no stream")
	_, err := r.CreateStream(t.Context(), jetstream.StreamConfig{Name: r.stream, Subjects: []string{r.named("@.>")}})
	r.must(err)
	r.send(`{"new":1}`)
	r.want(s.read(2)[1], `{"new":1}`)
	s.awaitLog("the consumer was deleted")
	s.settle(s.Messages[0])
	s.close()
	r.want(r.consumer().NumAckPending, 1)
}

func (s *source) frontier() component.Frontier {
	frontiers, known := s.spout.(component.Partitioned).Frontiers(nil)
	s.want([]any{len(frontiers), known}, []any{1, true})
	return frontiers[0]
}

func TestEventTimeFollowsTheAckFloorAndARedeliveryIsNotLate(t *testing.T) {
	r := plainRig(t)
	r.timed = true
	r.send(`{"t":10}`, `{"t":20}`, `{"t":90}`)
	s := r.openSpout("ack_wait: 1h")
	s.read(3)
	r.want([]int64{s.Messages[0].Latest, s.Messages[1].Latest, s.Messages[2].Latest}, []int64{component.NoTime, 10, 20})
	s.settle(s.Messages[0], s.Messages[2])
	s.await("the floor", func() bool { return s.frontier().Latest != component.NoTime && r.consumer().NumAckPending == 1 })
	r.want(s.frontier(), component.Frontier{Latest: 10})
	s.close()

	// Another reader takes the second message and dies, so a newer one overtakes it.
	consumer, err := r.Consumer(t.Context(), r.stream, "c")
	r.must(err)
	orphan, err := consumer.Next()
	r.must(err)
	r.send(`{"t":50}`)
	s = r.openSpout("ack_wait: 1h")
	s.read(1)
	s.settle(s.Messages[0])
	s.awaitGauge("lag", 1)
	r.must(orphan.Nak())
	r.want(s.read(2), []string{`{"t":50}`, `{"t":20}`})
	r.want([]int64{s.Messages[0].Latest, s.Messages[1].Latest}, []int64{90, 10})
	r.want(s.frontier(), component.Frontier{Latest: 10})

	s.settle(s.Messages[1])
	s.await("quiet", func() bool { return !s.frontier().QuietSince.IsZero() })
	r.want(s.frontier().Latest, int64(90))
	r.server.Kill()
	s.awaitGauge("unavailable", 1)
	r.want(s.frontier(), component.Frontier{Latest: 90})
}
