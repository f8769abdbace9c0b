package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Each script runs `shamal test` on its own cases, beside testdata/cases/topology.yaml.
func TestCasesPassAndFailAsWritten(t *testing.T) {
	t.Parallel()
	scripts, project := filepath.Join(repoRoot, "test", "testdata", "cases"), t.TempDir()
	builds := filepath.Join(project, "builds.yaml")
	text := fmt.Sprintf(`spouts: {command: {module: command.wasm, build: {lang: go, dir: %q}}}
bolts: {guest: {module: guest.wasm, args: [obey], build: {lang: go, dir: %q}, inputs: [{from: command}]}}
`, filepath.Join(repoRoot, "wasmhost", "testdata", "command"), filepath.Join(scripts, "guest"))
	for name, content := range map[string]string{builds: text, filepath.Join(project, "a.test.yaml"): "cases: [{name: a, input: [{line: a}], dead_letters: []}]"} {
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	// The command builds what is stale, which leaves the modules for the scripts.
	if output, err := exec.Command(shamalBinary, "test", builds).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	testscript.Run(t, testscript.Params{
		Dir:  scripts,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(shamalBinary))
			env.Setenv("SHAMAL_CACHE_DIR", cacheDir)
			for name, dir := range map[string]string{"topology.yaml": scripts, "guest.wasm": project, "command.wasm": project} {
				if err := os.Symlink(filepath.Join(dir, name), filepath.Join(env.WorkDir, name)); err != nil {
					return err
				}
			}
			return nil
		},
	})
}
