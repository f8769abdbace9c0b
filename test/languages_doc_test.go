package test

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shamal-stream/shamal/internal/scaffold"
	"github.com/shamal-stream/shamal/internal/topology"
)

func TestTheLanguagesPageShowsWhatInitWrites(t *testing.T) {
	docs := &project{t, filepath.Join(repoRoot, "docs")}
	page := docs.read("languages.md")
	snippet := regexp.MustCompile("(?s)`--lang (\\w+)` writes `([^`]+)`[^`]*```\\w+\n(.*?)```\n")
	shown := map[string]bool{}
	for _, match := range snippet.FindAllStringSubmatch(page, -1) {
		lang, file, code := match[1], match[2], match[3]
		shown[lang] = true
		demo := &project{t, t.TempDir()}
		demo.must(scaffold.Create(demo.dir, lang))
		if diff := cmp.Diff(demo.read(file), code); diff != "" || code == "" {
			t.Errorf("%s (-what init writes +docs/languages.md):\n%s", path.Join(lang, file), diff)
		}
	}
	for _, lang := range topology.Languages() {
		if !shown[lang] {
			t.Errorf("docs/languages.md has no splitter for %s", lang)
		}
		if manual := lang + "-sdk.md"; !strings.Contains(page, "]("+manual+")") || docs.read(manual) == "" {
			t.Errorf("docs/languages.md has no working link to %s", manual)
		}
	}
}
