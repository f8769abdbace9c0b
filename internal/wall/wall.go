// Package wall confines a child process of this binary, in case a guest gets out
// of the sandbox. It knows nothing of what the child does.
package wall

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// Wall is what a process may use. The parent calls Prepare and sends the Wall to
// the child, which calls Enter before it reads anything untrusted. A nil *Wall
// confines nothing.
type Wall struct {
	// Dir is the process's own, and is made if it is missing. With none, the
	// process starts in /, and has no right to it.
	Dir string
	// ReadWrite are more directories. Those that are missing are skipped.
	// Like Dir, they are absolute.
	ReadWrite []string
}

// Prepare makes cmd start in the wall's directory, with no descriptor but those that cmd names.
func (w *Wall) Prepare(cmd *exec.Cmd) error {
	if w == nil {
		return nil
	}
	cmd.Dir = cmp.Or(w.Dir, "/")
	if err := os.MkdirAll(cmd.Dir, 0o700); err != nil {
		return fmt.Errorf("making the process's directory: %w", err)
	}
	if err := closeStraysOnExec(); err != nil {
		return fmt.Errorf("listing the descriptors that the process must not inherit: %w", err)
	}
	return nil
}

// closeStraysOnExec is for what this process inherited: Go marks all that it opens itself.
func closeStraysOnExec() error {
	dir, err := os.Open(descriptorDir)
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

// Enter confines every thread of this process, for good. The process confines
// itself because a thread of the parent that did so before forking would share
// its Landlock domain, and so be open to its signals and its ptrace.
func (w *Wall) Enter() error {
	if w == nil {
		return nil
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}); err != nil {
		return fmt.Errorf("turning core dumps off: %w", err)
	}
	return w.confine()
}
