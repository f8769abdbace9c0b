// Package supervisor keeps a topology's workers alive as processes of this
// binary: it starts, watches, restarts and stops them, and keeps what must
// outlive them. It knows nothing of flags, signals, terminals or data directories.
package supervisor

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/catalog"
	"github.com/shamal-stream/shamal/internal/checkpoint"
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/positions"
	"github.com/shamal-stream/shamal/internal/secret"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/wait"
	"github.com/shamal-stream/shamal/internal/wall"
)

const (
	defaultHeartbeat = 100 * time.Millisecond
	// haltGrace is how long workers get to send their last counts.
	haltGrace = time.Second
)

// Config is a topology to run, and where its workers' input and output go.
type Config struct {
	Topology    *topology.Topology
	Checked     *catalog.Checked
	Settings    control.Settings
	Positions   *positions.Table
	DeadLetters engine.DeadLetters
	// State keeps the checkpoints, and ScratchDir the workers' copies, if any bolt has state.
	State      checkpoint.Store
	ScratchDir string
	// Services answer the calls of built-ins, by method.
	Services map[string]component.Service
	// Share is nil to run every worker, on loopback.
	Share *Share
	// ReplayOnly is as in engine.Config.
	ReplayOnly bool
	// Heartbeat is how often a worker reports, and how often it is examined.
	Heartbeat time.Duration
	// WorkerTimeout is how long a worker may be silent before it is killed.
	WorkerTimeout time.Duration

	// Wall confines each worker, and is nil for `shamal run`. It should list
	// Settings.CacheDir and Settings.Grants.Dirs(); SetGrants keeps the latter current.
	Wall *wall.Wall
	// Account, if set, is the file of the pace.Account that the workers pay into.
	Account *os.File
	// Traced, if set, takes the workers' events, from several goroutines.
	Traced func(measure.Events)
	// Started, if set, hears of each new process.
	Started func(pid int)
	// Redactor hides secrets in the workers' log, and in the errors of dead letters.
	Redactor *secret.Redactor
	// Args make this binary call worker.Main, and Env is its environment.
	Args, Env []string
	// Stdin goes to the workers that host one of StdinReaders, by name.
	Stdin        *os.File
	StdinReaders []string
	// Stdout is inherited if it is a file. Any other writer gets whole lines,
	// as Stderr does, from several goroutines.
	Stdout, Stderr io.Writer
	Log            *zap.Logger
}

// Share is the part of a topology that runs on one machine of several. Its
// workers load their modules and wait for Start. Once done, they stay for the
// others' sake until the context of Run ends.
type Share struct {
	Workers []int
	// Host is the address to listen on.
	Host string
	// Changed gets a value, if it has room, whenever Stage or Workers may differ.
	Changed chan struct{}
}

// Group is the workers of one topology on this machine.
type Group struct {
	config  Config
	slots   []*slot
	senders func(source string, task int) (worker int)
	// digests has that of each component's module, by name.
	digests func() map[string]string
	// peers is set before starting is closed.
	peers    control.Peers
	inactive atomic.Bool
	grants   atomic.Pointer[grant.Grants]

	// changed wakes Run when a worker is done, halted, dead or has failed.
	changed   chan struct{}
	drainOnce sync.Once
	// Each of these is closed to begin a stage.
	starting, draining, halting, released chan struct{}
}

// New reserves the workers' addresses. Run must follow.
func New(config Config) (*Group, error) {
	config.Heartbeat = cmp.Or(config.Heartbeat, defaultHeartbeat)
	g := &Group{
		config: config, senders: engine.Senders(config.Topology), changed: make(chan struct{}, 1), starting: make(chan struct{}),
		draining: make(chan struct{}), halting: make(chan struct{}), released: make(chan struct{}),
	}
	g.digests = sync.OnceValue(g.digestModules)
	g.grants.Store(config.Settings.Grants)
	host := "127.0.0.1"
	if config.Share != nil {
		host = config.Share.Host
	}
	var addresses []string
	for index := range config.Topology.Workers {
		if config.Share != nil && !slices.Contains(config.Share.Workers, index) {
			continue
		}
		s := &slot{group: g, index: index, log: config.Log.With(zap.Int("worker", index)), nudged: make(chan struct{}, 1)}
		s.state.heard, s.regranted = make(chan struct{}), make(chan struct{}, 1)
		s.checkpoints = g.newLog(index)
		g.slots = append(g.slots, s)
		if config.Topology.Workers == 1 {
			break
		}
		var err error
		if s.listener, s.port, err = listen(host); err != nil {
			g.closeListeners()
			return nil, fmt.Errorf("cannot listen on %s for worker %d: %w", host, index, err)
		}
		addresses = append(addresses, net.JoinHostPort(host, strconv.Itoa(s.port)))
	}
	if config.Share == nil {
		g.Start(control.Peers{Addresses: addresses, Secret: []byte(rand.Text()), Epoch: 1})
	}
	return g, nil
}

// Ports has the port of each worker of a share, in order. A topology's only worker has 0.
func (g *Group) Ports() (ports []int) {
	for _, s := range g.slots {
		ports = append(ports, s.port)
	}
	return ports
}

// Start lets a share's workers begin, once, from the positions as they are now.
func (g *Group) Start(peers control.Peers) {
	g.peers = peers
	close(g.starting)
}

// listen makes a socket that the supervisor holds and never accepts on, so
// that an address stays its worker's from one process to the next.
func listen(host string) (*os.File, int, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return nil, 0, err
	}
	defer listener.Close()
	file, err := listener.(*net.TCPListener).File()
	return file, listener.Addr().(*net.TCPAddr).Port, err
}

func (g *Group) closeListeners() {
	for _, s := range g.slots {
		if s.listener != nil {
			s.listener.Close()
		}
	}
}

// Run returns nil once every worker is done. Otherwise it returns why one could
// not go on, which may be a *control.Failure, or the cause of ctx's end. Either
// way no worker is left.
func (g *Group) Run(ctx context.Context) error {
	defer g.closeListeners()
	var slots sync.WaitGroup
	defer slots.Wait()
	compacting, stopCompacting := context.WithCancel(ctx)
	defer stopCompacting()
	for _, s := range g.slots {
		if slots.Go(s.keepAlive); s.checkpoints != nil {
			slots.Go(func() { s.checkpoints.Compact(compacting) })
		}
	}
	err := g.await(ctx, func(s slotState) (bool, error) { return s.status.Done && g.config.Share == nil, s.failure })
	close(g.halting)
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), haltGrace)
	defer cancel()
	// A worker that misses the grace is killed, and its counts stand as last heard.
	_ = g.await(grace, func(s slotState) (bool, error) { return s.status.Halted || !s.running, nil })
	close(g.released)
	return err
}

// await returns when every slot is ready, or one has an error.
func (g *Group) await(ctx context.Context, ready func(slotState) (bool, error)) error {
	for {
		all := true
		for _, s := range g.slots {
			ok, err := ready(s.snapshot())
			if err != nil {
				return err
			}
			all = all && ok
		}
		if all {
			return nil
		}
		select {
		case <-g.changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// SetActive switches the spouts on or off, in this process of each worker and the next.
func (g *Group) SetActive(active bool) {
	if g.inactive.Swap(!active) == active {
		for _, s := range g.slots {
			wait.Raise(s.nudged)
		}
	}
}

// Drain stops the spouts. Run returns when what is in flight has settled.
func (g *Group) Drain() { g.drainOnce.Do(func() { close(g.draining) }) }
