// Package test drives the real shamal binary, as its users do.
package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	// The tests build these from source. Importing them tells `go test` when a cached result is stale.
	_ "github.com/shamal-stream/shamal/guest-sdk/go"
	_ "github.com/shamal-stream/shamal/internal/cli"
)

// TestMain sets these absolute paths. All tests share one compile cache.
var repoRoot, shamalBinary, guestModule, cacheDir string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "shamal-test-")
	if err == nil {
		err = prepare(dir)
	}
	status := 1
	if err == nil {
		status = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	os.RemoveAll(dir)
	os.Exit(status)
}

func prepare(dir string) (err error) {
	if repoRoot, err = filepath.Abs(".."); err != nil {
		return err
	}
	shamalBinary, guestModule = filepath.Join(dir, "bin", "shamal"), filepath.Join(dir, "guest.wasm")
	cacheDir = filepath.Join(dir, "cache")
	if err := os.Setenv("SHAMAL_CACHE_DIR", cacheDir); err != nil {
		return err
	}
	warmUp := filepath.Join(dir, "topology.yaml")
	text := fmt.Sprintf(`name: warm-up
spouts: {numbers: {uses: generate}}
bolts: {guest: {module: guest.wasm, build: {lang: go, dir: %q}, inputs: [{from: numbers}]}}
`, filepath.Join(repoRoot, "test", "testdata", "guest"))
	if err := os.WriteFile(warmUp, []byte(text), 0o644); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"go", "build", "-buildvcs=false", "-o", shamalBinary, "../cmd/shamal"},
		{shamalBinary, "build", warmUp},
		{shamalBinary, "validate", warmUp},
	} {
		if output, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%v: %w\n%s", args, err, output)
		}
	}
	return nil
}
