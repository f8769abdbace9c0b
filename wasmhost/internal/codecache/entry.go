package codecache

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/tetratelabs/wazero"
	"github.com/zeebo/xxh3"

	"github.com/shamal-stream/shamal/wasmhost/internal/rewrite"
)

const (
	manifestFormat = 1
	manifestFile   = "manifest.json"
	infoFile       = "info.json"
	guardedFile    = "guarded.wasm"
	lockSuffix     = ".lock"
)

// entry is the directory of one module. Besides the files above it holds
// wazero's own.
type entry string

// manifest is written last, and vouches for every other file. wazero's
// checksum leaves out the offsets that it jumps to and the sizes that it allocates.
type manifest struct {
	Format   int    `json:"format"`
	Checksum uint64 `json:"checksum"`
}

var errDamaged = errors.New("the cache entry is damaged")

func (e entry) path(name string) string { return filepath.Join(string(e), name) }

func (e entry) lock() *flock.Flock { return flock.New(string(e) + lockSuffix) }

func (e entry) read(ctx context.Context) (*Code, error) {
	var stored manifest
	if err := e.readJSON(manifestFile, &stored); err != nil {
		return nil, err
	}
	if actual, err := e.measure(); err != nil || actual != stored {
		return nil, errors.Join(errDamaged, err)
	}
	source := Source{Info: new(rewrite.Info)}
	err := e.readJSON(infoFile, source.Info)
	if err != nil {
		return nil, err
	}
	if source.Guarded, err = os.ReadFile(e.path(guardedFile)); err != nil {
		return nil, err
	}
	_ = os.Chtimes(string(e), time.Time{}, time.Now()) // for prune
	return e.compile(ctx, source)
}

func (e entry) build(ctx context.Context, source Source) (*Code, error) {
	if err := os.RemoveAll(string(e)); err != nil {
		return nil, err
	}
	if err := os.Mkdir(string(e), 0o700); err != nil {
		return nil, err
	}
	code, err := e.compile(ctx, source)
	if err != nil || e.seal(source) != nil {
		_ = os.RemoveAll(string(e))
	}
	return code, err
}

func (e entry) compile(ctx context.Context, source Source) (*Code, error) {
	cache, err := wazero.NewCompilationCacheWithDir(string(e))
	if err != nil {
		return nil, err
	}
	return compile(ctx, source, cache)
}

// seal needs no sync or rename: a file that a crash cuts short fails the checksum.
func (e entry) seal(source Source) error {
	if err := errors.Join(os.WriteFile(e.path(guardedFile), source.Guarded, 0o600), e.writeJSON(infoFile, source.Info)); err != nil {
		return err
	}
	actual, err := e.measure()
	if err != nil {
		return err
	}
	return e.writeJSON(manifestFile, actual)
}

// measure returns the manifest of the files as they are now.
func (e entry) measure() (manifest, error) {
	sum, files := xxh3.New(), os.DirFS(string(e))
	err := fs.WalkDir(files, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() || name == manifestFile {
			return err
		}
		f, err := files.Open(name)
		if err != nil {
			return err
		}
		defer f.Close()
		_, _ = sum.WriteString(name)
		_, err = io.Copy(sum, f)
		return err
	})
	return manifest{Format: manifestFormat, Checksum: sum.Sum64()}, err
}

func (e entry) readJSON(name string, into any) error {
	text, err := os.ReadFile(e.path(name))
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

func (e entry) writeJSON(name string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(e.path(name), text, 0o600)
}
