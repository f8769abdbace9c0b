package engine

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

func letterOf(source string, task, n int) DeadLetter {
	return DeadLetter{Source: source, Task: task, Stream: "default", DirectTask: component.AnyTask, Tuple: numbered(n)}
}

func (r *rig) redeliver(t *testing.T, letter DeadLetter) error {
	t.Helper()
	results, err := r.running[Senders(&r.Topology)(letter.Source, letter.Task)].Redeliver(t.Context(), []DeadLetter{letter})
	if err != nil {
		t.Fatal(err)
	}
	return results[0]
}

func TestARedeliveredLetterIsAckedOrSaysWhyNot(t *testing.T) {
	for _, ackers := range []int{0, 1} {
		t.Run(fmt.Sprint(ackers, " ackers"), func(t *testing.T) {
			onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
				var got tally
				r.Ackers, r.MaxAttempts, r.replayOnly = ackers, 3, true
				r.spout("numbers", func(component.Task) component.Spout { panic("a spout was opened") })
				r.bolt("relay", relay.open, from("numbers"))
				r.bolt("picky", failing(&got, component.Error, func(n, time int) bool { return n == 2 || n == 1 && time == 1 }).open, from("relay"))
				r.start()
				equal(t, "a task from before a rebalance", fmt.Sprint(r.redeliver(t, letterOf("numbers", 7, 0))), "<nil>")
				equal(t, "one that needs two attempts", fmt.Sprint(r.redeliver(t, letterOf("numbers", 0, 1))), "<nil>")
				equal(t, "one that always fails", fmt.Sprint(r.redeliver(t, letterOf("numbers", 0, 2))), `bolt "picky" (error): no good`)
				equal(t, "a bolt's result", fmt.Sprint(r.redeliver(t, letterOf("relay", 0, 3))), "<nil>")
				r.stop()
				equal(t, "deliveries", []int{got.of(0), got.of(1), got.of(2), got.of(3)}, []int{1, 2, 3, 1})
				equal(t, "letters stored again", len(r.stores.dead()), 0)
			})
		})
	}
}

func TestALetterThatNoLongerFitsTheTopologyIsKept(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.replayOnly = true
		r.spout("numbers", nil)
		r.bolt("sink", sink(new(tally)).open, from("numbers"))
		r.start()
		for want, edit := range map[string]func(*DeadLetter){
			`"gone", which the topology no longer has`: func(l *DeadLetter) { l.Source = "gone" },
			`no bolt reads stream "side"`:              func(l *DeadLetter) { l.Stream = "side" },
			`no bolt reads stream "gone"`:              func(l *DeadLetter) { l.Stream = "gone" },
			`spout "numbers": emitted`:                 func(l *DeadLetter) { l.Tuple = l.Tuple[:2] },
		} {
			letter := letterOf("numbers", 0, 1)
			edit(&letter)
			if err := r.redeliver(t, letter); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
		equal(t, "a sound letter after them", fmt.Sprint(r.redeliver(t, letterOf("numbers", 0, 1))), "<nil>")
	})
}

func TestRedeliveryLeavesALiveSpoutsCursorAndVerdictsAlone(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		var got tally
		spout := &numbers{count: math.MaxInt}
		r.MaxPending = 16
		r.spout("numbers", spout.open)
		r.bolt("sink", slowSink(&got).open, from("numbers"))
		r.start()
		for n := range 20 {
			equal(t, "the result", fmt.Sprint(r.redeliver(t, letterOf("numbers", 0, -1-n))), "<nil>")
		}
		r.stop()
		read := got.total() - 20
		saved, _ := parsePosition(r.stores.Load("numbers", 0))
		equal(t, "the cursor", int(little.Uint64(saved.cursor)), read)
		equal(t, "verdicts", []int{len(spout.acked.seen()), spout.acked.total()}, []int{read, read})
	})
}

func TestStopWaitsForALetterAndThenRefusesMore(t *testing.T) {
	for _, source := range []string{"numbers", "relay"} {
		t.Run(source, func(t *testing.T) {
			onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
				var got tally
				finished := false
				picky := failing(&got, component.Unavailable, func(_, time int) bool { return time < 6 })
				picky.finish = func(output) error { finished = true; return nil }
				r.replayOnly = true
				r.spout("numbers", nil)
				r.bolt("relay", relay.open, from("numbers"))
				r.bolt("picky", picky.open, from("relay"))
				r.start()
				result := make(chan error, 1)
				go func() { result <- r.redeliver(t, letterOf(source, 0, 1)) }()
				time.Sleep(time.Millisecond)
				r.stop()
				equal(t, "result, deliveries and finish", fmt.Sprint(<-result, got.of(1), finished), "<nil> 6 true")
				equal(t, "a letter after the end is ErrEnded", errors.Is(r.redeliver(t, letterOf(source, 0, 2)), ErrEnded), true)
			})
		})
	}
}
