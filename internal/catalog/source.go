package catalog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/shamal-stream/shamal/internal/topology"
)

// shownDigits is how much of a digest a message has.
const shownDigits = 12

// source is where the modules that components name come from.
type source interface {
	// read returns the module that all of users name.
	read(users []*topology.Component) ([]byte, error)
	// label names a module in a message.
	label(module string) string
}

type uploads map[string][]byte

func (u uploads) read(users []*topology.Component) ([]byte, error) {
	wasm, ok := u[users[0].Module]
	if !ok {
		return nil, errors.New("there is no such module; upload it first")
	}
	return wasm, nil
}

func (uploads) label(key string) string {
	_, digits, _ := strings.Cut(key, "sha256:")
	return key[:len(key)-max(0, len(digits)-shownDigits)]
}

type files struct {
	// dir is the topology file's.
	dir   string
	limit int
}

func (f files) read(users []*topology.Component) ([]byte, error) {
	wasm, err := readModule(users[0].Module, f.limit)
	if !errors.Is(err, fs.ErrNotExist) {
		return wasm, withoutPath(err)
	}
	if slices.ContainsFunc(users, func(c *topology.Component) bool { return c.Build != nil }) {
		return nil, errors.New("it has not been built; run `shamal build`")
	}
	return nil, errors.New("there is no such file; correct the path, or add `build:` to make it from source")
}

// label shortens a path that lies under the topology file's directory.
func (f files) label(path string) string {
	if short, err := filepath.Rel(f.dir, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}

func readModule(path string, limit int) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a file; name the .wasm file itself")
	case info.Size() > int64(limit):
		return nil, fmt.Errorf("it is %s (%d bytes), past the limit of %s; build it without debug information, or raise --max-module-size",
			humanize.IBytes(uint64(info.Size())), info.Size(), humanize.IBytes(uint64(limit)))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	wasm := make([]byte, info.Size())
	_, err = io.ReadFull(file, wasm)
	return wasm, err
}
