package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/api"
)

var tenantArgument = oneArgument("the name of a tenant")

func (a *app) tenantCommand() *cobra.Command {
	return commandGroup("tenant", "Make tenants, set their grants and quotas, and see what they have used",
		a.tenantCreateCommand(), a.tenantUpdateCommand(), a.tenantListCommand(), a.tenantShowCommand(), a.tenantDeleteCommand(),
		a.tenantUsageCommand(), a.tenantAuditCommand())
}

func (a *app) tenantCreateCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "create NAME", Short: "Make a tenant, and print its first token", Args: tenantArgument,
		Long: `Create makes a tenant, and prints an admin's token, which is not shown again.
A tenant has only the grants and the quotas that it is given.`,
	}
	change := addTenantFlags(command)
	return a.remoteCommand(command, func(ctx context.Context, r *remote, args []string) error {
		made, err := r.client.CreateTenant(ctx, args[0], *change)
		if err != nil {
			return err
		}
		fmt.Fprintf(a.stderr, "created the tenant %s; its token is not shown again\n", made.Name)
		return printResult("%s\n", made.Token)
	})
}

func (a *app) tenantUpdateCommand() *cobra.Command {
	command := &cobra.Command{Use: "update NAME", Short: "Change the grants and quotas that the flags name, and show them all"}
	change := addTenantFlags(command)
	addPathFlag(command, &change.RevokePaths, "revoke-path", "take away the grant of `DIR`; may be repeated")
	addHostFlag(command, &change.RevokeHosts, "revoke-host", "take away the grant of `HOST:PORT`; may be repeated")
	command.Args = cobra.MatchAll(tenantArgument, func(*cobra.Command, []string) error { return checkChanges(change) })
	return a.remoteCommand(command, func(ctx context.Context, r *remote, args []string) error {
		tenant, err := r.client.UpdateTenant(ctx, args[0], *change)
		if err != nil {
			return err
		}
		return printTenant(tenant)
	})
}

func (a *app) tenantListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the tenants, and their quotas", Args: cobra.NoArgs}
	asJSON := addJSONFlag(command)
	return a.remoteCommand(command, func(ctx context.Context, r *remote, _ []string) error {
		tenants, err := r.client.Tenants(ctx)
		if err != nil {
			return err
		}
		return tenantListing.print(a, tenants, *asJSON)
	})
}

var tenantListing = listing[api.Tenant]{
	none:    "no tenants; `shamal tenant create` makes one",
	heading: []any{"NAME", "CPU", "MEMORY", "WORKERS", "TOPOLOGIES", "STORED", "LOG RATE", "API RATE", "PATHS", "HOSTS"},
	row: func(t api.Tenant) []any {
		q := t.Quota
		return []any{
			t.Name, quotaText(q.CPU, q.CPU, ""), quotaText(q.Memory, sizeText(q.Memory), ""),
			quotaText(q.Workers, q.Workers, ""), quotaText(q.Topologies, q.Topologies, ""), quotaText(q.Stored, sizeText(q.Stored), ""),
			quotaText(q.LogRate, sizeText(q.LogRate), "/s"), quotaText(q.APIRate, q.APIRate, "/s"),
			cmp.Or(strings.Join(t.Paths, ", "), "none"), cmp.Or(strings.Join(t.Hosts, ", "), "none"),
		}
	},
}

func quotaText[T int | int64 | float64](quota T, shown any, unit string) string {
	if quota == 0 {
		return "unlimited"
	}
	return fmt.Sprint(shown, unit)
}

func sizeText(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// printTenant is a row of the listing, on its side.
func printTenant(t api.Tenant) error {
	var rows [][]any
	for i, cell := range tenantListing.row(t) {
		rows = append(rows, []any{strings.ToLower(fmt.Sprint(tenantListing.heading[i])), cell})
	}
	return printResult("%s", tableText(rows))
}

// addOptionalTenant gives a command the argument [NAME], and returns where that will be.
func addOptionalTenant(command *cobra.Command) *string {
	name := new(string)
	command.Args = func(command *cobra.Command, args []string) error {
		switch flag := command.Flags().Lookup("tenant"); {
		case len(args) == 0:
			return nil
		case len(args) > 1 || args[0] == "":
			return fmt.Errorf("%s takes the name of one tenant, or no argument", command.Name())
		case flag.Changed && flag.Value.String() != args[0]:
			return fmt.Errorf("the argument is %q and --tenant is %q; give one of them", args[0], flag.Value)
		}
		*name = args[0]
		return nil
	}
	return name
}

func (a *app) tenantShowCommand() *cobra.Command {
	command := &cobra.Command{Use: "show [NAME]", Short: "Show a tenant's grants and quotas; by default, the token's own"}
	name, asJSON := addOptionalTenant(command), addJSONFlag(command)
	return a.remoteCommand(command, func(ctx context.Context, r *remote, _ []string) error {
		switch tenant, err := r.client.Tenant(ctx, *name); {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(tenant)
		default:
			return printTenant(tenant)
		}
	})
}

func (a *app) tenantDeleteCommand() *cobra.Command {
	return a.remoteCommand(&cobra.Command{
		Use: "delete NAME", Short: "Delete a tenant that has no topology, with its tokens, secrets, modules and dead letters", Args: tenantArgument,
	}, func(ctx context.Context, r *remote, args []string) error {
		if err := r.client.DeleteTenant(ctx, args[0]); err != nil {
			return err
		}
		return printResult("deleted the tenant %s\n", args[0])
	})
}
