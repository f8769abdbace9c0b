package engine

import (
	"bytes"
	"context"
	"errors"
	stdflag "flag"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/topology"
)

func TestMain(m *testing.M) {
	_ = stdflag.Set("rapid.seed", "1") // The command line can override it.
	goleak.VerifyTestMain(m)
}

type failer interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// rig runs a topology of native components on workers joined in memory.
type rig struct {
	pace func(context.Context)
	t    failer
	topology.Topology
	definitions  map[string]component.Definition
	maxTupleSize int
	replayOnly   bool
	stores       stores
	log          *zap.Logger
	logs         *observer.ObservedLogs

	network *network
	running []*process
	failure chan error
}

type process struct {
	*Worker
	cancel context.CancelFunc
	exited chan struct{}
	deaths int
}

func newRig(t failer) *rig {
	core, logs := observer.New(zap.InfoLevel)
	return &rig{
		t: t, log: zap.New(core), logs: logs, definitions: map[string]component.Definition{},
		stores: stores{positions: map[string][]byte{}}, failure: make(chan error, 64),
		Topology: topology.Topology{
			Name: "test", Workers: 1, WorkerMemory: 1 << 30, Ackers: 1, MaxPending: 1024, MessageTimeout: 30 * time.Second, MaxAttempts: 5,
		},
	}
}

// oneProcessorUnderRace avoids go.dev/issue/78156, where the race detector
// crashes when two processors run the timers of one fake clock.
func oneProcessorUnderRace() (restore func()) {
	before := runtime.GOMAXPROCS(0)
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		runtime.GOMAXPROCS(1)
	}
	return func() { runtime.GOMAXPROCS(before) }
}

// simulate runs a test on a fake clock.
func simulate(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Helper()
	defer oneProcessorUnderRace()()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		defer r.shutDown()
		test(t, r)
	})
}

// onOneAndThreeWorkers runs a test with and without links.
func onOneAndThreeWorkers(t *testing.T, test func(t *testing.T, r *rig)) {
	for _, workers := range []int{1, 3} {
		t.Run(fmt.Sprint(workers, " workers"), func(t *testing.T) {
			simulate(t, func(t *testing.T, r *rig) {
				r.Workers, r.Ackers = workers, workers
				test(t, r)
			})
		})
	}
}

var testStreams = []component.Stream{{Name: "default"}, {Name: "side"}}

func (r *rig) add(c topology.Component, d component.Definition) *topology.Component {
	c.Parallelism, c.Tasks, d.Streams = 1, 1, testStreams
	r.definitions[c.Name] = d
	r.Components = append(r.Components, c)
	return &r.Components[len(r.Components)-1]
}

func (r *rig) spout(name string, open func(component.Task) component.Spout) *topology.Component {
	return r.add(topology.Component{Name: name, Spout: true}, component.Definition{
		OpenSpout: func(_ context.Context, task component.Task) (component.Spout, error) { return open(task), nil },
		Origin:    func(cursor []byte) string { return fmt.Sprint("before ", little.Uint64(cursor)) },
	})
}

func (r *rig) bolt(name string, open func(component.Task) component.Bolt, inputs ...topology.Input) *topology.Component {
	return r.add(topology.Component{Name: name, Inputs: inputs}, component.Definition{
		OpenBolt: func(_ context.Context, task component.Task) (component.Bolt, error) { return open(task), nil },
	})
}

func (r *rig) setBulk(name string, bulk bool) {
	d := r.definitions[name]
	d.Bulk = bulk
	r.definitions[name] = d
}

// plainAndBulk runs a test twice, since a Bulk bolt's tuples are held in another way.
func plainAndBulk(t *testing.T, test func(t *testing.T, r *rig, bulk bool)) {
	t.Helper()
	for name, bulk := range map[string]bool{"plain": false, "bulk": true} {
		t.Run(name, func(t *testing.T) {
			onOneAndThreeWorkers(t, func(t *testing.T, r *rig) { test(t, r, bulk) })
		})
	}
}

func from(name string) topology.Input { return grouped(name, topology.Shuffle) }

func grouped(name string, grouping topology.Grouping, fields ...string) topology.Input {
	return topology.Input{From: name, Stream: "default", Grouping: grouping, Fields: fields}
}

func (r *rig) start() {
	r.network = newNetwork(r.Workers, func(err error) { r.t.Errorf("a frame was refused: %v", err) })
	r.running = make([]*process, r.Workers)
	for index := range r.Workers {
		defer r.prepare(index, 0)()
		for peer := range index {
			r.network.connect(peer, index)
		}
	}
}

func (r *rig) prepare(index, deaths int) (launch func()) {
	ctx, cancel := context.WithCancel(context.Background())
	openState, closeState := r.restore(ctx, index)
	w, err := New(Config{
		OpenState: openState,
		Topology:  &r.Topology, Index: index, Components: r.definitions, Positions: livePositions{ctx, &r.stores},
		DeadLetters: &r.stores, MaxTupleSize: r.maxTupleSize, RecentDeaths: deaths, ReplayOnly: r.replayOnly, Pace: r.pace, Log: r.log,
	})
	if err != nil {
		r.t.Fatalf("New: %v", err)
	}
	p := &process{Worker: w, cancel: cancel, exited: make(chan struct{}), deaths: deaths}
	r.running[index] = p
	r.network.update(func() { r.network.workers[index] = w })
	run := func() {
		defer close(p.exited)
		defer closeState()
		if err := w.Run(ctx, port{r.network, index}); err != nil {
			r.failure <- err
		}
	}
	return func() { go run() }
}

func (r *rig) eachPeer(index int, do func(a, b int)) {
	for peer := range r.Workers {
		if peer != index {
			do(index, peer)
		}
	}
}

// crash ends a worker with no last words, and starts another in its place.
func (r *rig) crash(index int) {
	dead := r.running[index]
	dead.cancel()
	r.eachPeer(index, r.network.cut)
	<-dead.exited
	r.eachPeer(index, func(a, b int) { r.network.update(func() { r.network.wires[[2]int{a, b}].frames = nil }) })
	time.Sleep(20 * time.Millisecond)
	r.prepare(index, dead.deaths+1)()
	r.eachPeer(index, r.network.connect)
}

func (r *rig) shutDown() {
	for _, p := range r.running {
		p.cancel()
	}
	for index, p := range r.running {
		r.eachPeer(index, r.network.cut)
		<-p.exited
	}
	r.running = nil
}

func (r *rig) awaitEnd() error {
	limit := time.NewTimer(time.Hour)
	defer limit.Stop()
	for _, p := range r.running {
		select {
		case <-p.Done():
		case err := <-r.failure:
			return err
		case <-limit.C:
			return fmt.Errorf("not done after an hour: %+v", p.Counts())
		}
	}
	return nil
}

func (r *rig) wait() {
	r.t.Helper()
	if err := r.awaitEnd(); err != nil {
		r.t.Fatalf("%v", err)
	}
}

func (r *rig) run() {
	r.t.Helper()
	r.start()
	r.wait()
}

func (r *rig) spoutCounts(name string) (sum SpoutCounts) {
	for _, p := range r.running {
		for _, e := range p.spoutExecutors {
			for _, t := range e.tasks {
				if e.node.Name == name {
					sum = t.addCounts(sum)
				}
			}
		}
	}
	return sum
}

func (r *rig) boltCounts(name string) (sum BoltCounts) {
	for _, p := range r.running {
		for _, e := range p.boltExecutors {
			for _, t := range e.tasks {
				if e.node.Name == name {
					sum = t.addCounts(sum)
				}
			}
		}
	}
	return sum
}

func (r *rig) logged(text string) bool {
	return slices.ContainsFunc(r.logs.All(), func(e observer.LoggedEntry) bool {
		return strings.Contains(fmt.Sprint(e.Message, e.ContextMap()), text)
	})
}

// stores outlives the workers.
type stores struct {
	mu        sync.Mutex
	positions map[string][]byte
	letters   []DeadLetter
	outage    error
	// secured are the positions that the loss of a machine would leave.
	secured  map[string][]byte
	segments [][]byte
}

func (s *stores) Store(ctx context.Context, letters []DeadLetter) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outage != nil || ctx.Err() != nil {
		return fmt.Errorf("down: %w", s.outage)
	}
	for _, l := range letters {
		l.Tuple, l.Raw = bytes.Clone(l.Tuple), bytes.Clone(l.Raw)
		s.letters = append(s.letters, l)
	}
	return nil
}

func (s *stores) setOutage(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outage = err
}

func (s *stores) dead() []DeadLetter {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.letters)
}

// livePositions hears nothing from a worker that has crashed.
type livePositions struct {
	alive context.Context
	*stores
}

func (s *stores) Load(name string, task int) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return bytes.Clone(s.positions[fmt.Sprint(name, task)])
}

func (p livePositions) Save(name string, task int, position []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.alive.Err() == nil {
		p.positions[fmt.Sprint(name, task)] = bytes.Clone(position)
	}
	return p.alive.Err()
}

func (p livePositions) Secure(context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := errors.Join(p.outage, p.alive.Err()); err != nil {
		return err
	}
	p.secured = maps.Clone(p.positions)
	return nil
}
