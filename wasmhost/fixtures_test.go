package wasmhost_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
	"github.com/shamal-stream/shamal/wasmhost"
)

// short is the timeout of tests that wait for one, and patient that of the rest.
const (
	short   = 400 * time.Millisecond
	patient = time.Minute
)

// shared compiles each guest once for all the tests.
var shared, _ = wasmhost.NewHost(wasmhost.Config{})

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func buildGo(dir string, flags ...string) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "guest")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	path := filepath.Join(scratch, "guest.wasm")
	build := exec.Command("go", append(append([]string{"build", "-buildvcs=false", "-o", path}, flags...), "./testdata/"+dir)...)
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0", "GOFLAGS=")
	if out, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, out)
	}
	return os.ReadFile(path)
}

func goGuest(dir string, flags ...string) func() (*wasmhost.Module, error) {
	return func() (*wasmhost.Module, error) {
		wasm, err := buildGo(dir, flags...)
		if err != nil {
			return nil, err
		}
		return shared.Load(context.Background(), wasm)
	}
}

var (
	reactor = sync.OnceValues(goGuest("reactor", "-buildmode=c-shared"))
	command = sync.OnceValues(goGuest("command"))
)

// must is used as must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		succeeds(t, err)
		return value
	}
}

func succeeds(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t testing.TB, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one that says %q", phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error does not say %q:\n%v", phrase, err)
		}
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func wasmOf(t testing.TB, name string) []byte {
	return must(os.ReadFile("testdata/" + name + ".wasm"))(t)
}

func fixture(t testing.TB, name string) *wasmhost.Module {
	return must(shared.Load(t.Context(), wasmOf(t, name)))(t)
}

func define(t testing.TB, m *wasmhost.Module, kind component.Kind, options wasmhost.Options) component.Definition {
	t.Helper()
	if options.Kind = kind; options.Timeout == 0 {
		options.Timeout = patient
	}
	return must(m.Define(t.Context(), options))(t)
}

// engine stands where the engine would, and writes down what a guest does.
type engine struct {
	events  []string
	said    []string
	metrics map[string]float64
	logs    *observer.ObservedLogs
	task    component.Task
	settled map[component.ID]bool
	// onEmit runs first in each emit.
	onEmit  func() error
	flushed int
}

func newEngine() *engine {
	core, logs := observer.New(zap.DebugLevel)
	e := &engine{logs: logs, metrics: map[string]float64{}, settled: map[component.ID]bool{}, onEmit: func() error { return nil }}
	e.task = component.Task{Topology: "top", Component: "step", Count: 1, MaxTupleSize: 1 << 20, Log: zap.New(core), Metrics: e}
	return e
}

func (e *engine) note(format string, args ...any) {
	e.events = append(e.events, fmt.Sprintf(format, args...))
}

func (e *engine) take(encoded []byte, format string, args ...any) error {
	if err := e.onEmit(); err != nil {
		return err
	}
	if err := tuple.Check(encoded); err != nil {
		return err
	}
	value, _ := tuple.Field(encoded, "say")
	if text, ok := tuple.String(value); ok {
		e.said = append(e.said, string(text))
	}
	text, err := tuple.AppendJSON(nil, encoded)
	e.note(format+" %s", append(args, text)...)
	return err
}

func (e *engine) Emit(stream, task int, anchors []component.ID, encoded []byte) error {
	return e.take(encoded, "emit %d %d %v", stream, task, anchors)
}

func (e *engine) settle(id component.ID, format string, args ...any) bool {
	if e.settled[id] {
		return false
	}
	e.settled[id] = true
	e.note(format, args...)
	return true
}

func (e *engine) Ack(id component.ID) bool { return e.settle(id, "ack %d", id) }

func (e *engine) Fail(id component.ID, cause component.Cause, reason string) bool {
	return e.settle(id, "%v %d %s", cause, id, reason)
}

func (e *engine) Extend(id component.ID) bool    { e.note("extend %d", id); return true }
func (e *engine) Flush() error                   { e.flushed = len(e.events); return nil }
func (e *engine) Add(name string, delta float64) { e.metrics[name] += delta }
func (e *engine) Set(name string, value float64) { e.metrics[name] = value }

func (e *engine) logged() (lines []string) {
	for _, entry := range e.logs.All() {
		lines = append(lines, entry.Level.String()+" "+entry.Message)
	}
	return lines
}

// source is the engine as a spout sees it.
type source struct{ *engine }

func (s source) Emit(m *component.Message) error {
	return s.take(m.Tuple, "message task=%d tracking=%d id=%d cursor=%s", m.Task, m.Tracking, m.ID, m.Cursor)
}

func (s source) Reject(bad *component.BadInput) error {
	s.note("bad %s at %s cursor=%s: %s", bad.Raw, bad.Origin, bad.Cursor, bad.Reason)
	return nil
}

func (s source) Progress(done, total int64) { s.note("progress %d/%d", done, total) }

func (e *engine) bolt(t testing.TB, m *wasmhost.Module, options wasmhost.Options) component.Bolt {
	t.Helper()
	bolt := must(define(t, m, component.KindBolt, options).OpenBolt(t.Context(), e.task))(t)
	t.Cleanup(func() { succeeds(t, bolt.Close()) })
	return bolt
}

func (e *engine) spout(t testing.TB, m *wasmhost.Module, options wasmhost.Options) component.Spout {
	t.Helper()
	spout := must(define(t, m, component.KindSpout, options).OpenSpout(t.Context(), e.task))(t)
	t.Cleanup(func() { succeeds(t, spout.Close()) })
	return spout
}

// exhaust calls Next as the engine does, until the input ends.
func (e *engine) exhaust(spout component.Spout) error {
	for {
		pause, err := spout.Next(100, source{e})
		if err != nil || pause.Exhausted {
			return err
		}
		<-time.After(pause.Wait)
	}
}

func batch(first component.ID, tuples ...[]byte) *component.Input {
	in := &component.Input{First: first, Data: bytes.Join(tuples, nil)}
	end := 0
	for _, encoded := range tuples {
		end += len(encoded)
		in.Ends = append(in.Ends, uint32(end))
	}
	return in
}

// orders is a batch of {"do": order}.
func orders(first component.ID, list ...string) *component.Input {
	var tuples [][]byte
	for _, order := range list {
		tuples = append(tuples, tuple.AppendString(tuple.AppendString(tuple.AppendMapHeader(nil, 1), "do"), order))
	}
	return batch(first, tuples...)
}

func args(list ...string) wasmhost.Options { return wasmhost.Options{Args: list} }

func hurried(options wasmhost.Options) wasmhost.Options {
	options.Timeout = short
	return options
}
