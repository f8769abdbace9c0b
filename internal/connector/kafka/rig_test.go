//go:build toolchains

package kafka_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func says(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q lacks %q", text, part)
		}
	}
}

// numbers are the objects with n from first up to end.
func numbers(first, end int) (values []string) {
	for n := first; n < end; n++ {
		values = append(values, fmt.Sprintf(`{"n":%d}`, n))
	}
	return values
}

func define(t testing.TB, gate *grant.Gate, text string) component.Definition {
	t.Helper()
	parsed, err := topology.Parse(text, "topology.yaml", t.TempDir(), nil)
	must(t, err)
	if gate == nil {
		gate = grant.NewGate(nil)
	}
	definition, err := connector.Define(parsed, &parsed.Components[len(parsed.Components)-1], gate)
	must(t, err)
	return definition
}

// source stands in for the engine, for one task of a spout. It calls Next only
// when it is woken, and takes a message's event time from its field t.
type source struct {
	connectortest.SpoutOutput
	t          testing.TB
	definition component.Definition
	task       component.Task
	spout      component.Spout
	logs       *observer.ObservedLogs
	woken      atomic.Bool
	close      func()
	// acked counts the Messages that ackNew has settled.
	acked int
}

// setup is what differs from a trusted user's one untimed task.
type setup struct {
	gate         *grant.Gate
	timed        bool
	index, count int
	// keys are lines for the top of the topology's file.
	keys string
}

func openSpout(t testing.TB, with setup, format string, args ...any) *source {
	t.Helper()
	s := &source{t: t, task: connectortest.Task()}
	s.definition = define(t, with.gate, with.keys+connectortest.SpoutFile("kafka", "{"+fmt.Sprintf(format, args...)+"}"))
	core, logs := observer.New(zap.InfoLevel)
	s.logs, s.task.Log, s.task.Wake = logs, zap.New(core), func() { s.woken.Store(true) }
	s.task.Timed, s.task.Index, s.task.Count = with.timed, with.index, max(with.count, 1)
	var err error
	s.spout, err = s.definition.OpenSpout(t.Context(), s.task)
	must(t, err)
	var closing sync.Once
	s.close = func() { closing.Do(func() { must(t, s.spout.Close()) }) }
	t.Cleanup(func() {
		closing.Do(func() { _ = s.spout.Close() }) // A test that cares has called close.
		if t.Failed() {
			t.Log(s.log())
		}
	})
	must(t, s.spout.Activate())
	return s
}

func (s *source) Emit(m *component.Message) error {
	err := s.SpoutOutput.Emit(m)
	value, _ := tuple.Field(m.Tuple, "t")
	if time, ok := tuple.Int(value); ok && s.task.Timed {
		m.Latest = max(m.Latest, time)
	}
	return err
}

func (s *source) step() {
	s.t.Helper()
	if !s.woken.Swap(false) {
		return
	}
	const room = 32
	for pause := (component.Pause{}); pause.Wait == 0; {
		var err error
		before := len(s.Messages) + len(s.Bad)
		pause, err = s.spout.Next(room, s)
		must(s.t, err)
		if count := len(s.Messages) + len(s.Bad) - before; count > room {
			s.t.Fatalf("Next emitted %d with room for %d", count, room)
		}
	}
}

func (s *source) await(what string, holds func() bool) {
	s.t.Helper()
	connectortest.Await(s.t, what, func() bool { s.step(); return holds() })
}

// read waits until that many messages have been emitted in all, and returns them as JSON.
func (s *source) read(count int) (tuples []string) {
	s.t.Helper()
	s.await(fmt.Sprint(count, " messages"), func() bool { return len(s.Messages) >= count })
	for _, m := range s.Messages {
		tuples = append(tuples, connectortest.JSON(m.Tuple))
	}
	return tuples
}

func (s *source) ack(messages ...component.Message) {
	s.t.Helper()
	var verdicts []component.Verdict
	for _, m := range messages {
		equal(s.t, "the tracking", m.Tracking, component.WithVerdict)
		verdicts = append(verdicts, component.Verdict{ID: m.ID})
	}
	must(s.t, s.spout.Settled(verdicts))
}

func (s *source) ackNew() {
	s.t.Helper()
	s.ack(s.Messages[s.acked:]...)
	s.acked = len(s.Messages)
}

func (s *source) origin(m component.Message) string { return s.definition.Origin(m.Cursor) }

func (s *source) awaitGauge(name string, want float64) {
	s.t.Helper()
	s.await(fmt.Sprint(name, " to be ", want), func() bool {
		got, given := s.task.Metrics.(*connectortest.Metrics).Get(name)
		return given && got == want
	})
}

func (s *source) log() string {
	var text bytes.Buffer
	for _, entry := range s.logs.All() {
		fmt.Fprintln(&text, entry.Message, entry.ContextMap())
	}
	return text.String()
}

func (s *source) awaitLog(text string) {
	s.t.Helper()
	s.await(text, func() bool { return strings.Contains(s.log(), text) })
}

// sink is one task of a bolt.
type sink struct {
	t     testing.TB
	bolt  component.Bolt
	woken *atomic.Bool
}

func openBolt(t testing.TB, gate *grant.Gate, format string, args ...any) sink {
	t.Helper()
	task, woken := connectortest.Task(), new(atomic.Bool)
	task.Wake = func() { woken.Store(true) }
	bolt, err := define(t, gate, connectortest.BoltFile("kafka", "{"+fmt.Sprintf(format, args...)+"}")).OpenBolt(t.Context(), task)
	must(t, err)
	t.Cleanup(func() { must(t, bolt.Close()) })
	return sink{t, bolt, woken}
}

// give makes one call, whose ids start at first.
func (s sink) give(out *connectortest.Output, first component.ID, objects ...string) {
	s.t.Helper()
	in := connectortest.Batch(s.t, objects...)
	in.First = first
	must(s.t, s.bolt.Execute(in, out))
	clear(in.Data) // The engine uses it again.
}

// awaitVerdicts calls Tick only when the bolt asks, until that many tuples have settled in all.
func (s sink) awaitVerdicts(out *connectortest.Output, count int) {
	s.t.Helper()
	connectortest.Await(s.t, fmt.Sprint(count, " verdicts"), func() bool {
		if s.woken.Swap(false) {
			must(s.t, s.bolt.Tick(out))
		}
		return len(out.Acked)+len(out.Fails) >= count
	})
}

// write checks that each tuple is settled once.
func (s sink) write(objects ...string) *connectortest.Output {
	s.t.Helper()
	out := new(connectortest.Output)
	s.give(out, 1, objects...)
	must(s.t, s.bolt.Drain(out))
	settled := slices.Clone(out.Acked)
	for _, fail := range out.Fails {
		settled = append(settled, fail.ID)
	}
	slices.Sort(settled)
	equal(s.t, "the verdicts and the ids", []int{len(settled), len(slices.Compact(settled))}, []int{len(objects), len(objects)})
	slices.SortFunc(out.Fails, func(a, b connectortest.Fail) int { return int(a.ID) - int(b.ID) })
	return out
}

func (s sink) writeAll(objects ...string) {
	s.t.Helper()
	equal(s.t, "the failures", s.write(objects...).Fails, nil)
}

// replay writes a tuple until it is acked.
func (s sink) replay(object string) {
	s.t.Helper()
	connectortest.Await(s.t, "an ack", func() bool { return len(s.write(object).Acked) == 1 })
}

// awaitOutage writes a tuple until it fails with a reason, and requires that it is never charged.
func (s sink) awaitOutage(reason string) string {
	s.t.Helper()
	var last string
	defer func() { s.t.Log(last) }()
	connectortest.Await(s.t, reason, func() bool {
		fails := s.write(`{"lost":true}`).Fails
		equal(s.t, "the failures", len(fails), 1)
		equal(s.t, "the cause", fails[0].Cause, component.Unavailable)
		last = fails[0].Reason
		return strings.Contains(last, reason)
	})
	return last
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}
