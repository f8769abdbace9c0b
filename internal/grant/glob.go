package grant

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Links can lead a pattern through one directory any number of times, so a small tree does not bound it.
const (
	maxGlobPaths = 100_000
	// maxGlobNames is for a tenant alone.
	maxGlobNames = 1_000_000
)

// The errors of a pattern that is too wide. Each ends a sentence about it.
var (
	errManyPaths = fmt.Errorf("matches over %d files or directories", maxGlobPaths)
	errManyNames = fmt.Errorf("looks at over %d names", maxGlobNames)
)

// TooWide reports whether Glob gave up at one of its limits.
func TooWide(err error) bool { return errors.Is(err, errManyPaths) || errors.Is(err, errManyNames) }

// Names lists a directory, in order.
func (g *Gate) Names(dir string) ([]string, error) {
	file, err := g.OpenDir(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

// Glob is filepath.Glob for an absolute pattern. It is refused if it would have
// to look in a directory that is not granted, and gives up if it is TooWide.
func (g *Gate) Glob(pattern string) ([]string, error) {
	paths, endsInName, looked := []string{"/"}, false, 0
	for part := range strings.SplitSeq(filepath.Clean(pattern), "/") {
		if _, err := filepath.Match(part, ""); err != nil {
			return nil, err
		}
		var name string
		var next []string
		name, endsInName = literal(part)
		for _, dir := range paths {
			if endsInName {
				next = append(next, filepath.Join(dir, name))
				continue
			}
			names, err := g.Names(dir)
			if Refused(err) {
				return nil, err
			}
			if looked += len(names); looked > maxGlobNames && !g.Trusted() {
				return nil, errManyNames
			}
			for _, name := range names {
				if matched, _ := filepath.Match(part, name); matched {
					next = append(next, filepath.Join(dir, name))
				}
				if len(next) > maxGlobPaths {
					return nil, errManyPaths
				}
			}
		}
		paths = next
	}
	if endsInName {
		return g.existing(paths)
	}
	return paths, nil
}

func (g *Gate) existing(paths []string) (found []string, _ error) {
	for _, path := range paths {
		if _, err := g.Lstat(path); err == nil {
			found = append(found, path)
		} else if Refused(err) {
			return nil, err
		}
	}
	return found, nil
}

// literal returns the one name that part of a pattern stands for, if it has no wildcard.
func literal(part string) (string, bool) {
	var name []byte
	for i := 0; i < len(part); i++ {
		if strings.IndexByte("*?[", part[i]) >= 0 {
			return "", false
		} else if part[i] == '\\' && i+1 < len(part) {
			i++
		}
		name = append(name, part[i])
	}
	return string(name), true
}
