package window_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
)

const (
	perMinute = "{size: 1m, aggregate: {n: count}}"
	end       = component.EndOfTime
)

func TestWindowsCoverTheirStartAndFireInOrderOfTimeAtTheirEnd(t *testing.T) {
	r := newRig(t, "window", perMinute)
	r.send(0, 120, `{"k":"a"}`)
	r.send(0, 60, `{"k":"b"}`)
	r.send(0, 0, `{"k":5}`)
	r.send(0, 59, `{"k":5.0}`)
	r.want(r.fire(59))
	r.want(r.fire(60), `{"start":"00:00","end":"01:00","k":5,"n":2}`)
	r.want(r.fire(end), `{"start":"01:00","end":"02:00","k":"b","n":1}`, `{"start":"02:00","end":"03:00","k":"a","n":1}`)
}

func TestOffsetMovesTheStarts(t *testing.T) {
	r := newRig(t, "window", "{size: 1m, offset: 15s, by: [j, k], aggregate: {n: count}}")
	r.send(0, 74, `{"k":1,"j":[2]}`, `{"k":1}`)
	r.want(r.fire(75), `{"start":"00:15","end":"01:15","j":[2],"k":1,"n":1}`)
	r.wantRejected(`it has no field "j"`)
}

func TestAggregates(t *testing.T) {
	for values, want := range map[string]string{
		`1;2;4`:                          `"n":3,"some":3,"sum":7,"min":1,"max":4,"mean":2.3333333333333335`,
		`0.1;0.2`:                        `"n":2,"some":2,"sum":0.3,"min":0.1,"max":0.2,"mean":0.15`,
		`"12.95";" 9.3 ";"-1e1";"+2"`:    `"n":4,"some":4,"sum":14.25,"min":-10.0,"max":12.95,"mean":3.5625`,
		`"10";"9";null;""`:               `"n":4,"some":2,"sum":19,"min":9,"max":10,"mean":9.5`,
		`null`:                           `"n":1,"some":0,"sum":0,"min":null,"max":null,"mean":null`,
		`9007199254740993;0`:             `"n":2,"some":2,"sum":9007199254740993,"min":0,"max":9007199254740993,"mean":4503599627370496.0`,
		`18446744073709551615;-1;1`:      `"n":3,"some":3,"sum":18446744073709551615,"min":-1,"max":18446744073709551615,"mean":6148914691236517000.0`,
		`1e20;0.5;-1e20`:                 `"n":3,"some":3,"sum":0.5,"min":-100000000000000000000.0,"max":100000000000000000000.0,"mean":0.16666666666666666`,
		`-9223372036854775808;"-1e30";0`: `"n":3,"some":3,"sum":-1.0000000000092234e+30,"min":-1e+30,"max":0.0,"mean":-3.333333333364078e+29`,
	} {
		t.Run(values, func(t *testing.T) {
			r := newRig(t, "window", "{size: 1m, aggregate: {n: count(*), some: count(v), sum: sum(v), min: MIN( v ), max: max(v), mean: mean(v)}}")
			for value := range strings.SplitSeq(values, ";") {
				r.send(0, 1, `{"k":1,"v":`+value+`}`)
			}
			r.want(r.fire(end), `{"start":"00:00","end":"01:00","k":1,`+want+`}`)
		})
	}
}

func TestAValueThatIsNoNumberRejectsItsTupleAlone(t *testing.T) {
	r := newRig(t, "window", "{size: 1m, aggregate: {n: count, sum: sum(v)}}")
	bad := []string{`"1,5"`, `"NaN"`, `"inf"`, `true`, `[1]`, `"1e99999"`, `"1e-99999"`, `1e300`, `"0x10"`}
	for _, value := range bad {
		r.send(0, 1, `{"k":1,"v":`+value+`}`)
	}
	r.send(0, 1, `{"k":1}`, `{"k":"`+strings.Repeat("x", component.MaxStateKeySize)+`","v":1}`, `{"k":1,"v":2}`)
	r.want(r.fire(end), `{"start":"00:00","end":"01:00","k":1,"n":1,"sum":2}`)
	r.wantRejected(append(slices.Repeat([]string{"sum(v) needs a number"}, len(bad)), `it has no field "v", for sum(v)`, "past a limit of state")...)
}

// This is STORM-1859.
func TestLateTupleIsAckedOnceInNoWindowAndOnceOnLate(t *testing.T) {
	r := newRig(t, "window", perMinute)
	r.task.Read[1] = true
	r.send(0, 1, `{"k":1}`)
	r.want(r.fire(60), `{"start":"00:00","end":"01:00","k":1,"n":1}`)
	r.restart("window", perMinute)
	r.send(0, 2, `{"k":1,"late":true}`)
	r.want(r.fire(end))
	wantSame(r, connectortest.Output{
		Acked: []component.ID{1, 2}, Emits: []connectortest.Emit{{Stream: 1, Anchors: []component.ID{2}, Tuple: `{"k":1,"late":true}`}},
	}, r.out.Output)
	late, _ := r.task.Metrics.(*connectortest.Metrics).Get("late")
	wantSame(r, 1.0, late)
}

func TestCorrectionWaitsForTheResultBeforeIt(t *testing.T) {
	r := newRig(t, "window", "{size: 1m, allowed_lateness: 30s, aggregate: {n: count}}")
	r.send(0, 1, `{"k":1}`)
	r.watermark = 70_000
	r.advance(10)
	r.send(0, 2, `{"k":1}`, `{"k":1}`)
	r.advance(10)
	wantSame(r, 1, len(r.flying))
	r.want(r.fire(89), `{"start":"00:00","end":"01:00","k":1,"n":1}`, `{"start":"00:00","end":"01:00","k":1,"n":3}`)
	r.want(r.fire(90))
	r.send(0, 3, `{"k":1}`)
	wantForgotten(r, 1)
}

func TestResultsWithoutRoomHoldTheWatermarkBack(t *testing.T) {
	r := newRig(t, "window", perMinute)
	r.advance(1)
	r.send(0, 1, `{"k":1}`)
	r.watermark = 500_000
	wantSame(r, true, r.advance(0))
	wantSame(r, int64(59_999), r.hold)
	r.fire(500)
	wantSame(r, end, r.hold)
}

func TestOpenWindowsOutliveAChangeOfSettings(t *testing.T) {
	r := newRig(t, "window", "{size: 1m, aggregate: {total: sum(v), least: min(v)}}")
	r.send(0, 1, `{"k":1,"v":2}`)
	r.restart("window", "{size: 1m, aggregate: {most: max(v), renamed: sum(v)}}")
	r.send(0, 2, `{"k":1,"v":1}`)
	r.restart("window", "{gap: 5s, by: [k, v], aggregate: {most: max(v), renamed: sum(v)}}")
	r.want(r.fire(60), `{"start":"00:00","end":"01:00","k":1,"most":1,"renamed":3}`)
	wantForgotten(r, 0)
}

func TestCollectRejectsWhatItsResultCouldNotHold(t *testing.T) {
	const config = "{size: 1m, aggregate: {all: collect}}"
	r := newRig(t, "window", config)
	r.task.MaxTupleSize = 1000
	r.restart("window", config)
	nested := func(depth int) string {
		return `{"k":1,"v":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + `}`
	}
	r.send(0, 1, nested(127), nested(126), `{"k":1,"v":"`+strings.Repeat("x", 800)+`"}`, `{"k":1}`)
	r.want(r.fire(end), `{"start":"00:00","end":"01:00","k":1,"all":[`+nested(126)+`,{"k":1}]}`)
	r.wantRejected("nested too deep", "its window would collect 2 tuples")
}

func TestJoinNamesEachFieldOnceAndAddsOnlyNewPairs(t *testing.T) {
	r := newRig(t, "join", "{size: 1m, type: left, allowed_lateness: 1m}")
	r.send(0, 1, `{"k":1,"v":"l","right_v":0,"window_end":9}`)
	r.send(1, 2, `{"w":2,"k":1,"v":"r"}`, `{"k":3}`)
	r.send(0, 61, `{"k":2}`)
	r.want(r.fire(60), `{"start":"00:00","end":"01:00","k":1,"v":"l","right_v":0,"left_window_end":9,"w":2,"right_right_v":"r"}`)
	r.send(0, 3, `{"k":1}`)
	r.want(r.fire(end), `{"start":"00:00","end":"01:00","k":1,"w":2,"v":"r"}`, `{"start":"01:00","end":"02:00","k":2}`)
}

func TestSettingsThatCannotWork(t *testing.T) {
	const count = ", aggregate: {n: count}}"
	for config, want := range map[string]string{
		"{by: k" + count:                            "a window needs a size",
		"{size: 1m, gap: 1s" + count:                "size and gap make different kinds",
		"{gap: 1m, slide: 1s" + count:               "slide goes with size",
		"{size: 1m, every: 1" + count:               "every goes with count",
		"{size: 0s" + count:                         "size is 0",
		"{size: 1500us" + count:                     "whole milliseconds",
		"{count: 0" + count:                         "count is 0",
		"{count: 2e9" + count:                       "the limit is 1000000000",
		"{size: 1m, slide: 2m" + count:              "some tuples would be in no window",
		"{size: 1d, slide: 1s" + count:              "in 86400 windows, and the limit is 4096",
		"{count: 5, allowed_lateness: 1s" + count:   "no tuple is late",
		"{size: 1m, by: [j]" + count:                `grouped by "k"`,
		"{size: 1m, by: [k, k]" + count:             "twice",
		"{size: 1m, aggregate: {}}":                 "aggregate is empty",
		"{size: 1m, aggregate: {k: count}}":         "a field of that name already",
		"{size: 1m, aggregate: {n: sum}}":           "as in sum(total)",
		"{size: 1m, aggregate: {n: summ(v)}}":       `did you mean "sum"`,
		"{size: 1m, aggregate: {n: avg(v)}}":        "write mean",
		"{size: 1m, aggregate: {n: collect(v)}}":    "with no field",
		"{size: 1m, aggregate: {n: sum(v) + 1}}":    "write a function and a field",
		"{size: 1m, type: left, aggregate: {n: x}}": `no setting "type"`,
	} {
		_, err := connectortest.Define("/", nil, boltFile("window", config))
		if text := fmt.Sprint(err); !strings.Contains(text, want) || !strings.Contains(text, "topology.yaml:5:") {
			t.Errorf("%s gives %v, want %q at line 5", config, err, want)
		}
	}
	for want, file := range map[string]string{
		"joins two inputs":   strings.Replace(boltFile("window", "{size: 1m}"), "window", "join", 1),
		"by the same fields": strings.NewReplacer("join", "window", "[k]}]", "[j]}]").Replace(boltFile("join", perMinute)),
	} {
		if _, err := connectortest.Define("/", nil, file); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// A task that holds nothing counts as idle when its source is, and the watermark of
// another task would then close the next bolt's windows before this one's results came.
func TestAnOpenWindowHoldsTheWatermarkBehindItsResult(t *testing.T) {
	r := newRig(t, "window", perMinute)
	r.send(0, 1, `{"k":1}`)
	r.want(r.fire(30))
	wantSame(r, int64(59_999), r.hold)
}
