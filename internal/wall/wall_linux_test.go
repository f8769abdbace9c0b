package wall

import (
	"crypto/x509"
	"errors"
	"maps"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func init() {
	read := func(name string) func(trial) error {
		return func(r trial) error { _, err := os.ReadFile(r.Top + name); return err }
	}
	write := func(name string) func(trial) error {
		return func(r trial) error { return os.WriteFile(r.Top+name, nil, 0o600) }
	}
	connect := func(network, address string) error {
		conn, err := net.Dial(network, address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	beforeWall = func(r trial) { system = append(system, r.Top+"/system", r.Top+"/hosts", r.Top+"/missing") }
	maps.Copy(attempts, map[string]func(trial) error{
		"read granted": read("/granted/file"), "write granted": write("/granted/new"),
		"read outside": read("/outside/file"), "write outside": write("/outside/new"), "follow a link": read("/granted/link"),
		"read a system directory": read("/system/file"), "read a system file": read("/hosts"), "write a system file": write("/hosts"),
		"list outside":             func(r trial) error { _, err := os.ReadDir(r.Top + "/outside"); return err },
		"truncate outside":         func(r trial) error { return os.Truncate(r.Top+"/outside/file", 0) },
		"run a program":            func(r trial) error { return program(r.Top).Run() },
		"signal the test":          func(trial) error { return syscall.Kill(os.Getppid(), 0) },
		"signal itself":            func(trial) error { return syscall.Kill(os.Getpid(), syscall.SIGURG) },
		"reach an abstract socket": func(r trial) error { return connect("unix", "@"+r.Top) },
		"reach a named socket":     func(r trial) error { return connect("unix", r.Top+"/outside/socket") },
		"reach a TCP port": func(r trial) error {
			address, err := os.ReadFile(r.Top + "/granted/file")
			if err != nil {
				return err
			}
			return connect("tcp", string(address))
		},
		"find TLS roots": func(trial) error {
			roots, err := x509.SystemCertPool()
			if err == nil && roots.Equal(x509.NewCertPool()) {
				return errors.New("there are none")
			}
			return err
		},
		"gain privileges": func(trial) error {
			if set, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0); set == 1 {
				return errors.New("no_new_privs is set")
			}
			return nil
		},
	})
}

// program is given its descriptors, so that only the execution itself can be refused.
func program(top string) *exec.Cmd {
	cmd := exec.Command(top+"/granted/program", "as-program")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stderr, os.Stderr
	return cmd
}

// furnish makes what the child will try to reach.
func furnish(t *testing.T) string {
	top := newTop(t)
	for _, dir := range []string{"/granted", "/outside", "/system"} {
		succeeds(t, os.Mkdir(top+dir, 0o700))
	}
	listen := func(network, address string) string {
		listener, err := net.Listen(network, address)
		succeeds(t, err)
		t.Cleanup(func() { listener.Close() })
		return listener.Addr().String()
	}
	listen("unix", "@"+top)
	listen("unix", top+"/outside/socket")
	self, err := os.Executable()
	succeeds(t, err)
	binary, err := os.ReadFile(self)
	succeeds(t, errors.Join(err,
		os.WriteFile(top+"/granted/program", binary, 0o700), os.WriteFile(top+"/granted/file", []byte(listen("tcp", "127.0.0.1:0")), 0o600),
		os.WriteFile(top+"/outside/file", nil, 0o600), os.WriteFile(top+"/system/file", nil, 0o600), os.WriteFile(top+"/hosts", nil, 0o600),
		os.Symlink("../outside/file", top+"/granted/link")))
	return top
}

func TestLandlockStopsWhatThisKernelCan(t *testing.T) {
	t.Setenv("SSL_CERT_FILE", "") // as for a worker
	t.Setenv("SSL_CERT_DIR", "")
	version, top := landlockVersion(), furnish(t)
	t.Log(Describe())
	if strings.Contains(Describe(), "no Landlock") != (version == 0) {
		t.Errorf("with version %d it says: %s", version, Describe())
	}
	want := map[string]bool{
		"read granted": true, "write granted": true, "read a system directory": true, "read a system file": true, "signal itself": true, "reach a TCP port": true,
		"read outside": version < 1, "write outside": version < 1, "list outside": version < 1, "follow a link": version < 1,
		"write a system file": version < 1, "run a program": version < 1, "truncate outside": version < truncateVersion,
		"signal the test": version < scopeVersion, "reach an abstract socket": version < scopeVersion, "reach a named socket": version < socketVersion,
	}
	// With no wall each attempt succeeds, so each failure is the wall's doing.
	all := maps.Clone(want)
	for name := range all {
		all[name] = true
	}
	expect(t, nil, top, all)

	want["gain privileges"], want["find TLS roots"] = false, attempts["find TLS roots"](trial{}) == nil
	expect(t, &Wall{Dir: top + "/own", ReadWrite: []string{top + "/missing", top + "/hosts", top + "/hosts/x", top + "/granted"}}, top, want)
	expect(t, &Wall{Dir: top + "/own", ReadWrite: []string{"/"}}, top, map[string]bool{
		"read outside": true, "write outside": true, "run a program": version < 1, "signal the test": version < scopeVersion, "gain privileges": false,
	})
}

func TestDescribeClaimsNoMoreThanAVersionGives(t *testing.T) {
	for version, want := range map[int]string{
		0: "no Landlock", 2: "not truncation", 5: "not signals", 6: "signals and abstract sockets, but not named", 9: "signals and Unix sockets",
	} {
		if got := describe(version); !strings.Contains(got, want) {
			t.Errorf("%d: %s", version, got)
		}
	}
}
