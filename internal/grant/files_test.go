package grant

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// tree makes in/, which is granted, and beside it out/ and inner/, which are not.
func tree(t *testing.T) (g *Gate, top string) {
	top = t.TempDir()
	g = NewGate(&Grants{Paths: []string{top + "/in/sub", top + "/in"}})
	for _, name := range []string{"in/a.txt", "in/sub/b.txt", "in/[x]/c.txt", "out/secret", "inner/secret"} {
		succeeds(t, os.MkdirAll(filepath.Dir(top+"/"+name), 0o700))
		succeeds(t, os.WriteFile(top+"/"+name, []byte(name), 0o600))
	}
	return g, top
}

func closing[T io.Closer](opened T, err error) error {
	if err != nil {
		return err
	}
	return opened.Close()
}

func TestCleanPath(t *testing.T) {
	if got, err := CleanPath("/data//a/../b/"); got != "/data/b" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for _, dir := range []string{"", "data", "~/data", "/a\x00", "/a\nb", "/\xff"} {
		if got, err := CleanPath(dir); err == nil {
			t.Errorf("%q became %q", dir, got)
		}
	}
}

func TestCoversPath(t *testing.T) {
	grants := &Grants{Paths: []string{"/data", "", "relative"}}
	for path, want := range map[string]bool{
		"/data": true, "/data/a/../b": true, "/data/..a": true, "/database": false, "/data/../x": false, "/": false, "data": false, "": false, "relative/a": false,
	} {
		if grants.CoversPath(path) != want || !(*Grants)(nil).CoversPath(path) || new(Grants).CoversPath(path) {
			t.Errorf("%q: want %v, and always with nil, and never with none", path, want)
		}
	}
}

func TestNoGrantsStayApartFromTrustInJSON(t *testing.T) {
	for _, sent := range []*Grants{nil, {}} {
		var got *Grants
		text, err := json.Marshal(sent)
		if succeeds(t, errors.Join(err, json.Unmarshal(text, &got))); NewGate(got).Trusted() != (sent == nil) {
			t.Errorf("%s became %v", text, got)
		}
	}
}

func TestNothingLeadsOut(t *testing.T) {
	g, top := tree(t)
	for link, target := range map[string]string{"up": "../out", "absolute": top + "/out", "chain": "up", "sub/deep": "../../out"} {
		succeeds(t, os.Symlink(target, top+"/in/"+link))
	}
	ways := []string{"out", "in/../out", "in/up", "in/absolute", "in/chain", "in/sub/deep"}
	attempt := func() (messages []string) {
		for _, way := range ways {
			dir := top + "/" + way
			_, stat := g.Stat(dir + "/secret")
			_, lstat := g.Lstat(dir + "/secret")
			_, names := g.Names(dir)
			_, glob := g.Glob(dir + "/*")
			_, exact := g.Glob(dir + "/secret")
			for _, err := range []error{
				stat, lstat, names, glob, exact, closing(g.OpenRoot(dir)),
				closing(g.OpenFile(dir+"/secret", os.O_RDONLY, 0)), closing(g.OpenFile(dir+"/new", os.O_CREATE|os.O_WRONLY, 0o600)),
			} {
				refused(t, err, "--allow-path "+top+"/out")
				messages = append(messages, err.Error())
			}
			refused(t, g.Mkdir(dir+"/new", 0o700), "--allow-path "+top+"/out/new")
		}
		return messages
	}
	present := attempt()
	// This fails if anything was made in it.
	succeeds(t, errors.Join(os.Remove(top+"/out/secret"), os.Remove(top+"/out")))
	if absent := attempt(); !slices.Equal(present, absent) {
		t.Errorf("the refusals tell what exists:\n%q\n%q", present, absent)
	}
	refused(t, closing(g.OpenFile(top+"/inner/secret", os.O_RDONLY, 0)), "--allow-path "+top+"/inner")
}

func TestEachOpenIsCheckedAnew(t *testing.T) {
	g, top := tree(t)
	open := func(name string) error { return closing(g.OpenFile(top+name, os.O_CREATE|os.O_RDWR, 0o600)) }
	succeeds(t, errors.Join(open("/in/a.txt"), open("/in/sub/b.txt"), os.Symlink("sub/b.txt", top+"/in/near"), open("/in/near")))

	succeeds(t, errors.Join(os.Remove(top+"/in/a.txt"), os.Symlink("../out/new", top+"/in/a.txt")))
	refused(t, open("/in/a.txt"), "--allow-path "+top+"/out")
	// A granted directory inside another is not trusted to be where it was.
	succeeds(t, errors.Join(os.RemoveAll(top+"/in/sub"), os.Symlink("../out", top+"/in/sub")))
	refused(t, open("/in/sub/secret"), "--allow-path "+top+"/out")

	g.Set(&Grants{Paths: []string{top + "/out"}})
	succeeds(t, open("/out/secret"))
	refused(t, open("/in/other"), "--allow-path "+top+"/in")
	if _, err := g.Stat(top + "/out/new"); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), top+"/out/new") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyRegularFilesOpenForATenant(t *testing.T) {
	g, top := tree(t)
	fifo := top + "/in/fifo"
	succeeds(t, syscall.Mkfifo(fifo, 0o600))
	refused(t, closing(g.OpenFile(fifo, os.O_RDONLY, 0)), "")
	refused(t, closing(g.OpenFile(top+"/in/sub", os.O_RDONLY, 0)), "")
	succeeds(t, closing(NewGate(nil).OpenFile(fifo, os.O_RDWR, 0)))
	for _, g := range []*Gate{g, NewGate(nil), NewGate(&Grants{Paths: []string{fifo}})} {
		if closing(g.OpenRoot(fifo)) == nil || closing(g.OpenDir(fifo)) == nil {
			t.Error("a FIFO opened as a directory")
		}
	}
}

func TestGlobAgreesWithTheLibraryInside(t *testing.T) {
	g, top := tree(t)
	for _, pattern := range []string{"*", "*.txt", "*/*.txt", "*/b.txt", `\[x]/*`, "[a-c].tx?", "a.txt", "none", "none/*", "a.txt/*", "["} {
		want, wantErr := filepath.Glob(top + "/in/" + pattern)
		if got, err := g.Glob(top + "/in/" + pattern); !slices.Equal(got, want) || !errors.Is(err, wantErr) {
			t.Errorf("%s: got %q, %v; want %q, %v", pattern, got, err, want, wantErr)
		}
	}
	_, err := g.Glob(top + "/i*/*")
	refused(t, err, "--allow-path "+top)
	succeeds(t, os.Symlink("../out", top+"/in/up"))
	for _, pattern := range []string{"/in/*/*", "/in/*/secret", "/in/*/none"} {
		_, err = g.Glob(top + pattern)
		refused(t, err, "--allow-path "+top+"/out")
	}
}

func TestARefusalIsSafeToPaste(t *testing.T) {
	refused(t, NewGate(&Grants{}).CheckDir("/a; it's\x1b"), `--allow-path '/a; it'\''s?'`)
}
