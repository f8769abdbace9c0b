package vet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/topology"
)

const (
	guests = "../../wasmhost/testdata/"
	key    = "split@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
)

func TestMain(m *testing.M) {
	var err error
	switch os.Args[len(os.Args)-1] {
	case "as-child":
		err = Main()
	case "crash":
		err = fmt.Errorf("crashed with the environment %v", os.Environ())
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func succeeds(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, parts ...string) {
	t.Helper()
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok {
		t.Fatalf("got %v, want a refusal", err)
	}
	for _, part := range parts {
		if !strings.Contains(refusal.Message, part) {
			t.Errorf("%q lacks %q", refusal.Message, part)
		}
	}
}

func read(t testing.TB, path string) []byte {
	wasm, err := os.ReadFile(path)
	succeeds(t, err)
	return wasm
}

func newVetter(t testing.TB, limits Limits) *Vetter {
	return New([]string{"as-child"}, control.Settings{CacheDir: t.TempDir()}, limits)
}

// twoBolts has bolts "a" and "b", at lines 5 and 6, that run one module.
func twoBolts(t testing.TB, stream string) *topology.Topology {
	path := filepath.Join(t.TempDir(), "topology.yaml")
	succeeds(t, os.WriteFile(path, []byte(`name: words
spouts:
  in: {uses: generate}
bolts:
  a: {module: m, args: [bolt], limits: {timeout: 10m, memory: 1GiB}, inputs: [{from: in}]}
  b: {module: m, args: [bolt], inputs: [{from: a, stream: `+stream+`}]}
`), 0o600))
	loaded, err := topology.Load(path, nil)
	succeeds(t, err)
	loaded.Components[1].Module, loaded.Components[2].Module = key, key
	return loaded
}

func TestAModuleIsOutlinedAndLeftInItsTenantsCache(t *testing.T) {
	v := newVetter(t, Limits{})
	outline, err := v.Module(t.Context(), "acme", read(t, guests+"puppet.wasm"))
	if err != nil || outline.ABI != 1 || outline.InitialMemory != 2<<20 || len(outline.Imports["shamal"]) != 2 {
		t.Errorf("got %+v, %v", outline, err)
	}
	cache := v.Settings("acme").CacheDir
	if entries, _ := os.ReadDir(cache); len(entries) == 0 || cache != filepath.Join(v.settings.CacheDir, "acme") {
		t.Errorf("%s holds %v", cache, entries)
	}
}

func TestNoTenantReachesAnothersCache(t *testing.T) {
	v, seen := newVetter(t, Limits{}), map[string]bool{}
	for _, tenant := range []string{"a", "A", "%41", "", ".", "..", "../a", "b/../a", "a/"} {
		dir := v.Settings(tenant).CacheDir
		if filepath.Dir(dir) != v.settings.CacheDir || seen[strings.ToLower(dir)] {
			t.Errorf("%q has %s", tenant, dir)
		}
		seen[strings.ToLower(dir)] = true
	}
	if dir := New(nil, control.Settings{}, Limits{}).Settings("a").CacheDir; dir != "" {
		t.Errorf("with no cache, got %s", dir)
	}
}

func TestABadModuleIsRefused(t *testing.T) {
	v, puppet := newVetter(t, Limits{}), read(t, guests+"puppet.wasm")
	for _, wasm := range [][]byte{nil, []byte("text"), puppet[:len(puppet)/2], read(t, guests+"refused/foreign-imports.wasm")} {
		_, err := v.Module(t.Context(), "acme", wasm)
		refused(t, err)
	}
	v.settings.MaxModuleSize = 100
	_, err := v.Module(t.Context(), "acme", puppet)
	refused(t, err, "the limit is 100 B")
}

func TestATopologyIsCheckedAgainstItsModules(t *testing.T) {
	v, puppet := newVetter(t, Limits{}), read(t, guests+"puppet.wasm")
	checked, err := v.Topology(t.Context(), "acme", nil, twoBolts(t, "default"), map[string][]byte{key: puppet, "unused": nil})
	succeeds(t, err)
	if m := checked.Modules; len(m) != 1 || &m[0].Wasm[0] != &puppet[0] || !slices.Equal(m[0].Components, []string{"a", "b"}) {
		t.Errorf("got modules %v", m)
	}
	if d := checked.Descriptions; len(d) != 3 || d["a"].Streams[0].Name != "default" {
		t.Errorf("got descriptions %v", d)
	}

	_, err = v.Topology(t.Context(), "acme", nil, twoBolts(t, "other"), map[string][]byte{key: puppet})
	refused(t, err, "topology.yaml:6: ", `"other"`)
	_, err = v.Topology(t.Context(), "acme", nil, twoBolts(t, "default"), nil)
	refused(t, err, `topology.yaml:5: bolt "a": split@sha256:0123456789ab: there is no such module`)
	_, err = v.Topology(t.Context(), "acme", nil, twoBolts(t, "default"), map[string][]byte{key: read(t, guests+"refused/silent.wasm")})
	refused(t, err, `topology.yaml:5: bolt "a": split@`, `topology.yaml:6: bolt "b": split@`)
}

func TestPassingALimitIsRefused(t *testing.T) {
	_, err := newVetter(t, Limits{Time: 300 * time.Millisecond}).Topology(t.Context(), "acme", nil, twoBolts(t, "default"),
		map[string][]byte{key: spin})
	refused(t, err, "limit of 300ms", "--check-timeout")

	v := newVetter(t, Limits{Memory: 200 << 20})
	_, err = v.Topology(t.Context(), "acme", nil, twoBolts(t, "default"), map[string][]byte{key: fill})
	refused(t, err, "limit of 200 MiB", "--check-memory")
	_, err = v.Module(t.Context(), "acme", read(t, guests+"puppet.wasm"))
	succeeds(t, err)
}

func TestOurOwnFaultsAreNotRefusals(t *testing.T) {
	t.Setenv("SHAMAL_TOKEN", "hush")
	for want, v := range map[string]*Vetter{
		`exit status 1; it said "crashed with the environment []"`: New([]string{"crash"}, control.Settings{}, Limits{}),
		"cannot be negative": New([]string{"as-child"}, control.Settings{LogLineSize: -1}, Limits{}),
	} {
		_, err := v.Module(t.Context(), "acme", make([]byte, 1<<20))
		if _, isRefusal := errors.AsType[*Refusal](err); err == nil || isRefusal || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestACallersDeadlineIsNotARefusal(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := newVetter(t, Limits{}).Topology(ctx, "acme", nil, twoBolts(t, "default"), map[string][]byte{key: spin})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkCachedGoModule(b *testing.B) {
	path := filepath.Join(b.TempDir(), "guest.wasm")
	build := exec.Command("go", "build", "-buildvcs=false", "-buildmode=c-shared", "-o", path, guests+"reactor")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	succeeds(b, build.Run())
	v, wasm, words := newVetter(b, Limits{}), read(b, path), twoBolts(b, "default")
	_, err := v.Module(b.Context(), "acme", wasm)
	succeeds(b, err)
	b.Run("module", func(b *testing.B) {
		for b.Loop() {
			_, err := v.Module(b.Context(), "acme", wasm)
			succeeds(b, err)
		}
	})
	b.Run("topology", func(b *testing.B) {
		for b.Loop() {
			_, err := v.Topology(b.Context(), "acme", nil, words, map[string][]byte{key: wasm})
			succeeds(b, err)
		}
	})
}
