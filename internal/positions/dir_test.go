package positions

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func withSpout(name string, tasks int) *topology.Topology {
	return &topology.Topology{Name: "copy", Components: []topology.Component{{Name: name, Spout: true, Tasks: tasks}}}
}

// dirHolding makes a data directory from the committed sample, with one edit.
func dirHolding(t *testing.T, old, replacement string) (dir, text string) {
	sample, err := os.ReadFile("testdata/version-1.json")
	if err != nil {
		t.Fatal(err)
	}
	dir, text = t.TempDir(), strings.Replace(string(sample), old, replacement, 1)
	if err := os.WriteFile(filepath.Join(dir, "positions.json"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir, text
}

func load(t *testing.T, dir string, top *topology.Topology) []control.Position {
	t.Helper()
	var table Table
	d, err := Open(dir, top, &table, zap.NewNop())
	if err == nil {
		err = d.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	return table.All()
}

// The sample's task 0 had ended, and its task 1 had ended without reading anything.
var resumed = []control.Position{{Component: "numbers", Data: []byte("\x01" + strings.Repeat("\x00", 18) + "\x01\x00")}}

func TestVersion1SampleResumesFromItsCursorsAlone(t *testing.T) {
	dir, _ := dirHolding(t, "", "")
	if diff := cmp.Diff(resumed, load(t, dir, withSpout("numbers", 2))); diff != "" {
		t.Error(diff)
	}
}

func TestSpoutLeftOutOfOneRunKeepsItsPosition(t *testing.T) {
	dir, _ := dirHolding(t, "", "")
	if got := load(t, dir, withSpout("other", 1)); len(got) != 0 {
		t.Errorf("another spout got %v", got)
	}
	if diff := cmp.Diff(resumed, load(t, dir, withSpout("numbers", 2))); diff != "" {
		t.Error(diff)
	}
}

func TestFileThatCannotBeTrustedIsRefusedAndLeftAlone(t *testing.T) {
	for _, c := range []struct {
		old, replacement string
		tasks            int
		want             string
	}{
		{`"version": 1`, `"version": 2`, 2, "format version 2"},
		{`"version": 1,`, ``, 2, "is damaged"},
		{`AAAA`, `AABA`, 2, "checksum does not match"},
		{"}\n", "", 2, "is damaged"},
		{"", "", 3, "saved with tasks: 2 and now has tasks: 3"},
	} {
		dir, text := dirHolding(t, c.old, c.replacement)
		for range 2 { // A refusal frees the lock.
			if _, err := Open(dir, withSpout("numbers", c.tasks), new(Table), zap.NewNop()); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		}
		if after, _ := os.ReadFile(filepath.Join(dir, "positions.json")); string(after) != text {
			t.Errorf("%s: the file was changed", c.want)
		}
	}
}
