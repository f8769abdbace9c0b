package worker

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/catalog"
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/wasmhost"
)

// define prepares the components that have a task here. The rest are only described.
func define(ctx context.Context, host *wasmhost.Host, gate *grant.Gate, spec *control.Spec, modules [][]byte) (map[string]component.Definition, error) {
	t := spec.Topology
	definitions := map[string]component.Definition{}
	for i := range t.Components {
		c := &t.Components[i]
		definition := component.Definition{Description: spec.Descriptions[c.Name]}
		if c.Uses != "" && engine.Hosts(t, spec.Index, c.Name) {
			var err error
			if definition, err = connector.Define(t, c, gate); err != nil {
				return nil, err
			}
		}
		definitions[c.Name] = definition
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, users := range spec.Modules {
		wasm := modules[i]
		modules[i] = nil // The bytes are garbage once they are loaded.
		group.Go(func() error {
			module, err := host.Load(ctx, wasm)
			if err != nil {
				return fmt.Errorf("loading the module of %q: %w", users[0], err)
			}
			for _, c := range t.Components {
				if !slices.Contains(users, c.Name) {
					continue
				}
				definition, err := catalog.Define(ctx, module, &c)
				if err != nil {
					return fmt.Errorf("%s: %w", c.Name, err)
				}
				mu.Lock()
				definitions[c.Name] = definition
				mu.Unlock()
			}
			return nil
		})
	}
	return definitions, group.Wait()
}
