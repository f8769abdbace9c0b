package build

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	guestsdk "github.com/shamal-stream/shamal/guest-sdk"
)

// SDKDir is where a project keeps its copies of the SDKs, one directory for each language.
const SDKDir = "shamal-sdk"

// source is a component's directory, and the room that building it may use.
type source struct {
	dir string
	// cache keeps what many projects share, such as a compiled runtime.
	cache string
	// scratch keeps a project's by-products between builds. It may not exist yet.
	scratch string
}

// sdk returns the directory of a language's SDK: the project's own copy, in the
// component's directory or above it, or else the one in this binary.
func (s source) sdk(lang string) (string, error) {
	for dir := s.dir; ; dir = filepath.Dir(dir) {
		copied := filepath.Join(dir, SDKDir, lang)
		if _, err := os.Stat(copied); err == nil {
			return copied, nil
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	embedded, err := fs.Sub(guestsdk.Sources, lang)
	if err != nil {
		return "", err
	}
	digest, err := digestTree(embedded, func(string) bool { return true })
	if err != nil {
		return "", err
	}
	return s.cached(lang+"-sdk-"+digest[:16], func(dir string) error { return os.CopyFS(dir, embedded) })
}

// cached returns a directory of the cache that fill has filled, once, whatever
// other builds run meanwhile. The name must change when the content would.
func (s source) cached(name string, fill func(dir string) error) (string, error) {
	dir := filepath.Join(s.cache, name)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(s.cache, 0o777); err != nil {
		return "", fmt.Errorf("%w: give --cache-dir a writable directory", err)
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	partial := dir + ".partial"
	defer os.RemoveAll(partial)
	if err := errors.Join(os.RemoveAll(partial), os.Mkdir(partial, 0o777)); err != nil {
		return "", err
	}
	if err := fill(partial); err != nil {
		return "", err
	}
	return dir, os.Rename(partial, dir)
}

// digestTree digests the names and contents of the files that isSource picks,
// outside hidden directories.
func digestTree(tree fs.FS, isSource func(name string) bool) (string, error) {
	digest := sha256.New()
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return passUnreadable(name, err)
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.IsDir() || !isSource(name):
			return nil
		}
		content, err := fs.ReadFile(tree, name)
		fmt.Fprintf(digest, "%q %x\n", name, sha256.Sum256(content))
		return err
	})
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}
