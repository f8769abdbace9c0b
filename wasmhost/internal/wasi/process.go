package wasi

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental/sysfs"
	"github.com/tetratelabs/wazero/sys"

	"github.com/shamal-stream/shamal/wasmhost/internal/linear"
)

// Forever is the length of a sleep that has no end.
const Forever = time.Duration(math.MaxInt64)

// Guest is the owner of a Process. Any method may panic to stop the guest.
type Guest interface {
	// Check stops a guest that is out of time.
	Check()
	Sleep(d time.Duration)
	// Skip stands for Sleep under a fixed clock, and does not wait.
	Skip(d time.Duration)
	// Stdout and Stderr take all of p, and must not keep it.
	Stdout(p []byte)
	Stderr(p []byte)
	// AwaitStdin reports whether Stdin has bytes or has ended. After false,
	// that cannot change until the guest does something.
	AwaitStdin() bool
	// Stdin fills p with what is ready, and returns 0 if nothing is.
	Stdin(p []byte) int
}

// Config is what a guest can see of the world.
type Config struct {
	// Args starts with the program's name.
	Args []string
	Env  map[string]string
	// Mounts maps a guest's path to a directory of the host.
	Mounts map[string]string
	// OpenMount, if set, opens those directories.
	OpenMount func(dir string) (*os.Root, error)
	// Now and Random, if set, replace the real clocks and random bytes.
	Now    func() time.Time
	Random io.Reader
}

// Check reports what would keep a Process from starting.
func (c Config) Check() error {
	var problems []error
	for i, arg := range c.Args {
		if strings.ContainsRune(arg, 0) {
			problems = append(problems, fmt.Errorf("args: argument %d holds a NUL character, which WASI cannot pass", i))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(c.Env[name], 0) {
			problems = append(problems, fmt.Errorf("env: %q cannot be passed: a name is not empty and has no \"=\", and neither it nor the value has a NUL", name))
		}
	}
	for _, path := range slices.Sorted(maps.Keys(c.Mounts)) {
		root, err := c.openRoot(path)
		if err == nil {
			err = root.Close()
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// Process is the WASI state of one instance. One goroutine uses it at a time.
type Process struct {
	guest  Guest
	memory *linear.Memory
	// epoch is the zero of the monotonic clock.
	epoch time.Time
	// fixed is Config.Now, and slept how far the guest's sleeps have put it ahead of that.
	fixed   func() time.Time
	slept   time.Duration
	entropy io.Reader
	roots   []*os.Root
	files   map[*file]struct{}
	// flags are those of stdin, stdout and stderr.
	flags [stderr + 1]uint16
}

// NewProcess also returns the configuration to instantiate the guest with.
func NewProcess(config Config, guest Guest, memory *linear.Memory) (*Process, wazero.ModuleConfig, error) {
	p := &Process{guest: guest, memory: memory, fixed: config.Now, entropy: cmp.Or(config.Random, rand.Reader), files: map[*file]struct{}{}}
	// Go's runtime stops if the monotonic clock reads 0.
	p.epoch = p.now().Add(-time.Second)
	mounts := wazero.NewFSConfig()
	for _, path := range slices.Sorted(maps.Keys(config.Mounts)) {
		root, err := config.openRoot(path)
		if err != nil {
			return nil, nil, errors.Join(err, p.Close())
		}
		p.roots = append(p.roots, root)
		mounts = mounts.(sysfs.FSConfig).WithSysFSMount(&mount{process: p, root: root}, path)
	}
	module := wazero.NewModuleConfig().WithArgs(config.Args...).WithFSConfig(mounts).
		WithWalltime(p.wall, sys.ClockResolution(time.Microsecond)).WithNanotime(p.monotonic, 1)
	for _, name := range slices.Sorted(maps.Keys(config.Env)) {
		module = module.WithEnv(name, config.Env[name])
	}
	return p, module, nil
}

func (p *Process) now() time.Time {
	if p.fixed == nil {
		return time.Now()
	}
	return p.fixed().Add(p.slept)
}

func (p *Process) wall() (seconds int64, nanoseconds int32) {
	now := p.now()
	return now.Unix(), int32(now.Nanosecond())
}

func (p *Process) monotonic() int64 { return int64(p.now().Sub(p.epoch)) }

// sleep moves a fixed clock on, or a runtime that waits for a deadline would wait for ever.
func (p *Process) sleep(d time.Duration) {
	if p.fixed == nil {
		p.guest.Sleep(d)
		return
	}
	p.guest.Skip(d)
	p.slept += d
}

type processKey struct{}

// Bind returns the context for calls into the guest.
func (p *Process) Bind(ctx context.Context) context.Context {
	return context.WithValue(ctx, processKey{}, p)
}

// Close closes the mounts, and what the guest left open.
func (p *Process) Close() error {
	for f := range p.files {
		f.Close()
	}
	var err error
	for _, root := range p.roots {
		err = errors.Join(err, root.Close())
	}
	return err
}
