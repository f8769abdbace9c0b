package child

import "syscall"

// niceness gives about a quarter of a busy core: any less, and a loaded machine
// would push honest work past its time limit.
const niceness = 5

// InBackground is DieWithParent for a child that LowerPriority is to slow.
func InBackground() *syscall.SysProcAttr {
	attributes := DieWithParent()
	if attributes == nil {
		attributes = new(syscall.SysProcAttr)
	}
	attributes.Setpgid = true
	return attributes
}

// LowerPriority lets other work go before this process, if it was started
// InBackground. On Linux only a process group's priority reaches every thread.
func LowerPriority() {
	if pid := syscall.Getpid(); syscall.Getpgrp() == pid {
		// The second call catches a thread that was being made during the first.
		for range 2 {
			_ = syscall.Setpriority(syscall.PRIO_PGRP, pid, niceness) // It fails if the priority is lower already.
		}
	}
}
