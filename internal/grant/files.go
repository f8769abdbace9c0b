package grant

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxLinks bounds the search for where a link leads.
const maxLinks = 16

// CheckFile returns the refusal of a file that is, by its name alone, not granted.
func (g *Gate) CheckFile(path string) error {
	if p := g.policy.Load(); p != nil && !p.CoversPath(path) {
		return refusePath(path, filepath.Dir)
	}
	return nil
}

// CheckDir is CheckFile for a directory.
func (g *Gate) CheckDir(dir string) error {
	if p := g.policy.Load(); p != nil && !p.CoversPath(dir) {
		return refusePath(dir, filepath.Clean)
	}
	return nil
}

// Stat is os.Stat.
func (g *Gate) Stat(path string) (fs.FileInfo, error) {
	return inside(g, path, filepath.Dir, os.Stat, (*os.Root).Stat)
}

// Lstat is os.Lstat.
func (g *Gate) Lstat(path string) (fs.FileInfo, error) {
	return inside(g, path, filepath.Dir, os.Lstat, (*os.Root).Lstat)
}

// OpenFile is os.OpenFile. For a tenant it opens only regular files.
func (g *Gate) OpenFile(path string, flags int, perm fs.FileMode) (*os.File, error) {
	trusted := func(path string) (*os.File, error) { return os.OpenFile(path, flags, perm) }
	return inside(g, path, filepath.Dir, trusted, func(root *os.Root, name string) (*os.File, error) {
		// Merely opening a device or a FIFO has effects, so look first, and again in case of a swap.
		if info, err := root.Stat(name); err == nil && !info.Mode().IsRegular() {
			return nil, refuseIrregular(path)
		}
		file, err := root.OpenFile(name, flags|syscall.O_NONBLOCK|syscall.O_NOCTTY, perm)
		if err != nil {
			return nil, err
		}
		if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
			_ = file.Close()
			return nil, refuseIrregular(path)
		}
		return file, nil
	})
}

// OpenRoot is os.OpenRoot. The root stays usable if its grant is taken away.
func (g *Gate) OpenRoot(dir string) (*os.Root, error) {
	return inside(g, dir, filepath.Clean, openRoot, func(root *os.Root, name string) (*os.Root, error) {
		return root.OpenRoot(name + "/.")
	})
}

// openRoot adds a slash so that a FIFO is an error and not a wait.
func openRoot(dir string) (*os.Root, error) {
	if dir != "" && !strings.HasSuffix(dir, "/") {
		dir += "/"
	}
	return os.OpenRoot(dir)
}

// OpenDir opens a directory, to list or sync it.
func (g *Gate) OpenDir(dir string) (*os.File, error) {
	const flags = os.O_RDONLY | syscall.O_DIRECTORY
	trusted := func(dir string) (*os.File, error) { return os.OpenFile(dir, flags, 0) }
	return inside(g, dir, filepath.Clean, trusted, func(root *os.Root, name string) (*os.File, error) {
		return root.OpenFile(name, flags, 0)
	})
}

// Mkdir is os.Mkdir. A granted directory itself is the operator's to make.
func (g *Gate) Mkdir(dir string, perm fs.FileMode) error {
	trusted := func(dir string) (any, error) { return nil, os.Mkdir(dir, perm) }
	_, err := inside(g, dir, filepath.Clean, trusted, func(root *os.Root, name string) (any, error) {
		return nil, root.Mkdir(name, perm)
	})
	return err
}

// inside does one operation through the root of the granted directory that holds
// path. needs gives the directory that a refusal should ask for.
func inside[T any](g *Gate, path string, needs func(string) string,
	trusted func(path string) (T, error), confined func(root *os.Root, name string) (T, error),
) (none T, _ error) {
	p := g.policy.Load()
	if p == nil {
		return trusted(path)
	}
	dir, name := p.locate(path)
	if dir == "" {
		return none, refusePath(path, needs)
	}
	root, err := openRoot(dir)
	if err != nil {
		return none, err
	}
	defer root.Close()
	result, err := confined(root, name)
	fault, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return result, err
	}
	// Package os does not export its error for a path that leads out, so provoke it.
	if _, escape := root.Lstat("/"); errors.Is(err, errors.Unwrap(escape)) {
		return none, refuseLink(p, path, linkTarget(root, dir, name), needs)
	}
	return none, &fs.PathError{Op: strings.TrimSuffix(fault.Op, "at"), Path: path, Err: fault.Err}
}

// linkTarget says where a name leads, from the text of links in the root and nothing outside it.
func linkTarget(root *os.Root, dir, name string) string {
	parts := strings.Split(name, "/")
	for i, links := 0, 0; i < len(parts) && links < maxLinks; i++ {
		text, err := root.Readlink(filepath.Join(parts[:i+1]...))
		if err != nil {
			continue
		}
		rest := filepath.Join(parts[i+1:]...)
		if filepath.IsAbs(text) {
			return filepath.Join(text, rest)
		}
		if name = filepath.Join(filepath.Join(parts[:i]...), text, rest); !filepath.IsLocal(name) {
			break
		}
		parts, i, links = strings.Split(name, "/"), -1, links+1
	}
	return filepath.Join(dir, name)
}

func refusePath(path string, needs func(string) string) error {
	return &Refusal{reason: fmt.Sprintf("%.300q is not in a granted directory", path), Flag: flag("--allow-path", needs(path))}
}

func refuseLink(p *policy, path, target string, needs func(string) string) error {
	reason := fmt.Sprintf("%.300q has a symbolic link that is absolute or leaves its granted directory; name %.300q itself", path, target)
	if p.CoversPath(target) {
		return &Refusal{reason: reason}
	}
	return &Refusal{reason: reason, Flag: flag("--allow-path", needs(target))}
}

func refuseIrregular(path string) error {
	return &Refusal{reason: fmt.Sprintf("%.300q is not a regular file, and `--allow-path` grants no other kind", path)}
}
