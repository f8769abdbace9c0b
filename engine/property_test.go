package engine

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
)

// lineage follows every tuple by its number, with none of the engine's means.
// A message is a spout's number, and a flight one try at it.
type lineage struct {
	mu sync.Mutex
	// flights gives each tuple's. The spout's tuples get theirs at the first bolt.
	flights map[int][]*flight
	tries   map[int][]*flight
	next    int
}

type flight struct {
	unsettled int
	failed    bool
}

func (l *lineage) locked(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
}

// wanderer holds, anchors, fails and dawdles at random.
type wanderer struct {
	*lineage
	random *rand.Rand
	// entry bolts see the spout's tuples. Each emit makes that many copies.
	entry          bool
	copies         int
	percentFailing int
	held           map[id][]*flight
}

func (w *wanderer) execute(n int, in id, out output) error {
	w.locked(func() {
		if w.held[in] = w.flights[n]; w.entry {
			w.held[in] = []*flight{{unsettled: 1}}
			w.tries[n] = append(w.tries[n], w.held[in][0])
		}
	})
	if w.random.IntN(4) == 0 {
		time.Sleep(time.Duration(w.random.IntN(1000)) * time.Microsecond)
	}
	if w.random.IntN(3) == 0 {
		return nil
	}
	return w.settleAll(out)
}

func (w *wanderer) settleAll(out output) error {
	held := slices.Sorted(maps.Keys(w.held))
	for range min(len(held), w.random.IntN(3)) {
		var anchors []id
		for range 1 + w.random.IntN(3) {
			anchors = append(anchors, held[w.random.IntN(len(held))])
		}
		if err := emit(out, w.child(anchors), anchors...); err != nil {
			return err
		}
	}
	for _, in := range held {
		fail := w.random.IntN(100) < w.percentFailing
		w.locked(func() {
			for _, f := range w.held[in] {
				f.unsettled--
				f.failed = f.failed || fail
			}
		})
		if fail {
			out.Fail(in, component.Cause(w.random.IntN(3)), "at random")
		} else {
			out.Ack(in)
		}
	}
	clear(w.held)
	return nil
}

func (w *wanderer) child(anchors []id) (n int) {
	w.locked(func() {
		w.next++
		n = w.next
		for _, in := range anchors {
			for _, f := range w.held[in] {
				if !slices.Contains(w.flights[n], f) {
					w.flights[n] = append(w.flights[n], f)
					f.unsettled += w.copies
				}
			}
		}
	})
	return n
}

func drawGraph(t *rapid.T, r *rig, l *lineage) {
	groupings := []topology.Grouping{
		topology.Shuffle, topology.LocalOrShuffle, topology.Fields, topology.PartialKey, topology.All, topology.Global, topology.None,
	}
	seed, percent := rapid.Uint64().Draw(t, "seed"), rapid.IntRange(0, 15).Draw(t, "percent failing")
	copies := make([]int, rapid.IntRange(1, 5).Draw(t, "bolts"))
	for b := range copies {
		inputs, tasks := []topology.Input{from("s")}, rapid.IntRange(1, 3).Draw(t, "tasks")
		if b > 0 {
			inputs = nil
			for _, upstream := range rapid.SliceOfNDistinct(rapid.IntRange(0, b-1), 1, 2, rapid.ID).Draw(t, "inputs") {
				input := grouped(fmt.Sprint("b", upstream), rapid.SampledFrom(groupings).Draw(t, "grouping"), "n")
				inputs = append(inputs, input)
				copies[upstream] += 1 + int(flag(input.Grouping == topology.All))*(tasks-1)
			}
		}
		bolt := r.bolt(fmt.Sprint("b", b), func(task component.Task) component.Bolt {
			w := &wanderer{l, rand.New(rand.NewPCG(seed, uint64(b*8+task.Index))), b == 0, copies[b], percent, map[id][]*flight{}}
			return rich{execute: w.execute, tick: w.settleAll, drain: w.settleAll}
		}, inputs...)
		bolt.Tasks, bolt.Parallelism, bolt.Tick = tasks, rapid.IntRange(1, tasks).Draw(t, "executors"), 100*time.Millisecond
		r.setBulk(bolt.Name, rapid.Bool().Draw(t, "bulk"))
	}
}

func TestEveryMessageGetsOneVerdictAndIsAckedOnlyWithAWholeTree(t *testing.T) {
	defer oneProcessorUnderRace()()
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			r := newRig(t)
			defer r.shutDown()
			r.Workers, r.Ackers = rapid.IntRange(1, 3).Draw(t, "workers"), rapid.IntRange(1, 5).Draw(t, "ackers")
			r.MaxPending, r.MaxAttempts = rapid.IntRange(1, 20).Draw(t, "max pending"), rapid.IntRange(1, 3).Draw(t, "max attempts")
			s := &numbers{count: rapid.IntRange(1, 40).Draw(t, "messages")}
			l := &lineage{flights: map[int][]*flight{}, tries: map[int][]*flight{}, next: s.count}
			s.settled = func(v component.Verdict) {
				l.locked(func() {
					tries := l.tries[int(v.ID)]
					for i, f := range tries {
						if acked := i == len(tries)-1 && !v.DeadLettered; f.failed == acked || acked && f.unsettled != 0 {
							t.Errorf("message %d, verdict %+v: flight %d of %d is %+v", v.ID, v, i+1, len(tries), *f)
						}
					}
					if len(tries) == 0 {
						t.Errorf("message %d was settled unseen", v.ID)
					}
				})
			}
			r.spout("s", s.open).Tasks = rapid.IntRange(1, 3).Draw(t, "spout tasks")
			drawGraph(t, r, l)
			r.run()
			for n := range s.count {
				if verdicts := s.acked.of(n) + s.dead.of(n); verdicts != 1 {
					t.Errorf("message %d got %d verdicts", n, verdicts)
				}
			}
			if counts := r.spoutCounts("s"); counts.TimedOut != 0 || len(r.stores.dead()) != s.dead.total() ||
				counts.Failed != counts.Replayed+counts.DeadLettered {
				t.Errorf("%+v, with %d dead letters", counts, len(r.stores.dead()))
			}
		})
	})
}

func FuzzFramesFromAPeer(f *testing.F) {
	b := &batch{edges: []edge{{1, 2}}}
	b.add(numbered(1))
	f.Add(append(b.appendHead(nil), b.data...))
	f.Add(appendEdges([]byte{acksFrame}, b.edges))
	f.Add([]byte("\x01AAAAAA\x00\x00\x01\x00\x00\x00\x02\x00no"))
	f.Add([]byte{endFrame, 0, 0, 1})
	f.Fuzz(func(t *testing.T, frame []byte) {
		r := newRig(t)
		r.Workers = 2
		r.spout("s", (&numbers{}).open)
		r.bolt("b", relay.open, from("s"))
		r.bolt("c", relay.open, from("b"))
		w, err := New(Config{Topology: &r.Topology, Components: r.definitions, Positions: livePositions{t.Context(), &r.stores}})
		if err != nil {
			t.Fatal(err)
		}
		_ = w.Control(1, frame) // It may refuse the frame, but must not panic.
		if w.Data(1, 2, frame, 0) == nil {
			d, _ := w.inboxes[2].take()
			equal(t, "the frame written back", append(d.batch.appendHead(nil), d.batch.data...), frame)
		}
	})
}
