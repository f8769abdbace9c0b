//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// roleVariable tells a copy of this program what it was started for.
const roleVariable = "SHAMAL_BENCH_ROLE"

const (
	roleProbe    = "probe"
	roleIsolated = "isolated"
	rolePlain    = "plain"
)

func copyOfSelf(ctx context.Context, role string, args ...string) *exec.Cmd {
	cmd := command(ctx, "/proc/self/exe", args...)
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	return cmd
}

// inOwnNetwork gives cmd a network with only loopback. Storm's workers listen
// on every interface, and have no setting to stop that.
func inOwnNetwork(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET
	cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
	cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	return cmd
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request, err := unix.NewIfreq("lo")
	if err == nil {
		request.SetUint16(unix.IFF_UP)
		err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
	}
	if err := errors.Join(err, unix.Close(socket)); err != nil {
		return fmt.Errorf("cannot bring loopback up: %w", err)
	}
	return nil
}
