package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/build"
	"github.com/shamal-stream/shamal/internal/catalog"
	"github.com/shamal-stream/shamal/internal/console"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/topology"
)

func (a *app) buildCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "build [TOPOLOGY]",
		Short: "Build the components that have `build:`, if they are stale",
	}
	force := command.Flags().Bool("force", false, "build even what is up to date")
	return a.topologyCommand(command, func(signals *interrupts, t *topology.Topology) error {
		if !slices.ContainsFunc(t.Components, func(c topology.Component) bool { return c.Build != nil }) {
			fmt.Fprintf(a.stderr, "nothing to build: no component of %s has `build:`\n", t.File)
		}
		return a.build(signals.first, t, *force)
	})
}

func (a *app) build(ctx context.Context, t *topology.Topology, force bool) error {
	options := a.buildOptions()
	options.Force = force
	return orInterrupted(ctx, build.Run(ctx, t, options))
}

func (a *app) buildOptions() build.Options {
	dir, _ := a.settings.cache("build") // Without one, the project keeps its own.
	return build.Options{CacheDir: dir, Progress: a.stderr}
}

func (a *app) validateCommand() *cobra.Command {
	return a.topologyCommand(&cobra.Command{
		Use:   "validate [TOPOLOGY]",
		Short: "Check the file, the graph and the modules, and run nothing",
	}, func(signals *interrupts, t *topology.Topology) error {
		if _, err := a.check(signals.first, t); err != nil {
			return err
		}
		tasks := 0
		for _, c := range t.Components {
			tasks += c.Tasks
		}
		_, err := fmt.Fprintf(console.New(os.Stdout), "%s is valid: %s, %s, %s\n", t.File,
			english.Plural(len(t.Components), "component", ""), english.Plural(tasks, "task", ""), english.Plural(t.Workers, "worker", ""))
		return err
	})
}

// check validates t, and settles which cache its workers will find warm.
func (a *app) check(ctx context.Context, t *topology.Topology) (*catalog.Checked, error) {
	if slices.ContainsFunc(t.Components, func(c topology.Component) bool { return c.Module != "" }) {
		a.settings.CacheDir = a.moduleCache()
	} else {
		a.settings.CacheDir = ""
	}
	// The compiler cannot be interrupted, so Ctrl-C leaves it to the end of the process.
	var checked *catalog.Checked
	ended := make(chan error, 1)
	go func(settings control.Settings) {
		var err error
		checked, err = catalog.Check(ctx, t, settings)
		ended <- err
	}(a.settings.Settings)
	select {
	case err := <-ended:
		return checked, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		Run:               func(*cobra.Command, []string) { fmt.Println("shamal", version()) },
	}
}

// release is set by scripts/dist.sh, through the linker.
var release string

// version is the release, or else what the Go toolchain stamps from the module or its tags.
func version() string {
	number := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		number = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", cmp.Or(release, number), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
