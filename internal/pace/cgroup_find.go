package pace

import (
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

// delegated returns this process's cgroup if it is this process's to arrange. It writes nothing.
func (v cgroupView) delegated() (string, error) {
	_, path, found := strings.Cut("\n"+v.membership, "\n0::")
	path, _, _ = strings.Cut(path, "\n")
	if !found || path != filepath.Clean(path) { // One outside the namespace starts with "/..".
		return "", errors.New("this process is in no cgroup v2 that it can see")
	}
	dir := filepath.Join(v.mount, path)
	if _, err := os.Stat(filepath.Join(dir, "cgroup.type")); err != nil { // The machine's root has none.
		return "", fmt.Errorf("%s is not a cgroup v2 below the machine's root", dir)
	}
	// A user's own systemd owns a whole tree, and only the top of that was handed over.
	handedOver := v.owned(dir) && v.owned(filepath.Join(dir, "cgroup.procs")) && !v.owned(filepath.Dir(dir))
	container := path == "/" && v.namespacesDelegate
	if !v.marked(dir) && !handedOver && !container {
		return "", fmt.Errorf("%s is not delegated, as by systemd's Delegate=yes", dir)
	}
	members, err := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
	if err != nil {
		return "", err
	}
	if !slices.Equal(strings.Fields(string(members)), []string{strconv.Itoa(os.Getpid())}) {
		return "", fmt.Errorf("%s holds other processes", dir)
	}
	return dir, nil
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
