package conformance

import (
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/internal/component"
)

var causes = []component.Cause{component.Error, component.Reject, component.Unavailable}

func valueOne() object { return fields("value", 1) }

func basicChecks() []check {
	checks := []check{
		{"split", checkSplit}, {"side stream", checkSide}, {"direct emit", checkDirect}, {"unanchored emit", checkUnanchored},
		{"log", checkLog}, {"metrics", checkMetrics}, {"context", checkContext}, {"tick, drain and finish", checkEvents},
		{"ids across calls", checkIDs}, {"failures within a batch", checkMixedBatch}, {"wide headers", checkWideHeaders},
		{"panic", checkPanic},
	}
	for _, cause := range causes {
		checks = append(checks, check{"fail with " + cause.String(), func(t *trial) {
			const why = "100% sûr: {no}"
			t.want(failed(t.executeOne("op", cause.String(), "why", why), cause, why))
		}})
	}
	return checks
}

func checkSplit(t *trial) {
	for _, line := range []string{"to be or not", "  two  spaces ", "", " ", "tab\tstays ça 北風 𝄞", strings.Repeat("w", 32) + " " + strings.Repeat("é", 200)} {
		id := t.executeOne("op", "split", "line", line)
		want := []event{acked(id)}
		for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return r == ' ' }) {
			want = append(want, emitted(fields("word", word), id))
		}
		t.want(want...)
	}
}

func checkSide(t *trial) {
	id := t.executeOne("op", "side")
	t.want(emittedTo(sideStream, component.AnyTask, valueOne(), id), acked(id))
}

func checkDirect(t *trial) {
	ids := t.execute(fields("op", "direct", "task", 0), fields("op", "direct", "task", 299), fields("op", "split", "line", "after"))
	t.want(append(each(acked, ids...),
		emittedTo(sideStream, 0, valueOne(), ids[0]), emittedTo(sideStream, 299, valueOne(), ids[1]), emitted(fields("word", "after"), ids[2]))...)
}

func checkUnanchored(t *trial) {
	id := t.executeOne("op", "unanchored")
	t.want(emitted(valueOne()), acked(id))
}

func loggedAtEachLevel(text string) []event {
	return []event{logged("debug", text), logged("info", text), logged("warn", text), logged("error", text)}
}

func checkLog(t *trial) {
	const text = "héllo %s {} 北風"
	t.want(append(loggedAtEachLevel(text), acked(t.executeOne("op", "log", "text", text)))...)
}

func checkMetrics(t *trial) {
	for _, n := range []int{3, 1} {
		ids := t.execute(slices.Repeat([]any{fields("op", "metric")}, n)...)
		t.want(append(each(acked, ids...), measured("counter seen", float64(2*n)), measured("gauge level", 7.5))...)
	}
}

func checkContext(t *trial) {
	const greeting = "grüß dich"
	t.open(fields("ignored", []any{fields("greeting", 1), nil}, "greeting", greeting))
	for _, source := range []int{0, 1, 0} {
		id, input := t.executeFrom(source, fields("op", "context"))[0], t.task.Inputs[source]
		t.want(acked(id), emitted(fields(
			"topology", t.task.Topology, "component", t.task.Component, "task", t.task.Index, "tasks", t.task.Count,
			"direct_tasks", t.task.DirectTasks["side"], "greeting", greeting, "from", input.Component, "stream", input.Stream), id))
	}
}

// checkEvents runs a tuple before each call, whose id must not linger as an anchor.
func checkEvents(t *trial) {
	calls := map[string]func(){"tick": t.tick, "drain": t.drain, "finish": t.finish}
	for _, name := range []string{"tick", "drain", "drain", "tick", "finish"} {
		t.want(acked(t.executeOne("op", "split", "line", "")))
		calls[name]()
		t.want(emitted(fields("event", name)))
	}
}

// checkIDs leaves gaps between batches, and goes past what a float64 holds exactly.
func checkIDs(t *trial) {
	for i, size := range []int{4, 1, 1000, 2, 3} {
		var tuples []any
		for n := range size {
			tuples = append(tuples, encoded(encode(fields("op", "echo", "n", n))))
		}
		var want []event
		for n, id := range t.executeFrom(i%2, tuples...) {
			want = append(want, emitted(tuples[n], id), acked(id))
		}
		t.want(want...)
		t.skipped += [...]component.ID{0, 7, 1 << 53, 1 << 62, 0}[i]
	}
}

func checkMixedBatch(t *trial) {
	word := func(w string) object { return fields("op", "split", "line", w) }
	ids := t.execute(word("a"), word("b"), fields("op", "error", "why", "third"), word("c"),
		fields("op", "split"), fields("op", "reject", "why", "sixth"), word("d"), fields("op", "unavailable", "why", "last"))
	want := []event{
		failed(ids[2], component.Error, "third"), rejectedFor(ids[4], "line"),
		failed(ids[5], component.Reject, "sixth"), failed(ids[7], component.Unavailable, "last"),
	}
	for i, at := range []int{0, 1, 3, 6} {
		want = append(want, emitted(fields("word", "abcd"[i:i+1]), ids[at]), acked(ids[at]))
	}
	t.want(want...)
}

// checkWideHeaders writes the tuple's own header, its keys and its strings in each format.
func checkWideHeaders(t *trial) {
	for _, header := range mapFormats {
		for _, text := range stringFormats {
			others := min(header.most-2, 20)
			sent := append(header.header(others+2), entries(others)...)
			for _, s := range []string{"line", "wide", "op", "split"} {
				sent = append(append(sent, text.header(len(s))...), s...)
			}
			id := t.execute(encoded(sent))[0]
			t.want(emitted(fields("word", "wide"), id), acked(id))
		}
	}
}

func checkPanic(t *trial) {
	const why = "the kettle is 100% dry, hélas"
	in, _ := t.batch(0, fields("op", "panic", "why", why))
	if t.fault != "" {
		return
	}
	err := t.bolt.Execute(in, &t.recorder)
	if t.wantError(err, why); err != nil && !strings.Contains(err.Error(), "explode") {
		t.failf("want explode in the stack, got: %v", err)
	}
}
