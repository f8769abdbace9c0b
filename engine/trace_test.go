package engine

import (
	"testing"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/measure"
)

func TestAMessageWhoseFailureWasRecordedIsFollowedToItsEnd(t *testing.T) {
	for _, rate := range []int{0, 10} {
		simulate(t, func(t *testing.T, r *rig) {
			r.TraceRate, r.MaxAttempts = rate, 2
			r.spout("s", (&numbers{count: 1000}).open)
			var tries tally
			r.bolt("c", failing(&tries, component.Error, func(n, time int) bool { return time == 1 || n%2 == 0 }).open, from("s"))
			r.run()
			e, open := r.events(), map[measure.ID]bool{}
			for _, f := range e.Failures {
				open[f.Message] = !f.DeadLetter
			}
			for _, f := range e.Flights {
				if f.Outcome == measure.Acked {
					open[f.Message] = false
					equal(t, "the flight that was acked", f.Number, 2)
				}
				equal(t, "a flight has children if it was sampled", len(f.Children) > 0, !f.Unsampled)
			}
			equal(t, "a flood fills the record", len(open) >= maxFailures, true)
			for id, replaying := range open {
				if replaying {
					t.Errorf("at trace_rate %d, message %s seems to be replaying still", rate, id)
				}
			}
		})
	}
}
