//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// overdueTimers is the time that a resumed peer gets for its heartbeats, before it is timed.
const overdueTimers = 100 * time.Millisecond

var errNoAnswer = errors.New("no answer")

// peer is a process that does job after job, so that a JVM keeps what it has compiled.
// It is suspended between them, since even an idle Storm polls its queues.
type peer struct {
	launch  func() *exec.Cmd
	logPath string

	cmd     *exec.Cmd
	jobs    io.Writer
	answers *json.Decoder
}

func (p *peer) start() error {
	logFile, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer logFile.Close()
	cmd := p.launch()
	cmd.Stderr = logFile
	if p.jobs, err = cmd.StdinPipe(); err != nil {
		return err
	}
	answers, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.cmd, p.answers = cmd, json.NewDecoder(answers)
	return nil
}

// stop ends the process, if there is one. The next run starts another.
func (p *peer) stop() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill() // It may have ended by itself.
		_ = p.cmd.Wait()         // It was killed.
		p.cmd = nil
	}
}

func (p *peer) resume() error {
	if err := p.cmd.Process.Signal(syscall.SIGCONT); err != nil {
		return err
	}
	time.Sleep(overdueTimers)
	return resetPeakResident(p.cmd.Process.Pid)
}

func (p *peer) run(ctx context.Context, j job) (o outcome, err error) {
	if p.cmd == nil {
		o.launched = time.Now()
		if err := p.start(); err != nil {
			return o, err
		}
	} else if err := p.resume(); err != nil {
		return o, err
	}
	process := p.cmd.Process
	defer context.AfterFunc(ctx, func() { _ = process.Kill() })() // Its answer then fails.
	err = json.NewEncoder(p.jobs).Encode(j)
	if err == nil {
		err = p.answers.Decode(&o)
	}
	if err != nil {
		p.stop()
		return o, fmt.Errorf("%w (%w): see %s", errNoAnswer, cmp.Or(context.Cause(ctx), err), p.logPath)
	}
	o.peakBytes = peakResident(process.Pid)
	return o, process.Signal(syscall.SIGSTOP)
}
