package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/connector/web"
	"github.com/shamal-stream/shamal/internal/topology"
)

func (a *app) deployCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "deploy [TOPOLOGY]",
		Short: "Upload a topology's modules, and start or upgrade it in a cluster",
		Long: `Deploy builds what is stale, uploads the modules that are files, and starts the
topology, or upgrades the one of its name. It returns once the topology runs.
TOPOLOGY defaults to topology.yaml.`,
	}
	inactive := command.Flags().Bool("inactive", false, "open every component, but read nothing until it is activated")
	wait := addWaitFlags(command)
	addConnectionFlags(command)
	a.fileCommand(command, func(file topologyFile) error {
		t, source, err := topology.LoadText(file.path, file.overrides)
		if err != nil {
			return err
		}
		order := api.Deploy{Source: source, File: t.File, Dir: t.Dir, Set: file.overrides, Inactive: *inactive}
		return a.callCluster(command.Flags(), nil, func(ctx context.Context, r *remote, _ []string) error {
			return r.deploy(ctx, t, order, wait)
		})
	})
	// The cluster has limits of its own.
	for _, flag := range []string{"log-level", "max-tuple-size", "max-module-size", "max-log-line", "max-log-rate", "worker-timeout"} {
		_ = command.Flags().MarkHidden(flag)
	}
	return command
}

func (r *remote) deploy(ctx context.Context, t *topology.Topology, order api.Deploy, wait *waitOptions) error {
	if err := r.build(ctx, t, false); err != nil {
		return err
	}
	local, err := withModuleFiles(t)
	if err != nil {
		return err
	}
	if order.Modules, err = r.uploadAll(ctx, t, local); err != nil {
		return err
	}
	return r.carryOut(ctx, wait, t.Name, func(ctx context.Context) (api.Change, error) {
		return r.client.Deploy(ctx, t.Name, order)
	}, func(change api.Change) string {
		result := fmt.Sprintf("deployed %s, version %d", t.Name, change.Version)
		if order.Inactive {
			result += ", inactive"
		}
		return result + pauseText(change) + r.endpointsText(ctx, t)
	})
}

// endpointsText asks the cluster, which alone knows the token's tenant.
func (r *remote) endpointsText(ctx context.Context, t *topology.Topology) (text string) {
	if !slices.ContainsFunc(t.Components, func(c topology.Component) bool { return web.IsSpout(&c) }) {
		return ""
	}
	status, err := r.client.Status(ctx, t.Name)
	if err != nil {
		return fmt.Sprintf("\n`shamal status %s` shows the URL of each http spout", t.Name)
	}
	for _, spout := range slices.Sorted(maps.Keys(status.Endpoints)) {
		text += fmt.Sprintf("\nspout %s is listening on %s%s", spout, r.client.Server(), status.Endpoints[spout])
	}
	return text
}

// withModuleFiles returns the components whose modules are files here. Any other module must name an upload.
func withModuleFiles(t *topology.Topology) ([]*topology.Component, error) {
	var local []*topology.Component
	var problems topology.Problems
	for i := range t.Components {
		c := &t.Components[i]
		if c.Module == "" {
			continue
		}
		_, _, isRef := api.ParseModuleRef(c.ModuleAsWritten)
		switch err := checkModuleFile(c.Module); {
		case err == nil:
			local = append(local, c)
		case c.Build != nil:
			problems.At(t, c.Path("module"), "%s: %s: %v; its build must write this file", c.Label(), c.ModuleAsWritten, err)
		case !isRef:
			problems.At(t, c.Path("module"), "%s: %s: %v; name a .wasm file, or an uploaded module as NAME or NAME@sha256:...", c.Label(), c.ModuleAsWritten, err)
		}
	}
	return local, problems.Err()
}

// uploadAll uploads each file once, and returns what pins each component to its bytes.
func (r *remote) uploadAll(ctx context.Context, t *topology.Topology, local []*topology.Component) (map[string]string, error) {
	byComponent, byFile := map[string]string{}, map[string]string{}
	var problems topology.Problems
	for _, c := range local {
		ref, seen := byFile[c.Module]
		if !seen {
			var err error
			switch ref, err = r.upload(ctx, t.Name+"."+c.Name, c.Module); {
			case isBadModule(err):
				problems.At(t, c.Path("module"), "%s: %s: %v", c.Label(), c.ModuleAsWritten, err)
			case err != nil:
				return nil, err
			default:
				fmt.Fprintf(r.stderr, "uploaded %s as %s\n", c.ModuleAsWritten, ref)
			}
			byFile[c.Module] = ref
		}
		byComponent[c.Name] = ref
	}
	return byComponent, problems.Err()
}
