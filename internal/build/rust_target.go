package build

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const (
	rustWASI = "wasm32-wasip1"
	rustBare = "wasm32-unknown-unknown"
)

type rustTarget struct {
	name      string
	installed bool
}

// chooseRustTarget returns the project's own choice, or else the first target
// that is installed. WASI is first because without it std has no clock, files,
// environment or random hash seeds. A stdio command cannot do without it.
func chooseRustTarget(ctx context.Context, rustc tool, configs []string, command bool) (rustTarget, error) {
	candidates := []string{rustWASI, rustBare}
	if command {
		candidates = candidates[:1]
	}
	chosen, err := configuredRustTargets(configs)
	if err != nil {
		return rustTarget{}, err
	}
	for _, name := range chosen {
		if slices.Contains(candidates, name) {
			// Cargo gets to try even if it is not installed: the project may bring its own std.
			installed, err := hasRustTarget(ctx, rustc, name)
			return rustTarget{name, installed}, err
		}
	}
	for _, name := range candidates {
		if installed, err := hasRustTarget(ctx, rustc, name); installed || err != nil {
			return rustTarget{name, installed}, err
		}
	}
	if command {
		return rustTarget{}, fmt.Errorf("a binary crate runs as a WASI command, and %w", missingRustTarget(rustWASI))
	}
	return rustTarget{}, missingRustTarget(rustWASI)
}

func missingRustTarget(name string) error {
	other := "on Debian 13, apt install libstd-rust-dev-wasm32"
	if name == rustBare {
		other = "with conda, conda install -c conda-forge rust-std-" + rustBare
	}
	return fmt.Errorf("the Rust target %s is not installed: run `rustup target add %s` (%s)", name, name, other)
}

func hasRustTarget(ctx context.Context, rustc tool, name string) (bool, error) {
	var dir bytes.Buffer
	if err := rustc.run(ctx, &dir, "--print", "target-libdir", "--target", name); err != nil {
		return false, err
	}
	libraries, _ := os.ReadDir(strings.TrimSpace(dir.String())) // It is absent if the target is.
	return len(libraries) > 0, nil
}

// configuredRustTargets returns cargo's build.target, which `cargo config` shows only on nightly.
func configuredRustTargets(configs []string) ([]string, error) {
	if name := os.Getenv("CARGO_BUILD_TARGET"); name != "" {
		return []string{name}, nil
	}
	for _, path := range configs {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var config struct{ Build struct{ Target any } }
		if err := toml.Unmarshal(text, &config); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		switch target := config.Build.Target.(type) {
		case string:
			return []string{target}, nil
		case []any:
			var names []string
			for _, name := range target {
				names = append(names, fmt.Sprint(name))
			}
			return names, nil
		}
	}
	return nil, nil
}

// cargoConfigs returns the files that configure cargo in dir, the strongest first.
func cargoConfigs(dir string) []string {
	var homes, configs []string
	for dir, _ = filepath.Abs(dir); ; dir = filepath.Dir(dir) {
		homes = append(homes, filepath.Join(dir, ".cargo"))
		if dir == filepath.Dir(dir) {
			break
		}
	}
	if home := os.Getenv("CARGO_HOME"); home != "" {
		homes = append(homes, home)
	} else if home, err := os.UserHomeDir(); err == nil {
		homes = append(homes, filepath.Join(home, ".cargo"))
	}
	for _, home := range homes {
		for _, name := range []string{"config", "config.toml"} {
			if _, err := os.Stat(filepath.Join(home, name)); err == nil {
				configs = append(configs, filepath.Join(home, name))
				break
			}
		}
	}
	return configs
}
