// Cgroupvm is the init of the virtual machine that scripts/cgroup-vm.sh boots. It delegates cgroups
// as a service manager would, runs real servers in them, and prints a verdict.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const hierarchy = "/sys/fs/cgroup"

func main() {
	// The kernel's command line sets this, so that no real machine has its cgroups rearranged.
	if os.Getenv("CGROUP_VM") == "" {
		fmt.Fprintln(os.Stderr, "this runs only in the machine that scripts/cgroup-vm.sh boots")
		os.Exit(2)
	}
	if os.Getpid() != 1 {
		play(os.Args[1], os.Args[2:])
		return
	}
	boot()
	checkQuotas()
	checkFinding()
	finish("PASS")
}

func boot() {
	must(os.Chmod("/", 0o755))
	must(os.Chmod("/tmp", os.ModeSticky|0o777))
	must(unix.Mount("proc", "/proc", "proc", 0, ""))
	must(unix.Mount("sysfs", "/sys", "sysfs", 0, ""))
	must(unix.Mount("devtmpfs", "/dev", "devtmpfs", 0, ""))
	must(unix.Mount("cgroup2", hierarchy, "cgroup2", 0, "nsdelegate"))
	write(hierarchy+"/cgroup.subtree_control", "+cpu +memory")

	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	must(err)
	loopback, err := unix.NewIfreq("lo")
	must(err)
	loopback.SetUint16(unix.IFF_UP)
	must(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
	fmt.Println("Linux", read("/proc/sys/kernel/osrelease"))
}

// play is this program as a child of init.
func play(role string, args []string) {
	switch role {
	case "spin":
		for start := time.Now(); time.Since(start) < patience; {
			continue
		}
	case "hog":
		_, err := unix.Mmap(-1, 0, hogBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_POPULATE)
		must(err)
	case "contain": // It has new namespaces, and mounts its own view as a container's runtime would.
		must(unix.Unmount(hierarchy, unix.MNT_DETACH))
		must(unix.Mount("cgroup2", hierarchy, "cgroup2", 0, ""))
		must(unix.Exec(args[0], args, os.Environ()))
	}
}

func finish(verdict string) {
	fmt.Println("verdict:", verdict)
	if os.Getpid() == 1 {
		_ = unix.IoctlSetInt(1, unix.TCSBRK, 1) // Waits for the console to drain.
		_ = unix.Reboot(unix.LINUX_REBOOT_CMD_POWER_OFF)
	}
	os.Exit(1)
}

func must(err error) {
	if err != nil {
		if latestLog != "" {
			fmt.Println(read(latestLog))
		}
		finish("FAIL: " + err.Error())
	}
}

func assert(claim string, holds bool) {
	if !holds {
		must(errors.New("it is not so that " + claim))
	}
	fmt.Println("ok:", claim)
}

// patience allows for emulation on a crowded machine.
const patience = 90 * time.Second

func eventually(holds func() bool) bool {
	for start := time.Now(); time.Since(start) < patience; time.Sleep(100 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

func await(claim string, holds func() bool) { assert(claim, eventually(holds)) }

// read returns nothing for a file that is not there.
func read(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}

func write(path, text string) { must(os.WriteFile(path, []byte(text), 0o644)) }
