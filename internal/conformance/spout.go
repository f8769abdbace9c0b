package conformance

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

const idBase = 1 << 63

var (
	atOnce = component.Pause{}
	ended  = component.Pause{Exhausted: true}
)

func spoutChecks() []check {
	return []check{
		{"messages", func(t *trial) { t.start("count", 9); t.next(100, ended, messages(0, 9, 9)) }},
		{"no input", func(t *trial) { t.start("count", 0); t.next(1, ended, messages(0, 0, 0)) }},
		{"many messages in a call", func(t *trial) { t.start("count", 10000); t.next(70000, ended, messages(0, 10000, 10000)) }},
		{"room", checkRoom}, {"resume from a cursor", checkResume}, {"bad input", checkBadInput}, {"wait", checkWait},
		{"deactivate and activate", checkPauses}, {"verdicts", checkVerdicts},
	}
}

func (t *trial) start(config ...any) {
	t.open(config)
	t.activate()
}

func (t *trial) activate() {
	t.call("activate", func() error { return t.spout.Activate() })
	t.want(logged("info", "activated"))
}

func (t *trial) next(room int, want component.Pause, events []event) {
	var got component.Pause
	t.call("next", func() (err error) {
		got, err = t.spout.Next(room, spoutRecorder{&t.recorder})
		return err
	})
	if t.want(events...); got != want {
		t.failf("want next to return %d, got %d", returned(want), returned(got))
	}
}

func returned(p component.Pause) int64 {
	if p.Exhausted {
		return -1
	}
	return p.Wait.Milliseconds()
}

func cursorAfter(n int) []byte { return []byte(strconv.Itoa(n + 1)) }

// messages is what one call does to go from one n to below another.
func messages(from, below, count int) (events []event) {
	for n := from; n < below; n++ {
		m := component.Message{Task: component.AnyTask, Tuple: encode(fields("value", n)), Tracking: component.Tracked, Cursor: cursorAfter(n)}
		switch n % 4 {
		case 1:
			m.Tracking, m.ID = component.WithVerdict, idBase+uint64(n)
		case 2:
			m.Tracking = component.Untracked
		case 3:
			m.Stream, m.Task = sideStream, 1
		}
		events = append(events, messaged(&m))
	}
	return append(events, progressed(int64(below), int64(count)))
}

func checkRoom(t *trial) {
	t.start("count", 5)
	t.next(1, atOnce, messages(0, 1, 5))
	t.next(1, atOnce, messages(1, 2, 5))
	t.next(2, atOnce, messages(2, 4, 5))
	t.next(1, ended, messages(4, 5, 5))
}

func checkResume(t *trial) {
	for _, from := range []int{7, 1<<32 + 1} {
		t.task.Cursor = cursorAfter(from - 1)
		t.start("count", from+5)
		t.next(100, ended, messages(from, from+5, from+5))
		t.close()
		t.want(logged("info", "closed"))
	}
}

func checkBadInput(t *trial) {
	const bad = 9
	t.start("count", 12, "bad", bad)
	want := messages(0, 12, 12)
	want[bad] = reportedBad(&component.BadInput{Raw: []byte("raw"), Origin: "origin", Reason: "reason", Cursor: cursorAfter(bad)})
	t.next(100, ended, want)
}

func checkWait(t *trial) {
	t.start("count", 7, "pause", 2)
	t.next(100, component.Pause{Wait: 250 * time.Millisecond}, messages(0, 3, 7))
	t.next(2, atOnce, messages(3, 5, 7))
	t.next(100, ended, messages(5, 7, 7))
}

func checkPauses(t *trial) {
	t.start("count", 3)
	t.next(1, atOnce, messages(0, 1, 3))
	t.call("deactivate", func() error { return t.spout.Deactivate() })
	t.want(logged("info", "deactivated"))
	t.activate()
	t.next(100, ended, messages(1, 3, 3))
}

// checkVerdicts settles out of order, and after the input has ended.
func checkVerdicts(t *trial) {
	t.start("count", 16)
	t.next(math.MaxInt32, ended, messages(0, 16, 16))
	for _, verdicts := range [][]component.Verdict{
		{{ID: idBase + 9}, {ID: idBase + 1, DeadLettered: true}, {ID: idBase + 13}},
		{{ID: idBase + 5, DeadLettered: true}},
	} {
		var want []event
		for _, v := range verdicts {
			word := "acked"
			if v.DeadLettered {
				word = "dead"
			}
			want = append(want, logged("info", fmt.Sprint(word, " ", v.ID)))
		}
		t.call("verdicts", func() error { return t.spout.Settled(verdicts) })
		t.want(want...)
	}
}
