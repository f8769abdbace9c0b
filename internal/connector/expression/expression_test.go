package expression_test

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/connectortest"
	"github.com/shamal-stream/shamal/internal/tuple"
)

func open(ctx context.Context, t testing.TB, uses, config string) component.Bolt {
	t.Helper()
	d, err := connectortest.Define(t.TempDir(), nil, connectortest.BoltFile(uses, config))
	if err != nil {
		t.Fatalf("%.200s: %v", config, err)
	}
	bolt, err := d.OpenBolt(ctx, connectortest.Task())
	if err != nil {
		t.Fatal(err)
	}
	return bolt
}

func execute(t testing.TB, uses, config string, in *component.Input) *connectortest.Output {
	t.Helper()
	out := new(connectortest.Output)
	if err := open(t.Context(), t, uses, config).Execute(in, out); err != nil {
		t.Fatal(err)
	}
	return out
}

func computing(expression string) string {
	return "{drop_all: true, fields: {v: " + strconv.Quote(expression) + "}}"
}

// evaluate gives an expression's value in JSON, or why its tuple was rejected.
func evaluate(t testing.TB, expression string, in *component.Input) string {
	t.Helper()
	out := execute(t, "map", computing(expression), in)
	if len(out.Fails) == 1 && out.Fails[0].Cause == component.Reject && len(out.Acked)+len(out.Emits) == 0 {
		return out.Fails[0].Reason
	}
	return strings.TrimSuffix(strings.TrimPrefix(out.Emits[0].Tuple, `{"v":`), "}")
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%.2000s", diff)
	}
}

func TestFilterAnchorsAcksAndRejectsEachTupleAlone(t *testing.T) {
	out := execute(t, "filter", "{where: n > 1}", connectortest.Batch(t, `{"z":1,"n":2}`, `{"n":1}`, `{}`, `{"n":1.5}`))
	equal(t, out, &connectortest.Output{
		Emits: []connectortest.Emit{{Anchors: []component.ID{1}, Tuple: `{"z":1,"n":2}`}, {Anchors: []component.ID{4}, Tuple: `{"n":1.5}`}},
		Acked: []component.ID{1, 2, 4},
		Fails: []connectortest.Fail{{ID: 3, Cause: component.Reject, Reason: "where: cannot compare nil with int; a missing field is nil, " +
			"so check its name, or give it a default with ?? (at column 3 of the expression)"}},
	})
	out = execute(t, "filter", "{where: ok}", connectortest.Batch(t, `{}`, `{"ok":true}`, `{"ok":"yes"}`))
	equal(t, []int{len(out.Emits), len(out.Acked), len(out.Fails)}, []int{1, 2, 1})
}

func TestMapKeepsReplacesAddsAndDrops(t *testing.T) {
	for config, want := range map[string]string{
		"{fields: {z: a + 1, b: a, y: b, k: 5}}":        `{"a":1,"b":1,"o":{"y":1,"x":2},"z":2,"y":"two","k":5}`,
		"{fields: {p: o, gone: nothing}, drop: [o, a]}": `{"b":"two","p":{"y":1,"x":2},"gone":null}`,
		"{drop: o}": `{"a":1,"b":"two"}`,
		"{fields: {b: upper(b), a: a}, drop_all: true}": `{"b":"TWO","a":1}`,
	} {
		out := execute(t, "map", config, connectortest.Batch(t, `{"a":1,"b":"two","o":{"y":1,"x":2}}`))
		equal(t, out, &connectortest.Output{Emits: []connectortest.Emit{{Anchors: []component.ID{1}, Tuple: want}}, Acked: []component.ID{1}})
	}
}

func TestValues(t *testing.T) {
	in := connectortest.Batch(t, `{"big":18446744073709551615,"odd":9007199254740993,"user id":7,"count":2,"s":"héllo wörld","n":"12",
		"xs":[3,1,2],"o":{"k":{"v":1},"a":null},"at":"2019-03-23 20:21:09","rows":[{"k":"a","v":2},{"k":"b","v":1},{"k":"a","v":3}]}`)
	for expression, want := range map[string]string{
		`[big - 1, big > odd, big == -1, big % 10, odd + 2, odd * 2, -odd]`:                       `[18446744073709551614,true,false,5,9007199254740995,18014398509481986,-9007199254740993]`,
		`[odd == 9007199254740992.0, 2 == 2.0, big == int("18446744073709551615")]`:               `[false,true,true]`,
		`[$env["user id"] + count, 7 / 2, 7 % 2, 2 ** 3, 1 < count < 3, 0.5 + 1]`:                 `[9,3.5,1,8.0,true,1.5]`,
		`[nothing, nothing.a.b, o?.k.v, o.a ?? 5, xs[9], xs[-1], not nothing]`:                    `[null,null,1,5,null,2,true]`,
		`[s[1:4], s[-2:], len(s), indexOf(s, "w"), xs[1:], s[9:2]]`:                               `["éll","ld",11,6,[1,2],""]`,
		`[s matches "^h.l+o", s not matches "x", s contains "ö", nothing startsWith "a"]`:         `[true,true,true,false]`,
		`[2 in xs, 5 not in xs, "k" in o, count in 1..3, xs == [3, 1, 2.0], o != {}]`:             `[true,true,true,true,true,true]`,
		`let count = count + 1; if count > 2 { count } else { 0 }`:                                `3`,
		`xs | filter(# > 1) | map(# * #index) | sum()`:                                            `2`,
		`[all(xs, # > 0), one(xs, # > 2), count(xs, # > 1), find(xs, # < 3)]`:                     `[true,true,2,1]`,
		`[reduce(xs, #acc * #, 2), sum(rows, .v), sort(xs, "desc"), uniq([1, 1.0, "1"])]`:         `[12,6,[3,2,1],[1,"1"]]`,
		`[map(sortBy(rows, .v), .k), keys(groupBy(rows, .k)), sum(rows, sum(xs))]`:                `[["b","a","a"],["a","b"],18]`,
		`[min(xs), max(1, big), mean(xs), abs(-2), round(2.5), floor(odd)]`:                       `[1,18446744073709551615,2.0,2,3.0,9007199254740993]`,
		`[int(n), float(n), int(2.9), string(big), string(xs), type(n)]`:                          `[12,12.0,2,"18446744073709551615","[3,1,2]","string"]`,
		`[join(split(s, " "), "-"), replace(s, "l", ""), repeat("ab", 2), trim("xax", "x")]`:      `["héllo-wörld","héo wörd","abab","a"]`,
		`[flatten([xs, [[4]]]), concat([], []) ?? 1, take(xs, 1), reverse(xs), last(xs)]`:         `[[3,1,2,4],[],[3],[2,1,3],2]`,
		`[fromJSON(toJSON({b: big, a: 1})), fromBase64(toBase64(n)), bitand(6, 3)]`:               `[{"a":1,"b":18446744073709551615},"12",2]`,
		`[date(at) + duration("1h") * 2, formatDate(date(at), "2006-01"), date(at) < now()]`:      `["2019-03-23T22:21:09Z","2019-03",true]`,
		`(date("24.03.2019", "02.01.2006") - date("2019-03-23T01:00:00+01:00")) / duration("1h")`: `24.0`,
	} {
		equal(t, evaluate(t, expression, in), want)
	}
	for expression, want := range map[string]string{
		`big + 1`: "does not fit in 64 bits", `odd * odd`: "does not fit in 64 bits", `sum([big, big])`: "does not fit in 64 bits",
		`1 / 0`: "division by zero", `10.0 ** 999`: "not a finite number", `n + 1`: "cannot work out string + int; int()",
		`int(s)`: `cannot read "héllo wörld" as a whole number`, `upper(nothing)`: "must be of type string, not nil; a missing field",
		`map(s, #)`: "map needs an array", `s ? 1 : 2`: "must be true or false", `now().Local`: "cannot look up string in time",
		`get(now(), "Location")`: "cannot look up string in time",
	} {
		if got := evaluate(t, expression, in); !strings.HasPrefix(got, `field "v": `) || !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", expression, got, want)
		}
	}
}

func TestBadExpressionIsAnErrorAtItsLine(t *testing.T) {
	for expression, want := range map[string]string{
		`a +`: "unexpected token", `uper(a)`: `did you mean "upper"?`, `upper()`: "write upper(string)",
		`now().Local()`: "no methods", `timezone("UTC")`: "no function", `date(a, "2006", "Europe/Oslo")`: "cannot take 3 arguments",
		`$env`: "in quotes", `$env[a]`: "in quotes", `let $env = 1; a`: "is taken", `map(a, #acc)`: "means nothing here",
		`a matches b`: "pattern in quotes", `a matches "("`: "missing closing )", "a matches `(?i)[B-\\x{1E942}]`": "ignores case",
		`a matches "(abcdefghijklm){1000}"`:                             "limit of 10000 terms",
		strings.Repeat("1 < (", 60) + "a" + strings.Repeat(") < 2", 60): "limit of 10000 terms",
		strings.Repeat("(", 20_000):                                     "the limit is 16384",
	} {
		config := "\n      fields:\n        fine: 1\n        v: " + strconv.Quote(expression)
		_, err := connectortest.Define(t.TempDir(), nil, connectortest.BoltFile("map", config))
		if got := fmt.Sprint(err); !strings.Contains(got, `topology.yaml:8: bolt "b": field "v": `) || !strings.Contains(got, want) {
			t.Errorf("%.80s gave %.300s, want %s", expression, got, want)
		}
	}
	for config, want := range map[string]string{"{}": "needs fields", "{fields: {a: 1}, drop: a}": "in both fields and drop"} {
		if _, err := connectortest.Define(t.TempDir(), nil, connectortest.BoltFile("map", config)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %s", config, err, want)
		}
	}
}

func TestEveryWayToRunAwayMeetsABound(t *testing.T) {
	in := connectortest.Batch(t, `{"s":"`+strings.Repeat("a", 1<<20)+`","xs":[`+strings.Repeat("0,", 9999)+`0],"many":[`+strings.Repeat("{},", 1<<20)+`{}]}`)
	const steps, memory, depth = "limit of 2000000 steps", "limit of 32 MiB", "limit of 128 levels"
	const shared = "let t = reduce(1..60, [#acc, #acc], 0); "
	for expression, want := range map[string]string{
		`all(xs, all(xs, true))`: steps, `map(xs, 1 in xs)`: steps, `map(xs, len(s))`: steps, `map(xs, s < s)`: steps, `map(xs, ({(s): 1}))`: steps,
		`map(xs, s[1:])`: steps, `map(xs, max(xs))`: steps, `sortBy(xs, s)`: steps, `groupBy(xs, s)`: steps, `map(xs, trim(s))`: steps,
		`s matches "(a|aa){500}b"`: steps, `s contains s[:500000] + "b"`: steps, `trim(s, repeat("é", 9999) + "a")`: steps,
		shared + `t == t`: steps, shared + `flatten(t)`: steps, shared + `t`: steps, shared + `toJSON(t)`: steps, shared + `uniq([t])`: steps,
		`reduce(xs, #acc + #acc, "a")`: memory, `reduce(xs, concat(#acc, #acc), [1])`: memory, `repeat(s, 9223372036854775807)`: memory,
		`replace(s, "a", s)`: memory, `join(map(xs, ""), s)`: memory, `split(s, "")`: memory, `map(xs, upper(s))`: memory, `map(xs, s)`: memory,
		`-9223372036854775807..9223372036854775807`: memory, `map(xs, 1..9999)`: memory, `reduce(xs, toJSON(#acc), "")`: memory,
		`reduce(xs, toBase64(#acc), "a")`: memory, `len(many)`: memory, `map(xs, float("1e-320"))`: steps, `map(xs, fromJSON("1e-320"))`: steps, `all(xs, all(xs, any(xs, true)))`: memory, `formatDate(now(), s + s)`: steps,
		`reduce(xs, [#acc], 0)`: depth, `let t = reduce(xs, [#acc], 0); t == t`: depth, `repeat(s, 9)`: "the limit is 8388608",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := evaluate(t, expression, in)
		runtime.ReadMemStats(&after)
		if !strings.Contains(got, want) {
			t.Errorf("%s gave %.200s, want %s", expression, got, want)
		}
		// This counts garbage too, which a loop makes on each turn.
		if used := after.TotalAlloc - before.TotalAlloc; used > 192<<20 {
			t.Errorf("%s allocated %d MiB", expression, used>>20)
		}
	}
	equal(t, evaluate(t, `len(xs)`, in), "10000") // many, which cannot be decoded, is not
}

func TestEachTupleHasItsOwnBudget(t *testing.T) {
	out := execute(t, "filter", `{where: "len(1..n) > 0"}`, connectortest.Batch(t, `{"n":400000}`, `{"n":400000}`, `{"n":4000000}`, `{"n":1}`))
	equal(t, out.Acked, []component.ID{1, 2, 4})
}

func TestWhatJSONLacksPassesThroughAnExpression(t *testing.T) {
	data := tuple.AppendBytes(tuple.AppendString(tuple.AppendMapHeader(nil, 2), "b"), []byte{1, 2})
	data = tuple.AppendNil(tuple.AppendInt(tuple.AppendMapHeader(tuple.AppendString(data, "m"), 1), 5))
	in := &component.Input{First: 1, Data: data, Ends: []uint32{uint32(len(data))}}
	equal(t, evaluate(t, `[b, m, b == b, type(b)]`, in), `["AQI=",{"5":null},true,"binary"]`)
	if got := evaluate(t, `reduce(1..127, [#acc], m)`, in); !strings.Contains(got, "limit of 128 levels") {
		t.Error(got)
	}
}

func TestAStoppedBoltReturns(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	bolt := open(ctx, t, "filter", "{where: true}")
	stop()
	if err := bolt.Execute(connectortest.Batch(t, `{}`), new(connectortest.Output)); err == nil {
		t.Error("it went on")
	}
}
