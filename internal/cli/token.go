package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/api"
)

var tokenRoles = []string{string(api.Viewer), string(api.Deployer), string(api.Admin)}

func (a *app) tokenCommand() *cobra.Command {
	return commandGroup("token", "Make, list and revoke a tenant's tokens", a.tokenCreateCommand(), a.tokenListCommand(), a.tokenRevokeCommand())
}

func (a *app) tokenCreateCommand() *cobra.Command {
	command := &cobra.Command{Use: "create --role ROLE", Short: "Make a token, and print it"}
	var order api.TokenRequest
	flags := command.Flags()
	flags.StringVar((*string)(&order.Role), "role", "", "the token's `ROLE`: viewer, deployer or admin")
	flags.StringVar(&order.Name, "name", "", "a `NOTE` of what it is for")
	flags.Func("expires", "end it after a time such as 12h or 30d, or at a `TIME`: RFC 3339 or a date in UTC (default: never)", func(text string) (err error) {
		order.Expires, err = parseExpiry(text, time.Now())
		return err
	})
	completeFlag(command, "role", tokenRoles...)
	completeFlag(command, "name")
	completeFlag(command, "expires")
	command.Args = cobra.MatchAll(cobra.NoArgs, func(*cobra.Command, []string) error {
		if !slices.Contains(tokenRoles, string(order.Role)) {
			return fmt.Errorf("--role is %q; give viewer, deployer or admin", order.Role)
		}
		return nil
	})
	return a.remoteCommand(command, func(ctx context.Context, r *remote, _ []string) error {
		made, err := r.client.CreateToken(ctx, order)
		if err != nil {
			return err
		}
		fmt.Fprintf(a.stderr, "created the token %s (%s, expires: %s); it is not shown again\n", made.ID, made.Role, expiryText(made.Expires))
		return printResult("%s\n", made.Value)
	})
}

func parseExpiry(text string, now time.Time) (time.Time, error) {
	if span, ok := parseSpan(text); ok {
		return now.Add(span), nil
	}
	moment, err := parseMoment(text, now)
	if err != nil {
		return moment, errors.New("give a length such as 12h or 30d, a date such as 2026-01-31, or a time such as 2026-01-31T09:00:00Z")
	}
	return moment, nil
}

func expiryText(expires time.Time) string {
	if expires.IsZero() {
		return "never"
	}
	return timeText(expires)
}

func (a *app) tokenListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the tokens, by their ids", Args: cobra.NoArgs}
	asJSON := addJSONFlag(command)
	return a.remoteCommand(command, func(ctx context.Context, r *remote, _ []string) error {
		tokens, err := r.client.Tokens(ctx)
		if err != nil {
			return err
		}
		return tokenListing.print(a, tokens, *asJSON)
	})
}

var tokenListing = listing[api.Token]{
	none:    "no tokens; `shamal token create` makes one",
	heading: []any{"ID", "ROLE", "CREATED", "EXPIRES", "NAME"},
	row: func(t api.Token) []any {
		return []any{t.ID, t.Role, timeText(t.Created), expiryText(t.Expires), t.Name}
	},
}

func (a *app) tokenRevokeCommand() *cobra.Command {
	return a.remoteCommand(&cobra.Command{
		Use: "revoke ID", Short: "End a token", Args: oneArgument("the id of a token, as `shamal token list` shows it"),
	}, func(ctx context.Context, r *remote, args []string) error {
		if err := r.client.RevokeToken(ctx, args[0]); err != nil {
			return err
		}
		return printResult("revoked the token %s\n", args[0])
	})
}
