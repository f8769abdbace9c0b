package grant

import (
	"path/filepath"
	"slices"
	"strings"
)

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
// to look in a directory that is not granted.
func (g *Gate) Glob(pattern string) ([]string, error) {
	if g.Trusted() {
		return filepath.Glob(pattern)
	}
	paths, endsInName := []string{"/"}, false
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
			for _, name := range names {
				if matched, _ := filepath.Match(part, name); matched {
					next = append(next, filepath.Join(dir, name))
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
