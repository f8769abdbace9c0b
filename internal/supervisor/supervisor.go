// Package supervisor keeps a topology's workers alive as processes of this
// binary: it starts, watches, restarts and stops them, and keeps what must
// outlive them. It knows nothing of flags, signals, terminals or data directories.
package supervisor

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/catalog"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/positions"
	"github.com/shamal-stream/shamal/internal/report"
	"github.com/shamal-stream/shamal/internal/topology"
)

const (
	// heartbeat is how often a worker reports, and how often it is examined.
	heartbeat = 100 * time.Millisecond
	// haltGrace is how long workers get to send their last counts.
	haltGrace = time.Second
)

// Config is a topology to run, and where its workers' input and output go.
type Config struct {
	Topology      *topology.Topology
	Checked       *catalog.Checked
	Settings      control.Settings
	Positions     *positions.Table
	DeadLetterDir string
	// WorkerTimeout is how long a worker may be silent before it is killed.
	WorkerTimeout time.Duration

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

// Group is all the workers of one topology, on loopback.
type Group struct {
	config    Config
	addresses []string
	secret    []byte
	slots     []*slot

	// changed wakes Run when a worker is done, halted, dead or has failed.
	changed   chan struct{}
	drainOnce sync.Once
	// Each of these is closed to begin a stage of stopping.
	draining, halting, released chan struct{}
}

// New reserves the workers' addresses. Run must follow.
func New(config Config) (*Group, error) {
	g := &Group{
		config: config, secret: []byte(rand.Text()), changed: make(chan struct{}, 1),
		draining: make(chan struct{}), halting: make(chan struct{}), released: make(chan struct{}),
	}
	for index := range config.Topology.Workers {
		s := &slot{group: g, index: index, log: config.Log.With(zap.Int("worker", index))}
		g.slots = append(g.slots, s)
		if config.Topology.Workers == 1 {
			break
		}
		listener, address, err := listen()
		if err != nil {
			g.closeListeners()
			return nil, fmt.Errorf("cannot listen on loopback for worker %d: %w", index, err)
		}
		s.listener, g.addresses = listener, append(g.addresses, address)
	}
	return g, nil
}

// listen makes a socket that the supervisor holds and never accepts on, so
// that an address stays its worker's from one process to the next.
func listen() (*os.File, string, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, "", err
	}
	defer listener.Close()
	file, err := listener.File()
	return file, listener.Addr().String(), err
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
	for _, s := range g.slots {
		slots.Go(s.keepAlive)
	}
	err := g.await(ctx, func(s slotState) (bool, error) { return s.status.Done, s.failure })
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

func (g *Group) notify() {
	select {
	case g.changed <- struct{}{}:
	default:
	}
}

// Drain stops the spouts. Run returns when what is in flight has settled.
func (g *Group) Drain() { g.drainOnce.Do(func() { close(g.draining) }) }

// Workers describes each worker's latest process.
func (g *Group) Workers() []report.Worker {
	var workers []report.Worker
	for _, s := range g.slots {
		workers = append(workers, s.snapshot().worker)
	}
	return workers
}

// Counts adds up every worker, with its dead processes as they were last heard.
func (g *Group) Counts() engine.Counts {
	var parts []engine.Counts
	for _, s := range g.slots {
		state := s.snapshot()
		parts = append(parts, state.past, state.status.Counts)
	}
	return report.Sum(parts...)
}

func closed(stage <-chan struct{}) bool {
	select {
	case <-stage:
		return true
	default:
		return false
	}
}
