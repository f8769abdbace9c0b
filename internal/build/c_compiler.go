package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

const (
	installClang          = "apt-get install clang lld wasi-libc libclang-rt-dev-wasm32"
	installClangPlusPlus  = " libc++-dev-wasm32"
	installZig            = "micromamba install -c conda-forge zig=0.15.2"
	guestStackBytes       = "262144"
	clangProbe            = "#include <stdio.h>\nint main(void) { return puts(\"\"); }\n"
	clangPlusPlusPreamble = "#include <new>\n"
)

// cCompiler is clang or zig cc, set up for WASI.
type cCompiler struct {
	tool
	// target starts every command line, and link ends the linker's.
	target, link []string
	// plusPlusHeaders and plusPlusLibraries bring in the C++ standard library.
	plusPlusHeaders, plusPlusLibraries []string
	version                            string
}

// findCCompiler prefers clang, whose libc comes built, to zig, which builds one on first use.
func findCCompiler(ctx context.Context, src source, plusPlus bool) (cCompiler, error) {
	// Clang links without -O, at which it would run any wasm-opt on PATH and lose the function names.
	// With the stack first an overflow traps, and does not write over the data. Zig always puts it there.
	const stack = "-Wl,-z,stack-size=" + guestStackBytes
	clang := cCompiler{
		tool:   tool{name: "clang", dir: src.dir, install: "it is optional"},
		target: []string{"--target=wasm32-wasi"}, link: []string{stack, "-Wl,--stack-first"},
		plusPlusLibraries: []string{"-lc++", "-lc++abi"},
	}
	zig := cCompiler{
		tool: zigTool(src), target: []string{"cc", "-target", "wasm32-wasi"}, link: []string{stack, "-O2"},
		plusPlusHeaders: []string{"-lc++"}, plusPlusLibraries: []string{"-lc++"},
	}
	install := installClang
	if plusPlus {
		install += installClangPlusPlus
	}

	var err error
	if clang.version, err = clang.printed(ctx, "--version"); err == nil && clang.canLink(ctx, plusPlus) {
		return clang, nil
	}
	zig.install = fmt.Sprintf("nor is a clang that can link for wasm32-wasi. Run `%s`, or on Debian and Ubuntu `%s`", installZig, install)
	zig.version, err = zig.printed(ctx, "version")
	return zig, err
}

func zigTool(src source) tool {
	return tool{
		name: "zig", dir: src.dir, env: []string{"ZIG_LOCAL_CACHE_DIR=" + src.scratch},
		install: "run `" + installZig + "`, or get 0.15.2 from https://ziglang.org/download",
	}
}

func (c cCompiler) printed(ctx context.Context, args ...string) (string, error) {
	var text bytes.Buffer
	err := c.run(ctx, &text, args...)
	return text.String(), err
}

// canLink tells a clang that has WASI's libraries and linker from the many that do not.
func (c cCompiler) canLink(ctx context.Context, plusPlus bool) bool {
	dir, err := os.MkdirTemp("", "shamal-clang-")
	if err != nil {
		return false
	}
	defer os.RemoveAll(dir)
	name, text := "probe.c", clangProbe
	if plusPlus {
		name, text = "probe.cc", clangPlusPlusPreamble+clangProbe
		c.link = slices.Concat(c.link, c.plusPlusLibraries)
	}
	c.dir = dir
	return errors.Join(
		os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666),
		c.run(ctx, io.Discard, slices.Concat(c.target, []string{name}, c.link)...),
	) == nil
}
