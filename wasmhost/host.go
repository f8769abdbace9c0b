// Package wasmhost runs untrusted WebAssembly modules as spouts and bolts, by
// the ABI of docs/abi.md or the protocol of docs/stdio.md, within the limits
// of docs/sandbox.md.
//
// It knows nothing of topologies, tracking or routing. An instance that has
// failed stays failed: replacing it is the engine's job.
package wasmhost

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/shamal-stream/shamal/wasmhost/internal/codecache"
	"github.com/shamal-stream/shamal/wasmhost/internal/rewrite"
)

const (
	defaultMaxModuleSize     = 64 << 20
	defaultLogLineSize       = 4 << 10
	defaultLogBytesPerSecond = 1 << 20
)

// ErrBadModule is wrapped by every error of Load and Define that is the module's fault.
var ErrBadModule = errors.New("bad module")

var errHostClosed = errors.New("the WebAssembly host is closed")

// badModule marks an error as ErrBadModule without adding to its text.
type badModule struct{ error }

func (b badModule) Unwrap() []error { return []error{b.error, ErrBadModule} }

// Config sets up a Host. The zero value works.
type Config struct {
	// CacheDir keeps compiled code between runs, and may be shared by processes.
	// Whoever can write there can run code outside the sandbox, so give each
	// tenant its own. Empty, or a directory that cannot be written, means no cache.
	CacheDir string
	// MaxModuleSize is in bytes. The default is 64 MiB.
	MaxModuleSize int
	// LogLineSize is where a line of a guest's log is cut. The default is 4 KiB.
	LogLineSize int
	// LogBytesPerSecond bounds each task's log. The default is 1 MiB.
	LogBytesPerSecond int

	// OpenMount opens a mount's directory on the host: once to check it, and
	// again for each instance. It must not block on a FIFO. The default is os.OpenRoot.
	OpenMount func(dir string) (*os.Root, error)
	// Transport carries guests' HTTP requests, each redirect as a round trip of its
	// own. Guests see the text of its errors. Nil fails every request as unavailable.
	Transport http.RoundTripper
	// Pace is called by a running guest about every millisecond, and in each of its
	// calls to the host, so it must be cheap. It may block to throttle the guest, until
	// ctx, the instance's, ends. That time is not charged to Options.Timeout.
	Pace func(ctx context.Context)
}

// Host loads modules. Any goroutine may call it.
type Host struct {
	config Config

	mu      sync.Mutex
	modules map[string]*slot
	// users counts the loads under way and the open instances.
	users  int
	closed bool
}

// slot lets one goroutine load a module while others that want it wait.
type slot struct {
	turn   chan struct{}
	module *Module
}

// NewHost returns a host with no modules.
func NewHost(config Config) (*Host, error) {
	if config.MaxModuleSize < 0 || config.LogLineSize < 0 || config.LogBytesPerSecond < 0 {
		return nil, errors.New("the limits on a module's size and on its log cannot be negative")
	}
	config.MaxModuleSize = cmp.Or(config.MaxModuleSize, defaultMaxModuleSize)
	config.LogLineSize = cmp.Or(config.LogLineSize, defaultLogLineSize)
	config.LogBytesPerSecond = cmp.Or(config.LogBytesPerSecond, defaultLogBytesPerSecond)
	return &Host{config: config, modules: map[string]*slot{}}, nil
}

// Close refuses further loads and instances. Instances that are open go on,
// and the compiled code is freed when the last of them is closed.
func (h *Host) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	return h.freeIfUnused()
}

// Load checks, guards and compiles a module, or takes it from the cache. The
// same bytes give the same Module, which lasts as long as the host.
func (h *Host) Load(ctx context.Context, wasm []byte) (*Module, error) {
	if limit := h.config.MaxModuleSize; len(wasm) > limit {
		return nil, badModule{fmt.Errorf("the module is %s (%d bytes), and the limit is %s; strip its debug information, or move its data to a mount",
			byteSize(len(wasm)), len(wasm), byteSize(limit))}
	}
	if err := h.enter(); err != nil {
		return nil, err
	}
	defer h.leave()

	sum := sha256.Sum256(wasm)
	digest := hex.EncodeToString(sum[:])
	s := h.slot(digest)
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var err error
	if s.module == nil {
		s.module, err = h.compile(ctx, digest, wasm)
	}
	return s.module, err
}

func (h *Host) compile(ctx context.Context, digest string, wasm []byte) (*Module, error) {
	offered, err := offeredImports()
	if err != nil {
		return nil, err
	}
	code, err := codecache.Load(ctx, h.config.CacheDir, digest, func() (codecache.Source, error) {
		source, err := prepare(ctx, wasm, offered)
		if err != nil {
			return source, badModule{err}
		}
		return source, nil
	})
	if errors.Is(err, codecache.ErrCompile) {
		return nil, badModule{err}
	} else if err != nil {
		return nil, err
	}
	// A release that offered other imports may have filled the cache.
	if err := checkContract(code.Info, offered); err != nil {
		return nil, errors.Join(badModule{err}, code.Close())
	}
	if err := offered.link(ctx, code.Runtime); err != nil {
		return nil, errors.Join(err, code.Close())
	}
	return &Module{host: h, digest: digest, code: code}, nil
}

func prepare(ctx context.Context, wasm []byte, offered imports) (source codecache.Source, err error) {
	if source.Info, err = rewrite.Inspect(wasm); err != nil {
		return source, err
	}
	if err = checkContract(source.Info, offered); err != nil {
		return source, err
	}
	if err = rewrite.Validate(context.WithoutCancel(ctx), wasm); err != nil {
		return source, err
	}
	source.Guarded, err = rewrite.Guard(wasm)
	return source, err
}

func (h *Host) slot(digest string) *slot {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.modules[digest] == nil {
		h.modules[digest] = &slot{turn: make(chan struct{}, 1)}
	}
	return h.modules[digest]
}

// enter keeps all compiled code alive until leave.
func (h *Host) enter() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return errHostClosed
	}
	h.users++
	return nil
}

func (h *Host) leave() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.users--
	_ = h.freeIfUnused() // Close has returned, so nobody is left to tell
}

func (h *Host) freeIfUnused() (err error) {
	if !h.closed || h.users > 0 {
		return nil
	}
	for _, s := range h.modules {
		if s.module != nil {
			err = errors.Join(err, s.module.code.Close())
		}
	}
	clear(h.modules)
	return err
}

func byteSize[N int | int64](n N) string { return humanize.IBytes(uint64(n)) }
