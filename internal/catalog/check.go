package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/grant"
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

// CheckSettings checks what needs no module, for a trusted user: built-ins' settings and mounts.
func CheckSettings(t *topology.Topology) error {
	return newChecker(t, nil).checkSettings()
}

// Check checks settings, modules and streams, and reports every fault that it
// can find. It leaves the modules compiled in the cache.
func Check(ctx context.Context, t *topology.Topology, settings control.Settings) (*Checked, error) {
	k := newChecker(t, settings.Grants)
	k.source = files{dir: t.Dir, limit: settings.MaxModuleSize}
	return k.check(ctx, settings)
}

// CheckUploaded is Check for a topology whose components name keys of modules,
// such as "split@sha256:…", in place of files.
func CheckUploaded(ctx context.Context, t *topology.Topology, modules map[string][]byte, settings control.Settings) (*Checked, error) {
	k := newChecker(t, settings.Grants)
	k.source = uploads(modules)
	return k.check(ctx, settings)
}

func (k *checker) check(ctx context.Context, settings control.Settings) (*Checked, error) {
	err := errors.Join(k.checkSettings(), k.checkModules(ctx, settings))
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err == nil {
		err = k.topology.CheckStreams(k.Descriptions)
	}
	if err != nil {
		return nil, err
	}
	return &k.Checked, nil
}

type checker struct {
	topology *topology.Topology
	gate     *grant.Gate
	source   source
	// badMounts keeps a fault that is already reported from being blamed on the module too.
	badMounts map[string]bool
	mu        sync.Mutex
	Checked
}

func newChecker(t *topology.Topology, grants *grant.Grants) *checker {
	return &checker{
		topology: t, gate: grant.NewGate(grants), badMounts: map[string]bool{},
		Checked: Checked{Descriptions: map[string]component.Description{}},
	}
}

func (k *checker) checkSettings() error {
	var faults []error
	for i := range k.topology.Components {
		c := &k.topology.Components[i]
		if c.Uses != "" {
			definition, err := connector.Define(k.topology, c, k.gate)
			k.Descriptions[c.Name] = definition.Description
			faults = append(faults, err)
		}
		if err := checkMounts(k.topology, c, k.openMount); err != nil {
			k.badMounts[c.Name] = true
			faults = append(faults, err)
		}
	}
	return errors.Join(faults...)
}

func (k *checker) checkModules(ctx context.Context, settings control.Settings) error {
	users := k.usersByFile()
	if len(users) == 0 {
		return nil
	}
	host, err := NewHost(settings, k.gate, nil)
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
			k.Modules[i], faults[i] = k.checkModule(ctx, host, users[i])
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

func (k *checker) checkModule(ctx context.Context, host *wasmhost.Host, users []*topology.Component) (Module, error) {
	wasm, err := k.source.read(users)
	if err != nil {
		return Module{}, k.moduleFault(users[0], err)
	}
	loaded, err := host.Load(ctx, wasm)
	if errors.Is(err, wasmhost.ErrBadModule) {
		return Module{}, k.moduleFault(users[0], err)
	} else if err != nil {
		return Module{}, fmt.Errorf("loading %s: %w", k.source.label(users[0].Module), err)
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
	return k.topology.ErrorAt(c.Path("module"), "%s: %s: %v", c.Label(), k.source.label(c.Module), err)
}

// withoutPath drops the operation and path from an error whose message has them already.
func withoutPath(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return path.Err
	}
	return err
}
