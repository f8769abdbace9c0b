package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const awkwardName = `-it's "$my" démo; #1`

// succeed runs a command in dir, and returns its stdout.
func succeed(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s%s", args, err, stdout, &stderr)
	}
	return string(stdout)
}

// followInit makes a project outside the checkout, and gives a shell the commands that init prints.
// It returns the project's directory.
func followInit(t *testing.T, binary, lang, name string) string {
	t.Helper()
	parent := t.TempDir()
	_, next, _ := strings.Cut(succeed(t, parent, nil, binary, "init", "--lang", lang, "--", name), "Next:\n")
	env := []string{"PATH=" + filepath.Dir(binary) + string(os.PathListSeparator) + os.Getenv("PATH"), "GOPROXY=off"}
	output := succeed(t, parent, env, "sh", "-ec", "exec 2>&1"+next)

	input, err := os.ReadFile(filepath.Join(parent, name, "input.txt"))
	if err != nil {
		t.Fatal(err)
	}
	var words []string
	for _, match := range regexp.MustCompile(`(?m)^\{"word":"(\w+)"\}$`).FindAllStringSubmatch(output, -1) {
		words = append(words, match[1])
	}
	if len(words) == 0 || strings.Join(words, " ") != strings.Join(strings.Fields(string(input)), " ") || !strings.Contains(output, "1 passed") {
		t.Errorf("want each word of input.txt and a passed case, from%s\ngot:\n%s", next, output)
	}
	return filepath.Join(parent, name)
}

func TestInitMakesAProjectThatRunsAndPassesItsTest(t *testing.T) {
	t.Parallel()
	dir := followInit(t, shamalBinary, "go", awkwardName)
	if output := succeed(t, dir, []string{"GOPROXY=off"}, "go", "test", "-C", "split", "-v"); !strings.Contains(output, "--- PASS") {
		t.Errorf("want a native test to pass, got:\n%s", output)
	}
}
