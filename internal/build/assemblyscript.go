package build

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

const ascInstall = "install Node.js from https://nodejs.org, then run `npm install --save-dev assemblyscript@0.28.20` in the project"

var ascFlags = []string{
	// --debug keeps the function names that traps show. It does not stop the optimiser.
	"--optimizeLevel", "3", "--shrinkLevel", "0", "--debug", "--noColors",
	// Top-level code may log or throw, so it has to wait for the host.
	"--exportStart", "_initialize",
	// The minimal runtime cannot collect while a bolt runs, so one large fan-out would fill the memory.
	"--runtime", "incremental", "--stackSize", "65536",
}

func planAssemblyScript(ctx context.Context, src source) (recipe, error) {
	// Node works from the real directory, so relative paths have to start there.
	dir, err := filepath.EvalSymlinks(src.dir)
	if err != nil {
		return recipe{}, err
	}
	entry := firstFile(filepath.Join(dir, "index.ts"), filepath.Join(dir, "assembly", "index.ts"))
	if entry == "" {
		return recipe{}, fmt.Errorf("%s has no index.ts or assembly/index.ts: put the component in one of them", src.dir)
	}
	compiler := tool{name: "asc", dir: dir, install: ascInstall}
	if own := firstFile(inNodeModules(dir, ".bin/asc")...); own != "" {
		compiler.name = own
	}
	version, err := ascVersion(ctx, compiler)
	if err != nil {
		return recipe{}, err
	}
	sdk, err := src.sdk("assemblyscript")
	if err != nil {
		return recipe{}, err
	}
	if sdk, err = filepath.EvalSymlinks(filepath.Join(sdk, "src")); err != nil {
		return recipe{}, err
	}
	return recipe{
		fingerprint: func() (string, error) { return digestAssemblyScript(version, sdk, dir, entry) },
		compile: func(ctx context.Context, output string) error {
			if _, err := exec.LookPath("node"); err != nil {
				return fmt.Errorf("node is not on PATH: %s", ascInstall)
			}
			// Relative, because asc splits these options at commas, and the project's path may have one.
			lib, err := filepath.Rel(dir, sdk)
			if err != nil {
				return err
			}
			return compiler.run(ctx, nil, slices.Concat(ascFlags, []string{
				"--path", lib, "--transform", "./" + lib + "/transform.mjs",
				"--outFile", output, entry, filepath.Join(sdk, "entry.ts"),
			})...)
		},
	}, nil
}

// ascVersion reads the compiler's manifest where it can, because asc takes a second to start.
func ascVersion(ctx context.Context, compiler tool) (string, error) {
	if program, err := exec.LookPath(compiler.name); err == nil {
		program, _ = filepath.EvalSymlinks(program)
		text, _ := os.ReadFile(filepath.Join(program, "..", "..", "package.json"))
		var manifest struct{ Name, Version string }
		if json.Unmarshal(text, &manifest) == nil && manifest.Name == "assemblyscript" {
			return manifest.Version, nil
		}
	}
	var version bytes.Buffer
	err := compiler.run(ctx, &version, "--version")
	return version.String(), err
}

func digestAssemblyScript(version, sdk, dir, entry string) (string, error) {
	sdkDigest, err := digestTree(os.DirFS(sdk), func(string) bool { return true })
	if err != nil {
		return "", err
	}
	digest := sha256.New()
	fmt.Fprintln(digest, version, ascFlags, sdkDigest)
	roots := []string{entry}
	if config := firstFile(filepath.Join(dir, "asconfig.json")); config != "" {
		roots = append(roots, config)
	}
	err = walkAssemblyScript(roots, func(name string, text []byte) {
		relative, _ := filepath.Rel(dir, name)
		fmt.Fprintf(digest, "%q %x\n", relative, sha256.Sum256(text))
	})
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}
