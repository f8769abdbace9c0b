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
	"github.com/shamal-stream/shamal/internal/secret"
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
	// redactor has the secrets of the topology that is being run.
	redactor *secret.Redactor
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
	a.complain(err)
	if status, said := errors.AsType[exitStatus](err); said {
		return int(status)
	}
	if _, inFile := errors.AsType[*topology.Error](err); inFile {
		return exitUsage
	}
	if !a.began {
		fmt.Fprintf(a.stderr, "Run '%s --help' for usage.\n", command.CommandPath())
		return exitUsage
	}
	if errors.As(err, new(usageError)) {
		return exitUsage
	}
	return exitFailed
}

// complain shows an error, if there is one that has not been shown.
func (a *app) complain(err error) {
	err = a.redactor.Error(err)
	if _, inFile := errors.AsType[*topology.Error](err); inFile {
		fmt.Fprintln(a.stderr, err)
	} else if err != nil && !errors.As(err, new(exitStatus)) {
		fmt.Fprintln(a.stderr, "shamal:", err)
	}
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
	root.AddCommand(a.initCommand(), a.inspectCommand(), a.schemaCommand())
	addCompletionCommand(root)
	root.AddCommand(a.testCommand())
	root.AddCommand(a.conformanceCommand())
	root.AddCommand(a.clientCommands()...)
	root.AddCommand(a.daemonCommands()...)
	root.SetHelpCommand(helpCommand(root))
	return root
}

// helpCommand is cobra's, except that an unknown topic is bad usage.
func helpCommand(root *cobra.Command) *cobra.Command {
	return &cobra.Command{
		Use:               "help [COMMAND]",
		Short:             "Show the help of a command",
		ValidArgsFunction: completeCommands,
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

// begin accepts the command line of a command that has the settings.
func (a *app) begin(command *cobra.Command) (err error) {
	if a.settings, err = readSettings(command.Flags()); err == nil {
		a.began, a.log = true, console.NewLogger(a.stderr, a.settings.LogLevel)
	}
	return err
}

// topologyFile is a command's [TOPOLOGY] and --set.
type topologyFile struct {
	path      string
	overrides []string
}

func (f topologyFile) load() (*topology.Topology, error) { return topology.Load(f.path, f.overrides) }

type topologyAction func(*interrupts, *topology.Topology) error

func (f topologyFile) do(action topologyAction) error {
	t, err := f.load()
	if err != nil {
		return err
	}
	signals := watchInterrupts()
	defer signals.stop()
	return action(signals, t)
}

// topologyCommand completes a command that takes [TOPOLOGY] and --set.
func (a *app) topologyCommand(command *cobra.Command, action topologyAction) *cobra.Command {
	return a.fileCommand(command, func(file topologyFile) error { return file.do(action) })
}

// fileCommand is topologyCommand for an action that loads the file itself.
func (a *app) fileCommand(command *cobra.Command, action func(topologyFile) error) *cobra.Command {
	overrides := command.Flags().StringArray("set", nil, "change a value of the topology file, as `path=value`; may be repeated")
	addSettings(command.Flags())
	completeFlag(command, "set")
	completeSettings(command)
	command.Args, command.ValidArgsFunction = cobra.MaximumNArgs(1), completeFile("yaml", "yml", "json")
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := a.begin(command); err != nil {
			return err
		}
		file := topologyFile{"topology.yaml", *overrides}
		if len(args) > 0 {
			file.path = args[0]
		}
		return action(file)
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
