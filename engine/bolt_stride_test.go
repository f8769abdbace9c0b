package engine

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

// fetcher is a bolt that makes a request for each tuple, inFlight at a time, on the fake clock.
type fetcher struct {
	component.Stateless
	inFlight      int
	latency, work time.Duration

	wait component.Wait
	// calls has the length of each call, and sizes its number of tuples.
	calls []time.Duration
	sizes []int
	seen  []int
}

func (f *fetcher) open(component.Task) component.Bolt { return f }
func (f *fetcher) Waited() component.Wait             { return f.wait }

func (f *fetcher) Execute(in *component.Input, out output) error {
	rounds := (in.Len() + f.inFlight - 1) / f.inFlight
	f.wait = component.Wait{Total: time.Duration(rounds) * f.latency, Longest: f.latency}
	took := f.wait.Total + time.Duration(in.Len())*f.work
	time.Sleep(took)
	f.calls, f.sizes = append(f.calls, took), append(f.sizes, in.Len())
	for i := range in.Len() {
		f.seen = append(f.seen, numberOf(in.Tuple(i)))
		out.Ack(in.ID(i))
	}
	return nil
}

func TestWaitingDoesNotShrinkCallsThatOverlapTheirRequests(t *testing.T) {
	for _, latency := range []time.Duration{50 * time.Millisecond, 2 * time.Second} {
		simulate(t, func(t *testing.T, r *rig) {
			const count = 64 * 50
			f, source := &fetcher{inFlight: 64, latency: latency, work: 200 * time.Microsecond}, &numbers{count: count}
			r.spout("source", source.open)
			r.bolt("fetch", f.open, from("source"))
			r.run()
			equal(t, "acked", source.acked.seen(), upTo(count))
			if len(f.sizes) > 60 || slices.Max(f.sizes) > maxWaitingStride {
				t.Errorf("behind %v, want calls of 64 to %d tuples, got %v", latency, maxWaitingStride, f.sizes)
			}
		})
	}
}

func TestCallsStayShortWhenRequestsAreSerialOrWorkIsSlow(t *testing.T) {
	for name, f := range map[string]*fetcher{
		"serial and quick": {inFlight: 1, latency: time.Millisecond},
		"serial":           {inFlight: 1, latency: 50 * time.Millisecond},
		"serial and slow":  {inFlight: 1, latency: 2 * time.Second},
		"slow work":        {inFlight: 64, latency: time.Millisecond, work: 5 * time.Millisecond},
	} {
		simulate(t, func(t *testing.T, r *rig) {
			r.spout("source", (&numbers{count: 1000}).open)
			r.bolt("fetch", f.open, from("source"))
			r.run()
			limit := 2 * (f.latency + waitTime)
			if f.work > 0 {
				limit = 2*callTime + f.latency
			}
			// The first call is made before anything is known.
			if longest := slices.Max(f.calls[1:]); longest > limit {
				t.Errorf("%s: a call took %v, want at most %v", name, longest, limit)
			}
		})
	}
}

// Two inputs take turns, as do several workers, so batches cannot be joined as they arrive.
func TestTuplesThatQueueDuringAWaitGoAsOneBatch(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		const each = 500
		f := &fetcher{inFlight: 64, latency: 50 * time.Millisecond}
		for parity, name := range []string{"even", "odd"} {
			sent := 0
			r.spout(name, (&scripted{next: func(out component.SpoutOutput) (component.Pause, error) {
				err := out.Emit(&component.Message{Task: component.AnyTask, Tuple: numbered(2*sent + parity), Tracking: component.Tracked})
				sent++
				return component.Pause{Wait: 5 * time.Millisecond, Exhausted: sent == each}, err
			}}).open)
		}
		r.bolt("fetch", f.open, from("even"), from("odd"))
		r.run()
		// The input lasts for 50 round trips.
		if len(f.sizes) > 60 {
			t.Errorf("want the bolt to keep up, got %d calls: %v", len(f.sizes), f.sizes)
		}
		for parity := range 2 {
			own := slices.DeleteFunc(slices.Clone(f.seen), func(n int) bool { return n%2 != parity })
			if len(own) != each || !slices.IsSorted(own) {
				t.Errorf("want each input's %d tuples once and in order, got %v", each, own)
			}
		}
	})
}

func TestASlowBoltIsPacedBetweenTheCallsOfOneBatch(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		var mu sync.Mutex
		last, longest := time.Now(), time.Duration(0)
		r.pace = func(context.Context) {
			mu.Lock()
			defer mu.Unlock()
			last, longest = time.Now(), max(longest, time.Since(last))
		}
		r.spout("source", (&numbers{count: 500}).open)
		r.bolt("slow", (&fetcher{inFlight: 1, work: time.Millisecond}).open, from("source"))
		r.run()
		if longest > 2*callTime {
			t.Errorf("it ran for %v without being paced", longest)
		}
	})
}
