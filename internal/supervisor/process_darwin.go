package supervisor

import (
	"os"
	"syscall"

	"github.com/shamal-stream/shamal/internal/control"
)

// dieWithParent has nothing to ask of macOS: a worker exits when its orders end.
func dieWithParent() *syscall.SysProcAttr { return nil }

func ownExecutable() (string, error) { return os.Executable() }

// residentBytes is the peak that the worker last reported, which macOS gives in bytes.
func residentBytes(_ int, last control.Status) int64 { return last.MaxRSS }
