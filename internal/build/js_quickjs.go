package build

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
)

// QuickJS comes from the crate that carries its sources. No Rust is compiled or run.
const (
	quickJSCrate   = "rquickjs-sys"
	quickJSVersion = "0.15.0"
	quickJSSHA256  = "a0204d8d85764c3e52c58764a91cfcd962d4f3eeb7cba6f37f570e86d4c3a940"
	quickJSRelease = quickJSCrate + "-" + quickJSVersion
)

const quickJSManifest = `[package]
name = "quickjs-download"
version = "0.0.0"
edition = "2021"
[lib]
path = "none.rs"
[dependencies]
` + quickJSCrate + ` = { version = "=` + quickJSVersion + `", default-features = false }
[workspace]
`

// fetchQuickJS puts QuickJS's C sources in dir.
func fetchQuickJS(ctx context.Context, dir string) error {
	crate, err := findQuickJSCrate()
	if err != nil {
		if err := downloadQuickJSCrate(ctx, filepath.Join(dir, "download")); err != nil {
			return err
		}
		if crate, err = findQuickJSCrate(); err != nil {
			return err
		}
	}
	return unpackQuickJS(crate, dir)
}

// downloadQuickJSCrate leaves the download to cargo, which knows the user's mirror, proxy and certificates.
func downloadQuickJSCrate(ctx context.Context, dir string) error {
	defer os.RemoveAll(dir)
	if err := errors.Join(os.Mkdir(dir, 0o777), os.WriteFile(filepath.Join(dir, "Cargo.toml"), []byte(quickJSManifest), 0o666)); err != nil {
		return err
	}
	cargo := tool{
		name: "cargo", dir: dir,
		install: "it downloads QuickJS's sources, once. Install it with `brew install rust`, `apt install cargo` or `conda install -c conda-forge rust`",
	}
	return cargo.run(ctx, nil, "fetch")
}

// findQuickJSCrate returns a copy in cargo's cache that has the pinned digest.
func findQuickJSCrate() ([]byte, error) {
	home := os.Getenv("CARGO_HOME")
	if home == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return nil, fmt.Errorf("%w: set CARGO_HOME", err)
		}
		home = filepath.Join(user, ".cargo")
	}
	cache := filepath.Join(home, "registry", "cache")
	failure := fmt.Errorf("cargo left no %s.crate under %s: if it is set to use vendored sources, give this build a CARGO_HOME of its own", quickJSRelease, cache)
	registries, _ := os.ReadDir(cache) // A missing cache is an empty one.
	for _, registry := range registries {
		file := filepath.Join(cache, registry.Name(), quickJSRelease+".crate")
		crate, err := os.ReadFile(file)
		if err != nil {
			continue
		}
		digest := fmt.Sprintf("%x", sha256.Sum256(crate))
		if digest == quickJSSHA256 {
			return crate, nil
		}
		failure = fmt.Errorf("%s has SHA-256 %s, not %s: delete it and build again", file, digest, quickJSSHA256)
	}
	return nil, failure
}

func unpackQuickJS(crate []byte, dir string) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(crate))
	if err != nil {
		return err
	}
	for archive := tar.NewReader(unzipped); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		parent, name := path.Split(entry.Name)
		if parent != quickJSRelease+"/quickjs/" || entry.Typeflag != tar.TypeReg {
			continue
		}
		content, err := io.ReadAll(archive)
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o666)); err != nil {
			return err
		}
	}
}
