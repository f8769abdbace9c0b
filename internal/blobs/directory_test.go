package blobs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/blobs"
)

func TestDirectory(t *testing.T) { keepsTheContract(t, open(t, t.TempDir())) }

func TestADirectoryIsPrivateAndHoldsOnlyItsBlobs(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "blobs")
	t.Setenv("TMPDIR", filepath.Join(dir, "missing"))
	store := open(t, "file://"+dir)
	put(t, store, "a/b", "text")
	put(t, store, "a/c/d/e", "text")
	succeeds(t, store.Delete(t.Context(), "a/c/d/e"))
	if entries, err := os.ReadDir(filepath.Join(dir, "a")); err != nil || len(entries) != 1 {
		t.Errorf("it holds %v, %v", entries, err)
	}
	if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("got %v, %v", info, err)
	}
	holds(t, open(t, dir), "a/b", "text")
}

func TestOnlyOldTemporaryFilesOfOursAreSwept(t *testing.T) {
	dir := t.TempDir()
	for name, age := range map[string]int{"old.18845a1b2c3d4e5f.tmp": 25, "new.18845a1b2c3d4e5f.tmp": 1, "notes.tmp": 25} {
		path := filepath.Join(dir, name)
		succeeds(t, os.WriteFile(path, nil, 0o600))
		succeeds(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour)))
	}
	lists(t, open(t, dir).List(t.Context(), ""))
	if left, _ := filepath.Glob(dir + "/*"); len(left) != 2 || strings.Contains(fmt.Sprint(left), "old.") {
		t.Errorf("left %v", left)
	}
}

func TestAListingFailsOutsideTheDirectoryOrWithoutIt(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "blobs")
	store := open(t, dir)
	succeeds(t, os.Remove(dir))
	for _, prefix := range []string{"../", ""} {
		var last error
		for _, last = range store.List(t.Context(), prefix) {
			continue
		}
		if last == nil {
			t.Errorf("%q gave no error", prefix)
		}
	}
}

func TestABadLocationIsRefusedWithoutItsSecret(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	file := filepath.Join(t.TempDir(), "file")
	succeeds(t, os.WriteFile(file, nil, 0o600))
	for location, want := range map[string]string{
		"":                           "no blob store is named",
		file:                         "is not a directory",
		"gs://me:hush@bucket":        "gs:// is not a kind of blob store",
		"file://relative/path":       "must be an absolute path",
		"s3:bucket":                  "malformed",
		"s3://":                      "malformed",
		"s3://me:hush@bucket":        "must not hold credentials",
		"s3://me:hush/more@bucket":   "malformed",
		"s3://me:123/hush@bucket":    "must not hold credentials",
		"s3://bucket?secretkey=hush": `unknown query parameter "secretkey"`,
		"s3://bucket?endpoint=http://me:hush@127.0.0.1": "must not hold credentials",
	} {
		if _, err := blobs.Open(t.Context(), location); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: got %v, want %q", location, err, want)
		}
	}
}

func BenchmarkList(b *testing.B) {
	for _, files := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			dir := b.TempDir()
			for i := range files {
				succeeds(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), nil, 0o600))
			}
			store := open(b, dir)
			for b.Loop() {
				count := 0
				for _, err := range store.List(b.Context(), "") {
					succeeds(b, err)
					count++
				}
				if count != files {
					b.Fatalf("listed %d", count)
				}
			}
		})
	}
}
