package pace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyACgroupThatWasDelegatedIsFound(t *testing.T) {
	for name, test := range map[string]struct {
		membership, others, refusal            string
		marked, owned, ownsParent, ns, topmost bool
	}{
		"marked by systemd":    {membership: "1:cpu:/x\n0::/unit\n", marked: true},
		"handed to a user":     {membership: "0::/unit\n", owned: true},
		"a container's":        {membership: "0::/\n", ns: true},
		"only writable":        {membership: "0::/unit\n", ns: true, refusal: "not delegated"},
		"in a user's own tree": {membership: "0::/unit\n", owned: true, ownsParent: true, refusal: "not delegated"},
		"a plain namespace":    {membership: "0::/\n", refusal: "not delegated"},
		"the machine's root":   {membership: "0::/\n", ns: true, topmost: true, refusal: "machine's root"},
		"shared":               {membership: "0::/unit\n", marked: true, others: "0\n", refusal: "other processes"},
		"out of the namespace": {membership: "0::/../unit\n", marked: true, refusal: "no cgroup v2"},
		"version 1":            {membership: "10:cpu:/unit\n", marked: true, refusal: "no cgroup v2"},
	} {
		mount := t.TempDir()
		dir := mount
		if strings.Contains(test.membership, "unit") {
			dir = filepath.Join(mount, "unit")
		}
		succeeds(t, os.MkdirAll(dir, 0o755))
		succeeds(t, os.WriteFile(filepath.Join(dir, "cgroup.procs"), fmt.Appendln([]byte(test.others), os.Getpid()), 0o644))
		if !test.topmost {
			succeeds(t, os.WriteFile(filepath.Join(dir, "cgroup.type"), nil, 0o644))
		}
		got, err := cgroupView{
			mount: mount, membership: test.membership, namespacesDelegate: test.ns,
			marked: func(string) bool { return test.marked },
			owned:  func(path string) bool { return test.ownsParent || test.owned && strings.HasPrefix(path, dir) },
		}.delegated()
		if test.refusal == "" && got != dir || test.refusal != "" && (got != "" || !strings.Contains(fmt.Sprint(err), test.refusal)) {
			t.Errorf("%s: got %q and %v, want the refusal %q", name, got, err, test.refusal)
		}
	}
}

func TestAProcessInItsLeafFindsTheCgroupAbove(t *testing.T) {
	for name, test := range map[string]struct {
		leaf, inTop, inLeaf, unowned, refusal string
	}{
		"restarted":             {leaf: ownLeaf},
		"another's leaf":        {leaf: "init.scope", refusal: "not delegated"},
		"a shared leaf":         {leaf: ownLeaf, inLeaf: "0\n", refusal: "other processes"},
		"a process above":       {leaf: ownLeaf, inTop: "0\n", refusal: "other processes"},
		"no right to move":      {leaf: ownLeaf, unowned: "cgroup.procs", refusal: "not delegated"},
		"no right to share out": {leaf: ownLeaf, unowned: "cgroup.subtree_control", refusal: "not delegated"},
	} {
		mount := t.TempDir()
		top := filepath.Join(mount, "unit")
		for dir, members := range map[string]string{top: test.inTop, filepath.Join(top, test.leaf): fmt.Sprint(test.inLeaf, os.Getpid())} {
			succeeds(t, os.MkdirAll(dir, 0o755))
			succeeds(t, os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte(members), 0o644))
			succeeds(t, os.WriteFile(filepath.Join(dir, "cgroup.type"), nil, 0o644))
		}
		got, err := cgroupView{
			mount: mount, membership: "0::/unit/" + test.leaf + "\n", marked: func(string) bool { return false },
			owned: func(path string) bool { return strings.HasPrefix(path, top) && filepath.Base(path) != test.unowned },
		}.delegated()
		if test.refusal == "" && got != top || test.refusal != "" && (got != "" || !strings.Contains(fmt.Sprint(err), test.refusal)) {
			t.Errorf("%s: got %q and %v, want the refusal %q", name, got, err, test.refusal)
		}
	}
}
