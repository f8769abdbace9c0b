package pace

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// cgroupView is what a process can see of the cgroups around it.
type cgroupView struct {
	// mount is the hierarchy's directory, and membership the text of /proc/self/cgroup.
	mount, membership string
	// namespacesDelegate is the mount option nsdelegate.
	namespacesDelegate bool
	// marked says whether a directory has systemd's delegate attribute.
	marked func(dir string) bool
	// owned says whether a file belongs to this process's user, and that user is not root.
	owned func(path string) bool
}

// delegated returns the cgroup that is this process's to arrange. It writes nothing.
func (v cgroupView) delegated() (string, error) {
	_, path, found := strings.Cut("\n"+v.membership, "\n0::")
	path, _, _ = strings.Cut(path, "\n")
	if !found || path != filepath.Clean(path) { // One outside the namespace starts with "/..".
		return "", errors.New("this process is in no cgroup v2 that it can see")
	}
	own := filepath.Join(v.mount, path)
	dir, err := own, v.checkDelegated(own)
	// Once controllers are on, the kernel admits no process to the top, so a restart
	// is in the leaf. So is every start under systemd's DelegateSubgroup=supervisor.
	if err != nil && filepath.Base(path) == ownLeaf {
		dir = filepath.Dir(own)
		err = v.checkDelegated(dir)
	}
	if err = cmp.Or(err, checkAlone(own), checkAlone(dir)); err != nil {
		return "", err
	}
	return dir, nil
}

func (v cgroupView) checkDelegated(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, "cgroup.type")); err != nil { // The machine's root has none.
		return fmt.Errorf("%s is not a cgroup v2 below the machine's root", dir)
	}
	// A user's own systemd owns a whole tree, and only the top of that was handed over.
	handedOver := v.owned(dir) && !v.owned(filepath.Dir(dir)) &&
		v.owned(filepath.Join(dir, "cgroup.procs")) && v.owned(filepath.Join(dir, "cgroup.subtree_control"))
	container := dir == v.mount && v.namespacesDelegate
	if !v.marked(dir) && !handedOver && !container {
		return fmt.Errorf("%s is not delegated, as by systemd's Delegate=yes", dir)
	}
	return nil
}

// checkAlone fails if a cgroup holds any process but this one.
func checkAlone(dir string) error {
	members, err := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
	if err != nil {
		return err
	}
	if slices.ContainsFunc(strings.Fields(string(members)), func(pid string) bool { return pid != strconv.Itoa(os.Getpid()) }) {
		return fmt.Errorf("%s holds other processes", dir)
	}
	return nil
}

// FindCgroups takes over this process's own cgroup if that was delegated to it, or says why not.
func FindCgroups() (*Cgroups, error) {
	view, err := viewCgroups()
	if err != nil {
		return nil, err
	}
	dir, err := view.delegated()
	if err != nil {
		return nil, err
	}
	return OpenCgroups(dir)
}

// Dir is the directory that holds the groups.
func (c *Cgroups) Dir() string { return c.root }
