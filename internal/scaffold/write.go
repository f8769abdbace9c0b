package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// files holds contents by their paths in a project.
type files map[string][]byte

func (f files) write(dir string) error {
	if dir == "" {
		return fmt.Errorf("%w: the directory's name is empty; give a name, or . for this one", ErrRefused)
	}
	names := slices.Sorted(maps.Keys(f))
	if err := checkRoom(dir, names); err != nil {
		return err
	}
	var w writer
	for _, name := range names {
		if err := w.create(filepath.Join(dir, name), f[name]); err != nil {
			w.undo()
			return fmt.Errorf("cannot write the project: %w", err)
		}
	}
	return nil
}

// checkRoom names all that is in the way, by its entry in dir.
func checkRoom(dir string, names []string) error {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() || errors.Is(err, syscall.ENOTDIR) {
		return fmt.Errorf("%w: %s is not a directory; give another name", ErrRefused, dir)
	}
	var taken []string
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil || errors.Is(err, syscall.ENOTDIR) {
			entry, _, _ := strings.Cut(name, "/")
			taken = append(taken, entry)
		}
	}
	if taken == nil {
		return nil
	}
	return fmt.Errorf("%w: %s already has %s, and nothing is overwritten; give a new directory, or move what is in the way",
		ErrRefused, dir, strings.Join(slices.Compact(taken), ", "))
}

// writer remembers the files and directories that it has made.
type writer struct{ made []string }

func (w *writer) create(path string, text []byte) error {
	if err := w.makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	w.made = append(w.made, path)
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

func (w *writer) makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return err
	}
	if err := w.makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	w.made = append(w.made, dir)
	return nil
}

func (w *writer) undo() {
	for _, path := range slices.Backward(w.made) {
		_ = os.Remove(path) // The failure that led here is the one to report.
	}
}
