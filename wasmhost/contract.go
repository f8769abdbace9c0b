package wasmhost

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/wasmhost/internal/rewrite"
	"github.com/shamal-stream/shamal/wasmhost/internal/wasi"
)

const (
	exportCallPrefix = "shamal_call_v"
	exportCall       = exportCallPrefix + "1"
	exportInitialize = "_initialize"
	exportStart      = "_start"
	exportMemory     = "memory"
)

// checkContract reports every way in which a module's imports and exports do not fit the host.
func checkContract(info *rewrite.Info, offered imports) error {
	return errors.Join(checkEntry(info), checkExportTypes(info), checkImports(info, offered))
}

func exports(info *rewrite.Info, name string) bool {
	return slices.ContainsFunc(info.Exports, func(e rewrite.Export) bool { return e.Name == name })
}

func checkEntry(info *rewrite.Info) error {
	if exports(info, exportCall) {
		if exports(info, exportStart) && !exports(info, exportInitialize) {
			return errors.New("the module uses a Shamal SDK but was built as a command (it exports _start and no _initialize); build it as a library: " +
				"-buildmode=c-shared for Go and TinyGo, crate-type = [\"cdylib\"] for Rust, -mexec-model=reactor for C and Zig")
		}
		return nil
	}
	for _, e := range info.Exports {
		if strings.HasPrefix(e.Name, exportCallPrefix) {
			return fmt.Errorf("the module exports %.80q, a version of the ABI that this release does not know; upgrade shamal, or build with an SDK for %s", e.Name, exportCall)
		}
	}
	if !exports(info, exportStart) {
		return fmt.Errorf("the module exports neither %s nor %s; build it with a Shamal SDK (docs/abi.md), or as a WASI command (docs/stdio.md)", exportCall, exportStart)
	}
	for _, i := range info.Imports {
		if i.Module == abiModule && (i.Name == "input" || i.Name == "output") {
			return fmt.Errorf("the module imports %s.%s but does not export %s; export it, and build the module as a library", abiModule, i.Name, exportCall)
		}
	}
	return nil
}

func checkExportTypes(info *rewrite.Info) error {
	expected := map[string]string{
		exportCall:       "(i32, i32) -> (i32)",
		exportInitialize: "() -> ()",
		exportStart:      "() -> ()",
		exportMemory:     typeName(rewrite.Memory, ""),
	}
	var problems []error
	for _, e := range info.Exports {
		if want, got := expected[e.Name], typeName(e.Kind, e.Signature); want != "" && got != want {
			problems = append(problems, fmt.Errorf("the module exports %s as %.200s; it must be %s", e.Name, got, want))
		}
	}
	if !exports(info, exportMemory) && (exports(info, exportCall) || len(info.Imports) > 0) {
		problems = append(problems, fmt.Errorf("the module does not export its memory; export it as %q (wasm-ld: --export-memory)", exportMemory))
	}
	return errors.Join(problems...)
}

func typeName(kind rewrite.Kind, signature string) string {
	if kind == rewrite.Func {
		return signature
	}
	return "a " + kind.String()
}

func checkImports(info *rewrite.Info, offered imports) error {
	var lines, remedies []string
	for _, i := range info.Imports {
		name, got := fmt.Sprintf("%.200q", i.Module+"."+i.Name), typeName(i.Kind, i.Signature)
		f, known := offered[i.Module][i.Name]
		switch {
		case !known:
			lines = append(lines, fmt.Sprintf("%s, %.200s", name, got))
		case got != signature(f):
			lines = append(lines, fmt.Sprintf("%s as %.200s, but it is %s", name, got, signature(f)))
		default:
			continue
		}
		if remedy := importRemedy(i); !slices.Contains(remedies, remedy) {
			remedies = append(remedies, remedy)
		}
	}
	if lines == nil {
		return nil
	}
	return fmt.Errorf("the module imports what the host does not offer:\n  %s\n%s", strings.Join(lines, "\n  "), strings.Join(remedies, "\n"))
}

func importRemedy(i rewrite.Import) string {
	switch {
	case i.Module == "gojs":
		return "it was built for a browser: build with GOOS=wasip1, not GOOS=js"
	case strings.HasPrefix(i.Module, "__wbindgen") || i.Module == "wbg":
		return "it was built for a browser: build for wasm32-wasip1, without wasm-bindgen"
	case i.Kind == rewrite.Memory:
		return "a guest defines its own memory: link without --import-memory"
	case i.Module == abiModule:
		return "build with the SDK of this release of shamal, or see docs/abi.md"
	}
	return "a guest can import only from " + wasi.ModuleName + " and " + abiModule + ": build for wasip1, and link the rest into the module"
}
