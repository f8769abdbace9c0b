package pace

import (
	"errors"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const cgroupMount = "/sys/fs/cgroup"

func viewCgroups() (cgroupView, error) {
	membership, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return cgroupView{}, err
	}
	mounts, err := os.ReadFile("/proc/self/mounts")
	if err != nil {
		return cgroupView{}, err
	}
	var top []string // A later mount hides an earlier one.
	for line := range strings.Lines(string(mounts)) {
		if fields := strings.Fields(line); len(fields) > 3 && fields[1] == cgroupMount {
			top = fields
		}
	}
	if top == nil || top[2] != "cgroup2" {
		return cgroupView{}, errors.New("cgroup v2 is not mounted at " + cgroupMount)
	}
	return cgroupView{
		mount: cgroupMount, membership: string(membership), marked: markedDelegated, owned: ownedUnprivileged,
		namespacesDelegate: slices.Contains(strings.Split(top[3], ","), "nsdelegate"),
	}, nil
}

func markedDelegated(dir string) bool {
	return slices.ContainsFunc([]string{"user.delegate", "trusted.delegate"}, func(name string) bool {
		var value [1]byte
		n, err := unix.Getxattr(dir, name, value[:])
		return err == nil && n == 1 && value[0] == '1'
	})
}

func ownedUnprivileged(path string) bool {
	var stat unix.Stat_t
	return unix.Stat(path, &stat) == nil && stat.Uid != 0 && int(stat.Uid) == os.Geteuid()
}
