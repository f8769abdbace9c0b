package pace

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// These tests use a plain directory, so they show what is written and not what a kernel makes of it.
// The names and formats are those of Linux's Documentation/admin-guide/cgroup-v2.rst.
func delegated(t *testing.T, controllers, members string) string {
	dir := t.TempDir()
	for name, text := range map[string]string{"cgroup.controllers": controllers, "cgroup.procs": members} {
		succeeds(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	return dir
}

func holds(t *testing.T, dir, file, want string) {
	t.Helper()
	if got, _ := os.ReadFile(filepath.Join(dir, file)); string(got) != want {
		t.Errorf("%s has %q, want %q", file, got, want)
	}
}

func TestOnlyAProcessThatIsInTheCgroupMovesToALeaf(t *testing.T) {
	own := strconv.Itoa(os.Getpid())
	for members, moved := range map[string]string{own + "\n": own, "": "", own + "0\n": ""} {
		dir := delegated(t, "cpuset cpu io memory pids\n", members)
		_, err := OpenCgroups(dir)
		succeeds(t, err)
		holds(t, dir, "supervisor/cgroup.procs", moved)
		holds(t, dir, "cgroup.subtree_control", "+cpu +memory")
	}
}

func TestLimitsAreWrittenAsTheKernelReadsThem(t *testing.T) {
	dir := delegated(t, "cpu memory\n", "")
	groups, err := OpenCgroups(dir)
	succeeds(t, err)
	for _, test := range []struct {
		cores      float64
		memory     int64
		cpu, bytes string
	}{
		{0.5, 1 << 30, "55000 100000", "1073741824"},
		{4, 0, "440000 100000", "max"},
		{0.001, 0, "1000 100000", "max"},
		{0, 4096, "max 100000", "4096"},
	} {
		succeeds(t, groups.Limit("tenant-a", test.cores, test.memory))
		holds(t, dir, "tenant-a/cpu.max", test.cpu)
		holds(t, dir, "tenant-a/memory.max", test.bytes)
	}
	succeeds(t, groups.Add("tenant-a", 123))
	holds(t, dir, "tenant-a/cgroup.procs", "123")

	// The kernel lets a group go with its files in it, and a plain directory must be empty.
	succeeds(t, os.Mkdir(filepath.Join(dir, "tenant-b"), 0o755))
	succeeds(t, groups.Remove("tenant-b"))
	if _, err := os.Stat(filepath.Join(dir, "tenant-b")); err == nil {
		t.Error("the group is still there")
	}
}

func TestADirectoryThatWasNotDelegatedSaysWhy(t *testing.T) {
	blocked := delegated(t, "cpu memory\n", "")
	succeeds(t, os.Mkdir(filepath.Join(blocked, "cgroup.subtree_control"), 0o755))
	for dir, want := range map[string]string{
		t.TempDir():                         "not a cgroup v2 directory",
		delegated(t, "cpuset memory\n", ""): "the cpu controller",
		delegated(t, "cpu\n", ""):           "the memory controller",
		blocked:                             "must be writable",
	} {
		if _, err := OpenCgroups(dir); !strings.Contains(fmt.Sprint(err), want) || !strings.Contains(fmt.Sprint(err), dir) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOnlyTheGroupsOfTenantsAreClearedAtTheStart(t *testing.T) {
	dir := delegated(t, "cpu memory\n", "")
	stays := map[string]bool{TenantGroup("gone"): false, ".control": true}
	for group := range stays {
		succeeds(t, os.Mkdir(filepath.Join(dir, group), 0o755))
	}
	_, err := OpenCgroups(dir)
	succeeds(t, err)
	for group, want := range stays {
		if _, err := os.Stat(filepath.Join(dir, group)); (err == nil) != want {
			t.Errorf("%s: got %v, want it kept: %v", group, err, want)
		}
	}
}
