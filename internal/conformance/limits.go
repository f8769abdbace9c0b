package conformance

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
)

const (
	// The fan's total is past the default memory limit of 128 MiB.
	fanTuples, fanSize = 5000, 32 << 10
	// Each slow tuple takes a twentieth of the timeout, and the batch more than all of it.
	slowTimeout, slowTuples = 2 * time.Second, 26
	slowLine                = slowTimeout / 20 / 4
)

func limitChecks() []check {
	return []check{
		{"fan", func(t *trial) { t.fan(0, 1); t.fan(3, 0); t.fan(20000, 5) }},
		{"flush within a call", func(t *trial) { t.fan(fanTuples, fanSize) }},
		{"failure after a flush", checkFailureAfterFlush}, {"large tuples", checkLargeTuples}, {"position as progress", checkPosition},
	}
}

// fan checks each emit as it comes, and keeps none.
func (t *trial) fan(n, size int) {
	in, ids := t.batch(0, fields("op", "fan", "n", n, "size", size))
	pad, count := strings.Repeat("x", size), 0
	t.onEmit = func(got event) error {
		difference := emitted(fields("i", count, "pad", pad), ids[0]).difference(got)
		if count++; count > n {
			difference = "want no more, got " + got.String()
		}
		if difference == "" {
			return nil
		}
		t.failf("%s", difference)
		return errors.New(difference)
	}
	t.call("execute", func() error { return t.bolt.Execute(in, &t.recorder) })
	if t.onEmit = nil; count != n {
		t.failf("want %d emits, got %d", n, count)
	}
	t.want(acked(ids[0]))
}

// checkFailureAfterFlush catches an SDK that, after flushing, drops emits back to a stale mark.
func checkFailureAfterFlush(t *trial) {
	const n, size = 3, 50 << 10
	ids := t.execute(fields("op", "side"), fields("op", "fan", "n", n, "size", size), fields("op", "error", "why", "late"), fields("op", "unanchored"))
	want := []event{emittedTo(sideStream, component.AnyTask, valueOne(), ids[0]), failed(ids[2], component.Error, "late")}
	for i := range n {
		want = append(want, emitted(fields("i", i, "pad", strings.Repeat("x", size)), ids[1]))
	}
	t.want(append(want, emitted(valueOne()), acked(ids[0]), acked(ids[1]), acked(ids[3]))...)
}

// checkLargeTuples ends with a small one, which must not see what is left of the others.
func checkLargeTuples(t *trial) {
	for _, size := range []int{100 << 10, tuple.MaxSize - 64, 1} {
		sent := encoded(encode(fields("pad", strings.Repeat("p", size), "op", "echo")))
		id := t.execute(sent)[0]
		t.want(emitted(sent, id), acked(id))
	}
}

// checkPosition slows the log, whose time counts against the guest. Only the
// rise of position can keep the batch from timing out.
func checkPosition(t *trial) {
	t.options.Timeout = slowTimeout
	t.open(nil)
	t.onLog = func() { time.Sleep(slowLine) }
	var want []event
	for _, id := range t.execute(slices.Repeat([]any{fields("op", "log", "text", "slow")}, slowTuples)...) {
		want = append(append(want, loggedAtEachLevel("slow")...), acked(id))
	}
	t.want(want...)
}
