//go:build linux

// Package rig runs a real cluster inside namespaces of its own, and has the
// levers that break it. It knows Shamal only as a command, and nothing of what runs on it.
package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// roleVariable tells a copy of this program what it was started as.
const roleVariable = "SHAMAL_CHAOS_ROLE"

const (
	initRole     = "init"
	enclosedRole = "enclosed"
	etcdRole     = "etcd"
)

// Enclose runs this program again, with args, in new process, mount and network
// namespaces. No signal, mount or packet from there can reach the rest of the
// machine, and all of it ends with the call. The program must call Dispatch first.
func Enclose(ctx context.Context, args ...string) (status int, err error) {
	cmd := exec.CommandContext(ctx, "/proc/self/exe", args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{roleVariable + "=" + initRole}, os.Stdout, os.Stderr
	attributes := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWNET, Pdeathsig: unix.SIGKILL}
	if os.Geteuid() != 0 {
		attributes.Cloneflags |= unix.CLONE_NEWUSER
		attributes.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	cmd.SysProcAttr = attributes
	// Linux signals the child when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("cannot make namespaces: %w; run as root, or allow unprivileged user namespaces", err)
	}
	if err := cmd.Wait(); cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
		return 0, err
	}
	return cmd.ProcessState.ExitCode(), nil
}

// Dispatch returns at once in a program that a user started. In a copy that this
// package started it never does, and in that of Enclose it exits with what enclosed returns.
func Dispatch(enclosed func(args []string) int) {
	var status int
	var err error
	switch os.Getenv(roleVariable) {
	case initRole:
		status, err = beInit()
	case enclosedRole:
		status = enclosed(os.Args[1:])
	case etcdRole:
		err = serveEtcd(os.Args[1])
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		status = 2
	}
	os.Exit(status)
}

// beInit is process 1, which inherits the workers of a killed supervisor and must reap them.
func beInit() (status int, err error) {
	if os.Getpid() != 1 {
		return 0, errors.New(roleVariable + " is not for users; unset it")
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return 0, fmt.Errorf("making the mounts private: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return 0, fmt.Errorf("mounting /proc: %w", err)
	}
	if err := raiseLoopback(); err != nil {
		return 0, fmt.Errorf("bringing up loopback: %w", err)
	}
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{roleVariable + "=" + enclosedRole}, os.Stdout, os.Stderr
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	for {
		var ended unix.WaitStatus
		switch pid, err := unix.Wait4(-1, &ended, 0, nil); {
		case err != nil && !errors.Is(err, unix.EINTR):
			return 0, err
		case pid == cmd.Process.Pid && ended.Exited():
			return ended.ExitStatus(), nil
		case pid == cmd.Process.Pid:
			return 0, fmt.Errorf("the run was ended by %v", ended.Signal())
		}
	}
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
