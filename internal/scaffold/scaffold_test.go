package scaffold

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/topology"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func list(t *testing.T, dir string) (names []string) {
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return names[1:]
}

func TestEachLanguageGetsItsSourceAndItsSDKAlone(t *testing.T) {
	for _, lang := range topology.Languages() {
		t.Run(lang, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "new", "demo")
			must(t, Create(dir, lang))
			loaded, err := topology.Load(filepath.Join(dir, "topology.yaml"), nil)
			must(t, err)
			if split := loaded.Components[1]; split.Build.Lang != lang || len(list(t, split.Build.Dir)) == 0 {
				t.Errorf("split is built by %+v", split.Build)
			}
			for _, name := range list(t, dir) {
				if strings.HasSuffix(name, suffix) || strings.HasPrefix(name, "shamal-sdk/") && strings.HasSuffix(name, "_test.go") {
					t.Errorf("the project has %s", name)
				}
			}
			sdks, err := os.ReadDir(filepath.Join(dir, "shamal-sdk"))
			if err != nil || len(sdks) != 1 || sdks[0].Name() != lang {
				t.Errorf("the SDKs are %v, with error %v", sdks, err)
			}
		})
	}
}

func TestAnythingInTheWayIsLeftAndNothingIsWritten(t *testing.T) {
	for name, place := range map[string]func(path string) error{
		"README.md":     func(path string) error { return os.WriteFile(path, []byte("mine"), 0o666) },
		"split":         func(path string) error { return os.WriteFile(path, []byte("mine"), 0o666) },
		"input.txt":     func(path string) error { return os.Mkdir(path, 0o777) },
		"topology.yaml": func(path string) error { return os.Symlink("dangling", path) },
	} {
		dir := t.TempDir()
		must(t, place(filepath.Join(dir, name)))
		if err := Create(dir, "go"); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), "already has "+name+",") {
			t.Errorf("with %s in the way, got %v", name, err)
		}
		if left := list(t, dir); !slices.Equal(left, []string{name}) {
			t.Errorf("with %s in the way, the directory has %v", name, left)
		}
	}
}

func TestAFailedWriteLeavesNothingBehind(t *testing.T) {
	parent := t.TempDir()
	project := files{"a/first": nil, "b/" + strings.Repeat("long", 100): nil}
	if err := project.write(filepath.Join(parent, "new", "demo")); err == nil {
		t.Error("a name that no file system takes was written")
	}
	if left := list(t, parent); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestAnUnknownLanguageGetsTheNearest(t *testing.T) {
	for lang, want := range map[string]string{
		"rsut": `"rust"?`, "Go": `"go"?`, "golang": `"go"?`, "JavaScript": `"js"?`, "c++": `"c"?`, "C": `"c"?`, "assembly-script": `"assemblyscript"?`,
		"python": "go, rust, c, zig, assemblyscript, js", "../project": "go, rust, c, zig, assemblyscript, js",
	} {
		if err := Create(t.TempDir(), lang); !errors.Is(err, ErrRefused) || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s: got %v, want it to end with %s", lang, err, want)
		}
	}
}
