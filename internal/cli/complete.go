package cli

import "github.com/spf13/cobra"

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
