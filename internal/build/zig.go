package build

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ReleaseSafe makes an overflow or a bad index a panic that fails one tuple, and not a
// wrong result that is acked. Stripping would take the function names out of traps.
var zigFlags = []string{
	"build-exe", "-target", "wasm32-wasi", "-mcpu", "generic+bulk_memory+nontrapping_fptoint",
	"-O", "ReleaseSafe", "-fno-strip", "--stack", guestStackBytes, "--name", "guest",
}

// planZig runs the compiler directly: `zig build` would first spend longer on its own runner.
func planZig(ctx context.Context, src source) (recipe, error) {
	root, err := findZigRoot(src.dir)
	if err != nil {
		return recipe{}, err
	}
	compiler := zigTool(src)
	var version bytes.Buffer
	if err := compiler.run(ctx, &version, "version"); err != nil {
		return recipe{}, err
	}
	var program zigProgram
	program.add(filepath.Join(src.dir, root))
	flags, modules := zigFlags, []string{"-Mroot=" + root}
	if program.usesSDK {
		sdk, err := src.sdk("zig")
		if err != nil {
			return recipe{}, err
		}
		sdkRoot := filepath.Join(sdk, "src", "shamal.zig")
		program.add(sdkRoot)
		flags = slices.Concat(flags, []string{"-mexec-model=reactor", "-fno-entry", "--export=shamal_call_v1", "--dep", "shamal"})
		modules = append(modules, "-Mshamal="+sdkRoot)
	}
	return recipe{
		fingerprint: func() (string, error) { return program.digest(fmt.Sprint(version.String(), flags, root), src.dir) },
		compile: func(ctx context.Context, output string) error {
			err := compiler.run(ctx, nil, slices.Concat(flags, modules, []string{"-femit-bin=" + output})...)
			switch {
			case err == nil:
				return dropDWARF(output)
			case strings.Contains(err.Error(), missingEntryPoint):
				return fmt.Errorf("%s imports shamal but registers no component: add `comptime { shamal.register(YourStruct); }`", root)
			case !strings.HasPrefix(version.String(), "0.15."):
				return fmt.Errorf("%w\nThis is zig %s, and the SDK is for 0.15: %s", err, bytes.TrimSpace(version.Bytes()), compiler.install)
			}
			return err
		},
	}, nil
}

func findZigRoot(dir string) (string, error) {
	for _, root := range []string{"main.zig", "src/main.zig"} {
		if _, err := os.Stat(filepath.Join(dir, root)); err == nil {
			return root, nil
		}
	}
	return "", fmt.Errorf("%s has no main.zig or src/main.zig: set `dir` to where the sources are", dir)
}

// zigProgram is the files that a root file reaches. Zig has no switch that lists them.
type zigProgram struct {
	files   []string
	usesSDK bool
	// embedsUnknown says that some @embedFile computes its path.
	embedsUnknown bool
}

// zigReference matches comments and literals too, so that what is inside them is passed over.
var zigReference = regexp.MustCompile(`//.*|\\\\.*|'(?:\\.|[^'\\\n])+'|` + zigString + `|@(import|embedFile)\s*\(\s*(?:(` + zigString + `)\s*,?\s*\))?`)

const zigString = `"(?:\\.|[^"\\\n])*"`

func (p *zigProgram) add(path string) {
	if slices.Contains(p.files, path) {
		return
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return // The compiler reports it, if the program really needs it.
	}
	p.files = append(p.files, path)
	if filepath.Ext(path) != ".zig" {
		return
	}
	for _, match := range zigReference.FindAllStringSubmatch(string(text), -1) {
		name, err := strconv.Unquote(match[2])
		switch builtin := match[1]; {
		case builtin == "":
		case err != nil:
			p.embedsUnknown = true
		case builtin == "import" && name == "shamal":
			p.usesSDK = true
		default:
			p.add(filepath.Join(filepath.Dir(path), name))
		}
	}
}

func (p *zigProgram) digest(settings, dir string) (string, error) {
	if p.embedsUnknown {
		all, err := digestTree(os.DirFS(dir), func(name string) bool { return filepath.Ext(name) != ".wasm" })
		if err != nil {
			return "", err
		}
		settings += all
	}
	return digestInputs(settings, dir, p.files)
}
