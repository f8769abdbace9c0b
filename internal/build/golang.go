package build

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
)

const goSDK = "github.com/shamal-stream/shamal/guest-sdk/go"

// goPackage is the part of `go list` that decides what a module holds.
type goPackage struct {
	ImportPath, Name, Dir, DefaultGODEBUG string
	Standard                              bool
	GoFiles, SFiles, HFiles, EmbedFiles   []string
	Module                                struct{ GoVersion string }
}

const goPackageFields = "ImportPath,Name,Dir,DefaultGODEBUG,Standard,GoFiles,SFiles,HFiles,EmbedFiles,Module"

func planGo(ctx context.Context, src source) (recipe, error) {
	compiler := tool{
		name: "go", dir: src.dir, env: []string{"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0"},
		install: "install Go from https://go.dev/dl, or with your package manager (brew install go, snap install go --classic)",
	}
	var settings bytes.Buffer
	if err := compiler.run(ctx, &settings, "env", "GOVERSION", "GOFLAGS", "GOEXPERIMENT", "GOWASM", "GOFIPS140"); err != nil {
		return recipe{}, err
	}
	packages, err := listGoPackages(ctx, compiler)
	if err != nil {
		return recipe{}, err
	}
	// Without -buildvcs=false each commit would change the module, and its digest.
	// There is no -ldflags=-s, which would take the function names out of traps.
	args := []string{"build", "-trimpath", "-buildvcs=false"}
	if slices.ContainsFunc(packages, func(p goPackage) bool { return p.ImportPath == goSDK }) {
		args = append(args, "-buildmode=c-shared")
	}
	return recipe{
		fingerprint: func() (string, error) { return digestGo(fmt.Sprint(args, settings.String()), packages) },
		compile: func(ctx context.Context, output string) error {
			return compiler.run(ctx, nil, append(args, "-o", output, ".")...)
		},
	}, nil
}

// listGoPackages returns the main package, last, and all that it imports.
func listGoPackages(ctx context.Context, compiler tool) ([]goPackage, error) {
	var listing bytes.Buffer
	if err := compiler.run(ctx, &listing, "list", "-deps", "-buildvcs=false", "-json="+goPackageFields, "."); err != nil {
		return nil, err
	}
	var packages []goPackage
	var last goPackage
	for decoder := json.NewDecoder(&listing); decoder.More(); packages = append(packages, last) {
		last = goPackage{}
		if err := decoder.Decode(&last); err != nil {
			return nil, fmt.Errorf("reading the output of go list: %w", err)
		}
	}
	if last.Name != "main" {
		return nil, fmt.Errorf("%s holds package %s: a guest must be package main", compiler.dir, last.Name)
	}
	return packages, nil
}

func digestGo(settings string, packages []goPackage) (string, error) {
	digest := sha256.New()
	fmt.Fprintln(digest, settings)
	for _, p := range packages {
		if p.Standard {
			continue // The toolchain's version stands for these.
		}
		fmt.Fprintln(digest, p.ImportPath, p.Module.GoVersion, p.DefaultGODEBUG)
		for _, name := range slices.Concat(p.GoFiles, p.SFiles, p.HFiles, p.EmbedFiles) {
			content, err := digestFile(filepath.Join(p.Dir, name))
			if err != nil {
				return "", err
			}
			fmt.Fprintf(digest, "%q %s\n", name, content)
		}
	}
	return fmt.Sprintf("%x", digest.Sum(nil)), nil
}
