package supervisor

import (
	"fmt"
	"os"
	"syscall"

	"github.com/shamal-stream/shamal/internal/control"
)

// dieWithParent ends even a worker that is stopped or stuck, and so cannot see its orders end.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

// ownExecutable is the running binary, even if another has been installed over
// it. Its real path is preferred, since that names the process in ps.
func ownExecutable() (string, error) {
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

// residentBytes is 0 for a process that has just ended.
func residentBytes(pid int, _ control.Status) int64 {
	var size, resident int64
	if text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)); err == nil {
		_, _ = fmt.Sscan(string(text), &size, &resident)
	}
	return resident * int64(os.Getpagesize())
}
