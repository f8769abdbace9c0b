package conformance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/internal/component"
)

// walk makes a call in which the guest walks its keys, and wants these reports in any order.
func (t *trial) walk(call func(), reports ...object) {
	call()
	var want []event
	// The order is the host's, so each report is wanted where the guest has it.
	for _, got := range t.events {
		if i := slices.IndexFunc(reports, func(r object) bool { return got.tuple != nil && sameValue(encode(r), got.tuple) }); i >= 0 {
			if want == nil {
				want = append(want, emitted(fields("first", reports[i][1])))
			}
			want, reports = append(want, emitted(reports[i])), slices.Delete(slices.Clone(reports), i, i+1)
		}
	}
	if len(reports) > 0 {
		t.failf("want the walk to emit %s, got %d other things: %s", show(encode(reports[0])), len(t.events), clip(fmt.Sprint(t.events)))
	}
	t.want(want...)
}

func checkWalkOnTick(t *trial) {
	t.open(nil)
	t.walk(t.tick)
	t.play(put("a", "n", 1), put("b", "n", "two"), put("b", "m", 2), put("b", "o", 2), put("c", "m", 3), put("d", "n", 4), remove("d", "n"))
	t.drain()
	t.want()
	t.walk(t.tick, report("a", 1), report("b", "two"), report("c"))
	t.walk(t.tick, report("b"), report("c"))
	t.play(get("a", "n"), get("b", "m", 2), count("b", "n", 1))
}

func checkWalkOnFinish(t *trial) {
	var orders []order
	var reports []object
	for key := range 150 {
		value := strings.Repeat("v", key%10*100)
		orders, reports = append(orders, put(key, "n", value)), append(reports, report(key, value))
	}
	t.play(orders...)
	t.walk(t.finish, reports...)
}

// checkWalkedKeys has a long key alone first, so that the walk's first step must ask twice.
func checkWalkedKeys(t *trial) {
	longest := strings.Repeat("k", component.MaxStateKeySize-64)
	for _, keys := range [][]any{
		{strings.Repeat("k", 5000)},
		{longest, "", "é", strings.Repeat("k", 300), nil, true, -7, uint64(1 << 63), 0.5, []byte{0xc1}, []any{1, "a"}, fields("a", 1)},
	} {
		var reports []object
		for i, key := range keys {
			t.play(put(key, "n", i))
			reports = append(reports, report(key, i))
		}
		t.walk(t.tick, reports...)
	}
}
