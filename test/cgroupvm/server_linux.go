package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const root, user = 0, 1000

// cgroup is a directory of the hierarchy.
type cgroup string

func (c cgroup) child(name string) cgroup { return c + "/" + cgroup(name) }
func (c cgroup) file(name string) string  { return string(c.child(name)) }
func (c cgroup) members() []string        { return strings.Fields(read(c.file("cgroup.procs"))) }
func (c cgroup) holds(pid int) bool       { return slices.Contains(c.members(), strconv.Itoa(pid)) }

func (c cgroup) exists() bool {
	_, err := os.Stat(string(c))
	return err == nil
}

// create makes a child and hands it to an owner.
func (c cgroup) create(name string, owner int) cgroup {
	made := c.child(name)
	must(os.Mkdir(string(made), 0o755))
	for _, file := range []string{".", "cgroup.procs", "cgroup.threads", "cgroup.subtree_control"} {
		must(os.Chown(made.file(file), owner, owner))
	}
	return made
}

// count reads a key of a file such as cpu.stat.
func (c cgroup) count(file, key string) int {
	_, rest, _ := strings.Cut("\n"+read(c.file(file)), "\n"+key+" ")
	var n int
	_, err := fmt.Sscan(rest, &n)
	must(err)
	return n
}

// start has a process born in the cgroup.
func (c cgroup) start(cmd *exec.Cmd) error {
	dir, err := os.Open(string(c))
	if err != nil {
		return err
	}
	defer dir.Close()
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(dir.Fd())
	return cmd.Start()
}

// latestLog is printed with a failure.
var latestLog string

type server struct {
	*exec.Cmd
	data string
}

func newServer(name string, uid uint32) server {
	data := "/tmp/" + name
	s := server{exec.Command("/shamal", "server", "--name", "vm", "--data-dir", data), data}
	s.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
	return s
}

func (s server) contained() server {
	s.Path, s.Args = "/init", append([]string{"/init", "contain"}, s.Args...)
	s.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS | syscall.CLONE_NEWCGROUP
	return s
}

// in starts the server, and returns once it listens.
func (s server) in(c cgroup) server {
	log, err := os.Create(s.data + ".log")
	must(err)
	defer log.Close()
	s.Stdout, s.Stderr, latestLog = log, log, log.Name()
	must(c.start(s.Cmd))
	if !eventually(func() bool { return s.logged("listening on") }) {
		must(fmt.Errorf("the server in %s did not start", c))
	}
	return s
}

func (s server) logged(text string) bool { return strings.Contains(read(s.data+".log"), text) }

func (s server) run(args ...string) {
	cmd := exec.Command("/shamal", append(args, "--token-file", s.data+"/admin.token")...)
	cmd.Env = []string{"HOME=/tmp"}
	if output, err := cmd.CombinedOutput(); err != nil {
		must(fmt.Errorf("%s: %w: %s", cmd, err, output))
	}
}

func kill(cmd *exec.Cmd) {
	must(cmd.Process.Kill())
	_ = cmd.Wait() // It reports the signal.
}

func (s server) took(c cgroup) bool {
	return s.logged("a cgroup backs up quotas") && c.child("supervisor").holds(s.Process.Pid) &&
		read(c.file("cgroup.subtree_control")) == "cpu memory"
}

func (s server) leftAlone(c cgroup) bool {
	return s.logged("is not delegated") && c.holds(s.Process.Pid) &&
		c.count("cgroup.stat", "nr_descendants") == 0 && read(c.file("cgroup.subtree_control")) == ""
}
