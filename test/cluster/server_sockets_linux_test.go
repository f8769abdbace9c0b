package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
)

// listeners has the port of each TCP socket that a process listens on, and a description of any other kind.
func (s *site) listeners(pid int) (found []string) {
	owned := map[string]bool{}
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor) // It may just have been closed.
		owned[target] = true
	}
	for _, table := range []string{"tcp", "tcp6", "unix"} {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, table)) // There may be no IPv6.
		for line := range strings.Lines(string(text)) {
			switch fields := strings.Fields(line); {
			case table == "unix":
				if fields[3] == "00010000" && owned["socket:["+fields[6]+"]"] {
					found = append(found, line)
				}
			case fields[3] == "0A" && owned["socket:["+fields[9]+"]"]:
				port, err := strconv.ParseUint(strings.TrimPrefix(fields[1], "0100007F:"), 16, 16)
				s.must(err) // It is not on 127.0.0.1.
				found = append(found, fmt.Sprint("127.0.0.1:", port))
			}
		}
	}
	return slices.Sorted(slices.Values(found))
}

func TestEmbeddedEtcdListensOnNothing(t *testing.T) {
	t.Parallel()
	s, server := newServer(t)
	var all api.Machines
	s.must(s.get("/machines", &all))
	want := slices.Sorted(slices.Values([]string{strings.TrimPrefix(s.urls[0], "http://"), all.Machines[0].Address}))
	if got := s.listeners(server.cmd.Process.Pid); !slices.Equal(got, want) {
		t.Errorf("it listens on %v, want only %v", got, want)
	}
}
