package wall

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// trial is what a child is told: its wall, and what to try from behind it.
type trial struct {
	Wall *Wall
	// Top holds the test's files.
	Top   string
	Stray int
}

// attempts each return nil if the child could do it.
var attempts = map[string]func(trial) error{
	"use its directory": func(r trial) error {
		return errors.Join(os.Mkdir("new", 0o700), os.WriteFile("new/a", nil, 0o600), os.WriteFile("new/a", nil, 0o600),
			os.Rename("new/a", "new/b"), os.Remove(r.Top+"/own/new/b"), os.Remove("new"))
	},
	"dump core": func(trial) error {
		var limit syscall.Rlimit
		if err := syscall.Getrlimit(syscall.RLIMIT_CORE, &limit); err != nil || limit.Max > 0 {
			return nil
		}
		return errors.New("the limit is 0")
	},
	"use a stray descriptor": func(r trial) error { return syscall.Fstat(r.Stray, new(syscall.Stat_t)) },
	"use its own descriptor": func(trial) error { _, err := syscall.Write(3, []byte("x")); return err },
}

// beforeWall lets a system's tests set the child up.
var beforeWall = func(trial) {}

func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "as-child":
		if err := runChild(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	case "as-program":
	default:
		os.Exit(m.Run())
	}
	syscall.Exit(0) // The race detector would linger for a second.
}

// runChild makes each attempt on a thread that is older than the wall, and on one that is younger.
func runChild() error {
	var r trial
	if err := json.NewDecoder(os.Stdin).Decode(&r); err != nil {
		return err
	}
	beforeWall(r)
	ready, entered, results := make(chan struct{}), make(chan struct{}), make(chan map[string]bool)
	try := func() {
		runtime.LockOSThread()
		ready <- struct{}{}
		<-entered
		could := map[string]bool{}
		for name, attempt := range attempts {
			could[name] = attempt(r) == nil
		}
		results <- could
		select {}
	}
	go try()
	<-ready
	if err := r.Wall.Enter(); err != nil {
		return err
	}
	close(entered)
	older := <-results
	go try()
	<-ready
	return json.NewEncoder(os.Stdout).Encode([]map[string]bool{older, <-results})
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newTop is short, since it holds a socket.
func newTop(t *testing.T) string {
	top, err := os.MkdirTemp("", "wall") //nolint:usetesting // t.TempDir can be too long for a socket's name.
	succeeds(t, err)
	t.Cleanup(func() { succeeds(t, os.RemoveAll(top)) })
	return top
}

// expect runs a child behind w, while this process holds a descriptor as if it had inherited it.
func expect(t *testing.T, w *Wall, top string, want map[string]bool) {
	t.Helper()
	file, err := os.Create(filepath.Join(top, "descriptor"))
	succeeds(t, err)
	defer file.Close()
	stray, _, errno := syscall.Syscall(syscall.SYS_FCNTL, file.Fd(), syscall.F_DUPFD, 200)
	if errno != 0 {
		t.Fatal(errno)
	}
	defer syscall.Close(int(stray))
	question, err := json.Marshal(trial{Wall: w, Top: top, Stray: int(stray)})
	succeeds(t, err)
	self, err := os.Executable()
	succeeds(t, err)
	cmd := exec.CommandContext(t.Context(), self, "as-child")
	cmd.Dir, cmd.Stdin, cmd.Stderr, cmd.ExtraFiles = top, strings.NewReader(string(question)), t.Output(), []*os.File{file}
	succeeds(t, w.Prepare(cmd))
	answer, err := cmd.Output()
	succeeds(t, err)
	var threads [2]map[string]bool
	succeeds(t, json.Unmarshal(answer, &threads))
	for name, wanted := range want {
		for i, could := range threads {
			if got, tried := could[name]; !tried || got != wanted {
				t.Errorf("thread %d could %s: %v, want %v", i, name, got, wanted)
			}
		}
	}
}

func TestEverySystemGivesADirectoryAndNothingElseToInherit(t *testing.T) {
	top := newTop(t)
	expect(t, nil, top, map[string]bool{"use a stray descriptor": true})
	expect(t, &Wall{Dir: top + "/own"}, top, map[string]bool{
		"use its directory": true, "use its own descriptor": true, "use a stray descriptor": false, "dump core": false,
	})
}
