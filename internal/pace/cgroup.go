package pace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Cgroups is a cgroup v2 directory that was delegated to this process, in which
// the kernel holds groups of processes to their quotas as well.
type Cgroups struct{ root string }

// ownLeaf takes this process, since a cgroup that shares out CPU may have none of its own.
const ownLeaf = "supervisor"

const tenantPrefix = "tenant-"

// TenantGroup names a tenant's group, apart from the kernel's files and from ownLeaf.
func TenantGroup(tenant string) string { return tenantPrefix + tenant }

// OpenCgroups takes over a directory, and says why if it has not been delegated.
func OpenCgroups(root string) (*Cgroups, error) {
	offered, err := os.ReadFile(filepath.Join(root, "cgroup.controllers"))
	if err != nil {
		return nil, fmt.Errorf("%s is not a cgroup v2 directory: %w", root, err)
	}
	for _, controller := range []string{"cpu", "memory"} {
		if !slices.Contains(strings.Fields(string(offered)), controller) {
			return nil, fmt.Errorf("%s does not have the %s controller; delegate it, as with systemd's Delegate=yes", root, controller)
		}
	}
	c := &Cgroups{root}
	members, err := os.ReadFile(filepath.Join(root, "cgroup.procs"))
	if err == nil && slices.Contains(strings.Fields(string(members)), strconv.Itoa(os.Getpid())) {
		err = c.Add(ownLeaf, os.Getpid())
	}
	if err == nil {
		err = c.set("", "cgroup.subtree_control", "+cpu +memory")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the cgroup %s, which must be writable and hold no other process: %w", root, err)
	}
	// A crash leaves groups behind. The kernel keeps any that still has a process.
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), tenantPrefix) {
			_ = c.Remove(entry.Name())
		}
	}
	return c, nil
}

func (c *Cgroups) set(group, file, value string) error {
	if err := os.Mkdir(filepath.Join(c.root, group), 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return os.WriteFile(filepath.Join(c.root, group, file), []byte(value), 0o644)
}

const (
	// The kernel's default period, and its least quota, in microseconds.
	cpuPeriod, leastQuota = 100_000, 1000
	// headroom leaves the throttling to Pace, which does not stop a worker's heartbeat.
	headroom = 1.1
)

// Limit sets a group's cores and bytes. Zero is no limit.
func (c *Cgroups) Limit(group string, cores float64, memory int64) error {
	quota, bytes := "max", "max"
	if cores > 0 {
		quota = strconv.Itoa(max(int(cores*headroom*cpuPeriod), leastQuota))
	}
	if memory > 0 {
		bytes = strconv.FormatInt(memory, 10)
	}
	return errors.Join(c.set(group, "cpu.max", fmt.Sprint(quota, " ", cpuPeriod)), c.set(group, "memory.max", bytes))
}

// Add moves a process into a group.
func (c *Cgroups) Add(group string, pid int) error {
	return c.set(group, "cgroup.procs", strconv.Itoa(pid))
}

// Remove deletes a group that has no process left.
func (c *Cgroups) Remove(group string) error { return os.Remove(filepath.Join(c.root, group)) }
