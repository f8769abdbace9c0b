package engine

import (
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/shamal-stream/shamal/internal/component"
)

func liveHeap() int64 {
	synctest.Wait()
	runtime.GC()
	runtime.GC() // Pools take two.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestTheMemoryOfABurstIsGivenBack(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		const burst, allowed = 100_000, 1 << 20
		r.MaxPending, r.CheckpointInterval = 2*burst, testInterval
		var backlog atomic.Int64
		r.spout("s", (&scripted{next: func(out component.SpoutOutput) (_ component.Pause, err error) {
			for n := range 1 + backlog.Swap(0) {
				err = errors.Join(err, out.Emit(&component.Message{Task: component.AnyTask, Tuple: numbered(int(n % 10)), Tracking: component.Tracked}))
			}
			return component.Pause{Wait: time.Second}, err
		}}).open)
		r.statefulBolt(counting)
		r.start()
		time.Sleep(r.MessageTimeout)
		before := liveHeap()

		r.stores.setOutage(errors.New("the store is down"))
		backlog.Store(burst)
		time.Sleep(r.MessageTimeout)
		if during := liveHeap(); during-before < 10*allowed {
			t.Fatalf("the burst took only %d bytes", during-before)
		}
		r.stores.setOutage(nil)
		time.Sleep(2 * r.MessageTimeout)
		if kept := liveHeap() - before; kept > allowed {
			t.Errorf("%d bytes are still held, want at most %d", kept, allowed)
		}
	})
}

// Spare messages and the unused ends of slices still point at settled ones.
func TestASettledMessageKeepsNoOtherAlive(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.spout("s", (&numbers{count: 3}).open)
		r.bolt("b", failing(new(tally), component.Unavailable, func(_, time int) bool { return time < 5 }).open, from("s"))
		r.start()
		synctest.Wait()
		s := r.running[0].sources[r.running[0].plan.nodes[0].firstTask]
		s.shard.mu.Lock()
		kept, others := s.head.next, []weak.Pointer[message]{weak.Make(s.head), weak.Make(s.tail)}
		s.shard.mu.Unlock()
		r.wait()
		r.shutDown()
		r.network, kept.source = nil, nil
		liveHeap()
		for i, other := range others {
			if other.Value() != nil {
				t.Errorf("neighbour %d is still alive", i)
			}
		}
		runtime.KeepAlive(kept)
	})
}
