package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shamal-stream/shamal/internal/advise"
	"github.com/shamal-stream/shamal/internal/api"
)

func (a *app) adviseCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "advise NAME", Short: "Name a topology's bottleneck, and the command that lifts it", Args: topologyArgument,
		Long: `Advise judges a topology by about its last ten seconds, so ask while it is under
the load that matters. It changes nothing.`,
	}
	asJSON := addJSONFlag(command)
	return a.remoteCommand(command, func(ctx context.Context, r *remote, args []string) error {
		advice, err := r.client.Advice(ctx, args[0])
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(advice)
		}
		if advice.Command != "" && !strings.HasPrefix(advice.Command, "shamal run") {
			advice.Command += connectionText(command.Flags())
		}
		return printResult("%s", adviceText(advice))
	})
}

// connectionText has the flags without which a command would go to another cluster. Nimbus adds --tenant.
func connectionText(flags *pflag.FlagSet) (text string) {
	for _, name := range []string{"server", "token-file", "ca-file"} {
		if flag := flags.Lookup(name); flag.Changed {
			text += " --" + name + " " + advise.ShellWord(flag.Value.String())
		}
	}
	if allowed, _ := flags.GetBool("allow-cleartext"); allowed {
		text += " --allow-cleartext"
	}
	return text
}

// adviceText keeps each part on its line, so that a key in the evidence cannot pass for the command.
func adviceText(advice api.Advice) string {
	var text strings.Builder
	text.WriteString(singleLine(advice.Summary) + "\n")
	for _, figure := range advice.Evidence {
		text.WriteString("  - " + singleLine(figure) + "\n")
	}
	if advice.Remedy != "" {
		text.WriteString("\n" + singleLine(advice.Remedy) + "\n")
	}
	if advice.Command != "" {
		text.WriteString("\n  " + singleLine(advice.Command) + "\n")
	}
	return text.String()
}
