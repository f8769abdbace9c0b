// Package catalog turns a topology's components into definitions that the
// engine can open, the same way when they are checked and when they are run. It
// knows nothing of processes.
package catalog

import (
	"context"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/wasmhost"
)

// NewHost returns a sandbox under the operator's settings, whose guests reach
// mounts and hosts through gate. pace, which may be nil, is as in wasmhost.Config.
func NewHost(s control.Settings, gate *grant.Gate, pace func(context.Context)) (*wasmhost.Host, error) {
	return wasmhost.NewHost(wasmhost.Config{
		CacheDir: s.CacheDir, MaxModuleSize: s.MaxModuleSize,
		LogLineSize: s.LogLineSize, LogBytesPerSecond: s.LogBytesPerSecond,
		OpenMount: gate.OpenRoot, Transport: gate.Transport(), Pace: pace,
	})
}

// Define runs a module's describe under the component's settings and limits.
func Define(ctx context.Context, module *wasmhost.Module, c *topology.Component) (component.Definition, error) {
	return module.Define(ctx, wasmhost.Options{
		Kind: c.Kind(), Args: c.Args, Env: c.Env, Mounts: c.Mounts, Config: c.Config,
		Memory: c.Limits.Memory, Timeout: c.Limits.Timeout,
	})
}
