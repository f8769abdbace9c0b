package cli

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestOperationsListsEverySetting(t *testing.T) {
	page, err := os.ReadFile("../../docs/operations.md")
	if err != nil {
		t.Fatal(err)
	}
	// Both have, by command and flag, the default. One that is worked out at the start is "".
	documented, actual := map[string]string{}, map[string]string{}
	literal := regexp.MustCompile("^`([^`]*)`$")
	for _, row := range regexp.MustCompile("(?m)^\\| `--([a-z-]+)` \\| ([^|]+) \\|([^|]+)\\|").FindAllStringSubmatch(string(page), -1) {
		for command := range strings.SplitSeq(strings.Replace(row[2], "all", "server, nimbus, supervisor", 1), ", ") {
			key := command + " --" + row[1]
			documented[key] = ""
			if value := literal.FindStringSubmatch(strings.TrimSpace(row[3])); value != nil {
				documented[key] = value[1]
			}
		}
	}
	for _, command := range new(app).daemonCommands() {
		command.Flags().VisitAll(func(flag *pflag.Flag) { actual[command.Name()+" --"+flag.Name] = flag.DefValue })
	}
	for _, key := range slices.Sorted(maps.Keys(actual)) {
		if value, listed := documented[key]; !listed {
			t.Errorf("docs/operations.md has no row for %s", key)
		} else if value != actual[key] {
			t.Errorf("docs/operations.md gives %s the default %q, want %q", key, value, actual[key])
		}
		delete(documented, key)
	}
	for key := range documented {
		t.Errorf("docs/operations.md lists %s, which does not exist", key)
	}
}
