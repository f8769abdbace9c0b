package rewrite

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
)

// specCommand is a step of a spec test script, as wast2json writes it.
type specCommand struct {
	Type, Name, As, Filename string
	Line                     int
	Action                   struct {
		Type, Module, Field string
		Args                []specValue
	}
	Expected []struct{ Type string }
}

type specValue struct {
	Type  string
	Lane  string `json:"lane_type"`
	Value any
}

func specDirectory(tb testing.TB) string {
	out, err := exec.CommandContext(tb.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/tetratelabs/wazero").Output()
	must(tb, err)
	return filepath.Join(strings.TrimSpace(string(out)), "internal", "integration_test", "spectest")
}

// specRun plays a script in one runtime, and describes the outcome of each command.
type specRun struct {
	*host
	t         *testing.T
	directory string
	prepare   func(context.Context, []byte) ([]byte, error)
	named     map[string]api.Module // "" is the latest
}

const (
	refused   = "refused"
	exhausted = "stack overflow"
)

func (s *specRun) play(c, next *specCommand) string {
	if c.Filename == "" {
		return s.act(c)
	}
	ctx := s.t.Context()
	module, err := s.prepare(ctx, readFile(s.t, s.directory, c.Filename))
	if err != nil {
		return refused
	}
	compiled, err := s.CompileModule(ctx, module)
	if err != nil {
		return refused
	}
	// wazero names an instance when it makes it, so look ahead for its registration.
	instance, err := s.InstantiateModule(ctx, compiled, wazero.NewModuleConfig().WithName(next.As).WithStartFunctions())
	if err != nil {
		return "not instantiated"
	}
	if c.Type == "module" {
		s.named[""], s.named[c.Name] = instance, instance
	}
	return "instantiated"
}

func (s *specRun) act(c *specCommand) string {
	instance := s.named[c.Action.Module]
	if instance == nil {
		return "no instance"
	}
	if c.Action.Type == "get" {
		return fmt.Sprint("returned ", instance.ExportedGlobal(c.Action.Field).Get())
	}
	var args []uint64
	for _, v := range c.Action.Args {
		args = append(args, v.words(s.t)...)
	}
	results, err := instance.ExportedFunction(c.Action.Field).Call(s.t.Context(), args...)
	if errors.Is(err, exceededError(LimitCallStack)) {
		return exhausted
	} else if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return strings.TrimPrefix(cause, "wasm error: ")
	}
	at := 0
	for _, e := range c.Expected {
		switch e.Type {
		case "i32", "f32":
			results[at] = uint64(uint32(results[at]))
		case "funcref": // an address
			results[at] = min(results[at], 1)
		case "v128":
			at++
		}
		at++
	}
	return fmt.Sprint("returned ", results)
}

func (v specValue) words(t *testing.T) []uint64 {
	number := func(text any) uint64 {
		n, err := strconv.ParseUint(text.(string), 10, 64)
		must(t, err)
		return n
	}
	switch {
	case v.Type == "v128":
		words, lanes := make([]uint64, 2), v.Value.([]any)
		for i, lane := range lanes {
			bit := i * 128 / len(lanes)
			words[bit/64] |= number(lane) << (bit % 64)
		}
		return words
	case v.Value == "null":
		return []uint64{0}
	case v.Type == "externref":
		return []uint64{number(v.Value) + 1}
	}
	return []uint64{number(v.Value)}
}

// compareScript plays a script as it is and through prepare, and returns how many commands
// it compared and how they differed.
func compareScript(t *testing.T, root, script string, config wazero.RuntimeConfig, prepare func(context.Context, []byte) ([]byte, error)) (compared int, differences []string) {
	var file struct{ Commands []specCommand }
	must(t, json.Unmarshal(readFile(t, script), &file))
	var runs [2]specRun
	for i := range runs {
		h := newHost(t, config)
		defer h.Close(t.Context())
		h.fuel = scantFuel
		_, err := h.InstantiateWithConfig(t.Context(), readFile(t, root, "testdata", "spectest.wasm"), wazero.NewModuleConfig().WithName("spectest"))
		must(t, err)
		runs[i] = specRun{h, t, filepath.Dir(script), prepare, map[string]api.Module{}}
	}
	runs[0].prepare = func(_ context.Context, module []byte) ([]byte, error) { return module, nil }

	commands := slices.Concat(file.Commands, []specCommand{{}})
	for i := range file.Commands {
		c := &commands[i]
		if c.Type == "register" || strings.HasSuffix(c.Filename, ".wat") {
			continue
		}
		want, got := runs[0].play(c, &commands[i+1]), runs[1].play(c, &commands[i+1])
		if c.Type == "assert_return" && !strings.HasPrefix(want, "returned") || c.Type == "module" && want != "instantiated" {
			t.Errorf("%s, line %d: without the guard: %s", script, c.Line, want)
		}
		if compared++; got != want {
			differences = append(differences, fmt.Sprintf("%s, line %d: %s: got %s, want %s", script, c.Line, c.Type, got, want))
		}
	}
	return compared, differences
}

func loadWithNoFuel(ctx context.Context, module []byte) ([]byte, error) { return load(ctx, module, 0) }

func TestSpecTestsGiveTheSameResultsGuarded(t *testing.T) {
	root := specDirectory(t)
	v1, v2 := api.CoreFeaturesV1, api.CoreFeaturesV2
	const control = `^(block|br|bulk|call|elem|fac|forward|func|if|labels|linking|loop|memory_(copy|fill|init)|global|local_|left|nop|traps|ref_|return|select|stack|start|switch|table(_[fgs].*)?\.|unreach|unwind)`
	for _, suite := range []struct {
		name, version, scripts string
		config                 wazero.RuntimeConfig
		atLeast                int
	}{
		{"v1 interpreted", "v1", "", wazero.NewRuntimeConfigInterpreter().WithCoreFeatures(v1), 18_000},
		{"v2 interpreted", "v2", "", wazero.NewRuntimeConfigInterpreter().WithCoreFeatures(v2), 50_000},
		{"v2 control flow compiled", "v2", control, wazero.NewRuntimeConfigCompiler().WithCoreFeatures(v2), 7500},
	} {
		t.Run(suite.name, func(t *testing.T) {
			t.Parallel()
			scripts, err := filepath.Glob(filepath.Join(root, suite.version, "testdata", "*.json"))
			must(t, err)
			total, wanted := 0, regexp.MustCompile(suite.scripts)
			for _, script := range scripts {
				if !wanted.MatchString(filepath.Base(script)) {
					continue
				}
				compared, differences := compareScript(t, root, script, suite.config, loadWithNoFuel)
				total += compared
				for _, d := range differences[:min(len(differences), 5)] {
					t.Error(d)
				}
			}
			t.Logf("compared %d assertions", total)
			if total < suite.atLeast {
				t.Errorf("compared %d assertions, want at least %d", total, suite.atLeast)
			}
		})
	}
}

func TestSpecComparisonNoticesAWrongRewrite(t *testing.T) {
	root := specDirectory(t)
	// The result is still valid, and only computes something else.
	addForSubtract := func(ctx context.Context, module []byte) ([]byte, error) {
		out, err := loadWithNoFuel(ctx, module)
		if err != nil {
			return nil, err
		}
		operands := string([]byte{opLocalGet, 0, opLocalGet, 1})
		return []byte(strings.ReplaceAll(string(out), operands+"\x6b", operands+"\x6a")), nil
	}
	script := filepath.Join(root, "v2", "testdata", "i32.json")
	_, differences := compareScript(t, root, script, wazero.NewRuntimeConfigInterpreter(), addForSubtract)
	if len(differences) == 0 || !strings.Contains(differences[0], "got returned [2], want returned [0]") {
		t.Errorf("differences = %q, want 1 - 1 to give 2", differences)
	}
}
