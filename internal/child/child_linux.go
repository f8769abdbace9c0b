package child

import (
	"fmt"
	"os"
	"syscall"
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
