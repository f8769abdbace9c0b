//go:build linux

package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

const restartDelay = 200 * time.Millisecond

// Daemon is a process that is started again whenever it ends, as by a service manager.
type Daemon struct {
	Name      string
	line, env []string
	log       *os.File

	pid atomic.Int64
	// holds counts the faults that keep it from starting.
	holds atomic.Int64
}

func (d *Daemon) keepRunning(ctx context.Context) {
	defer d.log.Close()
	for ctx.Err() == nil {
		cmd := exec.CommandContext(ctx, d.line[0], d.line[1:]...)
		cmd.Env, cmd.Stdout, cmd.Stderr = d.env, d.log, d.log
		err := cmd.Start()
		if err == nil {
			d.pid.Store(int64(cmd.Process.Pid))
			err = cmd.Wait()
			d.pid.Store(0)
		}
		fmt.Fprintf(d.log, "%s the process ended: %v\n", time.Now().Format(time.RFC3339Nano), err)
		for waiting := true; waiting; {
			waiting = Sleep(ctx, restartDelay) && d.holds.Load() > 0
		}
	}
}

// PID is 0 while it is down.
func (d *Daemon) PID() int { return int(d.pid.Load()) }

// Kill is kill -9, after which it stays down until revive is called. That is nil if it was down already.
func (d *Daemon) Kill() (revive func()) {
	d.holds.Add(1)
	revive = func() { d.holds.Add(-1) }
	if !Signal(d.PID(), syscall.SIGKILL) {
		revive()
		return nil
	}
	return revive
}

// Workers lists a supervisor's worker processes, oldest first.
func (d *Daemon) Workers() (pids []int) {
	all, _ := procfs.AllProcs() // With no list there is no worker to aim at.
	slices.SortFunc(all, func(a, b procfs.Proc) int { return a.PID - b.PID })
	for _, p := range all {
		if stat, err := p.Stat(); err != nil || stat.PPID != d.PID() {
			continue
		}
		if line, _ := p.CmdLine(); len(line) > 1 && line[1] == "worker" {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// Signal reports whether there was such a process.
func Signal(pid int, signal syscall.Signal) bool { return pid > 1 && syscall.Kill(pid, signal) == nil }

// Sleep reports whether ctx outlasted it.
func Sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}
