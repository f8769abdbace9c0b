package build

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	quickJSUnits = []string{"quickjs", "libregexp", "libunicode", "dtoa"}
	// EMSCRIPTEN makes the interpreter a switch, since WebAssembly has no computed goto.
	jsCompileFlags = []string{
		"cc", "-target", "wasm32-wasi", "-mcpu=generic+bulk_memory+sign_ext+nontrapping_fptoint",
		"-O2", "-g0", "-DNDEBUG", "-D_GNU_SOURCE", "-DEMSCRIPTEN",
	}
	// zig puts the stack first in memory, so running off it traps and overwrites nothing.
	jsLinkFlags = []string{"-mexec-model=reactor", "-Wl,-z,stack-size=524288"}
)

// jsRuntime is QuickJS linked with the SDK's glue: a guest that lacks only its script.
// The two are cached apart, so that a new SDK does not compile QuickJS again.
type jsRuntime struct {
	src  source
	zig  tool
	glue string
	// name and engineName are those of the cache's directories.
	name, engineName string
}

func planJSRuntime(ctx context.Context, src source, glue string) (jsRuntime, error) {
	zig := tool{
		name: "zig", dir: src.dir,
		install: "it compiles the JavaScript runtime. Install it with `brew install zig` or `conda install -c conda-forge zig=0.15.2`",
	}
	var version bytes.Buffer
	if err := zig.run(ctx, &version, "version"); err != nil {
		return jsRuntime{}, err
	}
	sources, err := digestTree(os.DirFS(glue), func(string) bool { return true })
	if err != nil {
		return jsRuntime{}, err
	}
	engine := sha256.Sum256(fmt.Append(nil, quickJSSHA256, version.String(), jsCompileFlags))
	linked := sha256.Sum256(fmt.Append(nil, engine, sources, jsLinkFlags))
	glue, err = filepath.Abs(glue)
	return jsRuntime{
		src: src, zig: zig, glue: glue,
		name: fmt.Sprintf("js-runtime-%x", linked[:8]), engineName: fmt.Sprintf("quickjs-%x", engine[:8]),
	}, err
}

// build returns the path of the runtime's module.
func (r jsRuntime) build(ctx context.Context) (string, error) {
	const module = "runtime.wasm"
	dir, err := r.src.cached(r.name, func(dir string) error {
		engine, err := r.src.cached(r.engineName, func(dir string) error { return r.compileEngine(ctx, dir) })
		if err != nil {
			return err
		}
		return r.link(ctx, engine, filepath.Join(dir, module))
	})
	return filepath.Join(dir, module), err
}

func (r jsRuntime) compileEngine(ctx context.Context, dir string) error {
	fmt.Fprintln(os.Stderr, "Compiling QuickJS, the JavaScript engine. This takes about a minute, and is kept for later builds")
	if err := fetchQuickJS(ctx, dir); err != nil {
		return err
	}
	zig := r.zig
	zig.dir = dir
	failures := make([]error, len(quickJSUnits))
	inParallel(quickJSUnits, func(unit string) {
		args := slices.Concat(jsCompileFlags, []string{"-c", unit + ".c", "-o", unit + ".o"})
		failures[slices.Index(quickJSUnits, unit)] = zig.run(ctx, nil, args...)
	})
	return errors.Join(failures...)
}

func (r jsRuntime) link(ctx context.Context, engine, output string) error {
	engine, err := filepath.Abs(engine)
	if err != nil {
		return err
	}
	// zig cc cannot find a header whose path has a quotation mark, as a project's may.
	const copied = "glue"
	if err := os.CopyFS(filepath.Join(filepath.Dir(output), copied), os.DirFS(r.glue)); err != nil {
		return err
	}
	files, err := os.ReadDir(r.glue)
	if err != nil {
		return err
	}
	args := slices.Concat(jsCompileFlags, jsLinkFlags, []string{"-isystem", engine, "-o", filepath.Base(output)})
	for _, file := range files {
		if strings.HasSuffix(file.Name(), ".c") {
			args = append(args, filepath.Join(copied, file.Name()))
		}
	}
	for _, unit := range quickJSUnits {
		args = append(args, filepath.Join(engine, unit+".o"))
	}
	zig := r.zig
	zig.dir = filepath.Dir(output)
	return zig.run(ctx, nil, args...)
}
