// Package cluster_test drives real clusters, as their users and operators do,
// and breaks them.
package cluster_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	// The tests build these from source. Importing them tells `go test` when a cached result is stale.
	_ "github.com/shamal-stream/shamal/guest-sdk/go"
	_ "github.com/shamal-stream/shamal/internal/cli"
)

// TestMain sets these absolute paths. All daemons share one compile cache.
var repoRoot, buildDir, shamalBinary, cacheDir string

func TestMain(m *testing.M) {
	status := 1
	if err := prepare(); err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		status = m.Run()
	}
	os.RemoveAll(buildDir)
	os.Exit(status)
}

func prepare() (err error) {
	if repoRoot, err = filepath.Abs("../.."); err != nil {
		return err
	}
	if buildDir, err = os.MkdirTemp("", "shamal-cluster-"); err != nil {
		return err
	}
	shamalBinary, cacheDir = filepath.Join(buildDir, "shamal"), filepath.Join(buildDir, "cache")
	return runTool("go", "build", "-buildvcs=false", fmt.Sprint("-race=", underRace()), "-o", shamalBinary, filepath.Join(repoRoot, "cmd", "shamal"))
}

func underRace() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func runTool(args ...string) error {
	if output, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", args, err, output)
	}
	return nil
}

var buildGuest = sync.OnceValue(func() error {
	file := filepath.Join(buildDir, "topology.yaml")
	text := fmt.Sprintf(`name: guest
spouts: {numbers: {uses: generate}}
bolts: {guest: {module: guest.wasm, build: {lang: go, dir: %q}, inputs: [{from: numbers}]}}
`, filepath.Join(repoRoot, "test", "testdata", "guest"))
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		return err
	}
	return runTool(shamalBinary, "build", "--cache-dir", cacheDir, file)
})

// guestModule is the path of test/testdata/guest, built at first use. A cluster
// takes seconds to compile it, and far longer under the race detector.
func guestModule(t testing.TB) string {
	t.Helper()
	if err := buildGuest(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(buildDir, "guest.wasm")
}
