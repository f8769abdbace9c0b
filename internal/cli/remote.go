package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/client"
)

// maxTokenFile keeps a wrong file from being read whole, and sent.
const maxTokenFile = 4096

// remote is what a command that calls a cluster works with.
type remote struct {
	*app
	client *client.Client
}

// remoteAction gets a context that Ctrl-C ends.
type remoteAction func(ctx context.Context, r *remote, args []string) error

func (a *app) clientCommands() []*cobra.Command {
	return []*cobra.Command{
		a.moduleCommand(), a.deployCommand(), a.listCommand(), a.statusCommand(), a.metricsCommand(), a.adviseCommand(), a.logsCommand(),
		a.activateCommand(), a.deactivateCommand(), a.rebalanceCommand(), a.rollbackCommand(), a.killCommand(),
		a.traceCommand(), a.deadLettersCommand(), a.stateCommand(), a.machineCommand(), a.tenantCommand(), a.tokenCommand(), a.secretCommand(),
	}
}

// commandGroup has only subcommands. Left to cobra, an unknown one would show the help and succeed.
func commandGroup(use, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{Use: use, Short: short, Args: cobra.ArbitraryArgs, ValidArgsFunction: cobra.NoFileCompletions}
	group.AddCommand(commands...)
	group.RunE = func(_ *cobra.Command, args []string) error {
		var names []string
		for _, command := range commands {
			names = append(names, command.Name())
		}
		if len(args) > 0 {
			return fmt.Errorf("%s has no command %q; it has: %s", use, args[0], strings.Join(names, ", "))
		}
		return fmt.Errorf("%s needs a command: %s", use, strings.Join(names, ", "))
	}
	return group
}

// remoteCommand completes a command that calls a cluster.
func (a *app) remoteCommand(command *cobra.Command, action remoteAction) *cobra.Command {
	addConnectionFlags(command)
	if command.ValidArgsFunction == nil {
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		a.began = true
		return a.callCluster(command.Flags(), args, action)
	}
	return command
}

func addConnectionFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.String("server", client.DefaultServer, "the cluster's `URL`, or several with commas between")
	flags.String("token-file", "", "read the token from `FILE` (default: the token is SHAMAL_TOKEN)")
	flags.String("ca-file", "", "trust the certificates in `FILE`, and not the system's")
	flags.Bool("allow-cleartext", false, "send the token over http:// to another machine")
	flags.String("tenant", "", "with the operator's token, act for the tenant `NAME`")
	completeFlag(command, "server")
	completeFlag(command, "tenant")
}

func (a *app) callCluster(flags *pflag.FlagSet, args []string, action remoteAction) error {
	config, err := readConnection(flags)
	if err != nil {
		return usageError{err}
	}
	config.Retrying = func(err error) { fmt.Fprintf(a.stderr, "trying again: %v\n", err) }
	r := &remote{app: a}
	if r.client, err = client.New(config); err != nil {
		return usageError{err}
	}
	defer r.client.Close()
	signals := watchInterrupts()
	defer signals.stop()
	err = action(signals.first, r, args)
	said, refused := errors.AsType[*api.Error](err)
	if !refused {
		return err
	}
	switch said.Code {
	case api.InvalidTopology:
		// Like a local one, it starts with its file and line.
		fmt.Fprintln(a.stderr, err)
		return exitStatus(exitUsage)
	case api.BadRequest, api.TooLarge, api.InvalidModule:
		return usageError{err}
	case api.Unauthenticated:
		if strings.TrimSpace(config.Token) == "" {
			return fmt.Errorf("%w\nNo token was given: set SHAMAL_TOKEN, or name a file such as the server's admin.token with --token-file", err)
		}
	}
	return err
}

func readConnection(flags *pflag.FlagSet) (client.Config, error) {
	r := newSettingsReader(flags)
	config := client.Config{
		Servers: strings.Split(r.values.GetString("server"), ","),
		Token:   r.values.GetString("token"), CAFile: r.values.GetString("ca-file"), Tenant: r.values.GetString("tenant"),
	}
	// An unset shell variable must not run a tenant's code as the operator's.
	if flags.Changed("tenant") && config.Tenant == "" {
		r.refuse("tenant", "the name of a tenant, or leave the flag out")
	}
	config.AllowCleartext = r.boolean("allow-cleartext")
	if path := r.values.GetString("token-file"); path != "" {
		var err error
		config.Token, err = readTokenFile(path)
		r.err = errors.Join(r.err, err)
	}
	return config, r.err
}

func readTokenFile(path string) (string, error) {
	var text []byte
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(file, maxTokenFile+1))
	}
	token := strings.TrimSpace(string(text))
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot read the token: %w", err)
	case token == "" || len(text) > maxTokenFile:
		return "", fmt.Errorf("%s holds no token; name a file that has the token alone, such as the server's admin.token", path)
	}
	return token, nil
}
