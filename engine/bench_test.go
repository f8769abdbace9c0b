package engine

import (
	"fmt"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
)

// repeater emits count tuples and allocates nothing.
type repeater struct {
	component.Forgetful
	count   int
	tuples  [][]byte
	message component.Message
	// halfway is called once, when the pipeline is warm.
	halfway func()
	sent    int
}

func (s *repeater) Next(room int, out component.SpoutOutput) (component.Pause, error) {
	for ; room > 0 && s.sent < s.count; room-- {
		if s.sent++; s.sent == s.count/2 {
			s.halfway()
		}
		s.message.Tuple = s.tuples[s.sent%len(s.tuples)]
		if err := out.Emit(&s.message); err != nil {
			return component.Pause{}, err
		}
	}
	return component.Pause{Exhausted: s.sent == s.count}, nil
}

// forwarder passes tuples on, unless it is the last, and allocates nothing.
type forwarder struct {
	component.Stateless
	last   bool
	anchor [1]id
}

func (b *forwarder) Execute(in *component.Input, out output) error {
	for i := range in.Len() {
		if b.anchor[0] = in.ID(i); !b.last {
			if err := out.Emit(0, component.AnyTask, b.anchor[:], in.Tuple(i)); err != nil {
				return err
			}
		}
		out.Ack(in.ID(i))
	}
	return nil
}

func processorTime(tb testing.TB) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		tb.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// chain runs tuples through a line of native bolts in one worker. It returns
// the processor time for them all, and the allocations during the second half.
func chain(tb testing.TB, tuples, hops, ackers int, grouping topology.Grouping) (time.Duration, uint64) {
	r := newRig(tb)
	defer r.shutDown()
	r.Ackers = ackers
	var warm, done runtime.MemStats
	spout := &repeater{count: tuples, halfway: func() { runtime.ReadMemStats(&warm) }}
	spout.message = component.Message{Task: component.AnyTask, Tracking: component.Tracked, Cursor: make([]byte, 8)}
	for n := range 1024 {
		spout.tuples = append(spout.tuples, numbered(n))
	}
	r.spout("0", func(component.Task) component.Spout { return spout })
	for hop := 1; hop <= hops; hop++ {
		r.bolt(fmt.Sprint(hop), func(component.Task) component.Bolt { return &forwarder{last: hop == hops} },
			grouped(fmt.Sprint(hop-1), grouping, "n")).Tasks = 2
	}
	began := processorTime(tb)
	r.run()
	took := processorTime(tb) - began
	runtime.ReadMemStats(&done)
	if acked := r.boltCounts(fmt.Sprint(hops)).Acked; acked != int64(tuples) {
		tb.Fatalf("the last bolt acked %d of %d", acked, tuples)
	}
	return took, done.Mallocs - warm.Mallocs
}

// BenchmarkHop gives the cost of a tuple's hop: emit, validate, route, queue,
// execute and ack. It counts the time of every core, and the spout's too.
func BenchmarkHop(b *testing.B) {
	const tuples = 1 << 20
	for _, grouping := range []topology.Grouping{topology.Shuffle, topology.Fields} {
		for _, hops := range []int{1, 4} {
			b.Run(fmt.Sprintf("%s/%d-hops", grouping, hops), func(b *testing.B) {
				var tracked, untracked []float64
				var allocations uint64
				for b.Loop() {
					with, mallocs := chain(b, tuples, hops, 1, grouping)
					without, _ := chain(b, tuples, hops, 0, grouping)
					tracked = append(tracked, float64(with)/float64(tuples*hops))
					untracked = append(untracked, float64(without)/float64(tuples*hops))
					allocations += mallocs
				}
				slices.Sort(tracked)
				slices.Sort(untracked)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(tracked[len(tracked)/2], "ns/tracked-hop")
				b.ReportMetric(untracked[len(untracked)/2], "ns/untracked-hop")
				b.ReportMetric(float64(allocations)/float64(len(tracked)*hops*tuples/2), "allocs/hop")
			})
		}
	}
}
