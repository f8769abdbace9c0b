package rewrite

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"testing"
)

// FuzzGuard checks that no input panics, and that a valid module stays valid.
func FuzzGuard(f *testing.F) {
	f.Add([]byte(header))
	f.Add(functions(1, body(1<<23)))
	f.Add(goProgram(goLoop))
	f.Add(readFile(f, "testdata", "unruly.wasm"))
	f.Add(readFile(f, "testdata", "bytes.wasm"))
	spec := filepath.Join(specDirectory(f), "v2", "testdata")
	for _, name := range []string{"loop", "if", "fac", "elem", "bulk", "ref_func", "table_grow", "simd_lane", "unreached-valid"} {
		f.Add(readFile(f, spec, name+".0.wasm"))
	}
	f.Fuzz(func(t *testing.T, module []byte) {
		_, inspectErr := Inspect(module)
		out, err := Guard(module)
		if (err == nil) != (inspectErr == nil) {
			t.Fatalf("Inspect gave %v, and Guard gave %v", inspectErr, err)
		}
		if err == nil && Validate(t.Context(), module) == nil {
			must(t, Validate(t.Context(), out))
		}
	})
}

// A cache entry made by one Guard must not be served for another.
func TestVersionChangesWithTheOutput(t *testing.T) {
	digest := sha256.New()
	for _, name := range []string{"unruly.wasm", "bytes.wasm"} {
		digest.Write(guarded(t, readFile(t, "testdata", name)))
	}
	digest.Write(guarded(t, goProgram(goLoop)))
	const want = "5:23ad253b5fb5efff"
	if got := fmt.Sprintf("%s:%.8x", Version, digest.Sum(nil)); got != want {
		t.Errorf("got %s, want %s: if Guard's output has changed, raise Version and record the new digest", got, want)
	}
}
