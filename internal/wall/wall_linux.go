package wall

import (
	"fmt"
	"os"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const descriptorDir = "/proc/self/fd"

// Nothing may be executed, and no link, device, FIFO or socket made.
const (
	readFile  = ll.AccessFSReadFile
	readDir   = readFile | ll.AccessFSReadDir
	readWrite = readDir | ll.AccessFSWriteFile | ll.AccessFSTruncate |
		ll.AccessFSMakeReg | ll.AccessFSMakeDir | ll.AccessFSRemoveFile | ll.AccessFSRemoveDir
)

// The versions of Landlock that first limit truncation, signals and abstract sockets, and named sockets.
const (
	truncateVersion = 3
	scopeVersion    = 6
	socketVersion   = 9
)

// system is what Go reads to resolve names, verify certificates and tell local
// time. It leaves out the directories beside these that hold private keys.
var system = []string{
	"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", "/etc/mdns.allow", "/etc/services", "/etc/protocols",
	"/run/systemd/resolve", "/run/resolvconf",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem", "/etc/pki/tls/certs", "/etc/pki/tls/cacert.pem",
	"/etc/pki/ca-trust", "/etc/ca-certificates", "/usr/share/ca-certificates", "/usr/local/share/ca-certificates", "/var/lib/ca-certificates",
	"/etc/localtime", "/usr/share/zoneinfo",
}

func (w *Wall) confine() error {
	if err := ll.AllThreadsPrctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("setting no_new_privs: %w", err)
	}
	var rules []landlock.Rule
	for _, path := range system {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			rules = append(rules, landlock.PathAccess(readDir, path).IgnoreIfMissing())
		} else if err == nil {
			rules = append(rules, landlock.PathAccess(readFile, path).IgnoreIfMissing())
		}
	}
	for _, dir := range append(slices.Clip(w.ReadWrite), w.Dir) {
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			rules = append(rules, landlock.PathAccess(readWrite, dir).IgnoreIfMissing())
		}
	}
	// Landlock knows ports and not hosts, so the network is left to the grants.
	config := landlock.Config{HandledAccessFS: landlock.V9.HandledAccessFS, Scoped: landlock.V9.Scoped}
	if err := config.BestEffort().Restrict(rules...); err != nil {
		return fmt.Errorf("entering Landlock: %w", err)
	}
	return nil
}

// landlockVersion is the version that confine gets, or 0.
func landlockVersion() int {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	// The library does without scopes on a kernel that lacks this fix for them.
	const signalFix = 2
	if fixes, err := ll.LandlockGetErrata(); err != nil || fixes&signalFix == 0 {
		return min(version, scopeVersion-1)
	}
	return version
}

// Describe says what a wall does on this kernel.
func Describe() string { return describe(landlockVersion()) }

func describe(version int) string {
	const always = "own directory, no inherited descriptors, no core dumps, no new privileges; "
	var limits string
	switch {
	case version == 0:
		return always + "this kernel has no Landlock, so only the sandbox and the grants guard files"
	case version < truncateVersion:
		limits = "files and programs, but not truncation, signals or Unix sockets"
	case version < scopeVersion:
		limits = "files and programs, but not signals or Unix sockets"
	case version < socketVersion:
		limits = "files, programs, signals and abstract sockets, but not named Unix sockets"
	default:
		limits = "files, programs, signals and Unix sockets"
	}
	return fmt.Sprintf("%sLandlock %d limits %s", always, version, limits)
}
