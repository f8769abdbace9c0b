//go:build toolchains

package nats_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
	"github.com/shamal-stream/shamal/internal/connector/nats/natstest"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// rig is a server with one stream, whose subjects start with its name.
type rig struct {
	*testing.T
	*natstest.Client
	server *natstest.Server
	stream string
	// grants, timed and index are for the next task that opens.
	grants *grant.Grants
	timed  bool
	index  int
}

func newRig(t *testing.T, serverConfig string, stream jetstream.StreamConfig) *rig {
	t.Parallel()
	server := natstest.Start(t, serverConfig)
	client := server.Connect()
	return &rig{T: t, Client: client, server: server, stream: client.AddStream(stream)}
}

func plainRig(t *testing.T) *rig { return newRig(t, "", jetstream.StreamConfig{}) }

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) want(got, want any) {
	r.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.Fatalf("-want +got:\n%s", diff)
	}
}

// named puts the stream's name in place of @.
func (r *rig) named(text string) string { return strings.ReplaceAll(text, "@", r.stream) }

func (r *rig) send(values ...string) { r.Send(r.stream+".in", values...) }

func (r *rig) consumer() *jetstream.ConsumerInfo { return r.Describe(r.stream, "c") }

func counted(count int) []string {
	values := make([]string, count)
	for n := range values {
		values[n] = fmt.Sprintf(`{"n":%d}`, n+1)
	}
	return values
}

func (r *rig) define(file func(uses, config string) string, settings string) component.Definition {
	r.Helper()
	definition, err := connectortest.Define(r.TempDir(), r.grants, file("nats", fmt.Sprintf("{servers: %q, %s}", r.server.Address, r.named(settings))))
	r.must(err)
	return definition
}

// source stands in for the engine. It calls Next only when it is due, and takes event time from the field t.
type source struct {
	*rig
	connectortest.SpoutOutput
	spout   component.Spout
	metrics *connectortest.Metrics
	logs    *observer.ObservedLogs
	due     atomic.Bool
	room    int
	close   func()
}

// openSpout reads through the consumer c.
func (r *rig) openSpout(settings string) *source {
	r.Helper()
	core, logs := observer.New(zap.InfoLevel)
	task := connectortest.Task()
	s := &source{rig: r, logs: logs, room: 16, metrics: task.Metrics.(*connectortest.Metrics)}
	task.Log, task.Timed, task.Index, task.Wake = zap.New(core), r.timed, r.index, func() { s.due.Store(true) }
	var err error
	s.spout, err = r.define(connectortest.SpoutFile, "stream: @, consumer: c, "+settings).OpenSpout(r.Context(), task)
	r.must(err)
	s.close = sync.OnceFunc(func() { r.must(s.spout.Close()) })
	r.Cleanup(func() {
		if s.close(); r.Failed() {
			r.Log(s.log())
		}
	})
	s.activate()
	return s
}

func (s *source) activate() {
	s.must(s.spout.Activate())
	s.due.Store(true)
}

func (s *source) Emit(m *component.Message) error {
	defer func() {
		field, _ := tuple.Field(m.Tuple, "t")
		if at, ok := tuple.Int(field); ok {
			m.Latest = max(m.Latest, at)
		}
	}()
	return s.SpoutOutput.Emit(m)
}

func (s *source) next() {
	s.Helper()
	if !s.due.Swap(false) {
		return
	}
	before := len(s.Messages) + len(s.Bad)
	pause, err := s.spout.Next(s.room, s)
	s.must(err)
	if count := len(s.Messages) + len(s.Bad) - before; count > s.room {
		s.Fatalf("Next emitted %d with room for %d", count, s.room)
	}
	if pause.Wait == 0 {
		s.due.Store(true)
	}
}

func (s *source) await(what string, holds func() bool) {
	s.Helper()
	connectortest.Await(s.T, what, func() bool { s.next(); return holds() })
}

// read waits until that many messages have been emitted in all, and returns them as JSON.
func (s *source) read(count int) []string {
	s.Helper()
	s.await(fmt.Sprint(count, " messages"), func() bool { return len(s.Messages) >= count })
	tuples := make([]string, len(s.Messages))
	for i, m := range s.Messages {
		tuples[i] = connectortest.JSON(m.Tuple)
	}
	return tuples
}

func (s *source) settle(messages ...component.Message) {
	for _, m := range messages {
		s.want(m.Tracking, component.WithVerdict)
		s.must(s.spout.Settled([]component.Verdict{{ID: m.ID}}))
	}
}

func (s *source) awaitGauge(name string, want float64) {
	s.Helper()
	s.await(fmt.Sprint(name, " of ", want), func() bool {
		value, set := s.metrics.Get(name)
		return set && value == want
	})
}

func (s *source) log() (text string) {
	for _, entry := range s.logs.All() {
		text += fmt.Sprintln(entry.Message, entry.ContextMap())
	}
	return text
}

func (s *source) awaitLog(text string) {
	s.Helper()
	s.await(text, func() bool { return strings.Contains(s.log(), text) })
}

type sink struct {
	*rig
	bolt component.Bolt
}

func (r *rig) openBolt(settings string) sink {
	r.Helper()
	bolt, err := r.define(connectortest.BoltFile, settings).OpenBolt(r.Context(), connectortest.Task())
	r.must(err)
	r.Cleanup(func() { r.must(bolt.Close()) })
	return sink{r, bolt}
}

// write returns each tuple's one verdict: "ack", or the cause and the reason.
func (s sink) write(objects ...string) []string {
	s.Helper()
	objects = slices.Clone(objects)
	for i := range objects {
		objects[i] = s.named(objects[i])
	}
	out, verdicts := new(connectortest.Output), make([]string, len(objects))
	s.must(s.bolt.Execute(connectortest.Batch(s.T, objects...), out))
	for _, id := range out.Acked {
		verdicts[id-1] = "ack"
	}
	for _, fail := range out.Fails {
		verdicts[fail.ID-1] = fail.Cause.String() + ": " + fail.Reason
	}
	if len(out.Acked)+len(out.Fails) != len(objects) || slices.Contains(verdicts, "") {
		s.Fatalf("not every tuple was settled once: %+v", out)
	}
	return verdicts
}

// expect takes tuples, each followed by a pattern for its verdict.
func (s sink) expect(pairs ...string) {
	s.Helper()
	var objects []string
	for pair := range slices.Chunk(pairs, 2) {
		objects = append(objects, pair[0])
	}
	for i, verdict := range s.write(objects...) {
		if pattern := pairs[2*i+1]; !regexp.MustCompile("^" + pattern).MatchString(verdict) {
			s.Errorf("%.100s got %q, want %q", objects[i], verdict, pattern)
		}
	}
}

// replay writes a tuple until its verdict has some text, and requires that it is never charged.
func (s sink) replay(object, until string) {
	s.Helper()
	var verdict string
	defer func() { s.Log(verdict) }()
	connectortest.Await(s.T, until, func() bool {
		if verdict = s.write(object)[0]; verdict != "ack" && !strings.HasPrefix(verdict, "unavailable") {
			s.Fatal("the tuple was charged")
		}
		return verdict == until || until != "ack" && strings.Contains(verdict, until)
	})
}
