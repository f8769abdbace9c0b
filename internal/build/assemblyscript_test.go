//go:build toolchains

package build_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func newAssemblyScriptProject(t *testing.T, source string) project {
	p := newProject(t, "a: {module: a.wasm, build: {lang: assemblyscript, dir: a}")
	p.write("a/index.ts", source)
	return p
}

func TestAssemblyScriptRebuildsOnlyWhenAnImportOrTheCompilerChanges(t *testing.T) {
	p := newAssemblyScriptProject(t, "import { text } from \"../lib\";\nconsole.log(text);\n")
	p.write("lib/index.ts", "export { text } from 'words';\n")
	p.write("node_modules/words/index.ts", "export const text = \"first\";\n")
	p.builds("a")
	module := p.read("a.wasm")
	for _, name := range []string{"\x0eshamal_call_v1", "\x0b_initialize", "shamal/call/shamal_call_v1"} {
		if !strings.Contains(module, name) {
			t.Errorf("the module lacks %q", name)
		}
	}
	if files, _ := filepath.Glob(p.path("a/*")); len(files) != 1 {
		t.Errorf("among the sources: %v", files)
	}

	p.write("a/unused.ts", "export const n = 1;\n")
	p.builds()

	// A parse error shows that asc ran, in less time than a build takes.
	p.write("node_modules/words/index.ts", "export const = ;\n")
	p.fails("ERROR TS", "words/index.ts(1,")
	p.write("node_modules/words/index.ts", "export const text = \"first\";\n")
	p.builds()

	p.write("node_modules/.bin/asc", "#!/bin/sh\n[ \"$1\" = --version ] && echo Version 9 && exit\necho own compiler\nexit 1\n")
	p.must(os.Chmod(p.path("node_modules/.bin/asc"), 0o755))
	p.fails("own compiler")
}

func TestAssemblyScriptNamesWhatOnlyJavaScriptHostsHave(t *testing.T) {
	newAssemblyScriptProject(t, "console.time();\n").fails("has no console.time")
}

func TestAssemblyScriptSaysWhatIsMissing(t *testing.T) {
	p := newAssemblyScriptProject(t, "")
	t.Setenv("PATH", t.TempDir())
	p.fails("asc is not on PATH", "npm install --save-dev assemblyscript@")
	p.must(os.Rename(p.path("a/index.ts"), p.path("a/main.ts")))
	p.fails("has no index.ts")
}
