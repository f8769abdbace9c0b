package build

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/internal/topology"
)

// outputVariable names a path that a command may write, to have the module
// replaced atomically.
const outputVariable = "SHAMAL_OUTPUT"

func commandRecipe(t *topology.Topology, spec topology.Build) recipe {
	return recipe{
		writesInDir: true,
		fingerprint: func() (string, error) { return digestDir(t, spec) },
		compile: func(ctx context.Context, output string) error {
			shell := tool{name: "/bin/sh", dir: spec.Dir, env: []string{outputVariable + "=" + output}}
			return shell.run(ctx, nil, "-c", spec.Command)
		},
	}
}

// digestDir digests a command and the names, sizes and times of the files under
// its directory. Contents would cost too much: dependencies and objects are there too.
func digestDir(t *topology.Topology, spec topology.Build) (string, error) {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q\n", spec.Command)
	dir := os.DirFS(spec.Dir)
	err := fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return passUnreadable(name, err)
		}
		if entry.IsDir() {
			if entry.Name() == ".git" || strings.HasPrefix(entry.Name(), ownPrefix) {
				return fs.SkipDir
			}
			return nil
		}
		// Stat follows links. One that dangles is no source.
		if info, err := fs.Stat(dir, name); err == nil && !isBuilt(t, filepath.Join(spec.Dir, name)) {
			fmt.Fprintf(digest, "%q %d %d\n", name, info.Size(), info.ModTime().UnixNano())
		}
		return nil
	})
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}

// passUnreadable lets a walk go past a subdirectory that the command cannot read either.
func passUnreadable(name string, err error) error {
	if name == "." {
		return err
	}
	return nil
}

func isBuilt(t *topology.Topology, path string) bool {
	return slices.ContainsFunc(t.Components, func(c topology.Component) bool { return c.Build != nil && c.Module == path })
}
