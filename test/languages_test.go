//go:build toolchains

package test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/topology"
)

func inEachLanguage(t *testing.T, langs []string, test func(t *testing.T, lang string)) {
	t.Parallel()
	for _, lang := range langs {
		t.Run(lang, func(t *testing.T) {
			t.Parallel()
			test(t, lang)
		})
	}
}

func TestEveryOtherSDKConforms(t *testing.T) {
	others := slices.DeleteFunc(slices.Clone(topology.Languages()), func(lang string) bool { return lang == "go" })
	inEachLanguage(t, others, wantConformance)
}

func TestARunShowsAPanicsMessageAndFunction(t *testing.T) {
	inEachLanguage(t, topology.Languages(), func(t *testing.T, lang string) {
		j := newProject(t, fmt.Sprintf(`
name: panics
max_attempts: 1
spouts:
  orders: {uses: generate, config: {count: 1, fields: {op: panic, why: the kettle is dry}}}
bolts:
  basic: {module: %q, inputs: [{from: orders}]}
`, filepath.Join(conformanceGuests(t, lang), "basic.wasm"))).start()
		j.wantExit(3)
		j.wantLog(`(?s)the kettle is dry.*\bat \S*explode`)
		if strings.Contains(j.read("stderr"), `\n`) {
			j.fatalf("the stack has escaped line breaks")
		}
	})
}

// A guest's memory never shrinks, so one that stays within a tight limit has not
// grown. Ten million tuples would pass it by leaking 2 bytes each, or in most
// languages a quarter of one. The rich bolt and the spout, which are slower, get
// enough to pass it by leaking the smallest allocation.
func TestTenMillionTuplesLeaveMemoryFlat(t *testing.T) {
	const tuples, smallestAllocation = 10_000_000, 8
	inEachLanguage(t, topology.Languages(), func(t *testing.T, lang string) {
		limit := 2 << 20
		if lang == "go" {
			limit = 16 << 20 // Its collector first runs at a heap of 4 MiB.
		}
		dir, fewer := conformanceGuests(t, lang), limit/smallestAllocation
		p := newProject(t, fmt.Sprintf(`
name: flat
max_attempts: 1
spouts:
  values: {uses: generate, config: {count: %[1]d, fields: {op: rebuild, value: word}}}
  names: {uses: generate, config: {count: %[2]d, fields: {op: join, name: word}}}
  spout: {module: %[4]q, limits: {memory: %[3]dMiB}, config: {count: %[2]d}}
bolts:
  basic: {module: %[5]q, limits: {memory: %[3]dMiB}, inputs: [{from: values}]}
  rich: {module: %[6]q, limits: {memory: %[3]dMiB}, inputs: [{from: names}]}
`, tuples, fewer, limit>>20, filepath.Join(dir, "spout.wasm"), filepath.Join(dir, "basic.wasm"), filepath.Join(dir, "rich.wasm")))

		// JavaScript takes longer than a job's patience.
		j := p.start("--log-level", "warn")
		<-j.ended
		r := j.wantExit(0)
		for name, want := range map[string]int{"basic": tuples, "rich": fewer} {
			if got := r.Bolts[name]; got.Restarts != 0 || got.Failed != 0 || int(got.Acked) != want || int(got.Emitted) < want {
				j.fatalf("want %s to emit for and ack %d tuples in one instance, got %+v", name, want, got)
			}
		}
		if got := r.Spouts["spout"]; got.Restarts != 0 || int(got.Emitted) != fewer || r.Workers[0].Restarts != 0 {
			j.fatalf("want %d messages from one instance, got %+v on %+v", fewer, got, r.Workers)
		}
	})
}
