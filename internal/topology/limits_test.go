package topology

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// repeat numbers each copy of format.
func repeat(n int, format string) string {
	var out strings.Builder
	for i := range n {
		out.WriteString(strings.ReplaceAll(format, "%d", fmt.Sprint(i)))
	}
	return out.String()
}

const configHead = "spouts:\n s:\n  module: m\n  config:\n"

func TestWhatIsPastALimitIsRefused(t *testing.T) {
	bomb, chain := "a0: &a0 [x, x]\n", "a0: &a0 []\n"
	for i := 1; i < 100; i++ {
		if i < 40 {
			bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
		}
		chain += fmt.Sprintf("a%d: &a%[1]d [*a%d]\n", i, i-1)
	}
	for text, want := range map[string]string{
		bomb:                                     "with its aliases expanded the file reaches",
		chain:                                    "nested 65 deep here, and the limit is 64",
		strings.Repeat("[", 50000):               "nested 65 deep",
		strings.Repeat("- ", 50000):              "nested 65 deep",
		strings.Repeat("? ", 50000):              "nested 65 deep",
		strings.Repeat("{a: ", 50000):            "nested 65 deep",
		"a: |\n" + strings.Repeat("  \n", 50000): ":1: 150001 characters of white space or < follow each other here, and the limit is 1024",
		`"` + strings.Repeat("\ta", 50000) + `"`: "has 50000 tabs, and the limit is 256",
		strings.Repeat("k", 600) + ": [1, 2, 3]": "have 600 bytes together, and the limit is 512",
	} {
		_, err := load(text)
		wantError(t, err, want)
	}
}

// shapes are files that grow with n in the ways that could cost more than n.
var shapes = map[string]func(n int) string{
	"wide map":     func(n int) string { return configHead + repeat(n, "   k%d: 1\n") },
	"empty values": func(n int) string { return configHead + repeat(n, "   k%d:\n") },
	"empty items":  func(n int) string { return configHead + "   l:\n" + repeat(n, "   -\n") },
	"flow keys":    func(n int) string { return configHead + "   m: {" + repeat(n, "k%d,") + "}" },
	"flow list":    func(n int) string { return configHead + "   l: [" + repeat(n, "%d,") + "]" },
	"anchors":      func(n int) string { return configHead + repeat(n/2, "   k%d: &a%d 1\n   j%d: *a%d\n") },
	"long text":    func(n int) string { return configHead + "   t: |\n" + repeat(n, "    line\n") },
	"comments":     func(n int) string { return configHead + repeat(n, "# note\n") },
	"many bolts": func(n int) string {
		return oneSpout + "bolts:\n" + repeat(n/20, " b%d: {module: m, inputs: [{from: s}]}\n")
	},
}

func TestMemoryIsLinearInTheFilesSize(t *testing.T) {
	allocated := func(text string) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		mustLoad(t, text)
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	for name, shape := range shapes {
		if small, large := allocated(shape(1000)), allocated(shape(8000)); large > 14*small {
			t.Errorf("%s: 8 times the input took %d times the memory", name, large/small)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	for name, shape := range shapes {
		for _, n := range []int{5000, 50000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				text := shape(n)
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					if _, err := load(text); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func drawValue(t *rapid.T, depth int) any {
	switch kind := rapid.IntRange(0, 4).Draw(t, "kind"); {
	case kind == 0:
		return nil
	case kind == 1 || depth == 0:
		return rapid.SampledFrom([]any{"a", "two\nlines\n", "x: y", "", true, 1.5, []any{}}).Draw(t, "scalar")
	case kind == 2:
		return []any{drawValue(t, depth-1), drawValue(t, depth-1)}
	}
	m := map[string]any{}
	for i := range rapid.SampledFrom([]int{1, 2, chunkKeys, chunkKeys + 1, 2*chunkKeys + 1}).Draw(t, "keys") {
		m[fmt.Sprint("k", i)] = drawValue(t, (depth-1)*rapid.SampledFrom([]int{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}).Draw(t, "nest"))
	}
	return m
}

func TestPreparingTokensChangesNoValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := map[string]any{"v": drawValue(t, 2), "z": drawValue(t, 1)}
		file := map[string]any{"spouts": map[string]any{"s": map[string]any{"module": "m", "config": want}}}
		text, err := yaml.MarshalWithOptions(file, yaml.IndentSequence(rapid.Bool().Draw(t, "indent")))
		if err != nil {
			t.Fatal(err)
		}
		top, err := load(strings.ReplaceAll(string(text), " null\n", "\n"))
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		var got map[string]any
		config, _ := tuple.AppendJSON(nil, top.Components[0].Config)
		if err := json.Unmarshal(config, &got); err != nil || !cmp.Equal(want, got) {
			t.Fatalf("%v\n%s", err, cmp.Diff(want, got))
		}
	})
}

func FuzzLoad(f *testing.F) {
	f.Add(wordCount, "bolts.split.config.a=[1, {b: c}]")
	f.Add(`{"spouts": {"s": {"module": "m", "config": {"a": [1e3, null]}}}}`, `spouts.s.env."a.b"=*`)
	f.Add(shapes["empty values"](chunkKeys+2), "workers=2")
	for _, bad := range badFiles {
		f.Add(bad.text, "ackers=0")
	}
	f.Fuzz(func(t *testing.T, text, argument string) {
		top, err := load(text, argument)
		if err != nil {
			if _, ok := errors.AsType[*Error](err); !ok || strings.ContainsAny(err.Error(), "\x1b\x00\r") {
				t.Fatalf("got %q", err)
			}
			return
		}
		seen := map[string]bool{}
		for _, c := range throughJSON(t, top).Components {
			if err := tuple.Check(c.Config); err != nil || seen[c.Name] || c.Tasks < c.Parallelism || c.Parallelism < 1 || (c.Uses == "") == (c.Module == "") {
				t.Fatalf("accepted %+v: %v", c, err)
			}
			for _, in := range c.Inputs {
				if !seen[in.From] {
					t.Fatalf("%s comes before its input %s", c.Name, in.From)
				}
			}
			seen[c.Name] = true
		}
	})
}
