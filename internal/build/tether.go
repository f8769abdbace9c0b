package build

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// tetherScript kills its process group if its input ends without a line. It
// outlasts the SIGTERM of a cancellation, in case the tool does too.
const tetherScript = `trap '' TERM; read -r line || kill -s KILL 0`

// tether is a process group that ends when this process does, even by SIGKILL.
// Linux's parent-death signal would reach a tool and not its children, and macOS has none.
type tether struct {
	leader *exec.Cmd
	pipe   io.WriteCloser
}

func newTether() (*tether, error) {
	leader := exec.Command("/bin/sh", "-c", tetherScript)
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := leader.StdinPipe()
	if err == nil {
		err = leader.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start a process group for the build: %w", err)
	}
	return &tether{leader, pipe}, nil
}

// join makes a command start in the group.
func (t *tether) join(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: t.leader.Process.Pid}
}

func (t *tether) signal(signal syscall.Signal) error {
	return syscall.Kill(-t.leader.Process.Pid, signal)
}

// release leaves what is still in the group, such as a build daemon, to run on.
func (t *tether) release() {
	// Both fail if the group has been killed.
	_, _ = io.WriteString(t.pipe, "\n")
	_ = t.leader.Wait()
}
