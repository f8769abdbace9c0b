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
	_, rest, _ := strings.Cut(string(text), label)
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Trim(line, ": \t")
}

func procNumber(path, label string) int64 {
	first, _, _ := strings.Cut(procValue(path, label), " ")
	n, _ := strconv.ParseInt(first, 10, 64)
	return n
}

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

// waitWithPeaks waits for a started command, and gives its peak resident memory and its children's, by pid.
func waitWithPeaks(cmd *exec.Cmd) (map[int]int64, error) {
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	look := time.NewTicker(25 * time.Millisecond)
	defer look.Stop()
	peaks := map[int]int64{}
	for {
		for _, pid := range append(children(cmd.Process.Pid), cmd.Process.Pid) {
			// The latest reading counts, since a child shows its parent's memory until it has run exec.
			if peak := peakResident(pid); peak > 0 {
				peaks[pid] = peak
			}
		}
		select {
		case err := <-ended:
			return peaks, err
		case <-look.C:
		}
	}
}
