package build

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const rustSDK = "shamal"

// rustCrate is a component's package, and what it depends on.
type rustCrate struct {
	// local has the package itself, then its dependencies that no lock file pins.
	local     []cargoPackage
	workspace string
	// binary names the target to build as a stdio command. Without one the library is built.
	binary string
}

// cargoMetadata is the part of `cargo metadata` that decides what a module holds.
type cargoMetadata struct {
	Packages  []cargoPackage
	Workspace string `json:"workspace_root"`
	Resolve   struct {
		Root  string
		Nodes []struct {
			ID   string
			Deps []struct {
				Pkg   string
				Kinds []cargoDependencyKind `json:"dep_kinds"`
			}
		}
	}
}

type cargoDependencyKind struct{ Kind string }

type cargoPackage struct {
	ID, Name, Source string
	Manifest         string `json:"manifest_path"`
	DefaultRun       string `json:"default_run"`
	Targets          []struct {
		Name string
		Kind []string
		Path string `json:"src_path"`
	}
}

func readRustCrate(ctx context.Context, cargo tool) (rustCrate, error) {
	if _, err := os.Stat(filepath.Join(cargo.dir, "Cargo.toml")); err != nil {
		return rustCrate{}, fmt.Errorf("%s has no Cargo.toml: set `dir` to the crate's directory", cargo.dir)
	}
	var listing bytes.Buffer
	err := cargo.run(ctx, &listing, "metadata", "--quiet", "--format-version=1", "--filter-platform", rustWASI, "--filter-platform", rustBare)
	if err != nil {
		return rustCrate{}, err
	}
	var metadata cargoMetadata
	if err := json.Unmarshal(listing.Bytes(), &metadata); err != nil {
		return rustCrate{}, fmt.Errorf("reading the output of cargo metadata: %w", err)
	}
	used := metadata.used()
	if len(used) == 0 {
		return rustCrate{}, fmt.Errorf("%s is a workspace and no package: set `dir` to one of its members", cargo.dir)
	}
	binary, err := used[0].chooseBinary(slices.ContainsFunc(used[1:], func(p cargoPackage) bool { return p.Name == rustSDK }))
	local := slices.DeleteFunc(used, func(p cargoPackage) bool { return p.Source != "" })
	return rustCrate{local: local, workspace: metadata.Workspace, binary: binary}, err
}

// used returns the root package, first, and all that building it needs.
func (m cargoMetadata) used() []cargoPackage {
	packages, needs := map[string]cargoPackage{}, map[string][]string{}
	for _, p := range m.Packages {
		packages[p.ID] = p
	}
	for _, node := range m.Resolve.Nodes {
		for _, dep := range node.Deps {
			if slices.ContainsFunc(dep.Kinds, func(k cargoDependencyKind) bool { return k.Kind != "dev" }) {
				needs[node.ID] = append(needs[node.ID], dep.Pkg)
			}
		}
	}
	var used []cargoPackage
	for queue := []string{m.Resolve.Root}; len(queue) > 0; queue = queue[1:] {
		if p, unseen := packages[queue[0]]; unseen {
			delete(packages, p.ID)
			used, queue = append(used, p), append(queue, needs[p.ID]...)
		}
	}
	return used
}

// targets returns the names of the package's targets of these kinds.
func (p cargoPackage) targets(kinds ...string) (names []string) {
	for _, target := range p.Targets {
		if slices.ContainsFunc(target.Kind, func(kind string) bool { return slices.Contains(kinds, kind) }) {
			names = append(names, target.Name)
		}
	}
	return names
}

func (p cargoPackage) chooseBinary(usesSDK bool) (string, error) {
	binaries := p.targets("bin")
	switch {
	case len(p.targets("cdylib")) > 0, usesSDK && len(p.targets("lib", "rlib")) > 0:
		return "", nil
	case usesSDK:
		return "", fmt.Errorf("%s uses the SDK, so it must be a library: rename src/main.rs to src/lib.rs, and put shamal::export! in the place of main", p.Name)
	case len(binaries) == 0:
		return "", fmt.Errorf(`%s has no binary and does not use the SDK: add shamal = { path = "../%s/rust" } to its [dependencies]`, p.Name, SDKDir)
	case len(binaries) == 1:
		return binaries[0], nil
	case p.DefaultRun == "":
		return "", fmt.Errorf("%s has several binaries (%s): name one as default-run in its [package]", p.Name, strings.Join(binaries, ", "))
	}
	return p.DefaultRun, nil
}

func (c rustCrate) digest(settings string, configs []string) (string, error) {
	digest := sha256.New()
	fmt.Fprintln(digest, settings)
	for _, path := range append([]string{filepath.Join(c.workspace, "Cargo.toml"), filepath.Join(c.workspace, "Cargo.lock")}, configs...) {
		content, err := digestFile(path)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(digest, content)
	}
	for _, p := range c.local {
		sources, err := p.digest()
		if err != nil {
			return "", err
		}
		fmt.Fprintln(digest, sources)
	}
	return fmt.Sprintf("%x", digest.Sum(nil)), nil
}

// digest digests the manifest, the Rust files beside and below each crate root,
// and the files that those include. A build script may read anything, so with
// one every file of the package counts.
func (p cargoPackage) digest() (string, error) {
	scripted := len(p.targets("custom-build")) > 0
	digest := sha256.New()
	files := []string{p.Manifest}
	for _, dir := range p.sourceDirs() {
		tree, err := digestTree(os.DirFS(dir), func(name string) bool {
			if strings.HasPrefix(name, "target/") {
				return false
			}
			if strings.HasSuffix(name, ".rs") {
				files = appendRustIncludes(files, filepath.Join(dir, name))
				return true
			}
			return scripted && !strings.HasSuffix(name, ".wasm")
		})
		if err != nil {
			return "", err
		}
		fmt.Fprintln(digest, tree)
	}
	for _, path := range files {
		content, _ := digestFile(path) // The name may be in a comment. If not, rustc will say what is wrong.
		fmt.Fprintln(digest, content)
	}
	return fmt.Sprintf("%x", digest.Sum(nil)), nil
}

func (p cargoPackage) sourceDirs() []string {
	var dirs []string
	for _, target := range p.Targets {
		if !slices.ContainsFunc(target.Kind, func(kind string) bool { return kind == "test" || kind == "bench" || kind == "example" }) {
			dirs = append(dirs, filepath.Dir(target.Path))
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

var rustInclude = regexp.MustCompile(`(?:\binclude(?:_str|_bytes)?!\s*\(|#\[path\s*=)\s*"([^"]+)"`)

// appendRustIncludes adds the files that source names in a literal, and those that they name.
func appendRustIncludes(files []string, source string) []string {
	text, _ := os.ReadFile(source) // Digesting it reports the error.
	for _, match := range rustInclude.FindAllSubmatch(text, -1) {
		path := string(match[1])
		if !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(source), path)
		}
		if slices.Contains(files, path) {
			continue
		}
		if files = append(files, path); strings.HasSuffix(path, ".rs") {
			files = appendRustIncludes(files, path)
		}
	}
	return files
}
