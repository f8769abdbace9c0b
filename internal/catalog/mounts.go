package catalog

import (
	"errors"
	"maps"
	"slices"

	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/topology"
)

// CheckMountGrants reports each mount that is, by its name alone, not granted.
func CheckMountGrants(t *topology.Topology, gate *grant.Gate) error {
	var faults []error
	for i := range t.Components {
		faults = append(faults, checkMounts(t, &t.Components[i], gate.CheckDir))
	}
	return errors.Join(faults...)
}

func checkMounts(t *topology.Topology, c *topology.Component, check func(dir string) error) error {
	var faults []error
	for _, guestPath := range slices.Sorted(maps.Keys(c.Mounts)) {
		dir, at := c.Mounts[guestPath], c.Path("mounts", guestPath)
		if err := check(dir); grant.Refused(err) {
			faults = append(faults, t.ErrorAt(at, "%s cannot mount it: %v", c.Label(), err))
		} else if err != nil {
			faults = append(faults, t.ErrorAt(at, "%s cannot mount %s: %v; name a directory that you can read", c.Label(), dir, withoutPath(err)))
		}
	}
	return errors.Join(faults...)
}

func (k *checker) openMount(dir string) error {
	root, err := k.gate.OpenRoot(dir)
	if err != nil {
		return err
	}
	return root.Close()
}
