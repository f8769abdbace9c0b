package wasmhost

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
	"github.com/shamal-stream/shamal/wasmhost/internal/codecache"
	"github.com/shamal-stream/shamal/wasmhost/internal/guestlog"
	"github.com/shamal-stream/shamal/wasmhost/internal/linear"
	"github.com/shamal-stream/shamal/wasmhost/internal/wasi"
)

const (
	defaultMemory  = 128 << 20
	defaultTimeout = 5 * time.Second
)

// Module is compiled code, from which any number of components can be defined.
// Any goroutine may call it.
type Module struct {
	host   *Host
	digest string
	code   *codecache.Code
}

// Digest is "sha256:" and the hash, in hex, of the bytes that were loaded.
func (m *Module) Digest() string { return "sha256:" + m.digest }

// Options is what a topology says of one component.
type Options struct {
	// Kind is what the topology uses the module as. It decides the role of a
	// stdio module; one that has the ABI describes itself.
	Kind component.Kind
	// Args are WASI's arguments after the first, which is the component's name.
	Args []string
	// Env is the whole of the guest's environment.
	Env map[string]string
	// Mounts maps a guest's path to a directory of the host, which it may read.
	Mounts map[string]string
	// Config is a msgpack map, or empty. A stdio module does not see it.
	Config []byte
	// Memory bounds each instance's linear memory, in bytes. The default is 128 MiB.
	Memory int64
	// Timeout bounds time without progress. The default is 5 s.
	Timeout time.Duration
}

// definition is what the instances of one component share.
type definition struct {
	module  *Module
	options Options
	metrics metricNames
	// allowances holds a *guestlog.Allowance for each task index.
	allowances sync.Map
}

// Define makes a component of the module. If the module has the ABI, an
// instance runs under these options to describe itself.
func (m *Module) Define(ctx context.Context, options Options) (component.Definition, error) {
	d := &definition{module: m, options: options.withDefaults()}
	if err := d.check(); err != nil {
		return component.Definition{}, err
	}
	if !exports(m.code.Info, exportCall) {
		return d.defineStdio()
	}
	description, err := d.describe(ctx)
	if err != nil {
		return component.Definition{}, err
	}
	if description.Kind == component.KindSpout {
		return component.Definition{Description: description, OpenSpout: d.openSpout}, nil
	}
	return component.Definition{Description: description, OpenBolt: d.openBolt}, nil
}

func (d *definition) defineStdio() (component.Definition, error) {
	description := component.Description{Kind: d.options.Kind, Streams: []component.Stream{{Name: component.DefaultStream}}}
	switch d.options.Kind {
	case component.KindSpout:
		return component.Definition{Description: description, OpenSpout: d.openStdioSpout}, nil
	case component.KindBolt:
		return component.Definition{Description: description, OpenBolt: d.openStdioBolt}, nil
	}
	return component.Definition{}, fmt.Errorf("a WASI command runs as a spout or a bolt, and the options say %q", d.options.Kind)
}

// withDefaults also copies what the caller could change later.
func (o Options) withDefaults() Options {
	o.Args, o.Env, o.Mounts, o.Config = slices.Clone(o.Args), maps.Clone(o.Env), maps.Clone(o.Mounts), bytes.Clone(o.Config)
	o.Memory, o.Timeout = cmp.Or(o.Memory, defaultMemory), cmp.Or(o.Timeout, defaultTimeout)
	if len(o.Config) == 0 {
		o.Config = tuple.AppendMapHeader(nil, 0)
	}
	return o
}

func (d *definition) check() error {
	o := d.options
	if o.Memory < 0 || o.Timeout < 0 {
		return errors.New("limits.memory and limits.timeout cannot be negative")
	}
	if initial := d.initialMemory(); initial > o.Memory {
		return badModule{fmt.Errorf("the module starts with %s of memory, and limits.memory is %s; raise limits.memory", byteSize(initial), byteSize(o.Memory))}
	}
	if err := tuple.Check(o.Config); err != nil {
		return fmt.Errorf("config: %w", err)
	}
	return d.system("").Check()
}

func (d *definition) initialMemory() int64 {
	return int64(d.module.code.Info.MemoryMinPages) * linear.PageSize
}

func (d *definition) system(name string) wasi.Config {
	return wasi.Config{
		Args: append([]string{cmp.Or(name, "guest")}, d.options.Args...), Env: d.options.Env,
		Mounts: d.options.Mounts, OpenMount: d.module.host.config.OpenMount,
	}
}

func (d *definition) allowance(task int) *guestlog.Allowance {
	allowance, _ := d.allowances.LoadOrStore(task, guestlog.NewAllowance(d.module.host.config.LogBytesPerSecond))
	return allowance.(*guestlog.Allowance)
}
