package test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func opticks(tb testing.TB) string {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		tb.Fatal(err)
	}
	return filepath.Join(strings.TrimSpace(string(root)), "src", "testdata", "Isaac.Newton-Opticks.txt")
}

// inRepo runs a command that must succeed in the project's root.
func inRepo(tb testing.TB, name string, args ...string) (stdout, stderr string) {
	tb.Helper()
	var results, log strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = repoRoot, &results, &log
	if err := cmd.Run(); err != nil {
		tb.Fatalf("%s %q: %v\n%s", name, args, err, &log)
	}
	return results.String(), log.String()
}

func wordCount(path string, settings ...string) []string {
	args := []string{"run", "examples/wordcount/topology.yaml"}
	for _, setting := range append(settings, "spouts.lines.mounts./input="+filepath.Dir(path), "spouts.lines.config.path="+filepath.Base(path)) {
		args = append(args, "--set", setting)
	}
	return args
}

func parseCounts(tb testing.TB, output string) map[string]int {
	counts := map[string]int{}
	for line := range strings.Lines(output) {
		var row struct {
			Word  string
			Count int
		}
		if err := json.Unmarshal([]byte(line), &row); err != nil || counts[row.Word] != 0 {
			tb.Fatalf("line %q is damaged or repeated: %v", line, err)
		}
		counts[row.Word] = row.Count
	}
	return counts
}

func TestWordCountGivesEveryCountOfOpticks(t *testing.T) {
	text, err := os.ReadFile(opticks(t))
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]int{}
	for word := range strings.FieldsSeq(string(text)) {
		want[word]++
	}
	stdout, stderr := inRepo(t, shamalBinary, wordCount(opticks(t), "bolts.top.config.limit=0")...)
	if diff := cmp.Diff(want, parseCounts(t, stdout)); diff != "" {
		t.Errorf("counts (-want +got):\n%s", diff)
	}
	if first := `{"word":"the","count":9589}`; !strings.HasPrefix(stdout, first) {
		t.Errorf("the output does not start with %s", first)
	}
	// The file has 9,285 line ends, and one more line after the last.
	for _, summary := range []string{"100801 words, 8833 distinct", "9,286 emitted, 9,286 acked", "on 2 workers"} {
		if !strings.Contains(stderr, summary) {
			t.Errorf("the summary lacks %q:\n%s", summary, stderr)
		}
	}
}

func TestMakeRunCountsTheDocsOrAnyFile(t *testing.T) {
	if stdout, _ := inRepo(t, "make", "-s", "run"); parseCounts(t, stdout)["the"] < 100 {
		t.Errorf("the docs gave:\n%s", stdout)
	}
	for _, name := range []string{"2024", `it's [a] "$(file)" $x: #1*.txt`} {
		dir, link := t.TempDir(), filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(filepath.Join(dir, name), []byte("\ufeffto be\r\nor not\r\n\r\nto be"), 0o644); err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink(filepath.Join(dir, name), link); err != nil {
			t.Fatal(err)
		}
		stdout, _ := inRepo(t, "make", "-s", "run", "INPUT="+link)
		if diff := cmp.Diff(map[string]int{"to": 2, "be": 2, "or": 1, "not": 1}, parseCounts(t, stdout)); diff != "" {
			t.Errorf("counts of %s (-want +got):\n%s", name, diff)
		}
	}
}

func TestTheReplayExampleTellsItsStoryInOrder(t *testing.T) {
	_, stderr := inRepo(t, shamalBinary, "run", "examples/replay/topology.yaml")
	story := []string{
		`A\[0\]: emits hello`, `B\[0\]: sees hello, passes it on and acks it`, `C\[0\]: sees hello and fails it`,
		`replaying a message from=A failed_in=C`, `B\[0\]: sees hello again`, `D\[0\]: sees hello and acks it`,
		`A\[0\]: hears that hello is fully processed`,
	}
	if pattern := fmt.Sprint("(?s)", strings.Join(story, ".*")); !regexp.MustCompile(pattern).MatchString(stderr) {
		t.Errorf("the log does not match %s:\n%s", pattern, stderr)
	}
}
