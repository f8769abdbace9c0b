package watch

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

const noFile = "no file"

// digestFiles goes by content, so that a save which changes nothing is no change.
func digestFiles(paths ...string) digests {
	all := digests{}
	for _, path := range paths {
		all[path] = digestFile(path)
	}
	return all
}

func digestFile(path string) string {
	// Opening a pipe could block, and reading a device might not end.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return noFile
	}
	file, err := os.Open(path)
	if err != nil {
		return err.Error()
	}
	defer file.Close()
	digest := xxh3.New()
	_, err = io.Copy(digest, file)
	return fmt.Sprint(digest.Sum64(), err)
}

func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return noFile
	}
	return stampOf(info)
}

func stampOf(info fs.FileInfo) string {
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Mode())
}

// stampTree digests the names, sizes and times of the files under dir that may be sources.
func (w *Watcher) stampTree(dir string) string {
	tree, digest := os.DirFS(dir), xxh3.New()
	// Modules and the topology file go by their contents.
	isOutput := sameFileAs(slices.Concat(w.outputs, w.builtModules(), []string{w.file}))
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "." {
			return err
		}
		info, err := fs.Stat(tree, name) // It follows links.
		passOver := err != nil || isScratch(entry) || isOutput(info)
		if passOver && entry.IsDir() {
			return fs.SkipDir
		}
		if !passOver && !info.IsDir() {
			fmt.Fprintf(digest, "%q %s\n", name, stampOf(info))
		}
		return nil
	})
	return fmt.Sprint(digest.Sum64(), err)
}

// sameFileAs also matches stdout and stderr, which a shell may have sent to files.
func sameFileAs(paths []string) func(fs.FileInfo) bool {
	var known []fs.FileInfo
	keep := func(info fs.FileInfo, err error) {
		if err == nil {
			known = append(known, info)
		}
	}
	keep(os.Stdout.Stat())
	keep(os.Stderr.Stat())
	for _, path := range paths {
		keep(os.Stat(path))
	}
	return func(info fs.FileInfo) bool {
		return slices.ContainsFunc(known, func(other fs.FileInfo) bool { return os.SameFile(info, other) })
	}
}

// isScratch matches what editors, language servers and package managers write of their own accord.
func isScratch(entry fs.DirEntry) bool {
	name := entry.Name()
	return strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") || strings.HasSuffix(name, "#") ||
		entry.IsDir() && (name == "node_modules" || name == "target")
}
