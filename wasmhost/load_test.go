package wasmhost_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/wasmhost"
)

func newHost(t *testing.T, config wasmhost.Config) *wasmhost.Host {
	host := must(wasmhost.NewHost(config))(t)
	t.Cleanup(func() { succeeds(t, host.Close()) })
	return host
}

func TestEveryMissingOrMistypedImportIsNamedAtOnce(t *testing.T) {
	_, err := shared.Load(t.Context(), wasmOf(t, "refused/foreign-imports"))
	isBadModule(t, err, `"env.open_socket", (i32) -> (i32)`, `"shamal.teleport"`, `"env.counter", a global`,
		`"shamal.log" as (i32, i32) -> (), but it is (i32, i32, i32) -> ()`, "build for wasip1")
	if strings.Contains(err.Error(), "sched_yield") {
		t.Errorf("an import that is offered is named:\n%v", err)
	}
}

func TestAModuleThatCannotRunIsRefusedWithARemedy(t *testing.T) {
	for name, c := range map[string]struct {
		wasm []byte
		want []string
	}{
		"no entry":           {wasmOf(t, "refused/no-entry"), []string{"neither shamal_call_v1 nor _start", "SDK"}},
		"future ABI":         {wasmOf(t, "refused/future-abi"), []string{"shamal_call_v2", "upgrade shamal"}},
		"mistyped entry":     {wasmOf(t, "refused/wrong-entry"), []string{"must be (i32, i32) -> (i32)", "does not export its memory"}},
		"built as a command": {must(buildGo("reactor"))(t), []string{"built as a command", "-buildmode=c-shared"}},
		"cut short":          {wasmOf(t, "puppet")[:100], nil},
		"too large":          {make([]byte, 65<<20), []string{"65 MiB", "the limit is 64 MiB"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := newHost(t, wasmhost.Config{CacheDir: t.TempDir()}).Load(t.Context(), c.wasm)
			isBadModule(t, err, c.want...)
		})
	}
}

func TestDefineRefusesWhatCouldNeverOpen(t *testing.T) {
	_, err := fixture(t, "puppet").Define(t.Context(), wasmhost.Options{Memory: 1 << 20})
	isBadModule(t, err, "starts with 2.0 MiB", "limits.memory is 1.0 MiB")
	_, err = fixture(t, "refused/silent").Define(t.Context(), wasmhost.Options{})
	isBadModule(t, err, "no description")
	_, err = fixture(t, "misbehaving/spin").Define(t.Context(), wasmhost.Options{
		Kind: component.KindBolt, Args: []string{"\x00"}, Env: map[string]string{"A=B": ""},
		Mounts: map[string]string{"/gone": filepath.Join(t.TempDir(), "gone"), "/file": "host.go"},
	})
	fails(t, err, "argument 1", `"A=B"`, `"/gone"`, `"host.go" is not a directory`)
}

func TestManyLoadsOfTheSameBytesGiveOneModule(t *testing.T) {
	host, wasm := newHost(t, wasmhost.Config{}), wasmOf(t, "puppet")
	var modules [8]*wasmhost.Module
	var loads sync.WaitGroup
	for i := range modules {
		loads.Go(func() { modules[i], _ = host.Load(t.Context(), wasm) })
	}
	loads.Wait()
	for _, m := range modules {
		if m == nil || m != modules[0] {
			t.Fatalf("got %v", modules)
		}
	}
	equal(t, modules[0].Digest(), fmt.Sprintf("sha256:%x", sha256.Sum256(wasm)))
}

func works(t *testing.T, bolt component.Bolt) {
	t.Helper()
	out := new(discard)
	succeeds(t, bolt.Execute(echoes(3), out))
	equal(t, out.acks, 3)
}

func TestClosingOneUserOfIdenticalBytesLeavesTheOthers(t *testing.T) {
	config, wasm, e := wasmhost.Config{CacheDir: t.TempDir()}, wasmOf(t, "puppet"), newEngine()
	first, second := newHost(t, config), newHost(t, config)
	doomed, spared := must(first.Load(t.Context(), wasm))(t), must(second.Load(t.Context(), wasm))(t)
	definition := define(t, doomed, component.KindBolt, wasmhost.Options{})
	closed, sibling, stranger := e.bolt(t, doomed, wasmhost.Options{}), e.bolt(t, doomed, wasmhost.Options{}), e.bolt(t, spared, wasmhost.Options{})

	succeeds(t, closed.Close())
	succeeds(t, first.Close())
	works(t, sibling)
	_, err := definition.OpenBolt(t.Context(), e.task)
	fails(t, err, "host is closed")

	succeeds(t, sibling.Close())
	works(t, stranger)
	works(t, e.bolt(t, spared, wasmhost.Options{}))
}

func TestACacheDirectoryThatCannotBeWrittenDoesNotStopARun(t *testing.T) {
	// Below a file, since permissions would not stop root.
	file := filepath.Join(t.TempDir(), "file")
	succeeds(t, os.WriteFile(file, nil, 0o600))
	m := must(newHost(t, wasmhost.Config{CacheDir: filepath.Join(file, "cache")}).Load(t.Context(), wasmOf(t, "puppet")))(t)
	works(t, newEngine().bolt(t, m, wasmhost.Options{}))
}

// BenchmarkLoad loads a Go guest into an empty cache, then from it.
func BenchmarkLoad(b *testing.B) {
	wasm := must(buildGo("command"))(b)
	var took [2]time.Duration
	for b.Loop() {
		config := wasmhost.Config{CacheDir: b.TempDir()}
		for i := range took {
			host, began := must(wasmhost.NewHost(config))(b), time.Now()
			must(host.Load(b.Context(), wasm))(b)
			took[i] += time.Since(began)
			succeeds(b, host.Close())
		}
	}
	b.ReportMetric(float64(took[0].Milliseconds())/float64(b.N), "cold-ms")
	b.ReportMetric(float64(took[1].Milliseconds())/float64(b.N), "warm-ms")
}
