package rewrite

import (
	"bytes"
	"regexp"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"
)

// goLoop is the body of a function as Go writes it. It counts local 2 up to 3, and calls function 1 at each turn.
var goLoop = slices.Concat(
	[]byte{2, 1, typeI32, 1, typeI64, opGlobalGet, globalSP, opLocalSet, localSP, opBlock, typeEmpty, opLoop, typeEmpty},
	times(4, opBlock, typeEmpty), []byte{opLocalGet, localPC, opBrTable, 3, 0, 1, 2, 3, opEnd},
	[]byte{opLocalGet, localSP, opI64Const, 0, opI64Store, 3, 8, opEnd},
	[]byte{opLocalGet, localSP, opI32Const, 8, opI32Sub, opLocalTee, localSP, opGlobalSet, globalSP},
	[]byte{opLocalGet, localSP, opI64Const, 2, opI64Store, 3, 0},
	[]byte{opI32Const, 0, opCall, 1, opGlobalGet, globalSP, opLocalSet, localSP, opBrIf, 3, opEnd},
	[]byte{opLocalGet, localSP, opLocalGet, localSP, opI64Load, 3, 8, opI64Const, 1, opI64Add, opLocalTee, 2, opI64Store, 3, 8},
	[]byte{opLocalGet, 2, opI64Const, 3, opI64Ne, opIf, typeEmpty, opI32Const, 1, opLocalSet, localPC, opBr, 2, opEnd, opEnd},
	[]byte{opLocalGet, 2, opI32Wrap, opReturn, opEnd, opUnreachable, opEnd, opI32Const, 1, opEnd},
)

// goProgram exports a function as run, beside one that pops its return address.
func goProgram(function []byte) []byte {
	pop := []byte{opGlobalGet, globalSP, opI32Const, 8, opI32Add, opGlobalSet, globalSP, opI32Const, 0}
	return build(sec(sectionCustom, text("go:buildid")), sec(sectionType, vector(1, typeFunc, 1, typeI32, 1, typeI32)),
		sec(sectionFunction, vector(2, 0)), sec(sectionMemory, vector(1, 0, 1)),
		sec(sectionGlobal, vector(1, typeI32, 1, opI32Const, 32, opEnd)),
		sec(sectionExport, number(1), text("run"), []byte{byte(Func), 0}),
		sec(sectionCode, number(2), text(string(function)), body(0, pop)))
}

func TestOnlyGoModulesLoseTheirJumpTables(t *testing.T) {
	module := goProgram(goLoop)
	for name, c := range map[string]struct {
		module    []byte
		wantTable bool
	}{"built by Go": {module, false}, "built by another": {bytes.Replace(module, []byte("go:"), []byte("no:"), 1), true}} {
		t.Run(name, func(t *testing.T) {
			if got := bytes.Contains(guarded(t, c.module), []byte{opLocalGet, localPC, opBrTable}); got != c.wantTable {
				t.Errorf("has a table: %v, want %v", got, c.wantTable)
			}
			for _, pc := range []uint64{0, 2} {
				if _, instance := startCompiled(t, c.module); call(t, instance, "run", pc) != 3 {
					t.Errorf("starting at %d, it did not count to 3", pc)
				}
			}
		})
	}
}

func TestReshapedGoGuest(t *testing.T) {
	t.Parallel()
	module := buildGoGuest(t)

	// This is what fails if a release of Go writes its functions in another way.
	t.Run("has nearly every function reshaped", func(t *testing.T) {
		before, err := parse(module)
		must(t, err)
		after, kept := before.reshaped(), 0
		tangled := before.functionsNamed(regexp.MustCompile(`^main\.tangled$`))
		for i, f := range before.functions {
			same := bytes.Equal(f.body.payload(), after.functions[i].body.payload())
			if same {
				kept++
			} else if tangled[uint32(before.importedFuncs+i)] {
				t.Error("a loop with two ways in was reshaped")
			}
		}
		if len(tangled) != 1 || kept > len(before.functions)/20 {
			t.Errorf("%d of %d functions are as they were, and %d are named main.tangled", kept, len(before.functions), len(tangled))
		}
	})

	h := newHost(t, wazero.NewRuntimeConfigInterpreter()) // compiling Go is slow under the race detector
	plain, reshaped := h.start(t, module), h.start(t, guarded(t, module))
	for export, n := range map[string]uint64{"grow": 4, "converse": 50, "survive": 12, "tangle": 9, "shift": 15} {
		t.Run("computes the same in "+export, func(t *testing.T) {
			if got, want := call(t, reshaped, export, n), call(t, plain, export, n); got != want {
				t.Errorf("got %d, want %d", got, want)
			}
		})
	}
	t.Run("yields", func(t *testing.T) {
		h.stopAfter = h.yields + 3
		wantFailure(t, errStopped, reshaped, "spin")
	})
}

// FuzzReshape checks that no function makes reshaping panic, or turns a valid module into an invalid one.
func FuzzReshape(f *testing.F) {
	f.Add(goLoop)
	f.Fuzz(func(t *testing.T, function []byte) {
		module := goProgram(function)
		if out, err := Guard(module); err == nil && Validate(t.Context(), module) == nil {
			must(t, Validate(t.Context(), out))
		}
	})
}
