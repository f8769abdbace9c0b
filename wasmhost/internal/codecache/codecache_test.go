package codecache

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tetratelabs/wazero"

	"github.com/shamal-stream/shamal/wasmhost/internal/rewrite"
)

// answer exports one function, f, which returns 42.
const answer = "\x00asm\x01\x00\x00\x00\x01\x05\x01\x60\x00\x01\x7f\x03\x02\x01\x00\x07\x05\x01\x01f\x00\x00\x0a\x06\x01\x04\x00\x41\x2a\x0b"

// dirVariable makes the test binary one of several processes that load through a cache.
const dirVariable = "CODECACHE_TEST_DIR"

func TestMain(m *testing.M) {
	dir := os.Getenv(dirVariable)
	if dir == "" {
		m.Run()
		return
	}
	if prepared, err := loadAndRun(dir, "a"); err != nil {
		os.Stdout.WriteString(err.Error())
	} else if prepared {
		os.Stdout.WriteString("prepared")
	}
}

func entryOf(dir, digit string) entry {
	return entry(filepath.Join(dir, strings.Repeat(digit, 64)+"-"+toolchain()))
}

func loadAndRun(dir, digit string) (prepared bool, err error) {
	ctx := context.Background()
	code, err := Load(ctx, dir, strings.Repeat(digit, 64), func() (Source, error) {
		prepared = true
		time.Sleep(20 * time.Millisecond) // as a real module would take, so that loads overlap
		return Source{Info: &rewrite.Info{MemoryMinPages: 7}, Guarded: []byte(answer)}, nil
	})
	if err != nil {
		return prepared, err
	}
	defer code.Close()
	module, err := code.Runtime.InstantiateModule(ctx, code.Module, wazero.NewModuleConfig())
	if err != nil {
		return prepared, err
	}
	results, err := module.ExportedFunction("f").Call(ctx)
	if err == nil && (results[0] != 42 || code.Info.MemoryMinPages != 7) {
		err = errors.New("it is not the module that was stored")
	}
	return prepared, err
}

func expect(t *testing.T, dir, digit string, wantPrepared bool) {
	t.Helper()
	if prepared, err := loadAndRun(dir, digit); err != nil || prepared != wantPrepared {
		t.Fatalf("prepared: %v, want %v; error: %v", prepared, wantPrepared, err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestProcessesThatStartTogetherCompileOnce(t *testing.T) {
	dir := t.TempDir()
	var processes [6]*exec.Cmd
	var outputs [len(processes)]strings.Builder
	for i := range processes {
		processes[i] = exec.Command(os.Args[0])
		processes[i].Env, processes[i].Stdout = append(os.Environ(), dirVariable+"="+dir), &outputs[i]
		check(t, processes[i].Start())
	}
	var all string
	for i, process := range processes {
		check(t, process.Wait())
		all += outputs[i].String()
	}
	if all != "prepared" {
		t.Errorf("the processes said %q", all)
	}
	expect(t, dir, "a", false)
}

func TestDamageToAnyFileOfAnEntryIsRepaired(t *testing.T) {
	dir := t.TempDir()
	expect(t, dir, "a", true)
	var files []string
	check(t, filepath.WalkDir(string(entryOf(dir, "a")), func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	if len(files) != 4 {
		t.Fatalf("want three files and wazero's, got %q", files)
	}
	for _, path := range files {
		for _, damage := range []func(content []byte) error{
			func([]byte) error { return os.Remove(path) },
			func(content []byte) error { return os.Truncate(path, int64(len(content)/2)) },
			func(content []byte) error {
				content[20] ^= 0x40 // in wazero's file, a count or an offset that it does not check
				return os.WriteFile(path, content, 0o600)
			},
		} {
			content, err := os.ReadFile(path)
			check(t, errors.Join(err, damage(content)))
			expect(t, dir, "a", true)
			expect(t, dir, "a", false)
		}
	}
}

func TestWaitingForALockCanBeCancelled(t *testing.T) {
	dir := t.TempDir()
	lock := entryOf(dir, "a").lock()
	check(t, lock.Lock())
	defer lock.Close()
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(20*time.Millisecond, cancel)
	_, err := Load(ctx, dir, strings.Repeat("a", 64), func() (Source, error) { return Source{}, errors.New("prepared") })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestPruningRemovesTheEntriesUsedLongestAgo(t *testing.T) {
	dir := t.TempDir()
	for i, digit := range []string{"a", "b", "c", "d"} {
		expect(t, dir, digit, true)
		check(t, os.Chtimes(string(entryOf(dir, digit)), time.Time{}, time.Unix(int64(i+1), 0)))
	}
	expect(t, dir, "a", false)
	inUse := entryOf(dir, "c").lock()
	check(t, errors.Join(inUse.RLock(), os.Mkdir(filepath.Join(dir, "not ours"), 0o700)))
	defer inUse.Close()

	prune(dir, entryOf(dir, "a").size()+entryOf(dir, "d").size())
	_, err := os.Stat(filepath.Join(dir, "not ours"))
	check(t, err)
	for digit, removed := range map[string]bool{"a": false, "b": true, "c": false, "d": false} {
		expect(t, dir, digit, removed)
	}
}
