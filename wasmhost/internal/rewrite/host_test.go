package rewrite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

var errStopped = errors.New("stopped by the host")

type exceededError uint32

func (e exceededError) Error() string { return fmt.Sprintf("exceeded limit %d", uint32(e)) }

// host is a runtime that serves the guard's imports.
type host struct {
	wazero.Runtime
	yields    int
	stopAfter int // yields; 0 for never
	fuel      func(yields int) int
}

func newHost(tb testing.TB, config wazero.RuntimeConfig) *host {
	h := &host{Runtime: wazero.NewRuntimeWithConfig(tb.Context(), config), fuel: func(int) int { return Fuel }}
	tb.Cleanup(func() { h.Close(context.Background()) })
	i32 := []api.ValueType{api.ValueTypeI32}
	yield := func(_ context.Context, stack []uint64) {
		if h.yields++; h.yields == h.stopAfter {
			panic(errStopped)
		}
		stack[0] = uint64(h.fuel(h.yields))
	}
	exceeded := func(_ context.Context, stack []uint64) { panic(exceededError(stack[0])) }
	_, err := h.NewHostModuleBuilder(ImportModule).
		NewFunctionBuilder().WithGoFunction(api.GoFunc(yield), nil, i32).Export(ImportYield).
		NewFunctionBuilder().WithGoFunction(api.GoFunc(exceeded), i32, nil).Export(ImportExceeded).
		Instantiate(tb.Context())
	must(tb, err)
	return h
}

// scantFuel sends a guest through the refuelling path at most of its checks.
func scantFuel(yields int) int { return yields % 7 * 40 }

func (h *host) start(tb testing.TB, module []byte) api.Module {
	tb.Helper()
	if h.Module(wasi_snapshot_preview1.ModuleName) == nil {
		wasi_snapshot_preview1.MustInstantiate(tb.Context(), h)
	}
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions("_initialize")
	instance, err := h.InstantiateWithConfig(tb.Context(), module, config)
	must(tb, err)
	return instance
}

func call(tb testing.TB, instance api.Module, name string, args ...uint64) uint32 {
	tb.Helper()
	results, err := instance.ExportedFunction(name).Call(tb.Context(), args...)
	must(tb, err)
	if len(results) == 0 {
		return 0
	}
	return uint32(results[0])
}

// load takes a module through all three steps.
func load(ctx context.Context, module []byte, initialFuel int) ([]byte, error) {
	m, err := parse(module)
	if err != nil {
		return nil, err
	}
	if err := Validate(ctx, module); err != nil {
		return nil, err
	}
	return newGuard(m.reshaped(), initialFuel).encode(), nil
}

func guarded(tb testing.TB, module []byte) []byte {
	tb.Helper()
	must(tb, Validate(tb.Context(), module))
	out, err := Guard(module)
	must(tb, err)
	return out
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func readFile(tb testing.TB, path ...string) []byte {
	tb.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(tb, err)
	return content
}

func buildGoGuest(tb testing.TB) []byte {
	out := filepath.Join(tb.TempDir(), "work.wasm")
	build := exec.CommandContext(tb.Context(), "go", "build", "-buildvcs=false", "-buildmode=c-shared", "-o", out, "./testdata/work")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		tb.Fatalf("%v: %s", err, output)
	}
	return readFile(tb, out)
}
