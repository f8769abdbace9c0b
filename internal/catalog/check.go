package catalog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/wasmhost"
)

// Checked is what Check learned of a topology.
type Checked struct {
	Descriptions map[string]component.Description
	Modules      []Module
}

// Module is the very bytes that were checked, and the components that run them.
type Module struct {
	Wasm       []byte
	Components []string
}

// CheckSettings checks what needs no module: built-ins' settings and mounts.
func CheckSettings(t *topology.Topology) error {
	return newChecker(t).checkSettings()
}

// Check checks settings, modules and streams, and reports every fault that it
// can find. It leaves the modules compiled in the cache.
func Check(ctx context.Context, t *topology.Topology, settings control.Settings) (*Checked, error) {
	k := newChecker(t)
	err := errors.Join(k.checkSettings(), k.checkModules(ctx, settings))
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err == nil {
		err = t.CheckStreams(k.Descriptions)
	}
	if err != nil {
		return nil, err
	}
	return &k.Checked, nil
}

type checker struct {
	topology *topology.Topology
	// badMounts keeps a fault that is already reported from being blamed on the module too.
	badMounts map[string]bool
	mu        sync.Mutex
	Checked
}

func newChecker(t *topology.Topology) *checker {
	return &checker{
		topology: t, badMounts: map[string]bool{},
		Checked: Checked{Descriptions: map[string]component.Description{}},
	}
}

func (k *checker) checkSettings() error {
	var faults []error
	for i := range k.topology.Components {
		c := &k.topology.Components[i]
		if c.Uses != "" {
			definition, err := connector.Define(k.topology, c)
			k.Descriptions[c.Name] = definition.Description
			faults = append(faults, err)
		}
		for _, guestPath := range slices.Sorted(maps.Keys(c.Mounts)) {
			if root, err := os.OpenRoot(c.Mounts[guestPath]); err != nil {
				k.badMounts[c.Name] = true
				faults = append(faults, k.topology.ErrorAt(c.Path("mounts", guestPath),
					"%s cannot mount %s: %v; name a directory that you can read", c.Label(), c.Mounts[guestPath], withoutPath(err)))
			} else {
				faults = append(faults, root.Close())
			}
		}
	}
	return errors.Join(faults...)
}

func (k *checker) checkModules(ctx context.Context, settings control.Settings) error {
	users := k.usersByFile()
	if len(users) == 0 {
		return nil
	}
	host, err := NewHost(settings)
	if err != nil {
		return err
	}
	defer host.Close()
	k.Modules = make([]Module, len(users))
	faults := make([]error, len(users))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range users {
		group.Go(func() error {
			k.Modules[i], faults[i] = k.checkModule(ctx, host, users[i], settings.MaxModuleSize)
			return nil
		})
	}
	return errors.Join(append(faults, group.Wait())...)
}

// usersByFile groups the components that name one module, in the graph's order.
func (k *checker) usersByFile() [][]*topology.Component {
	var users [][]*topology.Component
	index := map[string]int{}
	for i := range k.topology.Components {
		c := &k.topology.Components[i]
		if c.Module == "" {
			continue
		}
		if _, seen := index[c.Module]; !seen {
			index[c.Module] = len(users)
			users = append(users, nil)
		}
		users[index[c.Module]] = append(users[index[c.Module]], c)
	}
	return users
}

func (k *checker) checkModule(ctx context.Context, host *wasmhost.Host, users []*topology.Component, limit int) (Module, error) {
	wasm, err := readModule(users[0].Module, limit)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("there is no such file; correct the path, or add `build:` to make it from source")
		if slices.ContainsFunc(users, func(c *topology.Component) bool { return c.Build != nil }) {
			err = errors.New("it has not been built; run `shamal build`")
		}
	}
	if err != nil {
		return Module{}, k.moduleFault(users[0], withoutPath(err))
	}
	loaded, err := host.Load(ctx, wasm)
	if errors.Is(err, wasmhost.ErrBadModule) {
		return Module{}, k.moduleFault(users[0], err)
	} else if err != nil {
		return Module{}, fmt.Errorf("loading %s: %w", users[0].Module, err)
	}
	module := Module{Wasm: wasm}
	var faults []error
	for _, c := range users {
		if k.badMounts[c.Name] {
			continue
		}
		definition, err := Define(ctx, loaded, c)
		if err != nil {
			faults = append(faults, k.moduleFault(c, err))
			continue
		}
		module.Components = append(module.Components, c.Name)
		k.mu.Lock()
		k.Descriptions[c.Name] = definition.Description
		k.mu.Unlock()
	}
	return module, errors.Join(faults...)
}

func (k *checker) moduleFault(c *topology.Component, err error) error {
	return k.topology.ErrorAt(c.Path("module"), "%s: %s: %v", c.Label(), k.asWritten(c.Module), err)
}

func readModule(path string, limit int) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a file; name the .wasm file itself")
	case info.Size() > int64(limit):
		return nil, fmt.Errorf("it is %s (%d bytes), past the limit of %s; build it without debug information, or raise --max-module-size",
			humanize.IBytes(uint64(info.Size())), info.Size(), humanize.IBytes(uint64(limit)))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	wasm := make([]byte, info.Size())
	_, err = io.ReadFull(file, wasm)
	return wasm, err
}

// withoutPath drops the operation and path from an error whose message has them already.
func withoutPath(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return path.Err
	}
	return err
}

// asWritten shortens a path that lies under the topology file's directory.
func (k *checker) asWritten(path string) string {
	if short, err := filepath.Rel(k.topology.Dir, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}
