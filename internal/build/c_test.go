//go:build toolchains

package build_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const cBolt = `#include "shamal.h"
#include "../my lib/text.h"
__attribute__((noinline)) static void say(void) { shamal_put_cstr("text", TEXT); }
static void execute(shamal_tuple in) { say(); shamal_emit(); }
SHAMAL_BOLT(.execute = execute);
`

func newCProject(t *testing.T, source string) project {
	p := newProject(t, "a: {module: a.wasm, build: {lang: c, dir: a}")
	p.write("a/main.c", source)
	return p
}

// moduleHas checks a.wasm for parts. One that starts with "!" must be absent.
func (p project) moduleHas(parts ...string) {
	p.Helper()
	module := p.read("a.wasm")
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(module, text) == absent {
			p.Errorf("the module does not match %q", part)
		}
	}
}

func TestCRebuildsOnlyWhenAnIncludedFileChanges(t *testing.T) {
	p := newCProject(t, cBolt)
	p.write("my lib/text.h", `#define TEXT "first text, too long for the optimiser to turn into operands"`)
	p.builds("a")
	p.moduleHas("\x0eshamal_call_v1", "\x0b_initialize", "\x03say", "!.debug_", "!"+p.dir)
	if files, _ := filepath.Glob(p.path("a/*")); len(files) != 1 {
		t.Errorf("among the sources: %v", files)
	}

	p.write("a/unused.h", "not C")
	p.builds()

	p.write("my lib/text.h", `#define TEXT "second text, too long for the optimiser to turn into operands"`)
	p.builds("a")
	p.moduleHas("second text, too long for the optimiser to turn into operands")

	p.write("my lib/text.h", "#define TEXT undeclared_name")
	p.fails("main.c:3:", "undeclared_name")
}

func TestCWithoutTheSDKIsACommand(t *testing.T) {
	p := newCProject(t, "int main(void) { return 0; }\n")
	p.builds("a")
	p.moduleHas("\x06_start", "!shamal_call_v1")
}

func TestCSaysWhatIsMissing(t *testing.T) {
	p := newCProject(t, "#include \"shamal.h\"\n")
	p.fails("declares no component", "SHAMAL_BOLT")

	// Most machines have a clang, and few have one that links for WASI.
	p.write("bin/clang", "#!/bin/sh\n[ \"$1\" = --version ]\n")
	p.must(os.Chmod(p.path("bin/clang"), 0o755))
	t.Setenv("PATH", p.path("bin"))
	p.fails("zig is not on PATH", "micromamba install -c conda-forge zig=0.15.2", "apt-get install clang lld wasi-libc")

	p.must(os.Remove(p.path("a/main.c")))
	p.fails("has no .c")
}
