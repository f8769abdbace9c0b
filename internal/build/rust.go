package build

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	rustInstall = "install Rust from https://rustup.rs, then run: rustup target add " + rustWASI
	// rustMangling makes names that the linker demangles cleanly.
	rustMangling = "-Csymbol-mangling-version=v0"
	// rustLockPoll is how often a build looks whether the target directory is free.
	rustLockPoll = 50 * time.Millisecond
)

// rustBuild is one crate, and how to compile it.
type rustBuild struct {
	cargo  tool
	crate  rustCrate
	target rustTarget
	// targetDir is shared by a project's components, which so compile a dependency once.
	targetDir string
}

func planRust(ctx context.Context, src source) (recipe, error) {
	// Cargo adds these flags to the project's build.rustflags, and drops them for RUSTFLAGS.
	dependencyFlags := "CARGO_BUILD_RUSTFLAGS=" + rustMangling + " " + os.Getenv("CARGO_BUILD_RUSTFLAGS")
	cargo := tool{name: "cargo", dir: src.dir, env: []string{dependencyFlags}, install: rustInstall}
	rustc := tool{name: cmp.Or(os.Getenv("RUSTC"), "rustc"), dir: src.dir, install: rustInstall}
	crate, err := readRustCrate(ctx, cargo)
	if err != nil {
		return recipe{}, err
	}
	configs := cargoConfigs(src.dir)
	target, err := chooseRustTarget(ctx, rustc, configs, crate.binary != "")
	if err != nil {
		return recipe{}, err
	}
	var version bytes.Buffer
	if err := rustc.run(ctx, &version, "-vV"); err != nil {
		return recipe{}, err
	}
	targetDir, err := filepath.Abs(src.scratch)
	if err != nil {
		return recipe{}, err
	}
	b := rustBuild{cargo: cargo, crate: crate, target: target, targetDir: targetDir}
	settings := fmt.Sprint(version.String(), target.name, b.args(), rustEnvironment())
	return recipe{
		fingerprint: func() (string, error) { return crate.digest(settings, configs) },
		compile:     b.compile,
	}, nil
}

// args says what to build. The flags after -- come before the project's own
// rustflags, which therefore win.
func (b rustBuild) args() []string {
	// rustc tells the linker not to demangle.
	readableTraps := []string{"--", rustMangling, "-Clink-arg=--demangle"}
	if b.crate.binary != "" {
		return slices.Concat([]string{"--bin", b.crate.binary}, readableTraps)
	}
	return slices.Concat([]string{"--lib", "--crate-type=cdylib"}, readableTraps, []string{"-Clink-arg=-zstack-size=262144"})
}

func (b rustBuild) run(ctx context.Context, result *bytes.Buffer, command string, args ...string) error {
	common := []string{command, "--quiet", "--release", "--target", b.target.name, "--target-dir", b.targetDir}
	return b.cargo.run(ctx, result, append(common, args...)...)
}

func (b rustBuild) compile(ctx context.Context, output string) error {
	if err := os.MkdirAll(b.targetDir, 0o777); err != nil {
		return err
	}
	// Cargo's own lock ends before the module has been copied.
	lock := flock.New(filepath.Join(b.targetDir, "shamal.lock"))
	if _, err := lock.TryLockContext(ctx, rustLockPoll); err != nil {
		return err
	}
	defer lock.Close()
	if err := b.evictOthers(ctx); err != nil {
		return err
	}
	var events bytes.Buffer
	err := b.run(ctx, &events, "rustc", append([]string{"--message-format=json-render-diagnostics"}, b.args()...)...)
	if err != nil && !b.target.installed {
		return fmt.Errorf("%w\n%w", err, missingRustTarget(b.target.name))
	} else if err != nil {
		return err
	}
	module, err := b.readModule(events.Bytes())
	if err != nil {
		return err
	}
	return os.WriteFile(output, module, 0o666)
}

// evictOthers removes what cargo built from other sources under the name of a
// local package. Cargo goes by names and modification times, so it would take a
// copied crate for its original, and a file restored from a backup for unchanged.
func (b rustBuild) evictOthers(ctx context.Context) error {
	for _, p := range b.crate.local {
		sources, err := p.digest()
		if err != nil {
			return err
		}
		record := filepath.Join(b.targetDir, b.target.name+"."+p.Name+".sources")
		if built, err := os.ReadFile(record); err == nil && string(built) != sources {
			if err := b.run(ctx, new(bytes.Buffer), "clean", "--package", p.Name); err != nil {
				return err
			}
		}
		if err := os.WriteFile(record, []byte(sources), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// readModule returns the module that cargo's events announce.
func (b rustBuild) readModule(events []byte) ([]byte, error) {
	for line := range bytes.Lines(events) {
		var artifact struct {
			Package   string `json:"package_id"`
			Filenames []string
		}
		// A procedural macro may print lines of its own among the events.
		if json.Unmarshal(line, &artifact) != nil || artifact.Package != b.crate.local[0].ID {
			continue
		}
		for _, name := range artifact.Filenames {
			if strings.HasSuffix(name, ".wasm") && (b.crate.binary == "" || filepath.Base(name) == b.crate.binary+".wasm") {
				return os.ReadFile(name)
			}
		}
	}
	return nil, errors.New("cargo succeeded and made no .wasm file")
}

// rustEnvironment returns the variables that change what cargo makes.
func rustEnvironment() []string {
	prefixes := []string{"RUSTFLAGS=", "CARGO_ENCODED_RUSTFLAGS=", "CARGO_BUILD_RUSTFLAGS=", "CARGO_PROFILE_RELEASE_", "CARGO_TARGET_WASM32_"}
	return slices.DeleteFunc(slices.Sorted(slices.Values(os.Environ())), func(variable string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
}
