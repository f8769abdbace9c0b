// Package catalog turns a topology's components into definitions that the
// engine can open, the same way when they are checked and when they are run. It
// knows nothing of processes.
package catalog

import (
	"context"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/wasmhost"
)

// NewHost returns a sandbox under the operator's settings.
func NewHost(s control.Settings) (*wasmhost.Host, error) {
	return wasmhost.NewHost(wasmhost.Config{
		CacheDir: s.CacheDir, MaxModuleSize: s.MaxModuleSize,
		LogLineSize: s.LogLineSize, LogBytesPerSecond: s.LogBytesPerSecond,
	})
}

// Define runs a module's describe under the component's settings and limits.
func Define(ctx context.Context, module *wasmhost.Module, c *topology.Component) (component.Definition, error) {
	return module.Define(ctx, wasmhost.Options{
		Kind: c.Kind(), Args: c.Args, Env: c.Env, Mounts: c.Mounts, Config: c.Config,
		Memory: c.Limits.Memory, Timeout: c.Limits.Timeout,
	})
}
