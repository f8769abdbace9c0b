// Package cli is the shamal command: its flags, signals, messages and exit
// statuses. It knows nothing of how tuples move.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/console"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/worker"
)

// The exit statuses other than 0.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitDeadLetters = 3
)

const workerCommand = "worker"

// exitStatus ends a command that has said all that it has to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// usageError is a mistake on the command line that only a command itself can find.
type usageError struct{ error }

// app is what the commands share.
type app struct {
	stderr   *console.Console
	log      *zap.Logger
	settings settings
	// began is set once the command line has been accepted. Any error before is one of usage.
	began bool
}

// Main runs a command line, and returns the exit status.
func Main(args []string) int {
	a := &app{stderr: console.New(os.Stderr)}
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetErr(a.stderr)
	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if status, said := errors.AsType[exitStatus](err); said {
		return int(status)
	}
	if _, inFile := errors.AsType[*topology.Error](err); inFile {
		fmt.Fprintln(a.stderr, err)
		return exitUsage
	}
	fmt.Fprintln(a.stderr, "shamal:", err)
	if !a.began {
		fmt.Fprintf(a.stderr, "Run '%s --help' for usage.\n", command.CommandPath())
		return exitUsage
	}
	if errors.As(err, new(usageError)) {
		return exitUsage
	}
	return exitFailed
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "shamal",
		Short:         "Shamal runs stream topologies whose spouts and bolts are WebAssembly modules",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("shamal {{.Version}}\n")
	root.AddCommand(a.runCommand(), a.buildCommand(), a.validateCommand(), versionCommand(), &cobra.Command{
		Use: workerCommand, Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return worker.Main() },
	})
	root.AddCommand(a.initCommand(), a.schemaCommand())
	root.AddCommand(a.testCommand())
	root.SetHelpCommand(helpCommand(root))
	return root
}

// helpCommand is cobra's, except that an unknown topic is bad usage.
func helpCommand(root *cobra.Command) *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND]",
		Short: "Show the help of a command",
		RunE: func(_ *cobra.Command, args []string) error {
			command, _, err := root.Find(args)
			if err != nil {
				return err
			}
			command.InitDefaultHelpFlag()
			return command.Help()
		},
	}
}

// topologyCommand completes a command that takes [TOPOLOGY] and --set.
func (a *app) topologyCommand(command *cobra.Command, action func(*interrupts, *topology.Topology) error) *cobra.Command {
	overrides := command.Flags().StringArray("set", nil, "change a value of the topology file, as `path=value`; may be repeated")
	addSettings(command.Flags())
	command.Args = cobra.MaximumNArgs(1)
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if a.settings, err = readSettings(command.Flags()); err != nil {
			return err
		}
		a.began, a.log = true, console.NewLogger(a.stderr, a.settings.LogLevel)
		path := "topology.yaml"
		if len(args) > 0 {
			path = args[0]
		}
		t, err := topology.Load(path, *overrides)
		if err != nil {
			return err
		}
		signals := watchInterrupts()
		defer signals.stop()
		return action(signals, t)
	}
	return command
}

// orInterrupted prefers the reason that ctx ended to whatever that broke.
func orInterrupted(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
