package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
)

// completeFirst completes a command's only argument.
func completeFirst(directive cobra.ShellCompDirective, words ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return words, directive
	}
}

func completeFile(extensions ...string) cobra.CompletionFunc {
	return completeFirst(cobra.ShellCompDirectiveFilterFileExt, extensions...)
}

func completeFlag(command *cobra.Command, flag string, values ...string) {
	// This fails only for a flag that is not declared, which the tests would show.
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// completeDirs, like completeFlag, takes only flags that are declared.
func completeDirs(command *cobra.Command, flags ...string) {
	for _, flag := range flags {
		_ = command.MarkFlagDirname(flag)
	}
}

func completeSettings(command *cobra.Command) {
	completeDirs(command, "cache-dir")
	completeFlag(command, "log-level", "debug", "info", "warn", "error")
	for _, flag := range []string{"max-tuple-size", "max-module-size", "max-log-line", "max-log-rate", "worker-timeout"} {
		completeFlag(command, flag)
	}
}

func completeCommands(command *cobra.Command, args []string, prefix string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, other := range command.Root().Commands() {
		if len(args) == 0 && other.IsAvailableCommand() && strings.HasPrefix(other.Name(), prefix) {
			names = append(names, cobra.CompletionWithDesc(other.Name(), other.Short))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// addCompletionCommand adds cobra's, except that an unknown shell is bad usage,
// since its help would otherwise be saved or run as the script.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		if command.Name() == "completion" {
			command.Short, command.Args = "Print the completion script for a shell", cobra.ArbitraryArgs
			command.RunE = func(*cobra.Command, []string) error {
				return errors.New("name a shell: bash, zsh, fish or powershell")
			}
		}
	}
}
