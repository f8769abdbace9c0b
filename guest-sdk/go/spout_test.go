package shamal_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"testing"
	"time"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
	"github.com/shamal-stream/shamal/guest-sdk/go/shamaltest"
)

func TestSpoutEmitsEveryKindOfMessage(t *testing.T) {
	task := open(t, shamal.Spout{
		Streams: []shamal.Stream{{Name: "side"}, {Name: "default"}},
		Next: func(out *shamal.Source) error {
			out.Emit(shamal.Int("room", out.Room()))
			out.Untracked().Stream("side").Emit()
			out.ID(math.MaxUint64).Cursor(out.ResumeCursor()).Direct(1).Emit()
			out.BadInput(shamal.BadInput{Origin: "f:3", Err: errors.New("why"), Raw: []byte("raw"), Cursor: []byte("c2")})
			out.Stream("side").Emit(shamal.Int("room", out.Room()))
			out.Progress(3, 9)
			return io.EOF
		},
	}, shamaltest.Options{Cursor: []byte("c1")})
	same(t, task.Next(10), result{
		Emits: emits{
			{Stream: "default", Tuple: tuple{"room": 10}, Tracked: true},
			{Stream: "side", Tuple: tuple{}},
			{Stream: "default", Tuple: tuple{}, Tracked: true, HasID: true, ID: math.MaxUint64, Cursor: []byte("c1"), Direct: true, Task: 1},
			{Stream: "side", Tuple: tuple{"room": 6}, Tracked: true},
		},
		BadInputs: []shamaltest.BadInput{{Origin: "f:3", Reason: "why", Raw: []byte("raw"), Cursor: []byte("c2")}},
		Done:      3, Total: 9, Ended: true,
	})
}

func TestSpoutWaitsAsAskedAndNeverSpins(t *testing.T) {
	var next func(*shamal.Source)
	task := open(t, shamal.Spout{Next: func(out *shamal.Source) error {
		next(out)
		return nil
	}}, shamaltest.Options{})
	for asked, want := range map[time.Duration]time.Duration{
		-time.Hour: 0, 1: time.Millisecond, time.Second: time.Second, math.MaxInt64: math.MaxInt32 * time.Millisecond,
	} {
		next = func(out *shamal.Source) { out.Wait(asked) }
		same(t, task.Next(1), result{Wait: want})
	}
	next = func(*shamal.Source) {}
	same(t, task.Next(1).Wait, time.Millisecond)
	next = func(out *shamal.Source) { out.Emit() }
	same(t, task.Next(1).Wait, 0)
	next = func(out *shamal.Source) { out.Cursor(make([]byte, 65537)).Emit() }
	mentions(t, task.Next(1).Err, "65537 bytes, and the limit is 65536")
}

func TestSpoutErrorStopsItAfterItsMessagesAreHandedOver(t *testing.T) {
	got := open(t, shamal.Spout{Next: func(out *shamal.Source) error {
		out.Emit()
		return fmt.Errorf("reading: %w", io.EOF)
	}}, shamaltest.Options{}).Next(1)
	mentions(t, got.Err, "reading: EOF")
	same(t, len(got.Emits), 1)
}

func TestSpoutHearsItsLifeCycleAndVerdicts(t *testing.T) {
	var heard []string
	note := func(what string) func(*shamal.Task) error {
		return func(*shamal.Task) error {
			heard = append(heard, what)
			return nil
		}
	}
	task := open(t, shamal.Spout{
		Open: note("open"), Activate: note("activate"), Deactivate: note("deactivate"), Close: note("close"),
		Next: func(out *shamal.Source) error { return note("next")(out.Task) },
		Verdict: func(task *shamal.Task, id uint64, outcome shamal.Outcome) error {
			return note(fmt.Sprint(id, outcome == shamal.Acked))(task)
		},
	}, shamaltest.Options{})
	err := errors.Join(task.Next(1).Err, task.Verdict(shamal.Acked, 7, 1<<40), task.Deactivate(),
		task.Verdict(shamal.DeadLettered, 9), task.Next(1).Err, task.Close())
	same(t, err, nil)
	same(t, heard, []string{"open", "activate", "next", "7 true", "1099511627776 true", "deactivate", "9 false", "activate", "next", "close"})
}
