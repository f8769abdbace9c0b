package main

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
)

type file struct {
	name string
	size int64
}

// match lists the files that pattern names, in order. An exact name comes
// before a glob, so that "notes[1].txt" means itself.
func match(dir fs.FS, pattern string) ([]file, error) {
	pattern = path.Clean(pattern)
	if info, err := fs.Stat(dir, pattern); err == nil && !info.IsDir() {
		return []file{{pattern, info.Size()}}, nil
	}
	if _, err := fs.Stat(dir, "."); err != nil {
		return nil, errors.New("cannot read " + mount + ": give the spout `mounts: {" + mount + ": DIRECTORY}`")
	}
	names, _ := fs.Glob(dir, pattern) // A malformed glob is a name that is not there.
	slices.Sort(names)
	var files []file
	for _, name := range names {
		info, err := fs.Stat(dir, name)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			files = append(files, file{name, info.Size()})
		}
	}
	if len(files) == 0 {
		return nil, errors.New("no file matches " + strconv.Quote(pattern) + " in the directory mounted at " + mount +
			": check the spout's config.path and mounts")
	}
	return files, nil
}
