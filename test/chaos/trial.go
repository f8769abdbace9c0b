//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shamal-stream/shamal/test/chaos/check"
	"github.com/shamal-stream/shamal/test/chaos/rig"
)

const (
	pollPeriod = 100 * time.Millisecond
	// askPeriod is between commands that are repeated, each of which costs a process.
	askPeriod = time.Second
	// soakSilence outlasts any gentle fault, so that no process is replaced.
	soakSilence = time.Minute
)

// errStalled is a violation: the cluster did not come back by itself.
var errStalled = errors.New("the cluster made no progress with every fault lifted")

// trial is one run, from inside its namespaces.
type trial struct {
	options
	cluster *rig.Cluster
	flow    *flow
	// fail ends the run, for a fault of the rig's own.
	fail context.CancelCauseFunc
	log  *log.Logger

	pauses   rig.Pauses
	ordering sync.RWMutex
	missed   atomic.Int64

	mu     sync.Mutex
	landed []check.Fault
}

// runTrial prints its report, and says whether the cluster kept every promise.
func runTrial(o options) (sound bool, err error) {
	ctx, fail := context.WithCancelCause(context.Background())
	t := &trial{options: o, fail: fail, log: log.New(os.Stderr, "", log.Ltime|log.Lmicroseconds)}
	config := rig.Config{Shamal: o.path("shamal"), Dir: o.dir, Silence: silence}
	if o.soakMinutes > 0 {
		config.Silence = soakSilence
	}
	input, err := os.Create(o.path(inputFile))
	if err != nil {
		return false, err
	}
	defer input.Close()
	if t.cluster, err = rig.Start(ctx, config, fail); err != nil {
		return false, err
	}
	defer t.cluster.Stop()
	if err := t.deploy(ctx); err != nil {
		return false, err
	}
	t.flow = &flow{rate: o.rate, random: rand.New(rand.NewPCG(o.seed, 1)), input: input, sinkPath: filepath.Join(t.cluster.Output.Dir, sinkFile)}

	var running sync.WaitGroup
	running.Go(func() { fail(t.flow.run(ctx)) })
	r, err := t.conduct(ctx)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	fail(nil)
	running.Wait()
	if err != nil {
		return false, err
	}
	r.missed, r.recoveries = t.missed.Load(), check.Recoveries(t.landed, t.flow.progress)
	return r.print(os.Stdout), nil
}

func (t *trial) conduct(ctx context.Context) (r report, err error) {
	start := time.Now()
	p := &plan{random: rand.New(rand.NewPCG(t.seed, 2)), gentleOnly: t.soakMinutes > 0}
	if r.stall = t.awaitSink(ctx, 0); r.stall == nil {
		if err := t.proveRelays(ctx); err != nil {
			return r, err
		}
	}
	if r.stall == nil && t.soakMinutes > 0 {
		end := start.Add(time.Duration(t.soakMinutes * float64(time.Minute)))
		r.soak, err = t.measure(ctx, end, func() {
			for r.stall == nil && time.Now().Before(end) {
				r.stall = t.strike(ctx, p.burst(math.MaxInt))
			}
		})
		if err != nil {
			return r, err
		}
	}
	for r.stall == nil && t.soakMinutes == 0 && len(t.landed) < t.faults {
		r.stall = t.strike(ctx, p.burst(t.faults-len(t.landed)))
	}
	r.length = time.Since(start)
	if last := t.flow.close(); r.stall == nil {
		r.stall = t.awaitSink(ctx, last)
	}
	// A cluster that no longer answers has broken a promise. That is no fault of the rig's.
	if r.verdict, err = t.conclude(ctx, r.stall != nil); errors.Is(err, errStalled) {
		r.verdict, r.stall = check.NewVerdict(), errors.Join(r.stall, err)
	} else if err != nil {
		return r, errors.Join(r.stall, err)
	}
	return r, t.judgeLogs(r.verdict)
}

// strike runs a burst, and waits for the cluster to recover from it.
func (t *trial) strike(ctx context.Context, burst []step) error {
	var active sync.WaitGroup
	stalls := make([]error, len(burst))
	for i, s := range burst {
		active.Go(func() {
			if err := t.inject(ctx, s); errors.Is(err, errStalled) {
				stalls[i] = err
			} else if err != nil {
				t.fail(fmt.Errorf("%s: %w", s.kind.name, err))
			}
		})
	}
	active.Wait()
	if err := errors.Join(stalls...); err != nil {
		return err
	}
	fed, _ := t.flow.position()
	err := t.awaitSink(ctx, fed)
	if err == nil {
		t.log.Printf("recovered: %d faults and %d messages so far", len(t.landed), fed)
	}
	return err
}

// land tries a fault until it hits something, so that no kind can drop out of a run unseen.
func (t *trial) land(ctx context.Context, s step) (*blow, error) {
	random := rand.New(rand.NewPCG(s.seed, 0))
	for start, again := time.Now(), false; ; again = true {
		b := &blow{trial: t, random: random, again: again}
		err := s.kind.inject(ctx, b)
		if !errors.Is(err, errMissed) {
			return b, err
		}
		t.log.Printf("%s %s %q", s.kind.name, b.target, err)
		t.missed.Add(1)
		if time.Since(start) > t.patience {
			return nil, fmt.Errorf("%w: %q has not landed in %v: %w", errStalled, s.kind.name, t.patience, err)
		} else if !rig.Sleep(ctx, askPeriod) {
			return nil, context.Cause(ctx)
		}
	}
}

func (t *trial) inject(ctx context.Context, s step) error {
	rig.Sleep(ctx, s.after)
	switch b, err := t.land(ctx, s); {
	case err != nil:
		return err
	case b.lift == nil:
		t.log.Printf("%s %s", s.kind.name, b.target)
	default:
		t.log.Printf("%s %s for %v", s.kind.name, b.target, s.length)
		rig.Sleep(ctx, s.length)
		if err := b.lift(); err != nil {
			return err
		}
	}
	fed, _ := t.flow.position()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.landed = append(t.landed, check.Fault{Kind: s.kind.name, Lifted: time.Now(), Fed: fed})
	return nil
}

// awaitSink waits for every healthy message up to and including a number.
func (t *trial) awaitSink(ctx context.Context, through int) error {
	const lettersPeriod = 15 * time.Second
	moved, listed, reached := time.Now(), time.Now(), 0
	for rig.Sleep(ctx, pollPeriod) {
		switch _, below := t.flow.position(); {
		case below > through:
			return nil
		case below > reached:
			moved, listed, reached = time.Now(), time.Now(), below
		case time.Since(moved) > t.patience:
			return fmt.Errorf("%w: message %d has not reached the sink in %v", errStalled, below, t.patience)
		case time.Since(listed) > lettersPeriod:
			// One that has wrongly become a dead letter will never come. The verdict has it.
			t.flow.settle(t.deadNumbers(ctx))
			t.flow.rewind.Store(true)
			listed = time.Now()
		}
	}
	return context.Cause(ctx)
}
