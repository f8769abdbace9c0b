package test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const taxisFile = "examples/taxis/topology.yaml"

func sortedLines(text string) []string { return slices.Sorted(strings.Lines(text)) }

func TestTaxisExamplePrintsWhatItsReadmeSays(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile(filepath.Join(repoRoot, "examples", "taxis", "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	want := slices.DeleteFunc(sortedLines(string(readme)), func(line string) bool { return !strings.HasPrefix(line, "{") })
	stdout, _ := inRepo(t, shamalBinary, "run", taxisFile)
	if diff := cmp.Diff(want, sortedLines(stdout)); diff != "" || len(want) == 0 {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
