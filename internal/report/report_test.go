package report

import (
	"math"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/deadletter"
)

// every sets each count of a struct, so that one added to the engine cannot be forgotten here.
func every[T any](n int64) (counts T) {
	for _, field := range reflect.ValueOf(&counts).Elem().Fields() {
		if field.CanInt() {
			field.SetInt(n)
		}
	}
	return counts
}

func countsOf(n int64) engine.Counts {
	return engine.Counts{
		Spouts: map[string]engine.SpoutCounts{"s": every[engine.SpoutCounts](n)},
		Bolts:  map[string]engine.BoltCounts{"b": every[engine.BoltCounts](n)},
	}
}

func TestDeadWorkerKeepsItsCountsButNotWhatWasPending(t *testing.T) {
	want := countsOf(3)
	spout := want.Spouts["s"]
	spout.Pending, spout.Read, spout.Total = 2, 2, 2
	want.Spouts["s"] = spout
	if diff := cmp.Diff(want, Sum(Past(countsOf(1)), countsOf(2))); diff != "" {
		t.Error(diff)
	}
}

func TestMetricsThatJSONCannotHoldAreLeftOut(t *testing.T) {
	part := engine.Counts{Bolts: map[string]engine.BoltCounts{
		"b": {Counters: map[string]float64{"good": 1.5, "nan": math.NaN(), "infinite": math.Inf(1)}},
	}}
	if diff := cmp.Diff(map[string]float64{"good": 3}, Sum(part, part).Bolts["b"].Counters); diff != "" {
		t.Error(diff)
	}
}

func TestInputIsFiniteOnlyIfEverySpoutsIs(t *testing.T) {
	counts := countsOf(5)
	if got := Messages(counts).Total; got != 5 {
		t.Errorf("the total is %d, want 5", got)
	}
	counts.Spouts["endless"] = engine.SpoutCounts{Emitted: 1}
	if got := Messages(counts).Total; got != 0 {
		t.Errorf("the total is %d, want none", got)
	}
}

func TestDeadLetterSummaryAccountsForEveryLetter(t *testing.T) {
	got := DeadLetters(deadletter.Summary{Count: 1203, Reasons: []deadletter.Reason{
		{Component: "price", Cause: "error", Error: "no such product", Origin: "in.jsonl:4", Count: 1200},
	}}, "data")
	want := "1,203 dead letters in data\n  1,200 from price (error): no such product (one is at in.jsonl:4)\n  3 for other reasons\n"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestADeadWorkersCountersStayAndItsGaugesGo(t *testing.T) {
	values := map[string]float64{"n": 2}
	live := engine.Counts{
		Spouts: map[string]engine.SpoutCounts{"s": {Gauges: values}},
		Bolts:  map[string]engine.BoltCounts{"b": {Counters: values, Gauges: values}},
	}
	sum := Sum(Past(live), live)
	if b := sum.Bolts["b"]; b.Counters["n"] != 4 || b.Gauges["n"] != 2 || sum.Spouts["s"].Gauges["n"] != 2 {
		t.Errorf("after a restart: %+v", sum)
	}
}
