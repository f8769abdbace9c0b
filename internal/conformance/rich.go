package conformance

import (
	"fmt"
	"slices"

	"github.com/shamal-stream/shamal/internal/component"
)

func richChecks() []check {
	checks := []check{
		{"join within a batch", checkJoin}, {"join across calls", checkJoinAcrossCalls}, {"join of many", checkLargeJoin},
		{"acks around a kept tuple", checkAcksAroundKept}, {"extend", checkExtend}, {"tick", checkRichTick},
		{"drain", checkRichDrain}, {"finish", checkRichFinish},
		{"unanchored emit", func(t *trial) {
			t.want(emitted(valueOne()), acked(t.execute(named("unanchored", "u"))[0]))
		}},
		{"direct emit", func(t *trial) {
			ids := t.execute(named("hold", "h"), named("direct", "d"))
			t.want(emittedTo(sideStream, 1, valueOne(), ids[1]), acked(ids[1]))
		}},
	}
	for _, cause := range causes {
		checks = append(checks, check{"fail with " + cause.String(), func(t *trial) {
			kept := t.execute(named("hold", "früh"))[0]
			ids := t.execute(named("hold", "b"), named(cause.String(), "c"), named("join", "d"))
			t.want(append(joined(ids[2:], "d"), failed(kept, cause, "früh"), failed(ids[0], cause, "b"), failed(ids[1], cause, "c"))...)
		}})
	}
	return checks
}

func named(op, name string) object { return fields("op", op, "name", name) }

func joined(ids []component.ID, names ...any) []event {
	return append(each(acked, ids...), emitted(fields("names", names), ids...))
}

func checkJoin(t *trial) {
	ids := t.execute(named("hold", "a"), named("hold", "é"), named("join", "c"), named("join", "d"))
	t.want(slices.Concat(joined(ids[:3], "a", "é", "c"), joined(ids[3:], "d"))...)
}

// checkJoinAcrossCalls sends batches of one size, which would overwrite a kept
// view. Their ids are consecutive, yet acks from earlier calls may not merge.
func checkJoinAcrossCalls(t *trial) {
	for range 2 {
		ids := t.execute(named("hold", "a"), named("hold", "b"))
		ids = append(ids, t.executeFrom(1, named("hold", "c"), named("hold", "d"))...)
		t.want()
		ids = append(ids, t.execute(named("hold", "e"), named("join", "f"))...)
		t.want(joined(ids, "a", "b", "c", "d", "e", "f")...)
		t.skipped += 1 << 53
	}
}

// checkLargeJoin has more anchors than fit in a buffer of 64 KiB.
func checkLargeJoin(t *trial) {
	var ids []component.ID
	var names []any
	for batch := range 30 {
		var tuples []any
		for i := range 300 {
			name := fmt.Sprint(batch, ".", i)
			tuples, names = append(tuples, named("hold", name)), append(names, name)
		}
		ids = append(ids, t.execute(tuples...)...)
	}
	ids = append(ids, t.execute(named("join", "end"))...)
	t.want(joined(ids, append(names, "end")...)...)
}

func checkAcksAroundKept(t *trial) {
	ids := t.execute(named("unanchored", "a"), named("hold", "b"), named("unanchored", "c"))
	t.want(emitted(valueOne()), emitted(valueOne()), acked(ids[0]), acked(ids[2]))
	last := t.execute(named("join", "d"))[0]
	t.want(joined([]component.ID{ids[1], last}, "b", "d")...)
}

func checkExtend(t *trial) {
	kept := t.execute(named("hold", "a"))[0]
	ids := t.execute(named("hold", "b"), named("extend", "c"))
	t.want(extended(kept), extended(ids[0]), acked(ids[1]))
}

func checkRichTick(t *trial) {
	ids := t.execute(named("hold", "a"), named("hold", "b"))
	for range 2 {
		t.tick()
		t.want(each(extended, ids...)...)
	}
}

func checkRichDrain(t *trial) {
	t.open(nil)
	for range 2 {
		t.drain()
		t.want()
		ids := t.execute(named("hold", "a"), named("hold", "b"))
		t.drain()
		t.want(joined(ids, "a", "b")...)
	}
}

func checkRichFinish(t *trial) {
	t.want(joined(t.execute(named("join", "a")), "a")...)
	t.finish()
	t.want(emitted(fields("event", "finish")))
}
