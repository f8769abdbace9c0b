package test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// valueFlags gives the suite more values, where there is public data.
var valueFlags []string

// guestBuilds has a function for each language, which builds its guests once.
var guestBuilds sync.Map

// conformanceGuests returns the directory of an SDK's basic.wasm, rich.wasm, spout.wasm, http.wasm and state.wasm.
func conformanceGuests(t *testing.T, lang string) string {
	t.Helper()
	dir := filepath.Join(repoRoot, "guest-sdk", lang, "conformance")
	stored, _ := guestBuilds.LoadOrStore(lang, sync.OnceValues(func() ([]byte, error) {
		return exec.Command(shamalBinary, "build", filepath.Join(dir, "topology.yaml")).CombinedOutput()
	}))
	build, _ := stored.(func() ([]byte, error))
	if output, err := build(); err != nil {
		t.Fatalf("building %s: %v\n%s", dir, err, output)
	}
	return dir
}

func wantConformance(t *testing.T, lang string) {
	args := []string{shamalBinary, "conformance", "--basic", "basic.wasm", "--rich", "rich.wasm", "--spout", "spout.wasm", "--http", "http.wasm", "--state", "state.wasm"}
	dir := conformanceGuests(t, lang)
	output := succeed(t, dir, nil, append(args, valueFlags...)...)
	if !regexp.MustCompile(`^\d\d+ checks: \d\d+ passed, 0 failed\n$`).MatchString(output) {
		t.Errorf("want every check to pass, got:\n%s", output)
	}
}

func TestTheGoSDKConforms(t *testing.T) {
	t.Parallel()
	wantConformance(t, "go")
}

func TestAWrongGuestFailsTheSuite(t *testing.T) {
	t.Parallel()
	dir, p := conformanceGuests(t, "go"), &project{t, t.TempDir()}
	spout, err := os.ReadFile(filepath.Join(dir, "spout.wasm"))
	p.must(err)
	p.write("mistaken.wasm", string(bytes.ReplaceAll(spout, []byte("dead "), []byte("died "))))

	for _, c := range []struct{ flag, module, want string }{
		{"--spout", p.path("mistaken.wasm"), `^FAIL spout: verdicts: want .*dead \d+.* got .*died \d+.*\n\d+ checks: \d+ passed, 1 failed\n$`},
		{"--spout", "rich.wasm", `(?s)^FAIL spout: describe: .*: 0 passed`},
		{"--http", "basic.wasm", `(?s)^FAIL http: request and response: .*FAIL http: requests overlap: `},
		{"--state", "basic.wasm", `(?s)^FAIL state: describe: .*FAIL state: undo on failure: .*FAIL state: walk on tick: `},
		{"--rich", "basic.wasm", `^FAIL rich: .* got .*there is no op hold`},
		{"--basic", "rich.wasm", `(?s)FAIL basic: split: .*FAIL basic: panic: .*FAIL basic: rebuild integers: `},
	} {
		cmd := exec.Command(shamalBinary, "conformance", c.flag, c.module)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != 1 || !regexp.MustCompile(c.want).Match(output) {
			t.Errorf("%s %s: want status 1 and %s, got %v:\n%s", c.flag, c.module, c.want, err, output)
		}
	}
}

func TestOnlyAGoGuestWithStateImportsIt(t *testing.T) {
	t.Parallel()
	p := &project{t, conformanceGuests(t, "go")}
	for _, module := range []string{"basic.wasm", "rich.wasm", "state.wasm"} {
		// An import is the names of its module and its function, each after its length.
		if got := strings.Contains(p.read(module), "\x06shamal\x09state_"); got != (module == "state.wasm") {
			t.Errorf("%s imports state: %v", module, got)
		}
	}
}
