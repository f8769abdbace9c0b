package wasmhost

import (
	"context"
	"fmt"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"go.uber.org/zap/zapcore"

	"github.com/shamal-stream/shamal/wasmhost/internal/guestlog"
	"github.com/shamal-stream/shamal/wasmhost/internal/rewrite"
	"github.com/shamal-stream/shamal/wasmhost/internal/wasi"
)

const abiModule = "shamal"

// imports holds host functions by module, then by name.
type imports map[string]map[string]wasi.Function

// offeredImports is all that a module may import.
func offeredImports() (imports, error) {
	system, err := wasi.Functions()
	statePut := hostFunction(4, 0, (*instance).importStatePut)
	statePut.Params = append(statePut.Params, api.ValueTypeI64)
	return imports{
		wasi.ModuleName: system,
		abiModule: {
			"input":  hostFunction(2, 0, func(in *instance, s []uint64) { in.abi.input(in.span("input", s[0], s[1])) }),
			"output": hostFunction(2, 0, func(in *instance, s []uint64) { in.abi.output(in.span("output", s[0], s[1])) }),
			"log":    hostFunction(3, 0, (*instance).importLog),
			"abort":  hostFunction(2, 0, (*instance).importAbort),

			"http_send": hostFunction(2, 1, (*instance).importHTTPSend),
			"http_wait": hostFunction(1, 1, (*instance).importHTTPWait),
			"http_take": hostFunction(3, 0, (*instance).importHTTPTake),

			"state_get":  hostFunction(4, 1, (*instance).importStateGet),
			"state_put":  statePut,
			"state_next": hostFunction(3, 1, (*instance).importStateNext),
		},
	}, err
}

// link makes the imports, and those of the guard, available in a runtime.
func (offered imports) link(ctx context.Context, runtime wazero.Runtime) error {
	guard := imports{rewrite.ImportModule: {
		rewrite.ImportYield:    hostFunction(0, 1, (*instance).importYield),
		rewrite.ImportExceeded: hostFunction(1, 0, (*instance).importExceeded),
	}}
	for _, modules := range []imports{offered, guard} {
		for module, functions := range modules {
			builder := runtime.NewHostModuleBuilder(module)
			for name, f := range functions {
				builder.NewFunctionBuilder().WithGoModuleFunction(f.Call, f.Params, f.Results).Export(name)
			}
			if _, err := builder.Instantiate(ctx); err != nil {
				return fmt.Errorf("link %s: %w", module, err)
			}
		}
	}
	return nil
}

type instanceKey struct{}

// hostFunction makes a function whose parameters and results are all i32.
func hostFunction(params, results int, f func(in *instance, stack []uint64)) wasi.Function {
	i32s := []api.ValueType{api.ValueTypeI32, api.ValueTypeI32, api.ValueTypeI32, api.ValueTypeI32}
	return wasi.Function{Params: i32s[:params], Results: i32s[:results], Call: func(ctx context.Context, _ api.Module, stack []uint64) {
		f(ctx.Value(instanceKey{}).(*instance), stack)
	}}
}

// signature writes a function's type as rewrite.Import does.
func signature(f wasi.Function) string {
	list := func(types []api.ValueType) string {
		names := make([]string, len(types))
		for i, t := range types {
			names[i] = api.ValueTypeName(t)
		}
		return "(" + strings.Join(names, ", ") + ")"
	}
	return list(f.Params) + " -> " + list(f.Results)
}

// span returns the range that the guest passed to an import, in place.
func (in *instance) span(function string, ptr, size uint64) []byte {
	p, ok := in.memory.Range(uint32(ptr), uint64(uint32(size)))
	if !ok {
		stop(violation("it passed %s %d bytes at address %d, outside its memory of %d bytes",
			function, uint32(size), uint32(ptr), len(in.memory.Bytes())))
	}
	return p
}

var logLevels = [...]zapcore.Level{zapcore.DebugLevel, zapcore.InfoLevel, zapcore.WarnLevel, zapcore.ErrorLevel}

func (in *instance) importLog(stack []uint64) {
	in.Check()
	in.log.Line(logLevels[min(int(uint32(stack[0])), len(logLevels)-1)], in.span("log", stack[1], stack[2]))
}

func (in *instance) importAbort(stack []uint64) {
	panic(abort(guestlog.Printable(in.span("abort", stack[0], stack[1]), maxReasonSize)))
}

func (in *instance) importYield(stack []uint64) {
	in.Check()
	in.watch.start()
	in.role.yielded()
	stack[0] = rewrite.Fuel
}

func (in *instance) importExceeded(stack []uint64) {
	if uint32(stack[0]) == rewrite.LimitTable {
		stop(fmt.Errorf("the guest passed the table limit of %d entries", rewrite.MaxTableEntries))
	}
	stop(fmt.Errorf("the guest passed the call stack limit of %s; look for recursion with no end", byteSize(rewrite.MaxCallStackBytes)))
}
