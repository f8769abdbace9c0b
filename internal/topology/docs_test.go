package topology

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"
)

func referenceTable(keys []Key) string {
	table := "| Key | Type | Default | Meaning |\n|---|---|---|---|\n"
	for _, key := range keys {
		kind, fallback, help := string(key.Type), "", key.Help
		if key.Min != "" {
			kind += fmt.Sprintf(", %s to %s", key.Min, key.Max)
		}
		if key.Choices != nil {
			kind += ": `" + strings.Join(key.Choices, "`, `") + "`"
		}
		if key.Default != "" {
			fallback = "`" + key.Default + "`"
		}
		if key.ModuleOnly {
			help += ". Not for built-ins"
		}
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n", key.Name, kind, fallback, help)
	}
	return table + "\n"
}

func TestDocsMatchTheDeclaredKeysAndTheirExampleLoads(t *testing.T) {
	docs, err := os.ReadFile("../../docs/topology.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, keys := range [][]Key{Keys(), componentKeys, spoutKeys, timeKeys, boltKeys, inputKeys, autoscaleKeys, buildKeys, limitKeys} {
		if table := referenceTable(keys); !strings.Contains(string(docs), table) {
			t.Errorf("docs/topology.md lacks:\n%s", table)
		}
	}
	_, example, _ := strings.Cut(string(docs), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	mustLoad(t, example)
}

func TestDeclaredDefaultsAndRangesAreValid(t *testing.T) {
	var check func(keys []Key)
	check = func(keys []Key) {
		for _, key := range keys {
			check(key.Keys)
			if key.Type != TypeInteger && key.Type != TypeDuration && key.Type != TypeSize {
				continue
			}
			for _, text := range []string{key.Min, key.Max, cmp.Or(key.Default, key.Min)} {
				if _, err := key.quantity(plainScalar(text, Place{})); err != nil {
					t.Errorf("%s: %q: %v", key.Name, text, err)
				}
			}
		}
	}
	check(Keys())
}
