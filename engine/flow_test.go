package engine

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

func slow(got *tally, delay time.Duration) rich {
	return rich{execute: func(n int, in id, out output) error {
		time.Sleep(delay)
		return sink(got).execute(n, in, out)
	}}
}

func padded(n, size int) []byte {
	t := tuple.AppendInt(tuple.AppendString(tuple.AppendMapHeader(nil, 2), "n"), int64(n))
	return tuple.AppendBytes(tuple.AppendString(t, "pad"), make([]byte, size))
}

func padTo(size int) func(int, *component.Message) error {
	return func(n int, m *component.Message) error { m.Tuple = padded(n, size); return nil }
}

func TestQueueingBehindASlowBoltIsNotATimeout(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		// Large tuples fill every queue, so that trees also wait for credit at each sender.
		r.MessageTimeout, r.MaxAttempts = time.Second, 1
		r.spout("s", (&numbers{count: 150, edit: padTo(20_000)}).open)
		r.bolt("relay", rich{execute: func(n int, in id, out output) error {
			defer out.Ack(in)
			return out.Emit(0, -1, []id{in}, padded(n, 20_000))
		}}.open, from("s"))
		r.bolt("slow", slow(new(tally), 5*time.Second).open, from("relay"))
		r.run()
		equal(t, "counts", r.spoutCounts("s"), SpoutCounts{Emitted: 150, Acked: 150})
	})
}

func TestTimeBlockedByBackPressureIsNotChargedToHeldTuples(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.MessageTimeout, r.MaxAttempts = time.Second, 1
		var held []id
		r.spout("s", (&numbers{count: 20}).open)
		r.bolt("holder", rich{
			execute: func(_ int, in id, _ output) error { held = append(held, in); return nil },
			drain: func(out output) (err error) {
				for _, in := range held {
					err = errors.Join(err, out.Emit(0, -1, []id{in}, padded(0, 200_000)))
					out.Ack(in)
				}
				held = nil
				return err
			},
		}.open, from("s"))
		r.bolt("slow", slow(new(tally), 5*time.Second).open, from("holder"))
		r.run()
		equal(t, "counts", r.spoutCounts("s"), SpoutCounts{Emitted: 20, Acked: 20})
	})
}

func TestLostTreesAndStrayAcksAreGoneWithinThreeTimeouts(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		const trees = 100_000
		r.Workers, r.Ackers, r.MaxPending, r.MaxAttempts = 2, 2, trees, 1
		r.spout("s", (&numbers{count: trees}).open)
		r.bolt("b", slow(new(tally), time.Microsecond).open, from("s"))
		r.start()
		acks := r.network.wires[[2]int{1, 0}]
		r.network.update(func() { acks.swallow = true })
		time.Sleep(time.Second)
		r.network.update(func() { acks.swallow = false })
		strays := []byte{acksFrame}
		for root := range uint64(trees) {
			strays = appendEdges(strays, []edge{{root, 1}})
		}
		port{r.network, 1}.Control(0, strays)
		synctest.Wait()
		entries := func() (count int) {
			r.running[0].eachShard(func(s *shard) { count += s.ledger.Len() })
			return count
		}
		equal(t, "entries at first", entries(), 2*trees)
		time.Sleep(3*r.MessageTimeout - time.Second)
		equal(t, "entries after three timeouts", entries(), 0)
		equal(t, "counts", r.spoutCounts("s"), SpoutCounts{Emitted: trees, Acked: trees, Failed: trees, Replayed: trees})
	})
}

func TestABurstInOneCallNeverPassesMaxPending(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		r.MaxPending = 7
		var got tally
		var settled atomic.Int64
		most := 0
		s := &numbers{count: 500, burst: true, edit: func(n int, _ *component.Message) error {
			most = max(most, n-int(settled.Load()))
			return nil
		}}
		r.spout("s", s.open)
		r.bolt("b", rich{execute: func(n int, in id, out output) error {
			time.Sleep(time.Millisecond)
			if got.add(n) == 1 && n%10 == 0 {
				out.Fail(in, component.Error, "once")
			} else {
				settled.Add(1)
				out.Ack(in)
			}
			return nil
		}}.open, from("s"))
		r.run()
		equal(t, "most pending", most, 7)
		equal(t, "verdicts", s.acked.seen(), upTo(500))
	})
}

func TestPendingMessagesAreBoundedInBytes(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.WorkerMemory = 64 << 20
		r.spout("s", (&numbers{count: 1000, edit: padTo(1 << 20)}).open)
		r.bolt("hoarder", rich{}.open, from("s"))
		r.start()
		time.Sleep(time.Second)
		equal(t, "pending", r.spoutCounts("s").Pending, 4)
	})
}

func TestBackPressureReachesASpoutWithoutAckers(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		r.Ackers = 0
		var got tally
		release := make(chan struct{})
		r.spout("s", (&numbers{count: 5000, burst: true, edit: padTo(1000)}).open)
		r.bolt("stuck", rich{execute: func(n int, in id, out output) error {
			<-release
			return sink(&got).execute(n, in, out)
		}}.open, from("s"))
		r.start()
		time.Sleep(time.Minute)
		if emitted := r.spoutCounts("s").Emitted; emitted > 2*maxWindow/1000 {
			t.Errorf("%d tuples of 1,000 bytes went to a stuck bolt", emitted)
		}
		close(release)
		r.wait()
		equal(t, "delivered", got.total(), 5000)
	})
}

func TestTheCursorEndsTheSettledPrefix(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.MaxPending = 10
		var healed atomic.Bool
		r.spout("s", (&numbers{count: 5000}).open)
		r.bolt("b", failing(new(tally), component.Unavailable, func(n, _ int) bool { return n == 2 && !healed.Load() }).open, from("s"))
		r.start()
		time.Sleep(time.Minute)
		equal(t, "acked", r.spoutCounts("s").Acked, 4999)
		equal(t, "cursor", savedCursor(r), 2)
		healed.Store(true)
		r.wait()
		equal(t, "cursor", savedCursor(r), 5000)
	})
}

func TestResumeKeepsOnlyTheCursor(t *testing.T) {
	const stored = "\x01\x01\x02" + "AAAAAAAA" + "BBBBBBBB" + "cursor"
	resumed, err := Resume([]byte(stored))
	equal(t, "resumed", string(resumed), "\x01"+strings.Repeat("\x00", 18)+"cursor")
	equal(t, "error", err, nil)
	for _, bad := range []string{"\x02" + stored[1:], stored[:10]} {
		if _, err := Resume([]byte(bad)); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestTicksComeOnTimeBesideSlowInput(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		ticks, bolt := 0, slow(new(tally), 100*time.Millisecond)
		bolt.tick = func(output) error { ticks++; return nil }
		r.spout("s", (&numbers{count: 205}).open)
		r.bolt("b", bolt.open, from("s")).Tick = time.Second
		r.run()
		equal(t, "ticks in 20.5 s", ticks, 20)
	})
}

// summing holds a sum in memory, and emits it at finish.
func summing(component.Task) component.Bolt {
	sum := 0
	return rich{
		execute: func(n int, in id, out output) error { sum += n; out.Ack(in); return nil },
		finish:  func(out output) error { return emit(out, sum) },
	}
}

func TestFinishGoesInGraphOrderAndItsEmitsAreTracked(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		var got tally
		r.spout("s", (&numbers{count: 1001}).open).Tasks = 2
		part := r.bolt("part", summing, from("s"))
		part.Parallelism, part.Tasks = 3, 6
		r.bolt("total", summing, grouped("part", topology.Global))
		r.bolt("end", failing(&got, component.Error, func(_, time int) bool { return time < 3 }).open, from("total"))
		r.run()
		equal(t, "sums", got.seen(), []int{500500})
		equal(t, "deliveries", got.total(), 3)
	})
}

func TestDrainFlushesAChainOfHoldersWithoutWaiting(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		r.spout("s", (&numbers{count: 3}).open)
		r.bolt("first", gathering(100), from("s"))
		r.bolt("second", gathering(100), from("first"))
		began := time.Now()
		r.run()
		equal(t, "counts", r.spoutCounts("s"), SpoutCounts{Emitted: 3, Acked: 3})
		equal(t, "time", time.Since(began), 0)
	})
}

func TestStopDrainsAndDoesNotFinish(t *testing.T) {
	for name, burst := range map[string]bool{"between calls": false, "in an endless call": true} {
		t.Run(name, func(t *testing.T) {
			onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
				var got tally
				bolt := slow(&got, time.Millisecond)
				bolt.finish = func(output) error { return errors.New("finished") }
				r.spout("s", (&numbers{count: 1 << 40, burst: burst}).open)
				r.bolt("b", bolt.open, from("s"))
				r.start()
				time.Sleep(time.Second)
				for _, p := range r.running {
					p.Stop()
				}
				r.wait()
				done := got.total()
				equal(t, "counts", r.spoutCounts("s"), SpoutCounts{Emitted: int64(done), Acked: int64(done)})
				equal(t, "cursor", savedCursor(r), done)
			})
		})
	}
}

func TestWakeCutsASpoutsPauseShort(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.spout("s", func(task component.Task) component.Spout {
			calls := 0
			time.AfterFunc(time.Second, task.Wake)
			return &scripted{next: func(component.SpoutOutput) (component.Pause, error) {
				calls++
				task.Metrics.Add("calls", 1)
				task.Metrics.Set("level", 7)
				return component.Pause{Wait: time.Minute, Exhausted: calls == 2}, nil
			}}
		})
		began := time.Now()
		r.run()
		equal(t, "time", time.Since(began), time.Second)
		equal(t, "metrics", r.running[0].Counts().Spouts["s"],
			SpoutCounts{Counters: map[string]float64{"calls": 2}, Gauges: map[string]float64{"level": 7}})
	})
}
