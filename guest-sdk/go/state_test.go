package shamal_test

import (
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"
	"time"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
	"github.com/shamal-stream/shamal/guest-sdk/go/shamaltest"
)

var count = shamal.Bolt{
	Fields:   []string{"word", "count"},
	Stateful: true,
	Execute: func(_ shamal.Tuple, out *shamal.Output) error {
		state := out.State()
		state.Put(shamal.Int("n", state.Get("n").Int()+1))
		return nil
	},
	Finish: func(out *shamal.Output) error {
		for key, state := range out.Keys() {
			out.Emit(shamal.Rest(key), shamal.Int("count", state.Get("n").Int()))
		}
		return nil
	},
}

func ExampleState() {
	task, err := shamaltest.Open(count, shamaltest.Options{GroupBy: []string{"word"}})
	if err != nil {
		log.Fatal(err)
	}
	task.Execute(shamaltest.Tuple{"word": "to"}, shamaltest.Tuple{"word": "be"}, shamaltest.Tuple{"word": "to"})
	fmt.Println(task.Finish().Tuples())
	// Output: [map[count:1 word:be] map[count:2 word:to]]
}

var byK = shamaltest.Options{GroupBy: []string{"k"}}

func openStateful(t *testing.T, execute func(shamal.Tuple, shamal.State) error) *shamaltest.Task {
	t.Helper()
	return open(t, shamal.Bolt{Stateful: true, Execute: func(in shamal.Tuple, out *shamal.Output) error {
		return execute(in, out.State())
	}}, byK)
}

func seed(t *testing.T, task *shamaltest.Task, k any, cells tuple) {
	t.Helper()
	if err := task.SetState(tuple{"k": k}, cells); err != nil {
		t.Fatal(err)
	}
}

func wantCells(t *testing.T, task *shamaltest.Task, k any, want tuple) {
	t.Helper()
	got, err := task.State(tuple{"k": k})
	if err != nil {
		t.Fatal(err)
	}
	same(t, got, want)
}

func TestACellWithNoValueIsTheZeroOfEveryType(t *testing.T) {
	task := openStateful(t, func(_ shamal.Tuple, state shamal.State) error {
		v := state.Get("absent")
		code, data := v.Ext()
		for range v.Elements() {
			t.Error("it has an element")
		}
		for range v.Entries() {
			t.Error("it has an entry")
		}
		same(t, fmt.Sprint(v.Exists(), v.Bool(), v.Int(), v.Uint(), v.Float(), v.Len(), len(v.Bytes()), code, len(data)), "false false 0 0 0 0 0 0 0")
		same(t, v.Raw(), []byte{0xc0})
		same(t, []any{v.Kind(), v.String(), v.Has("a"), v.Field("a").Field("b").Int()}, []any{shamal.KindNil, "", false, int64(0)})
		same(t, state.Get("nil").Exists(), true)
		return nil
	})
	seed(t, task, 1, tuple{"nil": nil})
	same(t, task.Execute(tuple{"k": 1.0}), result{Acks: ids{1}})
}

func TestValuesOfOneKeyStayValidTogether(t *testing.T) {
	cells := tuple{}
	for i, size := range []int{0, 250, 3000, 900, 5000, 1, 2 << 20, 7} {
		cells[fmt.Sprint(i)] = strings.Repeat(fmt.Sprint(i), size)
	}
	task := openStateful(t, func(_ shamal.Tuple, state shamal.State) error {
		values := map[string]shamal.Value{}
		for i := range len(cells) {
			name := fmt.Sprint(i)
			values[name] = state.Get(name)
			state.Delete(name)
		}
		for name, v := range values {
			state.Put(shamal.Text(name, v.View()))
		}
		return nil
	})
	seed(t, task, "a", cells)
	same(t, task.Execute(tuple{"k": "a"}, tuple{"k": "a"}), result{Acks: ids{1, 2}})
	wantCells(t, task, "a", cells)
}

func TestAFailureUndoesItsOwnWritesAlone(t *testing.T) {
	add := func(in shamal.Tuple, state shamal.State) error {
		state.Put(shamal.Int("n", state.Get("n").Int()+in.Int("add")))
		switch in.String("then") {
		case "fail":
			return errors.New("no")
		case "misread":
			state.Get("n").Bool()
		}
		return nil
	}
	rich := shamal.RichBolt{Stateful: true, Execute: func(in shamal.Tuple, out *shamal.RichOutput) {
		if err := add(in, out.State()); err != nil {
			out.Fail(in, err)
		} else {
			out.Ack(in)
		}
	}}
	for _, task := range []*shamaltest.Task{openStateful(t, add), open(t, rich, byK)} {
		got := task.Execute(tuple{"k": 1, "add": 1, "then": ""}, tuple{"k": 1, "add": 2, "then": "fail"}, tuple{"k": 1, "add": 4},
			tuple{"k": 1, "add": 8, "then": "misread"}, tuple{"k": 1, "add": 16, "then": ""})
		same(t, got, result{Acks: ids{1, 5}, Fails: fails{
			{ID: 2, Cause: "error", Reason: "no"},
			{ID: 3, Cause: "reject", Reason: `field "then" is missing (found: add, k)`},
			{ID: 4, Cause: "reject", Reason: `cell "n" is an integer, not a boolean`},
		}})
		wantCells(t, task, 1, tuple{"n": 17})
	}
}

func TestCellsExpire(t *testing.T) {
	task := openStateful(t, func(_ shamal.Tuple, state shamal.State) error {
		for name, ttl := range map[string]time.Duration{"past": -1, "none": 0, "instant": 1, "hour": time.Hour, "ages": 1<<63 - 1} {
			state.PutFor(ttl, shamal.Bool(name, true))
		}
		return nil
	})
	seed(t, task, 1, tuple{"none": 1, "kept": 1})
	task.Execute(tuple{"k": 1})
	wantCells(t, task, 1, tuple{"instant": true, "hour": true, "ages": true, "kept": 1})
	task.Advance(time.Hour - 1)
	wantCells(t, task, 1, tuple{"hour": true, "ages": true, "kept": 1})
	task.Advance(1)
	wantCells(t, task, 1, tuple{"ages": true, "kept": 1})
}

func TestKeysMayBeKeptAndTheirCellsDeleted(t *testing.T) {
	long := strings.Repeat("z", 1000)
	task := open(t, shamal.RichBolt{Stateful: true, Execute: func(shamal.Tuple, *shamal.RichOutput) {}, Drain: func(out *shamal.RichOutput) error {
		for range out.Keys() {
			break
		}
		var keys []shamal.Tuple
		for key := range out.Keys() {
			keys = append(keys, key)
			out.State().Delete("n")
		}
		for _, key := range keys {
			out.Unanchored().Emit(shamal.Rest(key))
		}
		return nil
	}}, byK)
	seed(t, task, "a", tuple{"n": 1})
	seed(t, task, "b", tuple{"n": 1, "m": 1})
	seed(t, task, long, tuple{"n": 1})
	same(t, task.Drain().Tuples(), []tuple{{"k": "a"}, {"k": "b"}, {"k": long}})
	same(t, task.Drain().Tuples(), []tuple{{"k": "b"}})
}

func TestStateAwayFromItsKeyStopsTheInstance(t *testing.T) {
	var (
		kept  shamal.State
		value shamal.Value
		saved *shamal.Output
	)
	keep := func(_ shamal.Tuple, out *shamal.Output) error {
		saved, kept = out, out.State()
		return nil
	}
	for name, c := range map[string]struct {
		bolt shamal.Bolt
		want string
	}{
		"undeclared":     {shamal.Bolt{Execute: keep}, "Stateful: true"},
		"outside a walk": {shamal.Bolt{Stateful: true, Execute: keep, Tick: func(out *shamal.Output) error { out.State(); return nil }}, "away from its key"},
		"kept":           {shamal.Bolt{Stateful: true, Execute: keep, Tick: func(*shamal.Output) error { kept.Delete("n"); return nil }}, "away from its key"},
		"in Request": {shamal.Bolt{Stateful: true, Execute: keep, Request: func(shamal.Tuple) (*shamal.Request, error) {
			if saved != nil {
				saved.State()
			}
			return nil, nil
		}}, "away from its key"},
		"a walk in Execute": {shamal.Bolt{Stateful: true, Execute: func(_ shamal.Tuple, out *shamal.Output) error {
			for range out.Keys() {
				break
			}
			return nil
		}}, "Keys is for Tick"},
		"a stale value": {shamal.Bolt{Stateful: true, Execute: func(in shamal.Tuple, out *shamal.Output) error {
			if now := out.State().Get("n"); in.Int("k") == 1 {
				value = now
			}
			value.Int()
			return nil
		}}, "Copy what you keep of a cell"},
	} {
		t.Run(name, func(t *testing.T) {
			saved = nil
			task := open(t, c.bolt, byK)
			mentions(t, errors.Join(task.Execute(tuple{"k": 1}).Err, task.Execute(tuple{"k": 2}).Err, task.Tick().Err), c.want)
		})
	}
}

func TestShamaltestRefusesATupleWithoutItsKey(t *testing.T) {
	mentions(t, open(t, count, byK).Execute(tuple{"word": "a"}).Err, `"k"`, "GroupBy")
	mentions(t, open(t, split, byK).SetState(tuple{"k": 1}, nil), "not Stateful")
}

func TestACountCrossesEachWidthOfInteger(t *testing.T) {
	task := open(t, count, byK)
	for _, edge := range []int{-32, 0, 1 << 7, 1 << 8, 1 << 16, 0x01020304, 1 << 31, 1 << 32} {
		seed(t, task, 1, tuple{"n": edge - 3})
		for n := edge - 2; n < edge+2; n++ {
			task.Execute(tuple{"k": 1})
			wantCells(t, task, 1, tuple{"n": n})
		}
	}
}

func TestABadReadNamesItsPlaceInACell(t *testing.T) {
	for want, read := range map[string]func(shamal.Value){
		`cell "stats" is a map, not an integer`:             func(v shamal.Value) { v.Int() },
		`"c" in cell "stats" is missing (found: a, b)`:      func(v shamal.Value) { v.Field("c") },
		`"b" in cell "stats" is an array, not a boolean`:    func(v shamal.Value) { v.Field("b").Bool() },
		`a value in cell "stats" is a string, not a number`: func(v shamal.Value) { slices.Collect(v.Field("b").Elements())[1].Float() },
	} {
		task := openStateful(t, func(_ shamal.Tuple, state shamal.State) error {
			state.Get("before")
			stats := state.Get("stats")
			state.Get("after")
			read(stats)
			return nil
		})
		seed(t, task, 1, tuple{"before": 1, "stats": tuple{"a": 1, "b": []any{1, "x"}}, "after": strings.Repeat("x", 9000)})
		same(t, task.Execute(tuple{"k": 1}).Fails, fails{{ID: 1, Cause: "reject", Reason: want}})
	}
}
