package engine

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/checkpoint"
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/state"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

const commitTime = 5 * time.Millisecond

// restore gives a worker a real store, whose checkpoints the rig keeps.
func (r *rig) restore(ctx context.Context, index int) (open func(string, int, int) TaskState, closeAll func()) {
	descriptions := map[string]component.Description{}
	for name, d := range r.definitions {
		descriptions[name] = d.Description
	}
	tasks := len(StateOf(&r.Topology, descriptions, index))
	if tasks == 0 {
		return nil, func() {}
	}
	store, err := state.Open(state.Config{Memory: 16 << 20, Tasks: tasks, Log: r.log, Commit: r.stores.checkpoint})
	r.stores.mu.Lock()
	defer r.stores.mu.Unlock()
	for i := 0; err == nil && i < len(r.stores.segments); i++ {
		err = store.Load(r.stores.segments[i])
	}
	if err != nil {
		r.t.Fatalf("%v", err)
	}
	var running sync.WaitGroup
	ctx, stop := context.WithCancel(ctx)
	running.Go(func() { store.Run(ctx) })
	return func(bolt string, from, to int) TaskState { return store.Table(bolt, from, to) }, func() {
		stop()
		running.Wait()
		_ = store.Close()
	}
}

func (s *stores) checkpoint(ctx context.Context, segment []byte) error {
	time.Sleep(commitTime)
	s.mu.Lock()
	defer s.mu.Unlock()
	err := errors.Join(s.outage, ctx.Err())
	if err == nil {
		s.segments = append(s.segments, bytes.Clone(segment))
	}
	return err
}

// durable has the number that the checkpoints hold for each key.
func (s *stores) durable() map[int]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	numbers := map[int]int{}
	for _, segment := range s.segments {
		_ = checkpoint.Read(segment, func(key, stored []byte) error {
			n := keyNumber(key[bytes.IndexByte(key, 0)+1:])
			if value, _ := checkpoint.ParseValue(stored); len(value) == 0 {
				delete(numbers, n)
			} else {
				numbers[n] = numberOf(value)
			}
			return nil
		})
	}
	return numbers
}

func keyOf(n int) []byte {
	key, _ := component.AppendCellKey(nil, numbered(n), []string{"n"})
	return key
}

func keyNumber(key []byte) int {
	n, _ := tuple.Int(key[4:])
	return int(n)
}

func increment(s component.State, in id, n int) error {
	err := s.Begin(in)
	count := 0
	if value, _ := s.Get(keyOf(n)); value != nil {
		count = numberOf(value)
	}
	return errors.Join(err, s.Put(keyOf(n), numbered(count+1), 0))
}

func (r *rig) statefulBolt(open func(component.State) rich) *topology.Component {
	const name = "count"
	c := r.bolt(name, func(task component.Task) component.Bolt { return open(task.State) }, grouped("s", topology.Fields, "n"))
	d := r.definitions[name]
	d.Stateful = true
	r.definitions[name] = d
	return c
}

func counting(s component.State) rich {
	return rich{execute: func(n int, in id, out output) error {
		err := increment(s, in, n)
		out.Ack(in)
		return err
	}}
}

func modulo(keys int) func(int, *component.Message) error {
	return func(n int, m *component.Message) error { m.Tuple = numbered(n % keys); return nil }
}

func each(keys, count int) map[int]int {
	all := map[int]int{}
	for n := range keys {
		all[n] = count
	}
	return all
}

func TestAnAckWaitsUntilItsChangeIsDurableAndWaitingIsNotFailing(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		source := &numbers{count: 100}
		source.settled = func(v component.Verdict) {
			if r.stores.durable()[int(v.ID)] != 1 {
				t.Errorf("message %d was acked before its checkpoint", v.ID)
			}
		}
		r.spout("s", source.open)
		c := r.statefulBolt(counting)
		c.Parallelism, c.Tasks = 3, 5
		r.stores.setOutage(errors.New("down"))
		r.start()
		time.Sleep(10 * r.MessageTimeout)
		equal(t, "in the outage", r.spoutCounts("s"), SpoutCounts{Emitted: 100, Pending: 100})
		r.stores.setOutage(nil)
		r.wait()
		equal(t, "after it", r.spoutCounts("s"), SpoutCounts{Emitted: 100, Acked: 100})
		equal(t, "state", r.stores.durable(), each(100, 1))
	})
}

func TestOnlyTheWritesOfInputsThatSucceedAreKept(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.spout("s", (&numbers{count: 60, edit: modulo(6)}).open)
		var seen tally
		r.statefulBolt(func(s component.State) rich {
			return rich{execute: func(n int, in id, out output) error {
				err := increment(s, in, n)
				switch times := seen.add(n); {
				case n == 1 && times%3 == 0:
					out.Fail(in, component.Error, "no good")
				case n == 4 && times%4 == 0:
					return errors.New("trap")
				default:
					out.Ack(in)
				}
				return err
			}}
		})
		r.run()
		equal(t, "state", r.stores.durable(), each(6, 10))
	})
}

func TestStateOutlivesCrashesAndNoCountIsBelowTheTruth(t *testing.T) {
	onOneAndThreeWorkers(t, func(t *testing.T, r *rig) {
		r.MaxPending = 20
		r.spout("s", (&numbers{count: 2000, edit: modulo(50)}).open)
		c := r.statefulBolt(counting)
		c.Parallelism, c.Tasks = 3, 3
		r.start()
		for i := range 2 {
			time.Sleep(153 * time.Millisecond)
			r.crash(i % r.Workers)
		}
		r.wait()
		counts := r.stores.durable()
		for n := range 50 {
			if counts[n] < 40 || counts[n] > 80 {
				t.Errorf("key %d has %d, and was sent 40 times", n, counts[n])
			}
		}
	})
}

// flushing counts, and at the calls that it is given to emits each key and deletes it.
func flushing(s component.State) (rich, func(output) error) {
	return counting(s), func(out output) (err error) {
		scanErr := s.Scan(nil, component.AppendGroup(nil, tuple.KeyGroups), func(key, _ []byte) bool {
			err = errors.Join(s.Begin(0), emit(out, keyNumber(key)), s.Delete(key))
			return err == nil
		})
		return errors.Join(err, scanErr)
	}
}

func TestWhatATickOrFinishEmitsAndDeletesIsNotLostInACrash(t *testing.T) {
	for _, call := range []string{"tick", "finish"} {
		t.Run(call, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				r.spout("s", (&numbers{count: 30}).open)
				c := r.statefulBolt(func(s component.State) rich {
					bolt, flush := flushing(s)
					if bolt.finish = flush; call == "tick" {
						bolt.tick = flush
					}
					return bolt
				})
				c.Tick = time.Millisecond
				var tries, got tally
				back := time.Now().Add(time.Minute)
				r.bolt("out", failing(&tries, component.Unavailable, func(n, _ int) bool {
					return time.Now().Before(back) || got.add(n) < 0
				}).open, from("count"))
				r.start()
				time.Sleep(30 * time.Second)
				equal(t, "tried before the crash", len(tries.seen()) > 0, true)
				r.crash(0)
				r.wait()
				equal(t, "delivered", got.seen(), upTo(30))
				equal(t, "state", r.stores.durable(), map[int]int{})
			})
		})
	}
}

func TestTasksOwnTheKeyGroupsThatAreRoutedToThem(t *testing.T) {
	for _, tasks := range []int{1, 2, 3, 7, 1000, 1024} {
		for group := range tuple.KeyGroups {
			if from, to := groupsOf(group*tasks/tuple.KeyGroups, tasks); group < from || group >= to {
				t.Fatalf("group %d goes to a task of %d that owns %d to %d", group, tasks, from, to)
			}
		}
	}
}
