package rewrite

import (
	"bytes"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"
)

// goHead declares localSP and an i64, and loads the stack pointer.
var goHead = []byte{2, 1, typeI32, 1, typeI64, opGlobalGet, globalSP, opLocalSet, localSP}

// goLoop is the body of a function as Go writes it. It counts local 2 up to 3, and calls function 1 at each turn.
var goLoop = slices.Concat(
	goHead, []byte{opBlock, typeEmpty, opLoop, typeEmpty},
	times(4, opBlock, typeEmpty), []byte{opLocalGet, localPC, opBrTable, 3, 0, 1, 2, 3, opEnd},
	[]byte{opLocalGet, localSP, opI64Const, 0, opI64Store, 3, 8, opEnd},
	[]byte{opLocalGet, localSP, opI32Const, 8, opI32Sub, opLocalTee, localSP, opGlobalSet, globalSP},
	[]byte{opLocalGet, localSP, opI64Const, 2, opI64Store, 3, 0},
	[]byte{opI32Const, 0, opCall, 1, opGlobalGet, globalSP, opLocalSet, localSP, opBrIf, 3, opEnd},
	[]byte{opLocalGet, localSP, opLocalGet, localSP, opI64Load, 3, 8, opI64Const, 1, opI64Add, opLocalTee, 2, opI64Store, 3, 8},
	[]byte{opLocalGet, 2, opI64Const, 3, opI64Ne, opIf, typeEmpty, opI32Const, 1, opLocalSet, localPC, opBr, 2, opEnd, opEnd},
	[]byte{opLocalGet, 2, opI32Wrap, opReturn, opEnd, opUnreachable, opEnd, opI32Const, 1, opEnd},
)

// goCopy copies 128 bytes to where local 2 points.
var goCopy = []byte{opLocalGet, 2, opI32Wrap, opLocalGet, localSP, opI32Const, 0x80, 1, prefixMisc, opMemoryCopy & 0xff, 0, 0}

// goLeaf is the body of a function that has no jumps, and returns 0.
func goLeaf(instructions ...[]byte) []byte {
	return slices.Concat(goHead, slices.Concat(instructions...), []byte{opI32Const, 0, opReturn, opUnreachable, opEnd})
}

func goProgram(function []byte) []byte { return producedBy("Go", "go1.26.8", function) }

// producedBy exports a function as run, beside one that pops its return address.
func producedBy(language, version string, function []byte) []byte {
	producers := sec(sectionCustom, text("producers"), number(1), text("language"), number(1), text(language), text(version))
	pop := []byte{opGlobalGet, globalSP, opI32Const, 8, opI32Add, opGlobalSet, globalSP, opI32Const, 0}
	return build(producers, sec(sectionType, vector(1, typeFunc, 1, typeI32, 1, typeI32)),
		sec(sectionFunction, vector(2, 0)), sec(sectionMemory, vector(1, 0, 1)),
		sec(sectionGlobal, vector(1, typeI32, 1, opI32Const, 32, opEnd)),
		sec(sectionExport, number(1), text("run"), []byte{byte(Func), 0}),
		sec(sectionCode, number(2), text(string(function)), body(0, pop)))
}

func TestOnlyModulesOfAKnownGoLoseTheirJumpTables(t *testing.T) {
	for name, c := range map[string]struct {
		module    []byte
		wantTable bool
	}{
		"built by Go":            {goProgram(goLoop), false},
		"built by Go 1.27":       {producedBy("Go", "go1.27.3", goLoop), false},
		"with an experiment":     {producedBy("Go", "go1.26.0-X:jsonv2", goLoop), false},
		"built by an earlier Go": {producedBy("Go", "go1.24.4", goLoop), true},
		"built by a later Go":    {producedBy("Go", "go1.260.0", goLoop), true},
		"built by another":       {producedBy("C99", "go1.26.8", goLoop), true},
		"with damaged producers": {bytes.Replace(goProgram(goLoop), text("Go"), []byte("\x7fGo"), 1), true},
	} {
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

func TestUnusualFunctionsAreLeftAsTheyAre(t *testing.T) {
	push := []byte{opLocalGet, localSP, opI32Const, 8, opI32Sub, opLocalTee, localSP, opGlobalSet, globalSP}
	chain := func(n int) []byte {
		return goLeaf([]byte{opLocalGet, 2}, times(n, opI32Wrap, opI64ExtendU), []byte{opDrop})
	}
	// The jump is the only way to the last run.
	jumpOver := func(dead []byte) []byte {
		return slices.Concat(goHead, []byte{opLoop, typeEmpty}, times(2, opBlock, typeEmpty),
			[]byte{opLocalGet, localPC, opBrTable, 1, 0, 1, opEnd, opI32Const, 1, opLocalSet, localPC, opBr, 1},
			dead, []byte{opEnd, opLocalGet, localSP, opReturn, opEnd, opUnreachable, opEnd})
	}
	callOnce := []byte{opI32Const, 0, opCall, 1, opGlobalGet, globalSP, opLocalSet, localSP, opIf, typeEmpty, opUnreachable, opEnd}
	for name, c := range map[string]struct{ usual, unusual []byte }{
		"a deep expression":           {chain(10), chain(100_000)},
		"nothing but short copies":    {goLeaf(goCopy), goLeaf(times(5000, goCopy...))},
		"a stack move after a jump":   {jumpOver(nil), jumpOver(push)},
		"a vector":                    {goLeaf(goCopy), goLeaf(goCopy, []byte{opLocalGet, localSP, prefixVector, 0, 0, 0, opDrop})},
		"a call that does not resume": {goLeaf(push), goLeaf(push, callOnce)},
	} {
		t.Run(name, func(t *testing.T) {
			if !isReshaped(t, c.usual) {
				t.Error("the usual function was left")
			}
			if isReshaped(t, c.unusual) {
				t.Error("the unusual function was reshaped")
			}
		})
	}
}

func isReshaped(t *testing.T, function []byte) bool {
	module := goProgram(function)
	must(t, Validate(t.Context(), module))
	m, err := parse(module)
	must(t, err)
	return !bytes.Contains(m.encodeReshaped(), function)
}

func TestReshapedGoGuest(t *testing.T) {
	t.Parallel()
	module := buildGoGuest(t)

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
	f.Add(goLeaf(goCopy, []byte{opLocalGet, 2, opI32Wrap, opLocalGet, 2, opI32Wrap, opI64Load, 3, 8, opI64Store, 3, 0}))
	f.Fuzz(func(t *testing.T, function []byte) {
		module := goProgram(function)
		if out, err := Guard(module); err == nil && Validate(t.Context(), module) == nil {
			must(t, Validate(t.Context(), out))
		}
	})
}
