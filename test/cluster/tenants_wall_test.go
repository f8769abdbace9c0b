package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// descriptorsOf has what each descriptor of a process leads to.
func descriptorsOf(pid int) string {
	var targets []string
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor) // It may just have been closed.
		targets = append(targets, target)
	}
	return strings.Join(targets, "\n")
}

func workersAreWalled(s *site, server *daemon) {
	c := s.customer("walled", "--allow-path", "walled")
	s.says(descriptorsOf(server.cmd.Process.Pid), s.path("inherited"))
	owners := map[string]string{}
	for _, name := range []string{"one", "two"} {
		c.deployNumbered(name, "--inactive")
		pid := c.awaitWorker(name)
		proc := s.in(s.t)
		proc.dir = fmt.Sprint("/proc/", pid)
		cwd, err := os.Readlink(proc.path("cwd"))
		s.must(err)
		if filepath.Dir(cwd) != s.path(server.name+"/workers") || owners[cwd] != "" {
			s.t.Errorf("the worker of %s is in %s; others are in %v", name, cwd, owners)
		}
		owners[cwd] = name
		if environment := proc.read("environ"); environment != "" {
			s.t.Errorf("its environment is %q", environment)
		}

		descriptors := descriptorsOf(pid)
		s.says(descriptors, "pipe:")
		for _, target := range strings.Split(descriptors, "\n") {
			isAccount := strings.HasPrefix(target, s.path(server.name+"/cpu-")) && strings.HasSuffix(target, "(deleted)")
			if strings.HasPrefix(target, s.dir) && !strings.HasPrefix(target, c.dir) && !isAccount {
				s.t.Errorf("it has %s open", target)
			}
		}

		threads, _ := filepath.Glob(proc.path("task/*/status"))
		for _, thread := range append(threads, proc.path("status")) {
			if status, err := os.ReadFile(thread); err == nil { // A thread may end.
				s.says(string(status), "NoNewPrivs:\t1")
			}
		}
		if limits := proc.read("limits"); !regexp.MustCompile(`core file size +0 +0 `).MatchString(limits) {
			s.t.Errorf("it may dump core:\n%s", limits)
		}
	}
}
