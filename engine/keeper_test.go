package engine

import (
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

const testInterval = 10 * time.Millisecond

func TestATaskWithABacklogStretchesItsCheckpointsOnlySoFar(t *testing.T) {
	const messages, work = 20_000, 50 * time.Microsecond
	for name, c := range map[string]struct {
		pending int
		// period is the time between checkpoints.
		period time.Duration
	}{"by time": {messages, 10 * testInterval}, "by pending messages": {1600, 800 * work}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				r.CheckpointInterval, r.MaxPending = testInterval, c.pending
				last, longest := time.Now(), time.Duration(0)
				r.spout("s", (&numbers{count: messages, edit: modulo(10), settled: func(component.Verdict) {
					last, longest = time.Now(), max(longest, time.Since(last))
				}}).open)
				r.statefulBolt(func(s component.State) rich {
					return rich{execute: func(n int, in id, out output) error {
						time.Sleep(work)
						return counting(s).execute(n, in, out)
					}}
				})
				r.run()
				if most := int(messages * work / c.period * 3 / 2); len(r.stores.segments) > most {
					t.Errorf("%d checkpoints, want at most %d", len(r.stores.segments), most)
				}
				if longest > c.period+2*testInterval {
					t.Errorf("no ack came for %v", longest)
				}
				equal(t, "a count", r.stores.durable()[3], messages/10)
			})
		})
	}
}

func TestAnIdleTaskBesideABlockedOneStillCheckpoints(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		const messages = 3
		r.CheckpointInterval = testInterval
		sent, acked := 0, new(tally)
		r.spout("s", (&scripted{next: func(out component.SpoutOutput) (component.Pause, error) {
			if sent++; sent > messages {
				return component.Pause{Wait: time.Hour}, nil
			}
			return component.Pause{Wait: 2 * testInterval}, out.Emit(&component.Message{Task: component.AnyTask, Tuple: numbered(1), Tracking: component.WithVerdict})
		}, settled: func(verdicts []component.Verdict) {
			for range verdicts {
				acked.add(0)
			}
		}}).open)
		r.statefulBolt(counting)
		r.spout("flood", (&numbers{count: 1000, edit: func(n int, m *component.Message) error { m.Tuple = padded(n, 10_000); return nil }}).open)
		release := make(chan struct{})
		defer close(release)
		r.bolt("stuck", rich{execute: func(int, id, output) error { <-release; return nil }}.open, from("flood"))
		r.start()
		time.Sleep(8 * testInterval)
		equal(t, "acks while it gathers", acked.total(), 1)
		time.Sleep(5 * testInterval)
		equal(t, "acks after that", acked.total(), messages)
	})
}
