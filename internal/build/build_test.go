package build_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/shamal-stream/shamal/internal/build"
	"github.com/shamal-stream/shamal/internal/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type project struct {
	*testing.T
	dir string
}

// newProject makes a topology with a bolt for each "name: {module: ..., build: ..." line. The first is on line 5.
func newProject(t *testing.T, bolts ...string) project {
	p := project{t, t.TempDir()}
	text := "name: test\nspouts:\n  in: {uses: generate}\nbolts:\n"
	for _, bolt := range bolts {
		text += "  " + bolt + ", inputs: [{from: in}]}\n"
	}
	p.write("topology.yaml", text)
	return p
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

func (p project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p project) write(name, text string) {
	p.Helper()
	p.must(os.MkdirAll(filepath.Dir(p.path(name)), 0o777))
	p.must(os.WriteFile(p.path(name), []byte(text), 0o666))
}

func (p project) read(name string) string {
	p.Helper()
	text, err := os.ReadFile(p.path(name))
	p.must(err)
	return string(text)
}

// run returns what was built, in order of name.
func (p project) run(ctx context.Context, force bool) (built []string, err error) {
	t, err := topology.Load(p.path("topology.yaml"), nil)
	if err != nil {
		return nil, err
	}
	var progress bytes.Buffer
	err = build.Run(ctx, t, build.Options{Force: force, Progress: &progress})
	for line := range strings.Lines(progress.String()) {
		if names, ok := strings.CutPrefix(line, "Building "); ok {
			built = append(built, strings.TrimSpace(names))
		}
	}
	slices.Sort(built)
	return built, err
}

func (p project) builds(want ...string) {
	p.Helper()
	if built, err := p.run(p.Context(), false); err != nil || !slices.Equal(built, want) {
		p.Fatalf("built %q with error %v, want %q", built, err, want)
	}
}

func (p project) fails(parts ...string) {
	p.Helper()
	_, err := p.run(p.Context(), false)
	var located *topology.Error
	if !errors.As(err, &located) {
		p.Fatalf("got %v, want an error with a place", err)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			p.Errorf("error lacks %q:\n%v", part, err)
		}
	}
	if left, _ := filepath.Glob(p.path(".shamal-*")); len(left) > 0 {
		p.Errorf("left behind: %v", left)
	}
}

const plainProgram = "package main\n\nfunc main() {}\n"

func newGoProject(t *testing.T, source string) project {
	p := newProject(t, "a: {module: out/a.wasm, build: {lang: go, dir: a}")
	p.write("go.mod", "module example.test/p\n\ngo 1.24\n")
	p.write("a/main.go", source)
	return p
}

func TestGoRebuildsOnlyWhenSourcesOrImportsChange(t *testing.T) {
	p := newGoProject(t, "package main\n\nimport \"example.test/p/lib\"\n\nfunc main() { println(lib.Text) }\n")
	p.write("lib/lib.go", "package lib\n\nconst Text = \"first-text\"\n")
	p.builds("a")
	if module := p.read("out/a.wasm"); !strings.Contains(module, "\x06_start") {
		t.Error("a program without the SDK is not a command")
	}
	before, err := os.Stat(p.path("out/a.wasm"))
	p.must(err)

	p.write("a/main_test.go", "package main\n")
	p.write("a/notes.txt", "no source")
	p.builds()
	if after, _ := os.Stat(p.path("out/a.wasm")); !os.SameFile(before, after) || !before.ModTime().Equal(after.ModTime()) {
		t.Error("an up-to-date module was touched")
	}

	p.write("lib/lib.go", "package lib\n\nconst Text = \"other-text\"\n")
	p.builds("a")
	if !strings.Contains(p.read("out/a.wasm"), "other-text") {
		t.Error("the module lacks the change to an imported package")
	}
}

func TestGoWithACopiedSDKIsAReactorWithFunctionNames(t *testing.T) {
	const sdk = "github.com/shamal-stream/shamal/guest-sdk/go"
	source, err := os.ReadFile("../../examples/wordcount/split/main.go")
	p := newGoProject(t, string(source))
	p.must(err)
	p.must(os.CopyFS(p.path("sdk"), os.DirFS("../../guest-sdk/go")))
	p.write("sdk/go.mod", "module "+sdk+"\n\ngo 1.24\n")
	p.write("go.mod", fmt.Sprintf("module example.test/p\n\ngo 1.24\n\nrequire %s v0.0.0\n\nreplace %[1]s => ./sdk\n", sdk))
	p.builds("a")
	module := p.read("out/a.wasm")
	for part, want := range map[string]bool{
		"\x0b_initialize": true, "\x0eshamal_call_v1": true, "\x06_start": false, "runtime.mallocgc": true, "\x04name": true, p.dir: false,
	} {
		if strings.Contains(module, part) != want {
			t.Errorf("module holds %q: %t, want %t", part, !want, want)
		}
	}
}

func TestCompilerErrorsAreShownAndTheOldModuleStays(t *testing.T) {
	p := newGoProject(t, "package main\n\nfunc main() { missing() }\n")
	p.write("out/a.wasm", "old")
	p.fails("topology.yaml:5", `"a"`, "\n./main.go:3:15: undefined: missing")
	if p.read("out/a.wasm") != "old" {
		t.Error("a failed build changed the module")
	}
}

func TestGoMistakesNameTheirRemedy(t *testing.T) {
	newGoProject(t, "package lib\n").fails("must be package main")

	p := newGoProject(t, plainProgram)
	p.must(os.RemoveAll(p.path("a")))
	p.fails("topology.yaml:5", p.path("a"))

	p = newGoProject(t, plainProgram)
	t.Setenv("PATH", t.TempDir())
	p.fails("go is not on PATH", "https://go.dev/dl")
}

func TestCommandRebuildsWhenItsDirectoryOrModuleChanges(t *testing.T) {
	p := newProject(t, `a: {module: a.wasm, build: {command: 'cat *.src > "$SHAMAL_OUTPUT"; echo >> by-product', dir: src}`)
	p.write("src/1.src", "one")
	p.builds("a")
	p.builds()
	for _, step := range []struct {
		change func()
		want   string
	}{
		{func() { p.write("src/1.src", "first") }, "first"},
		{func() { p.write("src/2.src", "+2") }, "first+2"},
		{func() { p.must(os.Remove(p.path("src/1.src"))) }, "+2"},
		{func() { p.write("a.wasm", "damaged") }, "+2"},
		{func() { p.must(os.Remove(p.path("a.wasm"))) }, "+2"},
	} {
		step.change()
		p.builds("a")
		if got := p.read("a.wasm"); got != step.want {
			t.Fatalf("module is %q, want %q", got, step.want)
		}
		p.builds()
	}
	if built, err := p.run(t.Context(), true); err != nil || len(built) != 1 {
		t.Errorf("forced: built %q, error %v", built, err)
	}
}

func TestCommandsInOneDirectoryTakeTurnsAndSettle(t *testing.T) {
	const bolt = `%s: {module: %[1]s.wasm, build: {command: 'mkdir lock && echo >> log && echo x > %[1]s.wasm && rmdir lock', dir: .}`
	p := newProject(t, fmt.Sprintf(bolt, "a"), fmt.Sprintf(bolt, "b"))
	p.builds("a", "b")
	p.builds()
	p.must(os.Remove(p.path("a.wasm")))
	p.builds("a")
	p.builds()
}

func TestASharedModuleIsBuiltOnce(t *testing.T) {
	const rest = `: {module: m.wasm, build: {command: 'echo x >> m.wasm', dir: .}`
	p := newProject(t, "a"+rest, "b"+rest)
	p.builds("a, b")
	if got := p.read("m.wasm"); got != "x\n" {
		t.Errorf("module is %q", got)
	}
	newProject(t, "a"+rest, `b: {module: m.wasm, build: {command: other}`).fails("topology.yaml:6", "different ways")
}

func TestEveryFailureIsReportedAndTheRestAreBuilt(t *testing.T) {
	p := newProject(t,
		`a: {module: a.wasm, build: {command: 'yes | head -n 200000; echo half > "$SHAMAL_OUTPUT"; echo broken >&2; exit 3'}`,
		`b: {module: b.wasm, build: {command: 'echo b > b.wasm'}`,
		`c: {module: c.wasm, build: {command: 'true'}`)
	p.fails("topology.yaml:5", "exit status 3", "bytes are left out", "y\nbroken", "topology.yaml:7", "made no module")
	if _, err := os.Stat(p.path("a.wasm")); err == nil || p.read("b.wasm") != "b\n" {
		t.Error("want b's module and not a's")
	}
}

func TestBuildsRunSideBySide(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	// Neither end of a pipe opens until the other does.
	p := newProject(t,
		`a: {module: a.wasm, build: {command: 'echo met | tee ../pipe > ../a.wasm', dir: a}`,
		`b: {module: b.wasm, build: {command: 'cat ../pipe > ../b.wasm', dir: b}`)
	p.write("a/source", "")
	p.write("b/source", "")
	p.must(syscall.Mkfifo(p.path("pipe"), 0o600))
	p.builds("a", "b")
}

func TestCancellingEndsWhatTheCommandStarted(t *testing.T) {
	p := newProject(t, `a: {module: a.wasm, build: {command: 'sleep 600 > pipe & wait', dir: .}`)
	p.must(syscall.Mkfifo(p.path("pipe"), 0o600))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error)
	go func() {
		_, err := p.run(ctx, false)
		result <- err
	}()
	pipe, err := os.Open(p.path("pipe"))
	p.must(err)
	defer pipe.Close()
	cancel()
	_, err = io.ReadAll(pipe) // Ends when sleep does.
	p.must(err)
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want cancellation", err)
	}
}
