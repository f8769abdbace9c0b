package engine

import (
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

// inRuns acks a whole call at once, as the SDKs do, whatever became of each tuple.
type inRuns struct{ rich }

func (b inRuns) open(component.Task) component.Bolt { return b }

func (b inRuns) Execute(in *component.Input, out output) error {
	err := b.rich.Execute(in, out)
	out.(component.RunAcker).AckRun(in.First, in.Len())
	return err
}

func TestARunOfAcksSettlesEachTreeOnlyOnceItIsWhole(t *testing.T) {
	const messages, fanOut, failed, dropped = 200, 3, 7, 11
	for name, traceRate := range map[string]int{"plain": 0, "traced": 1000} {
		t.Run(name, func(t *testing.T) {
			onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
				r.TraceRate = traceRate
				var middle, end tally
				source := &numbers{count: messages, settled: func(v component.Verdict) {
					if n := int(v.ID); !v.DeadLettered && (end.of(n) < fanOut || n == failed && middle.of(n) < 2*fanOut) {
						t.Errorf("message %d was acked with %d of its tuples done", n, end.of(n))
					}
				}}
				r.spout("s", source.open)
				r.bolt("fan", inRuns{rich{execute: func(n int, in id, out output) (err error) {
					for i := 0; i < fanOut && err == nil; i++ {
						err = emit(out, n, in)
					}
					return err
				}}}.open, from("s"))
				r.bolt("middle", inRuns{rich{execute: func(n int, in id, out output) error {
					switch times := middle.add(n); {
					case n == failed && times == 2:
						out.Fail(in, component.Error, "once")
						return nil
					case n == dropped:
						return out.Emit(0, component.AnyTask, []id{in}, padded(n, 2000))
					}
					return emit(out, n, in)
				}}}.open, from("fan"))
				r.bolt("end", inRuns{rich{execute: func(n int, _ id, _ output) error {
					time.Sleep(time.Millisecond)
					end.add(n)
					return nil
				}}}.open, from("middle"))
				r.maxTupleSize = 1000
				r.run()
				equal(t, "counts", r.spoutCounts("s"), SpoutCounts{Emitted: messages, Acked: messages - 1, Failed: 2, Replayed: 1, DeadLettered: 1})
				equal(t, "dead", source.dead.seen(), []int{dropped})
				equal(t, "acked in the middle", r.boltCounts("middle").Acked, int64(messages*fanOut-1))
			})
		})
	}
}
