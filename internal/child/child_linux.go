package child

import (
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// DieWithParent ends even a child that is stopped or stuck, and so cannot see
// its pipes close. Linux signals the child when the thread that started it ends,
// so call runtime.LockOSThread before Start and stay on it until Wait returns.
func DieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// Executable is the running binary, even if another has been installed over
// it. Its real path is preferred, since that names the process in ps.
func Executable() (string, error) {
	const running = "/proc/self/exe"
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	named, namedErr := os.Stat(path)
	actual, actualErr := os.Stat(running)
	if namedErr == nil && actualErr == nil && os.SameFile(named, actual) {
		return path, nil
	}
	return running, nil
}

// ResidentBytes is 0 for a process that has just ended.
func ResidentBytes(pid int) int64 {
	var size, resident int64
	if text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)); err == nil {
		_, _ = fmt.Sscan(string(text), &size, &resident)
	}
	return resident * int64(os.Getpagesize())
}

// ReportedBytes is 0: a peak that a child reports would overstate what ResidentBytes can see.
func ReportedBytes(int64) int64 { return 0 }

// Cores has the numbers of those that this process may run on.
func Cores() (cores []int) {
	var set unix.CPUSet
	if unix.SchedGetaffinity(0, &set) != nil {
		return nil
	}
	for core := 0; len(cores) < set.Count(); core++ {
		if set.IsSet(core) {
			cores = append(cores, core)
		}
	}
	return cores
}

// Bind keeps every thread of a process on the given cores. It does nothing to one that has ended.
func Bind(pid int, cores []int) {
	var set unix.CPUSet
	for _, core := range cores {
		set.Set(core)
	}
	// The second round catches a thread that was being made during the first.
	for range 2 {
		threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
		for _, thread := range threads {
			if id, err := strconv.Atoi(thread.Name()); err == nil {
				_ = unix.SchedSetaffinity(id, &set)
			}
		}
	}
}
