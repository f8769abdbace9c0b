//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// command makes a child that cannot outlive the harness, even while it is suspended.
func command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// output runs a command to its end. The error has the start of what it said.
func output(cmd *exec.Cmd) (string, error) {
	said, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %.1000s", filepath.Base(cmd.Path), err, strings.TrimSpace(string(said)))
	}
	return strings.TrimSpace(string(said)), nil
}

// procValue is what follows the label in a file of the kernel's, or "" once a process has gone.
func procValue(path, label string) string {
	text, _ := os.ReadFile(path)
	return valueOf(text, label)
}

func valueOf(text []byte, label string) string {
	_, rest, _ := strings.Cut(string(text), label)
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Trim(line, ": \t")
}

func leadingNumber(value string) int64 {
	first, _, _ := strings.Cut(value, " ")
	n, _ := strconv.ParseInt(first, 10, 64)
	return n
}

func procNumber(path, label string) int64 { return leadingNumber(procValue(path, label)) }

func peakResident(pid int) int64 {
	return procNumber(fmt.Sprintf("/proc/%d/status", pid), "VmHWM") << 10
}

func resetPeakResident(pid int) error {
	return os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0)
}

func loopbackBytes() int64 { return procNumber("/proc/self/net/dev", " lo:") }

func children(pid int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(field); err == nil {
				pids = append(pids, child)
			}
		}
	}
	return pids
}

// sharedAway is the part of a process's resident memory that is other processes' share of common pages.
func sharedAway(pid int) (bytes int64, ok bool) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	resident, own := leadingNumber(valueOf(text, "Rss")), leadingNumber(valueOf(text, "Pss"))
	return (resident - own) << 10, resident > 0
}

// footprint is a process's peak resident memory, and how much of that was sharedAway.
type footprint struct{ peak, shared int64 }

// waitWithFootprints waits for a started command, and gives its memory and its children's, by pid.
func waitWithFootprints(cmd *exec.Cmd) (map[int]footprint, error) {
	// Reading the shares walks a process's page tables, which would slow it if done at every look.
	const looksPerShare = 6
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	look := time.NewTicker(25 * time.Millisecond)
	defer look.Stop()
	all := map[int]footprint{}
	for looks := 1; ; looks++ {
		for _, pid := range append(children(cmd.Process.Pid), cmd.Process.Pid) {
			// The latest reading counts, since a child shows its parent's memory until it has run exec.
			latest := footprint{peakResident(pid), all[pid].shared}
			if looks%looksPerShare == 0 {
				if shared, ok := sharedAway(pid); ok {
					latest.shared = shared
				}
			}
			if latest.peak > 0 {
				all[pid] = latest
			}
		}
		select {
		case err := <-ended:
			return all, err
		case <-look.C:
		}
	}
}
