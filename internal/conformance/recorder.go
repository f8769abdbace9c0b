package conformance

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/state"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// maxEvents bounds the memory that a runaway guest can cost, as does maxRecorded, in bytes.
const (
	maxEvents   = 1 << 18
	maxRecorded = 64 << 20
)

// recorder stands for the engine: it is a guest's output, log and metrics.
type recorder struct {
	events   []event
	recorded int
	held     map[component.ID]bool
	measures map[string]float64
	// state is set for the checks of the state guest.
	state *state.Scratch
	// onEmit, if set, takes a bolt's emits, which are then not kept. onLog runs at each line.
	onEmit func(event) error
	onLog  func()
}

func (r *recorder) hold(id component.ID) {
	if r.held == nil {
		r.held = map[component.ID]bool{}
	}
	r.held[id] = true
}

func (r *recorder) record(e event) error {
	if r.recorded += len(e.text) + len(e.tuple) + len(e.reason); len(r.events) >= maxEvents || r.recorded > maxRecorded {
		return fmt.Errorf("far more output than was asked for, ending in %v", e)
	}
	r.events = append(r.events, e)
	return nil
}

// note records what has no way to stop the guest. A full record fails any check anyway.
func (r *recorder) note(e event) { _ = r.record(e) }

func (r *recorder) take() []event {
	events := r.events
	for _, name := range slices.Sorted(maps.Keys(r.measures)) {
		events = append(events, measured(name, r.measures[name]))
	}
	r.events, r.recorded, r.measures = nil, 0, nil
	return events
}

// use records an event about a tuple, which must be unsettled.
func (r *recorder) use(id component.ID, e event) bool {
	if !r.held[id] {
		e.series, e.text = misuses, fmt.Sprintf("%d, which is not an unsettled tuple, in: %s", id, e.text)
	}
	r.note(e)
	return r.held[id]
}

func (r *recorder) Emit(stream, task int, anchors []component.ID, fields []byte) error {
	if err := tuple.Check(fields); err != nil {
		return err
	}
	e := emittedTo(stream, task, encoded(fields), anchors...)
	for _, id := range anchors {
		if !r.held[id] {
			r.use(id, e)
			return nil
		}
	}
	if r.onEmit != nil {
		return r.onEmit(e)
	}
	return r.record(e)
}

func (r *recorder) Ack(id component.ID) bool {
	defer delete(r.held, id)
	return r.use(id, acked(id))
}

func (r *recorder) Fail(id component.ID, cause component.Cause, reason string) bool {
	defer delete(r.held, id)
	if r.state != nil {
		r.state.Failed(id)
	}
	return r.use(id, failed(id, cause, reason))
}

func (r *recorder) Extend(id component.ID) bool { return r.use(id, extended(id)) }
func (r *recorder) Flush() error                { return nil }

func (r *recorder) Add(name string, delta float64) {
	r.measure("counter "+name, r.measures["counter "+name]+delta)
}

func (r *recorder) Set(name string, value float64) { r.measure("gauge "+name, value) }

func (r *recorder) measure(name string, value float64) {
	if r.measures == nil {
		r.measures = map[string]float64{}
	}
	r.measures[name] = value
}

func (r *recorder) logger() *zap.Logger {
	silent := zapcore.NewCore(zapcore.NewConsoleEncoder(zapcore.EncoderConfig{}), zapcore.AddSync(io.Discard), zapcore.DebugLevel)
	return zap.New(silent, zap.Hooks(func(entry zapcore.Entry) error {
		r.note(logged(entry.Level.String(), entry.Message))
		if r.onLog != nil {
			r.onLog()
		}
		return nil
	}))
}

// spoutRecorder is the recorder as a spout's output.
type spoutRecorder struct{ *recorder }

func (r spoutRecorder) Emit(m *component.Message) error {
	if err := tuple.Check(m.Tuple); err != nil {
		return err
	}
	return r.record(messaged(m))
}

func (r spoutRecorder) Reject(bad *component.BadInput) error { return r.record(reportedBad(bad)) }
func (r spoutRecorder) Progress(done, total int64)           { r.note(progressed(done, total)) }
