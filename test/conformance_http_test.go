package test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/shamal-stream/shamal/internal/conformance"
	"github.com/shamal-stream/shamal/wasmhost"
)

// wantHTTPConformance reports whether the SDK has the http guest.
func wantHTTPConformance(t *testing.T, lang string) bool {
	wasm, err := os.ReadFile(filepath.Join(conformanceGuests(t, lang), "http.wasm"))
	if errors.Is(err, fs.ErrNotExist) {
		return false
	}
	p := &project{t, t.TempDir()}
	p.must(err)
	host, err := wasmhost.NewHost(wasmhost.Config{})
	p.must(err)
	defer host.Close()
	module, err := host.Load(t.Context(), wasm)
	p.must(err)
	p.must(conformance.Run(t.Context(), conformance.HTTP, module, nil, func(r conformance.Result) {
		if r.Fault != "" {
			t.Errorf("%s: %s", r.Check, r.Fault)
		}
	}))
	return true
}

func TestTheGoSDKConformsInHTTP(t *testing.T) {
	t.Parallel()
	if !wantHTTPConformance(t, "go") {
		t.Error("the http guest is absent")
	}
}
