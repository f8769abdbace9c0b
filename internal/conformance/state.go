package conformance

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/state"
	"github.com/shamal-stream/shamal/internal/tuple"
	"github.com/shamal-stream/shamal/wasmhost"
)

func stateChecks() []check {
	checks := []check{
		{"reads see writes", checkReadsSeeWrites}, {"keys and cells are apart", checkApart}, {"count", checkCount},
		{"count of text", checkCountOfText}, {"large values", checkLargeValues}, {"undo on failure", checkUndo}, {"expiry", checkExpiry},
		{"a new instance", checkNewInstance}, {"walk on tick", checkWalkOnTick}, {"walk on finish", checkWalkOnFinish},
		{"keys of each type and size", checkWalkedKeys},
	}
	for _, set := range builtInValues() {
		checks = append(checks, check{"store " + set.name, func(t *trial) {
			for _, value := range set.values {
				t.play(put("k", "c", encoded(value)), get("k", "c", encoded(value)))
			}
		}})
	}
	return checks
}

// keepState gives the trial an empty state, whose clock moves only when a check says so.
func (t *trial) keepState() {
	t.now = time.Now()
	clock := func() time.Time { return t.now }
	t.ctx = wasmhost.Simulate(t.ctx, clock, 0)
	scratch, err := state.InMemory(clock)
	if err != nil {
		t.failf("%v", err)
		return
	}
	t.state, t.task.State, t.task.Keys = &scratch, scratch, [][]string{{"key"}, {"key"}}
}

// order is a tuple for the state guest, and what it should cause.
type order struct {
	tuple object
	want  func(component.ID) []event
}

func silently(op string, key any, cell string, more ...any) order {
	return order{append(fields("op", op, "key", key, "cell", cell), more...), func(id component.ID) []event { return each(acked, id) }}
}

// report is what the guest emits of a cell, which has the value if one is given.
func report(key any, value ...any) object {
	if len(value) == 0 {
		return fields("key", key)
	}
	return fields("key", key, "value", value[0])
}

func reporting(op string, key any, cell string, value ...any) order {
	o := silently(op, key, cell)
	o.want = func(id component.ID) []event { return []event{emitted(report(key, value...), id), acked(id)} }
	return o
}

func put(key any, cell string, value any) order    { return silently("put", key, cell, "value", value) }
func remove(key any, cell string) order            { return silently("delete", key, cell) }
func get(key any, cell string, value ...any) order { return reporting("get", key, cell, value...) }
func count(key any, cell string, value any) order  { return reporting("count", key, cell, value) }

func expiring(key any, cell string, value any, ttl time.Duration) order {
	return silently("expiring", key, cell, "value", value, "ttl_ms", uint64(ttl.Milliseconds()))
}

func failing(key any, cell string, value any) order {
	o := silently("fail", key, cell, "value", value, "why", "no")
	o.want = func(id component.ID) []event { return []event{failed(id, component.Error, "no")} }
	return o
}

// misreading fails by the other road, which in some SDKs is a panic or an exception.
func misreading(key any, cell string, value any) order {
	o := silently("fail", key, cell, "value", value)
	o.want = func(id component.ID) []event { return []event{rejectedFor(id, "why")} }
	return o
}

// play sends orders as one batch.
func (t *trial) play(orders ...order) {
	var tuples []any
	for _, o := range orders {
		tuples = append(tuples, o.tuple)
	}
	var want []event
	for i, id := range t.execute(tuples...) {
		want = append(want, orders[i].want(id)...)
	}
	t.want(want...)
}

func checkReadsSeeWrites(t *trial) {
	orders := []order{
		get("k", "c"), remove("k", "c"), put("k", "c", "first"), get("k", "c", "first"), put("k", "c", 2), get("k", "c", 2),
		put("k", "c", nil), get("k", "c", nil), remove("k", "c"), get("k", "c"),
	}
	t.play(orders...)
	for _, o := range orders {
		t.play(o)
	}
}

// checkApart changes key at every tuple, so it fails a guest that stores position late.
func checkApart(t *trial) {
	var puts, gets []order
	for _, key := range []any{"a", "ab", "", 1, "1", nil, []byte("a"), []any{1}} {
		for _, cell := range []string{"b", "", "B", "é 北風 𝄞", "b\x00c", strings.Repeat("c", 300)} {
			puts, gets = append(puts, put(key, cell, len(puts))), append(gets, get(key, cell, len(gets)))
		}
	}
	t.play(puts...)
	t.play(append(gets, remove("a", "b"), get("a", "b"), get("ab", "", 7), get("a", "", 1))...)
}

func checkCount(t *trial) {
	var orders []order
	for i := range 900 {
		orders = append(orders, count(i%3, "n", i/3+1))
	}
	t.play(orders...)
	t.play(put(0, "n", -1), count(0, "n", 0), put(0, "n", uint64(1<<32-1)), count(0, "n", uint64(1<<32)), count(1, "n", 301), count(1, "m", 1))
}

// checkCountOfText leaves the cause and the reason to the SDK.
func checkCountOfText(t *trial) {
	t.play(put("k", "n", "text"))
	ids := t.execute(count("k", "n", nil).tuple, get("k", "n").tuple)
	t.events = slices.DeleteFunc(t.events, func(e event) bool {
		return e.series == fails && strings.HasPrefix(e.text, fmt.Sprint("fail ", ids[0], " "))
	})
	if t.held[ids[0]] {
		t.failf("want a count of a cell that has text to fail its tuple, got nothing")
	}
	t.want(get("k", "n", "text").want(ids[1])...)
}

// checkLargeValues crosses each size at which a buffer may have to grow, and then goes back.
func checkLargeValues(t *trial) {
	for size := 16; size <= 64<<10; size *= 2 {
		var orders []order
		for length := size - 6; length <= size; length++ {
			value := strings.Repeat(fmt.Sprint(length%10), length)
			orders = append(orders, put("k", "c", value), get("k", "c", value))
		}
		t.play(orders...)
	}
	largest := strings.Repeat("v", tuple.MaxSize-64)
	t.play(put("k", "large", largest), put("k", "c", 1))
	t.play(get("k", "large", largest), get("k", "c", 1), get("k", "absent"))
}

// checkUndo has a tuple use state after each failure, by when the host must have heard of it.
func checkUndo(t *trial) {
	for key, fail := range []func(any, string, any) order{failing, misreading} {
		t.play(put(key, "c", "kept"), fail(key, "c", "undone"), get(key, "c", "kept"), fail(key, "new", 1), fail(key, "new", 2),
			put("other", "c", key), get(key, "new"), fail(key, "c", "last"))
		t.play(get(key, "c", "kept"), get("other", "c", key))
	}
}

func checkExpiry(t *trial) {
	const day = 24 * time.Hour
	// 50 days of milliseconds do not fit in 32 bits.
	t.play(expiring("k", "soon", 1, 1500*time.Millisecond), expiring("k", "late", 2, 50*day), put("k", "never", 3),
		expiring("k", "lifted", 4, time.Second), put("k", "lifted", 5), expiring("gone", "n", 6, time.Second))
	t.now = t.now.Add(1499 * time.Millisecond)
	t.play(get("k", "soon", 1))
	t.now = t.now.Add(2 * time.Millisecond)
	t.play(get("k", "soon"), get("k", "lifted", 5))
	t.walk(t.tick, report("k"))
	t.now = t.now.Add(49 * day)
	t.play(get("k", "late", 2))
	t.now = t.now.Add(day)
	t.play(get("k", "late"), get("k", "never", 3))
}

func checkNewInstance(t *trial) {
	t.play(count("k", "n", 1))
	t.close()
	t.want(logged("info", "closed"))
	t.play(count("k", "n", 2))
}
