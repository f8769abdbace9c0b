//go:build linux

package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const diskSize = 1 << 30

// Disk is a file system in memory.
type Disk struct {
	Dir  string
	full overlap
}

func mountDisk(dir string) (*Disk, error) {
	d := &Disk{Dir: dir}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := d.mount(0, diskSize); err != nil {
		return nil, fmt.Errorf("mounting a tmpfs on %s: %w", dir, err)
	}
	return d, nil
}

func (d *Disk) mount(flags uintptr, size uint64) error {
	return unix.Mount("tmpfs", d.Dir, "tmpfs", flags, fmt.Sprintf("size=%d,mode=0700", size))
}

// Fill leaves no room until free is called, other than what is deleted meanwhile.
func (d *Disk) Fill() (free func() error, err error) {
	ballast := filepath.Join(d.Dir, "ballast")
	return d.full.enter(func() (err error) {
		// Others write and delete meanwhile, so it may be too full to shrink, or have room left.
		for range 10 {
			if err = d.fillWith(ballast); err == nil {
				break
			}
		}
		return err
	}, func() error { return errors.Join(os.Remove(ballast), d.mount(unix.MS_REMOUNT, diskSize)) })
}

// fillWith shrinks the disk first, which saves writing a gigabyte.
func (d *Disk) fillWith(ballast string) error {
	const margin = 8 << 20
	var use unix.Statfs_t
	if err := errors.Join(os.RemoveAll(ballast), unix.Statfs(d.Dir, &use)); err != nil {
		return err
	}
	if err := d.mount(unix.MS_REMOUNT, (use.Blocks-use.Bfree)*uint64(use.Bsize)+margin); err != nil {
		return fmt.Errorf("shrinking %s: %w", d.Dir, err)
	}
	if err := os.WriteFile(ballast, make([]byte, 2*margin), 0o600); !errors.Is(err, unix.ENOSPC) {
		return errors.Join(fmt.Errorf("%s is not full", d.Dir), err)
	}
	return nil
}

// Share is one process's way to the blob store: a symbolic link.
type Share struct {
	link, target string
	severed      overlap
}

// Sever makes every path through it fail, until restore is called. The link
// then points at itself, since a missing directory would read as an empty store.
func (s *Share) Sever() (restore func() error, err error) {
	return s.severed.enter(func() error { return s.point(s.link) }, func() error { return s.point(s.target) })
}

func (s *Share) point(at string) error {
	if err := os.Symlink(at, s.link+".new"); err != nil {
		return err
	}
	return os.Rename(s.link+".new", s.link)
}
