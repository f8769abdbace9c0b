package rewrite

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tetratelabs/wazero"
)

func TestInspectDescribesAModule(t *testing.T) {
	module := build(
		sec(sectionType, number(2), []byte{typeFunc, 0, 0}, []byte{typeFunc, 2, typeI32, 0x7e, 1, 0x7c}),
		sec(sectionImport, number(2), text("env"), text("f"), []byte{byte(Func), 1}, text("env"), text("g"), []byte{byte(Global), typeI32, 0}),
		sec(sectionFunction, vector(1, 0)),
		sec(sectionMemory, vector(1, 1, 2, 9)),
		sec(sectionExport, number(2), text("run"), []byte{byte(Func), 1}, text("memory"), []byte{byte(Memory), 0}),
		sec(sectionStart, number(1)),
		sec(sectionCode, vector(1, body(0)...)))
	got, err := Inspect(module)
	must(t, err)
	want := &Info{
		Imports:   []Import{{"env", "f", Func, "(i32, i64) -> (f64)"}, {"env", "g", Global, ""}},
		Exports:   []Export{{"run", Func, "() -> ()"}, {"memory", Memory, ""}},
		HasMemory: true, MemoryMinPages: 2, MemoryMaxPages: 9, HasStart: true,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestTinyModuleWithMillionsOfLocalsIsRefusedCheaply(t *testing.T) {
	module := functions(1, body(1<<23))
	var err error
	allocated := allocatedBy(func() { _, err = Inspect(module) })
	const want = "function 0: too many locals in one function: 8388608, and the limit is 50000"
	if len(module) != 29 || err == nil || !strings.HasPrefix(err.Error(), want) || allocated > 1<<20 {
		t.Errorf("a module of %d bytes allocated %d bytes and gave %v", len(module), allocated, err)
	}
}

// refusedFor returns the limit error if module has too many of what, and nil if it passes.
func refusedFor(t *testing.T, module []byte, what string) *LimitError {
	t.Helper()
	_, err := Inspect(module)
	var limit *LimitError
	if err != nil && (!errors.As(err, &limit) || limit.What != what) {
		t.Fatalf("got %v, want too many %s", err, what)
	}
	return limit
}

// spread makes entries whose sizes add up to total, with at most each in one.
func spread(total, each int, entry func(size int) []byte) (count int, entries []byte) {
	for ; total > 0; total -= each {
		count, entries = count+1, append(entries, entry(min(total, each))...)
	}
	return count, entries
}

func TestEachCountIsAcceptedAtItsLimitAndRefusedPastIt(t *testing.T) {
	repeated := func(id byte, entry ...byte) func(int) []byte {
		return func(n int) []byte {
			if id == sectionType {
				return build(sec(id, vector(n, entry...)))
			}
			return build(voidType, sec(id, vector(n, entry...)))
		}
	}
	withParams := func(n int) []byte { return slices.Concat([]byte{typeFunc}, vector(n, typeI32), []byte{0}) }
	for _, c := range []struct {
		what   string
		limit  int
		module func(n int) []byte
	}{
		{"bytes in the module", MaxModuleBytes, func(n int) []byte {
			module := make([]byte, n)
			copy(module, append([]byte(header+"\x00"), number(n-len(header)-5)...))
			return module
		}},
		{"sections", MaxSections, func(n int) []byte { return build(times(n, sectionCustom, 1, 0)) }},
		{"bytes in a name", MaxNameBytes, func(n int) []byte { return build(sec(sectionCustom, vector(n, 'a'))) }},
		{"types", MaxTypes, repeated(sectionType, typeFunc, 0, 0)},
		{"parameters in one type", MaxTypeValues, func(n int) []byte { return build(sec(sectionType, number(1), withParams(n))) }},
		{"results in one type", MaxTypeValues, func(n int) []byte { return build(sec(sectionType, vector(1, typeFunc, 0), vector(n, typeI32))) }},
		{"parameters and results in all types", MaxTotalTypeValues, func(n int) []byte {
			count, entries := spread(n, MaxTypeValues, withParams)
			return build(sec(sectionType, number(count), entries))
		}},
		{"imports", MaxImports, repeated(sectionImport, 0, 0, byte(Func), 0)},
		{"exports", MaxExports, repeated(sectionExport, 0, byte(Memory), 0)},
		{"functions", MaxFunctions, func(n int) []byte { return functions(n, body(0)) }},
		{"tables", MaxTables, repeated(sectionTable, typeFuncref, 0, 0)},
		{"entries in all tables", MaxTableEntries, func(n int) []byte {
			return build(sec(sectionTable, []byte{2, typeFuncref, 0, 9, typeFuncref, 0}, number(n-9)))
		}},
		{"memory pages", MaxMemoryPages, func(n int) []byte { return build(sec(sectionMemory, vector(1, 0), number(n))) }},
		{"globals", MaxGlobals, repeated(sectionGlobal, typeI32, 0, opI32Const, 0, opEnd)},
		{"functions named by ref.func", MaxGlobals, func(n int) []byte {
			references := perIndex(n, func(c *code, i uint32) { c.op(opRefFunc, i); c.raw(opDrop) })
			return build(voidType, sec(sectionFunction, vector(n, 0)), sec(sectionCode, number(n), body(0, references), times(n-1, body(0)...)))
		}},
		{"element segments", MaxElementSegments, repeated(sectionElement, 1, 0, 0)},
		{"entries in element segments", MaxElementEntries, func(n int) []byte {
			return build(voidType, sec(sectionImport, vector(1, 0, 0, byte(Func), 0)),
				sec(sectionElement, []byte{2, 1, 0}, vector(9, 0), []byte{1, 0}, vector(n-9, 0)))
		}},
		{"data segments", MaxDataSegments, repeated(sectionData, 1, 0)},
		{"data segments", MaxDataSegments, func(n int) []byte { return build(sec(sectionDataCount, number(n))) }},
		{"bytes in one function", MaxFunctionBytes, func(n int) []byte {
			const f64ConstAndDrop = 10
			n -= len(body(0)) - 1
			return functions(1, body(0, times(n/f64ConstAndDrop, opF64Const, 0, 0, 0, 0, 0, 0, 0, 0, opDrop), times(n%f64ConstAndDrop, opNop)))
		}},
		{"locals in one function", MaxLocals, func(n int) []byte { return functions(1, body(n)) }},
		{"locals in all functions", MaxTotalLocals, func(n int) []byte {
			count, entries := spread(n, MaxLocals, func(n int) []byte { return body(n) })
			return build(voidType, sec(sectionFunction, vector(count, 0)), sec(sectionCode, number(count), entries))
		}},
		{"nested blocks", MaxNesting, func(n int) []byte { return functions(1, body(0, times(n, opBlock, typeEmpty), times(n, opEnd))) }},
		{"targets in one br_table", MaxBranchTable, func(n int) []byte {
			return functions(1, body(0, []byte{opI32Const, 0, opBrTable}, vector(n, 0), number(0)))
		}},
		{"blocks and branches in one function", MaxBranches, func(n int) []byte { return functions(1, body(0, times(n, opBr, 0))) }},
	} {
		t.Run(c.what, func(t *testing.T) {
			if err := refusedFor(t, c.module(c.limit), c.what); err != nil {
				t.Errorf("at the limit: %v", err)
			}
			want := fmt.Sprintf("%d, and the limit is %d", c.limit+1, c.limit)
			if err := refusedFor(t, c.module(c.limit+1), c.what); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("past the limit: got %v, want %q", err, want)
			}
		})
	}
}

func TestCodeThatIsCostlyToCompileIsRefused(t *testing.T) {
	const one, all = "values for the compiler to track in one function", "values for the compiler to track in all functions"
	ifs := func(n int) []byte { return times(n, opI32Const, 0, opIf, typeEmpty, opEnd) }
	readLocals := func(n int) []byte {
		return perIndex(n, func(c *code, i uint32) { c.op(opLocalGet, i); c.raw(opDrop) })
	}
	for name, c := range map[string]struct {
		what   string
		module []byte
	}{
		"globals across calls":     {one, program(5000, body(0, times(1000, opCall, 0)))},
		"locals across branches":   {one, program(0, body(2000, ifs(2000), readLocals(2000)))},
		"operands across branches": {one, program(0, body(0, times(4000, opI32Const, 0), ifs(4000), times(4000, opDrop)))},
		"bounds checks":            {one, program(0, body(0, []byte{opI32Const, 0}, times(150_000, opFirstLoad, 0, 0), []byte{opDrop}))},
		"many costly functions":    {all, functions(200, body(1000, ifs(900), readLocals(1000)))},
		"many branching functions": {"pairs of branches that share a function", functions(4, body(0, times(MaxBranches, opBr, 0)))},
	} {
		t.Run(name, func(t *testing.T) {
			if refusedFor(t, c.module, c.what) == nil {
				t.Error("it was accepted")
			}
		})
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	run := func(instructions ...byte) []byte { return program(0, body(0, instructions)) }
	for _, c := range []struct {
		want   string
		module []byte
	}{
		{"is empty", nil},
		{"wat2wasm", []byte("(module)")},
		{"wat2wasm", []byte("\ufeff\r\n;; a comment\n(module)")},
		{"native executable", []byte("\x7fELF\x02\x01")},
		{"library archive", []byte("!<arch>\n")},
		{"compressed", []byte("\x1f\x8b\x08")},
		{"git lfs pull", []byte("version https://git-lfs.github.com/spec/v1")},
		{`starts with "\x1b[2J"`, []byte("\x1b[2J")},
		{"Component Model binary (wasip2), and Shamal runs core modules; build for wasip1", []byte(magic + "\x0d\x00\x01\x00")},
		{"format version", []byte(magic + "\x02\x00\x00\x00")},
		{"ends inside its header", []byte(magic)},
		{"ends too soon", run(opNop)[:30]},
		{"out of order", build(voidType, voidType)},
		{"has code for 0", build(voidType, sec(sectionFunction, vector(1, 0)))},
		{"kept for the sandbox", build(voidType, sec(sectionImport, number(1), text(ImportModule), text(ImportYield), []byte{0, 0}))},
		{"unknown instruction 0x27", run(0x27)},
		{"unknown instruction 0xfc 18", run(prefixMisc, 18)},
		{"unknown instruction 0xfd 154", run(prefixVector, 0x9a, 1)},
		{"is padded", run(prefixVector, 0x8e, 0)},
		{"threads", run(0xfe, 3, 0)},
		{"threads", build(sec(sectionMemory, vector(1, 3, 1, 1)))},
		{"tail calls", run(0x12, 0)},
		{"exception handling", run(0x06, typeEmpty, opEnd)},
		{"exception handling", build(voidType, sec(sectionTag, vector(1, 0, 0)))},
		{"garbage collection", run(0xfb, 0, 0)},
		{"garbage collection", build(sec(sectionType, vector(1, 0x5f, 0)))},
		{"memory64", build(sec(sectionMemory, vector(1, 4, 1)))},
		{"multi-memory", build(sec(sectionMemory, vector(2, 0, 1)))},
		{"multi-memory", run(opI32Const, 0, opFirstLoad, 0x42, 1, 0, opDrop)},
		{"relaxed SIMD", run(prefixVector, 0x80, 2)},
		{"extended constant", build(sec(sectionGlobal, vector(1, typeI32, 0, opI32Const, 1, opI32Const, 1, opI32Add, opEnd)))},
		// Each of these would name something that Guard adds.
		{"no global 0", run(opI32Const, 0, opGlobalSet, 0)},
		{"no global 0", build(sec(sectionExport, vector(1, 0, byte(Global), 0)))},
		{"no local 0", run(opI32Const, 0, opLocalSet, 0)},
		{"no function 1", run(opCall, 1)},
		{"no type 1", run(opBlock, 1, opEnd)},
		{"no label 1", run(opBr, 1)},
	} {
		if _, err := Inspect(c.module); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestValidateRefusesIllTypedCode(t *testing.T) {
	module := program(0, body(0, []byte{opI32Add}))
	_, err := Inspect(module)
	must(t, err)
	if err := Validate(t.Context(), module); err == nil || !strings.Contains(err.Error(), "i32.add") {
		t.Errorf("got %v, want an error that names i32.add", err)
	}
}

func TestCountsInTheNameSectionAllocateNothing(t *testing.T) {
	const localNames = 2
	for _, subsection := range []byte{subsectionModuleName, subsectionFunctionNames, localNames} {
		module := append(program(0, body(0)), sec(sectionCustom, text("name"), sec(subsection, number(1<<28)))...)
		h := newHost(t, wazero.NewRuntimeConfigInterpreter())
		if allocated := allocatedBy(func() { call(t, h.start(t, guarded(t, module)), "run") }); allocated > 8<<20 {
			t.Errorf("subsection %d: allocated %d bytes", subsection, allocated)
		}
	}
}
