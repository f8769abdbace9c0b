// Package rewrite makes an untrusted WebAssembly module safe to hand to wazero.
//
// Inspect parses a module within fixed bounds, Validate type-checks it, and Guard adds
// the code that lets the host stop it: a countdown, a call stack bound and a table cap.
// Call them in that order. Guard also reshapes Go's functions, which wazero compiles badly.
//
// The package knows nothing of Shamal's ABI, of WASI or of a topology's limits, so one
// guarded module serves every topology.
package rewrite

import (
	"context"
	"fmt"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// Version changes whenever Guard's output does. It belongs in the compile cache's key.
const Version = "5"

// What a guarded module imports, after its own imports.
const (
	// ImportModule is the module name of the two functions below.
	ImportModule = "shamal_guard"
	// ImportYield is () -> (i32). It is called when the countdown runs out, and returns
	// the next one. The host panics in it to stop the guest.
	ImportYield = "yield"
	// ImportExceeded is (i32) -> (). It is given LimitCallStack or LimitTable, and the
	// host panics in it. If it returns, the guest traps.
	ImportExceeded = "exceeded"
)

// Fuel is the countdown that yield should return. A unit is about one instruction.
const Fuel = 1 << 21

// The arguments of exceeded.
const (
	LimitCallStack = 1 // the call stack passed MaxCallStackBytes
	LimitTable     = 2 // the tables would pass MaxTableEntries
)

// Kind says what an import or export is.
type Kind byte

// The kinds, numbered as in the binary format.
const (
	Func Kind = iota
	Table
	Memory
	Global
)

func (k Kind) String() string {
	if k > Global {
		return fmt.Sprintf("kind %d", byte(k))
	}
	return [...]string{"function", "table", "memory", "global"}[k]
}

// Import is something that a module needs. Its names are the module's text: quote them.
type Import struct {
	Module, Name string
	Kind         Kind
	Signature    string // like "(i32, i32) -> (i32)"; empty unless Kind is Func
}

// Export is something that a module offers.
type Export struct {
	Name      string
	Kind      Kind
	Signature string // as in Import
}

// Info describes a module as it was before Guard.
type Info struct {
	Imports        []Import
	Exports        []Export
	HasMemory      bool // defined or imported
	MemoryMinPages uint32
	MemoryMaxPages uint32 // 0 when the module states no maximum
	HasStart       bool   // guest code runs during instantiation
}

// Inspect parses the whole of a module, in time and memory linear in its size. It refuses
// one that is malformed, passes a limit (a *LimitError) or goes beyond WebAssembly 2.0.
func Inspect(module []byte) (*Info, error) {
	m, err := parse(module)
	if err != nil {
		return nil, err
	}
	return &m.info, nil
}

// Guard returns the module with its guards added. The module must have passed Validate.
//
// A trap leaves the frames that it unwound charged to the call stack, so replace an
// instance that has trapped.
func Guard(module []byte) ([]byte, error) {
	m, err := parse(module)
	if err != nil {
		return nil, err
	}
	return newGuard(m.reshaped(), Fuel).encode(), nil
}

// Validate type-checks a module that has passed Inspect, without compiling it.
func Validate(ctx context.Context, module []byte) (err error) {
	sections, err := splitSections(module)
	if err != nil {
		return err
	}
	// Custom sections cannot make a module invalid, and wazero trusts the counts in them.
	bare := append(make(code, 0, len(module)), header...)
	for _, s := range sections {
		if s.id != sectionCustom {
			bare.section(s.id, s.payload())
		}
	}

	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter().WithCoreFeatures(api.CoreFeaturesV2))
	defer runtime.Close(ctx)
	defer func() {
		if p := recover(); p != nil && p != (validated{}) {
			err = fmt.Errorf("the module is not valid WebAssembly: the validator failed on it (%v); build it again", p)
		}
	}()
	if _, err := runtime.CompileModule(experimental.WithFunctionListenerFactory(ctx, validated{}), bare); err != nil {
		// wazero's message can hold the module's own names.
		return fmt.Errorf("the module is not valid WebAssembly: %.500q; build it again", err.Error())
	}
	return nil
}

// validated ends CompileModule early. wazero has no call that only validates, but it asks
// for listeners after validating and before translating, which costs far more.
type validated struct{}

func (validated) NewFunctionListener(api.FunctionDefinition) experimental.FunctionListener {
	panic(validated{})
}
