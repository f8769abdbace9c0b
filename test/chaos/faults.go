//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/shamal-stream/shamal/test/chaos/rig"
)

// errMissed is for a fault that found nothing to hit, such as a process that was down. It is tried again.
var errMissed = errors.New("missed")

// blow is one fault as it is injected.
type blow struct {
	*trial
	random *rand.Rand
	// again says that an earlier try has missed.
	again bool
	// target is for the log, and lift ends a fault that lasts.
	target string
	lift   func() error
}

type kind struct {
	name string
	// weight is how many times it is in the deck.
	weight int
	// gentle faults end no process that was there before, so a soak can have them.
	gentle bool
	inject func(context.Context, *blow) error
}

var kinds = []kind{
	{"kill worker", 3, false, func(_ context.Context, b *blow) error { return b.killWorker() }},
	{"kill supervisor", 2, false, func(_ context.Context, b *blow) error { return b.kill(b.machine().Daemon) }},
	{"kill nimbus", 1, false, func(_ context.Context, b *blow) error { return b.kill(b.nimbus()) }},
	{"kill etcd", 1, false, func(_ context.Context, b *blow) error { return b.kill(b.cluster.Etcd) }},
	{"stop worker", 2, true, func(_ context.Context, b *blow) error { return b.pause(b.worker()) }},
	{"stop supervisor", 1, true, func(_ context.Context, b *blow) error { return b.pause(b.machine().PID()) }},
	{"stop nimbus", 1, true, func(_ context.Context, b *blow) error { return b.pause(b.nimbus().PID()) }},
	{"cut from peers", 1, true, func(_ context.Context, b *blow) error { return b.until(b.machine().Inbound.Cut()) }},
	{"cut from etcd", 1, true, func(_ context.Context, b *blow) error { return b.until(b.machine().Etcd.Cut()) }},
	{"reset connections", 1, true, resetConnections},
	{"delay connections", 1, true, delayConnections},
	{"full data directory", 1, false, func(_ context.Context, b *blow) error { return b.fill(b.machine().Disk) }},
	{"full blob store", 1, true, func(_ context.Context, b *blow) error { return b.fill(b.cluster.Blobs) }},
	{"full sink", 1, true, func(_ context.Context, b *blow) error { return b.fill(b.cluster.Output) }},
	{"unreachable blob store", 1, true, severBlobs},
	{"guest traps", 1, true, func(_ context.Context, b *blow) error { b.flow.trip(1 + b.random.IntN(5)); return nil }},
	{"upgrade", 1, false, upgrade},
	{"rebalance", 1, false, rebalance},
	{"upgrade a neighbour", 1, true, upgradeNeighbour},
}

func pick[T any](b *blow, from []T) T { return from[b.random.IntN(len(from))] }

func (b *blow) machine() *rig.Machine {
	m := pick(b, b.cluster.Machines)
	b.target = m.Name
	return m
}

func (b *blow) nimbus() *rig.Daemon {
	d := pick(b, b.cluster.Nimbuses)
	b.target = d.Name
	return d
}

// worker is 0 if there is none.
func (b *blow) worker() int {
	pids := []int{}
	for _, m := range b.cluster.Machines {
		pids = append(pids, m.Workers()...)
	}
	if len(pids) == 0 {
		return 0
	}
	pid := pick(b, pids)
	b.target = fmt.Sprint("process ", pid)
	return pid
}

func (b *blow) until(mends ...func()) error {
	b.lift = func() error {
		for _, mend := range mends {
			mend()
		}
		return nil
	}
	return nil
}

func (b *blow) killWorker() error {
	if !rig.Signal(b.worker(), syscall.SIGKILL) {
		return errMissed
	}
	return nil
}

func (b *blow) kill(d *rig.Daemon) error {
	if revive := d.Kill(); revive != nil {
		return b.until(revive)
	}
	return errMissed
}

func (b *blow) pause(pid int) error {
	if resume := b.pauses.Pause(pid); resume != nil {
		return b.until(resume)
	}
	return errMissed
}

func (b *blow) fill(disk *rig.Disk) (err error) {
	b.lift, err = disk.Fill()
	return err
}

func resetConnections(_ context.Context, b *blow) error {
	if m := b.machine(); m.Inbound.Reset()+m.Etcd.Reset() == 0 {
		return errMissed
	}
	return nil
}

func delayConnections(_ context.Context, b *blow) error {
	m, by := b.machine(), time.Duration(20+b.random.IntN(600))*time.Millisecond
	b.target += fmt.Sprint(" by ", by)
	return b.until(m.Inbound.Delay(by), m.Etcd.Delay(by))
}

// severBlobs takes the store from one machine, or from all.
func severBlobs(_ context.Context, b *blow) error {
	shares := b.cluster.Shares
	b.target = "from all"
	if i := b.random.IntN(2 * len(b.cluster.Machines)); i < len(b.cluster.Machines) {
		shares, b.target = shares[i:i+1], "from "+b.cluster.Machines[i].Name
	}
	var restores []func() error
	for _, share := range shares {
		restore, err := share.Sever()
		if err != nil {
			return err
		}
		restores = append(restores, restore)
	}
	b.lift = func() (err error) {
		for _, restore := range restores {
			err = errors.Join(err, restore())
		}
		return err
	}
	return nil
}

func upgrade(ctx context.Context, b *blow) error {
	args := []string{"deploy", fmt.Sprint("--set=bolts.tally.config.release=", b.random.Uint32())}
	for _, guest := range guests {
		args = append(args, "--set=bolts."+guest+".module="+guest+pick(b, []string{"", "-next"})+".wasm")
	}
	return b.order(ctx, args...)
}

func rebalance(ctx context.Context, b *blow) error {
	args := []string{"rebalance", topologyName, fmt.Sprint("--workers=", 1+b.random.IntN(4))}
	for _, bolt := range []string{"screen", "tally", "window"} {
		args = append(args, fmt.Sprintf("--parallelism=%s=%d", bolt, 1+b.random.IntN(4)))
	}
	return b.order(ctx, args...)
}

// upgradeNeighbour makes the daemons start and end workers, and leaves those under test alone.
func upgradeNeighbour(ctx context.Context, b *blow) error {
	return b.order(ctx, "deploy", "neighbour.yaml", fmt.Sprint("--set=spouts.numbers.config.rate=", 1+b.random.IntN(5)))
}

// order lands when its change is done. Other faults fall in the middle of it, and may make it fail.
func (b *blow) order(ctx context.Context, args ...string) error {
	// A first try may supersede another order. A later one goes alone, or two could do so to each other for ever.
	turn := b.ordering.RLocker()
	if b.again {
		turn = &b.ordering
	}
	turn.Lock()
	defer turn.Unlock()
	ctx, cancel := context.WithTimeout(ctx, b.patience)
	defer cancel()
	b.target = fmt.Sprint(args[1:])
	if _, err := b.cluster.Command(ctx, args...); err != nil {
		return fmt.Errorf("%w: %w", errMissed, err)
	}
	return nil
}
