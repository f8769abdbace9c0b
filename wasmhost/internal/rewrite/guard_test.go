package rewrite

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
)

func startCompiled(t *testing.T, module []byte) (*host, api.Module) {
	h := newHost(t, wazero.NewRuntimeConfigCompiler())
	return h, h.start(t, guarded(t, module))
}

func startUnruly(t *testing.T) (*host, api.Module) {
	return startCompiled(t, readFile(t, "testdata", "unruly.wasm"))
}

func wantFailure(t *testing.T, want error, instance api.Module, name string, args ...uint64) {
	t.Helper()
	if _, err := instance.ExportedFunction(name).Call(t.Context(), args...); !errors.Is(err, want) {
		t.Fatalf("%s: got %v, want %v", name, err, want)
	}
}

func TestEndlessCodeYields(t *testing.T) {
	for _, name := range []string{
		"spin", "spin by table", "spin with a parameter", "spin around a short loop",
		"spin calling a leaf", "spin by goto", "spin by goto to the head", "fork",
	} {
		t.Run(name, func(t *testing.T) {
			h, instance := startUnruly(t)
			h.stopAfter = 3
			wantFailure(t, errStopped, instance, name)
		})
	}
}

func TestStartSectionYields(t *testing.T) {
	module := build(voidType, sec(sectionFunction, vector(1, 0)), sec(sectionStart, number(0)),
		sec(sectionCode, vector(1, body(0, []byte{opLoop, typeEmpty, opBr, 0, opEnd})...)))
	h := newHost(t, wazero.NewRuntimeConfigCompiler())
	h.stopAfter = 3
	if _, err := h.Instantiate(t.Context(), guarded(t, module)); !errors.Is(err, errStopped) {
		t.Errorf("got %v, want %v", err, errStopped)
	}
}

func TestBulkInstructionsAreChargedByLength(t *testing.T) {
	for name, eightByteWords := range map[string]int{
		"fill memory": 1 << 21, "copy memory": 1 << 20, "fill table": 1 << 16, "copy table": 1 << 16,
	} {
		t.Run(name, func(t *testing.T) {
			h, instance := startUnruly(t)
			h.stopAfter = 1
			wantFailure(t, errStopped, instance, name)
			if steps, most := int(instance.ExportedGlobal("steps").Get()), Fuel/eightByteWords+1; steps > most {
				t.Errorf("%d steps before a yield, want at most %d", steps, most)
			}
		})
	}
}

func TestLongStraightCodeIsChargedByLength(t *testing.T) {
	const steps, turns, instructionsInStep = 2000, 5000, 4
	long := times(steps, opGlobalGet, 0, opI32Const, 1, opI32Add, opGlobalSet, 0)
	var again code // while local 0 counts up to turns
	again.raw(opLocalGet, 0, opI32Const, 1, opI32Add, opLocalTee, 0)
	again.i32(turns)
	again.raw(opI32LtS, opBrIf, 0, opEnd)
	loop := []byte{opLoop, typeEmpty}
	for name, instructions := range map[string][]byte{
		"in a loop":          slices.Concat(loop, long, again),
		"after a short loop": slices.Concat(loop, loop, []byte{opEnd}, long, again),
		"in one arm":         slices.Concat(loop, []byte{opI32Const, 1, opIf, typeEmpty}, long, []byte{opElse, opEnd}, again),
		"in a leaf":          slices.Concat(loop, []byte{opCall, 1}, again),
	} {
		t.Run(name, func(t *testing.T) {
			h, instance := startCompiled(t, build(voidType, sec(sectionFunction, vector(2, 0)),
				sec(sectionGlobal, vector(1, typeI32, 1, opI32Const, 0, opEnd)),
				sec(sectionExport, number(1), text("run"), []byte{byte(Func), 0}),
				sec(sectionCode, number(2), body(1, instructions), body(0, long))))
			call(t, instance, "run")
			if want := steps * turns * instructionsInStep / Fuel; h.yields < want-1 || h.yields > 2*want {
				t.Errorf("%d yields, want about %d", h.yields, want)
			}
		})
	}
}

func TestShortLoopsPayHoweverTheyEnd(t *testing.T) {
	const turns, instructionsInTurn = 1000, 6
	var turn code
	turn.raw(opI32Const, 0, opLocalSet, 0, opBlock, typeEmpty, opLoop, typeEmpty)
	turn.raw(opLocalGet, 0, opI32Const, 1, opI32Add, opLocalTee, 0)
	turn.i32(turns)
	turn.raw(opI32LtS, opBrIf, 0)
	for name, exit := range map[string][]byte{
		"at their end":  nil,
		"by a branch":   {opBr, 1},
		"from a block":  {opBlock, typeEmpty, opBr, 2, opEnd},
		"by a br_table": {opI32Const, 0, opBrTable, 1, 1, 0},
		"by returning":  {opReturn},
	} {
		t.Run(name, func(t *testing.T) {
			h, instance := startCompiled(t, program(0, body(1, turn, exit, []byte{opEnd, opEnd})))
			for range 3 * Fuel / (turns * instructionsInTurn) {
				call(t, instance, "run")
			}
			if h.yields < 3 {
				t.Errorf("%d yields, want at least 3", h.yields)
			}
		})
	}
}

func TestRecursionIsStoppedWithinTheStackBudget(t *testing.T) {
	const n = 200
	recurse := []byte{opCall, 0}
	load := []byte{opI32Const, 0, opFirstLoad, 2, 0}
	loadAll := perIndex(n, func(c *code, i uint32) { c.raw(load...); c.op(opLocalSet, i) })
	storeAll := perIndex(n, func(c *code, i uint32) { c.raw(opI32Const, 0); c.op(opLocalGet, i); c.raw(opFirstStore, 2, 0) })
	// Each if assigns one local, but makes a new value of it at the end of every enclosing if.
	nestedIfs := slices.Concat(times(20, slices.Concat(load, []byte{opIf, typeEmpty})...), loadAll, times(20, slices.Concat([]byte{opEnd}, recurse, storeAll)...))
	unruly := readFile(t, "testdata", "unruly.wasm")
	for name, c := range map[string]struct {
		export string
		module []byte
	}{
		"empty frames":     {"recurse", unruly},
		"through a table":  {"recurse by table", unruly},
		"live locals":      {"run", program(0, body(n, loadAll, recurse, storeAll))},
		"reused locals":    {"run", program(0, body(n, times(10, slices.Concat(loadAll, recurse, storeAll)...)))},
		"merged locals":    {"run", program(0, body(n, loadAll, nestedIfs))},
		"waiting operands": {"run", program(1, body(0, times(10*n, load...), recurse, times(10*n, opGlobalSet, 0)))},
	} {
		t.Run(name, func(t *testing.T) {
			_, instance := startCompiled(t, c.module)
			// wazero doubles the stack by copying, so all its copies are at most four times the last need.
			allocated := allocatedBy(func() { wantFailure(t, exceededError(LimitCallStack), instance, c.export) })
			t.Logf("allocated %d MiB", allocated>>20)
			if allocated > 4*MaxCallStackBytes {
				t.Errorf("allocated %d MiB", allocated>>20)
			}
		})
	}
}

func TestEveryWayOutOfAFunctionReturnsItsFrame(t *testing.T) {
	_, instance := startUnruly(t)
	const calls = 8 * MaxCallStackBytes / baseFrameBytes
	call(t, instance, "call and leave", calls)
	if steps := instance.ExportedGlobal("steps").Get(); steps != calls {
		t.Errorf("%d calls, want %d", steps, calls)
	}
}

func TestTablesShareOneCap(t *testing.T) {
	_, instance := startUnruly(t)
	const declared, failed = 1 + 1 + 65536, 1<<32 - 1
	wantFailure(t, exceededError(LimitTable), instance, "grow open", 1<<26)
	if got := call(t, instance, "grow capped", 1<<26); got != failed {
		t.Errorf("growing past the table's own maximum returned %d, want -1", got)
	}
	if got := call(t, instance, "grow open", MaxTableEntries-declared-1); got != 1 {
		t.Errorf("growing within the cap returned %d, want 1", got)
	}
	call(t, instance, "grow other", 1)
	call(t, instance, "grow other", 0)
	wantFailure(t, exceededError(LimitTable), instance, "grow other", 1)
}

func TestTakingAReferenceAllocatesNothing(t *testing.T) {
	_, instance := startUnruly(t)
	if allocated := allocatedBy(func() { call(t, instance, "take references", 1_000_000) }); allocated > 1<<20 {
		t.Errorf("allocated %d bytes", allocated)
	}
}

func TestTrapsNameTheirFunctions(t *testing.T) {
	_, instance := startUnruly(t)
	_, err := instance.ExportedFunction("trap").Call(t.Context())
	if want := "unruly.inner()\n\tunruly.outer()"; err == nil || !strings.HasSuffix(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestDebugSectionsAreDropped(t *testing.T) {
	module := program(0, body(0))
	withDWARF := slices.Concat(module, sec(sectionCustom, text(".debug_info"), text("offsets")))
	if !bytes.Equal(guarded(t, withDWARF), guarded(t, module)) {
		t.Error("the debug section is in the guarded module")
	}
}

func TestGoGuestComputesTheSameGuarded(t *testing.T) {
	t.Parallel()
	h := newHost(t, wazero.NewRuntimeConfigInterpreter()) // compiling Go is slow under the race detector
	h.fuel = scantFuel
	module, err := loadWithNoFuel(t.Context(), buildGoGuest(t))
	must(t, err)
	instance := h.start(t, module)
	// Of the 14 words in a line, 8 occur once and 3 twice.
	for _, c := range []struct {
		export  string
		n, want uint32
	}{{"split", 3, 8*(1+2+3) + 3*(1+2+3+4+5+6)}, {"decode", 5, 5 * (2 + 12 + 19 + 2)}, {"nest", 400, 400}} {
		if got := call(t, instance, c.export, uint64(c.n)); got != c.want {
			t.Errorf("%s(%d) = %d, want %d", c.export, c.n, got, c.want)
		}
	}
	if h.yields == 0 {
		t.Error("the guest never yielded")
	}
}
