package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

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
		return printResult("%s", adviceText(advice))
	})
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
