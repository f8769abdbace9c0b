//go:build toolchains

package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestJavaScriptCarriesItsNpmImports(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
name: packages
max_attempts: 1
spouts:
  numbers: {uses: generate, config: {count: 3}}
bolts:
  shout: {module: shout.wasm, build: {lang: js, dir: shout}, inputs: [{from: numbers}]}
  out: {uses: stdout, inputs: [{from: shout}]}
`)
	for name, text := range map[string]string{
		"shout/index.js": `import { bolt } from "shamal";
import { loud } from "@scope/modern/loud";
export default bolt({ execute({ n }, out) { out.emit({ word: loud(n) }); } });`,
		"node_modules/@scope/modern/package.json": `{"type": "module", "exports": {"./loud": {"import": "./lib/loud.js"}}}`,
		"node_modules/@scope/modern/lib/loud.js": `import classic from "classic";
export function loud(n) {
  return classic.name(n).toUpperCase();
}`,
		"node_modules/classic/package.json":   `{"main": "lib/main"}`,
		"node_modules/classic/lib/main.js":    `const names = require("./names.json"); exports.name = (n) => names[n];`,
		"node_modules/classic/lib/names.json": `["zero", "one"]`,
	} {
		p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
		p.write(name, text)
	}
	succeed(t, p.dir, nil, shamalBinary, "build")

	// The module must stand alone, as it does once it is deployed.
	p.must(os.RemoveAll(p.path("node_modules")))
	p.write("topology.yaml", strings.Replace(p.read("topology.yaml"), "build: {lang: js, dir: shout}, ", "", 1))
	j := p.start()
	j.wantExit(3)
	if got, want := p.read("stdout"), "{\"word\":\"ZERO\"}\n{\"word\":\"ONE\"}\n"; got != want {
		j.fatalf("got %q, want %q", got, want)
	}
	j.wantLog(`TypeError.* at loud \(\S*node_modules/@scope/modern/lib/loud.js:3\)`)
}
