//go:build toolchains

package build

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func jsSource(t *testing.T, files map[string]string) source {
	t.Helper()
	src := source{dir: t.TempDir(), cache: t.TempDir()}
	for name, content := range files {
		path := filepath.Join(src.dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return src
}

func TestJSIsStaleOnlyWhenWhatItImportsChanges(t *testing.T) {
	fingerprint := func(dependency, unused string) string {
		plan, err := planJS(t.Context(), jsSource(t, map[string]string{
			"index.ts":                  `import { bolt } from "shamal"; import n from "dep"; export default bolt({ execute: (): number => n });`,
			"node_modules/dep/index.js": "module.exports = " + dependency,
			"unused.js":                 unused,
		}))
		if err != nil {
			t.Fatal(err)
		}
		digest, err := plan.fingerprint()
		if err != nil {
			t.Fatal(err)
		}
		return digest
	}
	first := fingerprint("1", "1")
	if fingerprint("1", "2") != first {
		t.Error("an unused file, or the project's place, made the module stale")
	}
	if fingerprint("2", "1") == first {
		t.Error("a changed package left the module fresh")
	}
}

func TestJSBuildErrorsGivePlaceAndRemedy(t *testing.T) {
	t.Setenv("PATH", "")
	for script, want := range map[string]string{
		"\nlet x = ;":       "index.js:2:9: Unexpected",
		`import "left-pad"`: "index.js:1:8: Could not resolve \"left-pad\": run `npm install`",
		`import "node:fs"`:  "none of Node's modules",
		"export let x":      "index.js: there is no default export",
		"export default 1":  "conda install -c conda-forge zig",
	} {
		_, err := planJS(t.Context(), jsSource(t, map[string]string{"index.js": script}))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", script, err, want)
		}
	}
}
