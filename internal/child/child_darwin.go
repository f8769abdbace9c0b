package child

import (
	"os"
	"syscall"
)

// DieWithParent has nothing to ask of macOS: a child exits when its pipes close.
func DieWithParent() *syscall.SysProcAttr { return nil }

// Executable is the running binary.
func Executable() (string, error) { return os.Executable() }

// ResidentBytes is this process's peak, and 0 for any other, which macOS does not show.
func ResidentBytes(pid int) int64 {
	var usage syscall.Rusage
	if pid != os.Getpid() || syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return 0
	}
	return usage.Maxrss
}

// ReportedBytes stands in for ResidentBytes, given the peak that a child had
// from getrusage, which macOS gives in bytes.
func ReportedBytes(maxRSS int64) int64 { return maxRSS }

// Cores is empty, since macOS does not bind a process to cores.
func Cores() []int { return nil }

// Bind does nothing.
func Bind(int, []int) {}
