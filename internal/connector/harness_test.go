package connector

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

func TestMain(m *testing.M) {
	if role := os.Getenv(childRole); role != "" {
		os.Exit(runChild(role))
	}
	goleak.VerifyTestMain(m)
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%.2000s", diff)
	}
}

// project is a topology's directory. Its name would be a pattern, if it were read as one.
type project string

func newProject(t testing.TB, files map[string]string) project {
	p := project(filepath.Join(t.TempDir(), "[my] project*"))
	check(os.Mkdir(string(p), 0o700))
	for name, text := range files {
		p.write(name, text)
	}
	return p
}

func (p project) path(name string) string { return filepath.Join(string(p), name) }
func (p project) read(name string) string { return string(must(os.ReadFile(p.path(name)))) }

func (p project) write(name, text string) {
	check(os.MkdirAll(filepath.Dir(p.path(name)), 0o700))
	check(os.WriteFile(p.path(name), []byte(text), 0o600))
}

// define makes the last component of a topology file.
func (p project) define(text string, overrides ...string) (component.Definition, error) {
	return p.defineBehind(grant.NewGate(nil), text, overrides...)
}

func (p project) defineBehind(gate *grant.Gate, text string, overrides ...string) (component.Definition, error) {
	p.write(".t.yaml", text)
	t := must(topology.Load(p.path(".t.yaml"), overrides))
	return Define(t, &t.Components[len(t.Components)-1], gate)
}

func spoutFile(uses, config string) string {
	return "spouts:\n  s:\n    uses: " + uses + "\n    config: " + config + "\n"
}

func boltFile(uses, config string) string {
	return "spouts: {s: {uses: generate}}\nbolts:\n  b:\n    uses: " + uses + "\n    config: " + config + "\n    inputs: [{from: s}]\n"
}

func (p project) fileSpout(config string) component.Definition {
	return must(p.define(spoutFile("file", config)))
}

func task(index, count int, cursor []byte) component.Task {
	return component.Task{Index: index, Count: count, Cursor: cursor, MaxTupleSize: tuple.MaxSize, Log: zap.NewNop(), Wake: func() {}}
}

// emitted records a spout's output: a tuple as JSON, and bad input as "origin: reason".
type emitted struct {
	records, raw []string
	cursors      [][]byte
	done, total  int64
}

func (e *emitted) Emit(m *component.Message) error {
	check(tuple.Check(m.Tuple))
	if m.Tracking != component.Tracked || m.Task != component.AnyTask {
		panic("the message is not tracked, or is direct")
	}
	e.records, e.cursors = append(e.records, string(must(tuple.AppendJSON(nil, m.Tuple)))), append(e.cursors, bytes.Clone(m.Cursor))
	return nil
}

func (e *emitted) Reject(bad *component.BadInput) error {
	e.records, e.cursors = append(e.records, bad.Origin+": "+bad.Reason), append(e.cursors, bytes.Clone(bad.Cursor))
	e.raw = append(e.raw, string(bad.Raw))
	return nil
}

func (e *emitted) Progress(done, total int64) { e.done, e.total = done, total }
func (e *emitted) Flush() error               { return nil }

func openSpout(t testing.TB, d component.Definition, task component.Task) component.Spout {
	spout := must(d.OpenSpout(t.Context(), task))
	t.Cleanup(func() { check(spout.Close()) })
	check(spout.Activate())
	return spout
}

// drain reads a spout that never waits to its end.
func drain(t testing.TB, d component.Definition, task component.Task) (*emitted, error) {
	const room = 3
	out := new(emitted)
	spout, err := d.OpenSpout(t.Context(), task)
	if err != nil {
		return out, err
	}
	defer spout.Close()
	check(spout.Activate())
	for {
		before := len(out.records)
		pause, err := spout.Next(room, out)
		if len(out.records)-before > room || pause.Wait > 0 {
			t.Fatalf("%d messages for a room of %d, then %+v", len(out.records)-before, room, pause)
		}
		if err != nil || pause.Exhausted {
			return out, err
		}
	}
}

// verdicts records what a bolt does with its input.
type verdicts struct {
	component.Output
	acked  int
	causes []component.Cause
}

func (v *verdicts) Ack(component.ID) bool { v.acked++; return true }

func (v *verdicts) Fail(_ component.ID, cause component.Cause, _ string) bool {
	v.causes = append(v.causes, cause)
	return true
}

func batchOf(objects ...string) *component.Input {
	in := new(component.Input)
	for _, object := range objects {
		in.Data = must(tuple.FromJSON(in.Data, []byte(object)))
		in.Ends = append(in.Ends, uint32(len(in.Data)))
	}
	return in
}
