package rewrite

import "fmt"

// Limits on a running guest.
const (
	// MaxCallStackBytes bounds the estimated size of all frames on the native call stack.
	MaxCallStackBytes = 16 << 20
	// MaxTableEntries bounds the entries of all tables together, declared or grown.
	MaxTableEntries = 1 << 20
)

// Limits on a module. Each stands where wazero would otherwise allocate or work by a
// number that costs the module only a few bytes to state.
const (
	MaxModuleBytes     = 128 << 20
	MaxSections        = 1000
	MaxNameBytes       = 4096 // of an import, export or custom section
	MaxTypes           = 10_000
	MaxTypeValues      = 256 // parameters, or results, of one type
	MaxTotalTypeValues = 200_000
	MaxImports         = 2000
	MaxExports         = 50_000
	MaxFunctions       = 250_000
	MaxTables          = 100
	MaxMemoryPages     = 1 << 16
	MaxGlobals         = 10_000
	MaxElementSegments = 10_000
	MaxElementEntries  = 1 << 20 // of all segments together
	MaxDataSegments    = 200_000 // Go's linker writes up to 100,000
	MaxFunctionBytes   = 1 << 20
	MaxLocals          = 50_000 // of one function, with its parameters
	MaxTotalLocals     = 1 << 22
	MaxNesting         = 1 << 15 // Go nests one block for each call in a function
	MaxBranchTable     = 1 << 15
	// MaxBranches bounds the blocks and branches of one function. Compiling takes time by
	// their square, and MaxBranchPairs bounds the sum of those squares.
	MaxBranches    = 50_000
	MaxBranchPairs = 1 << 33
	// MaxComplexity bounds the compiler's memory for one function: see analysis.complexity.
	MaxComplexity      = 1 << 21
	MaxTotalComplexity = 1 << 28
)

// LimitError reports a module that is larger in some respect than a limit allows.
type LimitError struct {
	What        string // what was counted, such as "locals in one function"
	Size, Limit uint64
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("too many %s: %d, and the limit is %d; build with optimisation on, or split the code up",
		e.What, e.Size, e.Limit)
}

// feature is an extension of WebAssembly 2.0 that Shamal does not run.
type feature struct{ name, remedy string }

var (
	threads       = feature{"threads (shared memory and atomics)", "build for wasip1 without threads (no -pthread or -matomics)"}
	tailCalls     = feature{"tail calls", "build without them (clang: -mno-tail-call; Rust: -C target-feature=-tail-call)"}
	exceptions    = feature{"exception handling", "build without it (clang: -fno-exceptions; Rust: -C panic=abort)"}
	gc            = feature{"garbage collection (GC) or typed references", "use a toolchain that keeps its heap in linear memory"}
	memory64      = feature{"memory64", "build for wasm32"}
	multiMemory   = feature{"multi-memory", "build with one memory"}
	relaxedSIMD   = feature{"relaxed SIMD", "build without it (clang: -mno-relaxed-simd)"}
	extendedConst = feature{"extended constant expressions", "build without them (clang: -mno-extended-const)"}
)
