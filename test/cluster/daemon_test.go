package cluster_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/shamal-stream/shamal/internal/child"
)

const raceReport = "DATA RACE"

// daemon is a process that can be started again on its data directory, which
// is its name in the site's. It ends with the test, and so must its children.
type daemon struct {
	site *site
	name string
	// line and env may be changed before a start.
	line, env []string

	// These are of the latest process, and its log begins at logStart.
	cmd      *exec.Cmd
	ended    chan struct{}
	logStart int
	// groups has the process group of each start.
	groups []int
}

// daemon prepares one of shamal's roles. start must follow.
func (s *site) daemon(role, name string, flags ...string) *daemon {
	return s.process(name, append([]string{shamalBinary, role, "--name", name, "--data-dir", s.path(name)}, flags...)...)
}

func (s *site) process(name string, line ...string) *daemon {
	d := &daemon{site: s, name: name, line: line, env: s.environment()}
	s.t.Cleanup(d.cleanUp)
	return d
}

func (d *daemon) start() {
	s := d.site
	s.t.Helper()
	log, err := os.OpenFile(s.path(d.name+".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	s.must(err)
	defer log.Close()
	d.logStart = len(s.read(d.name + ".log"))
	cmd, started, ended := exec.Command(d.line[0], d.line[1:]...), make(chan error), make(chan struct{})
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, d.env, log, log
	if cmd.SysProcAttr = child.DieWithParent(); cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	go func() {
		defer close(ended)
		// Linux signals the child when the thread that started it ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		started <- cmd.Start()
		_ = cmd.Wait() // ProcessState tells how it ended.
	}()
	s.must(<-started)
	d.cmd, d.ended, d.groups = cmd, ended, append(d.groups, cmd.Process.Pid)
}

// log is what the latest process has written.
func (d *daemon) log() string { return d.site.read(d.name + ".log")[d.logStart:] }

func (d *daemon) awaitLog(text string) {
	d.site.t.Helper()
	d.site.await(fmt.Sprintf("%s to log %q", d.name, text), func() bool {
		running := d.running()
		found := strings.Contains(d.log(), text)
		if !found && !running {
			d.site.t.Fatalf("%s ended and did not log %q", d.name, text)
		}
		return found
	})
}

var listening = regexp.MustCompile(`listening on (\S+)`)

func (d *daemon) awaitURL() string {
	d.site.t.Helper()
	d.awaitLog("listening on ")
	return listening.FindStringSubmatch(d.log())[1]
}

func (d *daemon) running() bool {
	select {
	case <-d.ended:
		return false
	default:
		return d.cmd != nil
	}
}

func (d *daemon) signal(signal syscall.Signal) {
	d.site.t.Helper()
	d.site.must(d.cmd.Process.Signal(signal))
}

// wait returns the exit status.
func (d *daemon) wait() int {
	d.site.t.Helper()
	d.site.await(d.name+" to end", func() bool { return !d.running() })
	return d.cmd.ProcessState.ExitCode()
}

// kill is kill -9 of the daemon alone.
func (d *daemon) kill() {
	d.site.t.Helper()
	d.signal(syscall.SIGKILL)
	d.wait()
}

// stop is SIGTERM, which must end it cleanly.
func (d *daemon) stop() {
	d.site.t.Helper()
	d.signal(syscall.SIGTERM)
	if exit := d.wait(); exit != 0 {
		d.site.t.Fatalf("%s exited with %d after SIGTERM", d.name, exit)
	}
}

func (d *daemon) cleanUp() {
	t := d.site.t
	defer func() {
		if log := d.site.read(d.name + ".log"); t.Failed() {
			t.Logf("the log of %s ends:\n%s", d.name, log[max(0, len(log)-6000):])
		}
	}()
	if d.running() {
		_ = d.cmd.Process.Kill() // It may just have ended.
		<-d.ended
	}
	for _, group := range d.groups {
		d.site.await("the children of "+d.name+" to end", func() bool { return len(membersOf(group)) == 0 })
	}
	// What a worker writes is in its topology's log.
	logs := []string{d.site.path(d.name + ".log")}
	_ = filepath.WalkDir(filepath.Join(d.site.path(d.name), "logs"), func(path string, _ fs.DirEntry, _ error) error {
		logs = append(logs, path)
		return nil
	})
	for _, path := range logs {
		text, _ := os.ReadFile(path) // Some are directories.
		if at := bytes.Index(text, []byte(raceReport)); at >= 0 {
			t.Errorf("%s has a %s", path, text[at:min(len(text), at+8000)])
		} else if t.Failed() && len(text) > 0 && path != logs[0] {
			t.Logf("a topology's log on %s ends:\n%s", d.name, text[max(0, len(text)-2000):])
		}
	}
}

// procStat is a process's state, parent, group and so on. It is nil where there is no /proc.
func procStat(pid int) []string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:])); len(fields) > 2 {
		return fields
	}
	return nil
}

// alive is false for a zombie.
func alive(pid int) bool {
	stat := procStat(pid)
	return syscall.Kill(pid, 0) == nil && (stat == nil || stat[0] != "Z")
}

func membersOf(group int) (pids []int) {
	if syscall.Kill(-group, 0) != nil {
		return nil
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		if stat := procStat(pid); stat != nil && stat[0] != "Z" && stat[2] == strconv.Itoa(group) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (s *site) signalWorker(pid int, signal syscall.Signal) {
	s.t.Helper()
	if pid <= 0 { // That would be a whole group.
		s.t.Fatal("the worker has no process")
	}
	s.must(syscall.Kill(pid, signal))
}
