// Package codecache keeps guarded modules and their machine code on disk, for
// any number of processes at once. It does not know what makes a module
// acceptable, and never lets a fault of the disk stop a compilation.
package codecache

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/zeebo/xxh3"

	"github.com/shamal-stream/shamal/wasmhost/internal/rewrite"
)

const (
	lockRetry = 10 * time.Millisecond
	// lockPatience bounds the wait for a process that is stuck with an entry locked.
	lockPatience = 2 * time.Minute
)

// ErrCompile is wrapped when wazero refuses a guarded module.
var ErrCompile = errors.New("the module cannot be compiled")

// Source is a module that is ready for the compiler.
type Source struct {
	Info    *rewrite.Info
	Guarded []byte
}

// Code is a compiled module, in a runtime of its own.
type Code struct {
	Info    *rewrite.Info
	Runtime wazero.Runtime
	Module  wazero.CompiledModule
	cache   wazero.CompilationCache
}

// Close frees the code. None of its instances may be running.
func (c *Code) Close() error {
	err := c.Runtime.Close(context.Background())
	if c.cache != nil {
		err = errors.Join(err, c.cache.Close(context.Background()))
	}
	return err
}

// Load returns the code of the module with this digest, from dir if it is
// there and whole. Otherwise it calls prepare, at most once, and compiles.
// An empty dir means no cache.
func Load(ctx context.Context, dir, digest string, prepare func() (Source, error)) (*Code, error) {
	prepare = sync.OnceValues(prepare)
	if dir != "" {
		code, err := loadThrough(ctx, entry(filepath.Join(dir, digest+"-"+toolchain())), prepare)
		if err == nil {
			return code, nil
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	source, err := prepare()
	if err != nil {
		return nil, err
	}
	return compile(ctx, source, nil)
}

func loadThrough(ctx context.Context, e entry, prepare func() (Source, error)) (*Code, error) {
	if err := os.MkdirAll(filepath.Dir(string(e)), 0o700); err != nil {
		return nil, err
	}
	if code, err := locked(ctx, e, (*flock.Flock).TryRLockContext, e.read); err == nil || errors.Is(err, context.DeadlineExceeded) {
		return code, err
	}
	return locked(ctx, e, (*flock.Flock).TryLockContext, func(ctx context.Context) (*Code, error) {
		// Another process may have built it between the two locks.
		if code, err := e.read(ctx); err == nil {
			return code, nil
		}
		source, err := prepare()
		if err != nil {
			return nil, err
		}
		defer prune(filepath.Dir(string(e)), maxCacheSize)
		return e.build(ctx, source)
	})
}

type lockMode func(*flock.Flock, context.Context, time.Duration) (bool, error)

func locked(ctx context.Context, e entry, take lockMode, do func(context.Context) (*Code, error)) (*Code, error) {
	patience, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	lock := e.lock()
	defer lock.Close()
	if _, err := take(lock, patience, lockRetry); err != nil {
		return nil, err
	}
	return do(ctx)
}

// compile takes over cache, which may be nil.
func compile(ctx context.Context, source Source, cache wazero.CompilationCache) (code *Code, err error) {
	// DWARF's offsets are those of the module before it was guarded.
	config := wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2).WithDebugInfoEnabled(false)
	if cache != nil {
		config = config.WithCompilationCache(cache)
	}
	code = &Code{Info: source.Info, Runtime: wazero.NewRuntimeWithConfig(ctx, config), cache: cache}
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%v", p)
		}
		if err != nil {
			_ = code.Close()
			// wazero's message can hold the module's own names.
			code, err = nil, fmt.Errorf("%w: %.500q", ErrCompile, err.Error())
		}
	}()
	code.Module, err = code.Runtime.CompileModule(ctx, source.Guarded)
	return code, err
}

// toolchain names all that an entry depends on besides the module.
var toolchain = sync.OnceValue(func() string {
	name := fmt.Sprint(manifestFormat, " ", rewrite.Version, " ", runtime.GOOS, " ", runtime.GOARCH)
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range build.Deps {
			if dependency.Path == "github.com/tetratelabs/wazero" {
				name += " " + dependency.Version
			}
		}
	}
	return fmt.Sprintf("%016x", xxh3.HashString(name))
})
