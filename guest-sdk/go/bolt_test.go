package shamal_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
	"github.com/shamal-stream/shamal/guest-sdk/go/shamaltest"
)

type (
	tuple  = shamaltest.Tuple
	result = shamaltest.Result
	emits  = []shamaltest.Emit
	fails  = []shamaltest.Fail
	ids    = []uint64
)

func open(t *testing.T, c shamal.Component, options shamaltest.Options) *shamaltest.Task {
	t.Helper()
	task, err := shamaltest.Open(c, options)
	if err != nil {
		t.Fatal(err)
	}
	return task
}

// openFunc opens a basic bolt that never returns an error.
func openFunc(t *testing.T, execute func(shamal.Tuple, *shamal.Output)) *shamaltest.Task {
	t.Helper()
	return open(t, shamal.Bolt{Execute: func(in shamal.Tuple, out *shamal.Output) error {
		execute(in, out)
		return nil
	}}, shamaltest.Options{})
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func mentions(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func TestBasicBoltSettlesEachTupleAndDiscardsAFailuresEmits(t *testing.T) {
	errs := []error{nil, errors.New("a"), shamal.Reject(nil), fmt.Errorf("b: %w", shamal.Reject(errors.New("c"))), shamal.Unavailable(errors.New("d")), nil}
	task := open(t, shamal.Bolt{Execute: func(in shamal.Tuple, out *shamal.Output) error {
		out.Emit(shamal.Rest(in))
		return errs[in.Int("n")]
	}}, shamaltest.Options{})
	same(t, task.Execute(tuple{"n": 0}, tuple{"n": 1}, tuple{"n": 2}, tuple{"n": 3}, tuple{"n": 4}, tuple{"n": 5}), result{
		Emits: emits{
			{Stream: "default", Tuple: tuple{"n": 0}, Anchors: ids{1}},
			{Stream: "default", Tuple: tuple{"n": 2}, Anchors: ids{3}},
			{Stream: "default", Tuple: tuple{"n": 5}, Anchors: ids{6}},
		},
		Acks:  ids{1, 3, 6},
		Fails: fails{{ID: 2, Cause: "error", Reason: "a"}, {ID: 4, Cause: "reject", Reason: "b: c"}, {ID: 5, Cause: "unavailable", Reason: "d"}},
	})
}

func TestFailureAfterAFlushKeepsWhatWasFlushedAndEarlierAcks(t *testing.T) {
	task := open(t, shamal.Bolt{Execute: func(in shamal.Tuple, out *shamal.Output) error {
		out.Emit(shamal.Int("n", 1))
		if !in.Has("fail") {
			return nil
		}
		out.Extend()
		out.Emit(shamal.Int("n", 2))
		return errors.New(strings.Repeat("€", 5000))
	}}, shamaltest.Options{})
	same(t, task.Execute(tuple{}, tuple{"fail": nil}), result{
		Emits:   emits{{Stream: "default", Tuple: tuple{"n": 1}, Anchors: ids{1}}, {Stream: "default", Tuple: tuple{"n": 1}, Anchors: ids{2}}},
		Acks:    ids{1},
		Extends: ids{2},
		Fails:   fails{{ID: 2, Cause: "error", Reason: strings.Repeat("€", 1365) + "..."}},
	})
}

func TestRoutesChooseStreamTaskAndAnchors(t *testing.T) {
	emit := func(out *shamal.Output) error {
		out.Emit()
		out.Stream("b").Emit()
		return nil
	}
	task := open(t, shamal.Bolt{
		Fields: []string{"x"}, Streams: []shamal.Stream{{Name: "a", Fields: []string{"y", "z"}}, {Name: "b"}},
		Execute: func(_ shamal.Tuple, out *shamal.Output) error {
			out.Stream("a").Direct(out.DirectTasks("a") - 1).Emit()
			out.Direct(out.DirectTasks("default") - 1).Emit()
			out.Unanchored().Stream("b").Emit()
			return nil
		},
		Tick: emit, Drain: emit, Finish: emit,
	}, shamaltest.Options{DirectTasks: map[string]int{"a": 3}})
	same(t, task.Streams(), []shamal.Stream{{Name: "default", Fields: []string{"x"}}, {Name: "a", Fields: []string{"y", "z"}}, {Name: "b"}})
	same(t, task.Execute(tuple{}).Emits, emits{
		{Stream: "a", Tuple: tuple{}, Direct: true, Task: 2, Anchors: ids{1}},
		{Stream: "default", Tuple: tuple{}, Direct: true, Task: 0xFFFFFFFE, Anchors: ids{1}},
		{Stream: "b", Tuple: tuple{}},
	})
	for _, got := range []result{task.Tick(), task.Drain(), task.Finish()} {
		same(t, got, result{Emits: emits{{Stream: "default", Tuple: tuple{}}, {Stream: "b", Tuple: tuple{}}}})
	}
}

func TestBadDeclarationsAndStreamsAreNamed(t *testing.T) {
	execute := func(_ shamal.Tuple, out *shamal.Output) error {
		out.Emit()
		return nil
	}
	for want, c := range map[string]shamal.Component{
		"bolt has no Execute":         shamal.RichBolt{},
		"spout has no Next":           shamal.Spout{},
		"without a Name":              shamal.Bolt{Execute: execute, Streams: make([]shamal.Stream, 1)},
		"257 streams":                 shamal.Bolt{Execute: execute, Streams: make([]shamal.Stream, 257)},
		`"default" is declared twice`: shamal.Bolt{Execute: execute, Fields: []string{"a"}, Streams: []shamal.Stream{{Name: "default"}}},
	} {
		_, err := shamaltest.Open(c, shamaltest.Options{})
		mentions(t, err, want)
	}
	task := open(t, shamal.Bolt{Execute: execute, Streams: []shamal.Stream{{Name: "a"}, {Name: "b"}}}, shamaltest.Options{})
	mentions(t, task.Execute(tuple{}).Err, `stream "default", but the component declares: a, b`, "bolt_test.go:")
}

func TestPanicReportsItsMessageAndPlace(t *testing.T) {
	task := openFunc(t, func(in shamal.Tuple, out *shamal.Output) {
		out.Emit(shamal.Int("n", 1/in.Int("n")))
	})
	got := task.Execute(tuple{"n": 1}, tuple{"n": 0})
	mentions(t, got.Err, "panic: runtime error: integer divide by zero", "bolt_test.go:")
	same(t, len(got.Emits)+len(got.Acks), 0)
	mentions(t, task.Tick().Err, "has stopped")
}

func TestTaskHasItsContextLogsAndMetrics(t *testing.T) {
	inputs := []shamal.Input{{Component: "a", Stream: "default"}, {Component: "b", Stream: "late"}}
	task := open(t, shamal.Bolt{
		Open: func(task *shamal.Task) error {
			task.Debug(fmt.Sprint(task.Topology(), task.Component(), task.Index(), task.Tasks(), task.Inputs()))
			return nil
		},
		Execute: func(in shamal.Tuple, out *shamal.Output) error {
			out.Info(in.Input().Stream)
			out.Count("seen", out.Config().Float("step"))
			out.Gauge("last", in.Float("n"))
			return errors.New("metrics outlive a failure")
		},
		Close: func(task *shamal.Task) error {
			task.Warn("w")
			task.Error("e")
			task.Count("Bad", 1)
			return nil
		},
	}, shamaltest.Options{Topology: "t/", Component: "c/", Index: 2, Tasks: 5, Inputs: inputs, Config: tuple{"step": 1.5}})
	task.ExecuteFrom(1, tuple{"n": 7}, tuple{"n": 8})
	task.Execute(tuple{"n": 4})
	mentions(t, task.Close(), `metric name "Bad"`)
	same(t, task.Logs(), []string{"debug: t/c/2 5 [{a default} {b late}]", "info: late", "info: late", "info: default", "warn: w", "error: e"})
	same(t, []float64{task.Metric("seen"), task.Metric("last")}, []float64{4.5, 4})
}

func TestBadConfigStopsOpen(t *testing.T) {
	_, err := shamaltest.Open(shamal.RichBolt{
		Open:    func(task *shamal.Task) error { return fmt.Errorf("got %d", task.Config().Int("limit")) },
		Execute: func(shamal.Tuple, *shamal.RichOutput) {},
	}, shamaltest.Options{Config: tuple{"limit": "ten"}})
	same(t, fmt.Sprint(err), `config field "limit" is a string, not an integer`)
}

func TestStringsAndClonesOutliveTheirBatchAndTuplesDoNot(t *testing.T) {
	var words []string
	var originals, clones []shamal.Tuple
	task := openFunc(t, func(in shamal.Tuple, out *shamal.Output) {
		if in.Has("stale") {
			out.Emit(shamal.Rest(originals[0]))
		}
		words, originals, clones = append(words, in.String("w")), append(originals, in), append(clones, in.Clone())
	})
	task.Execute(tuple{"w": "one"})
	task.Execute(tuple{"w": "two"})
	same(t, append(words, clones[0].String("w"), clones[0].Input().Component), []string{"one", "two", "one", "input"})
	mentions(t, task.Execute(tuple{"stale": true}).Err, "in.Clone()")
}
