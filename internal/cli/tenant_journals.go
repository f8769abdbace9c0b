package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/client"
)

// journalCommand completes a command that lists a stretch of a tenant's past.
func journalCommand[T any](a *app, command *cobra.Command, shown listing[T], fetch func(*client.Client, context.Context, client.Stretch) ([]T, error)) *cobra.Command {
	var stretch client.Stretch
	now := time.Now()
	addTime := func(moment *time.Time, name, usage string) {
		command.Flags().Func(name, usage, func(text string) (err error) {
			*moment, err = parseMoment(text, now)
			return err
		})
		completeFlag(command, name)
	}
	addTime(&stretch.From, "from", "from `TIME` on: RFC 3339, a date in UTC, or an age such as 2h (default: the tenant's start)")
	addTime(&stretch.To, "to", "until `TIME` (default: now)")
	name, asJSON := addOptionalTenant(command), addJSONFlag(command)
	return a.remoteCommand(command, func(ctx context.Context, r *remote, _ []string) error {
		stretch.Tenant = *name
		items, err := fetch(r.client, ctx, stretch)
		if err != nil {
			return err
		}
		return shown.print(a, items, *asJSON)
	})
}

func (a *app) tenantUsageCommand() *cobra.Command {
	return journalCommand(a, &cobra.Command{
		Use: "usage [NAME]", Short: "Show what a tenant has used; for the operator, by default, every tenant",
	}, usageListing, (*client.Client).Usage)
}

var usageListing = listing[api.Usage]{
	none:    "no usage",
	heading: []any{"TENANT", "CPU SECONDS", "GIB-SECONDS", "MESSAGES", "TUPLES", "BYTES", "REPLAYS", "FROM", "TO"},
	row: func(u api.Usage) []any {
		from := "the start"
		if !u.From.IsZero() {
			from = timeText(u.From)
		}
		return []any{
			u.Tenant, fmt.Sprintf("%.2f", u.CPUSeconds), fmt.Sprintf("%.2f", u.MemoryByteSeconds/humanize.GiByte),
			u.Messages, u.Tuples, u.Bytes, u.Replays, from, timeText(u.To),
		}
	},
}

func (a *app) tenantAuditCommand() *cobra.Command {
	return journalCommand(a, &cobra.Command{
		Use: "audit [NAME]", Short: "List the changes that were made to a tenant and in it, oldest first",
	}, auditListing, (*client.Client).Audit)
}

var auditListing = listing[api.AuditEntry]{
	none:    "no changes",
	heading: []any{"TIME", "TOKEN", "ACTION", "OBJECT", "DETAIL"},
	row: func(e api.AuditEntry) []any {
		return []any{timeText(e.Time), e.Token, e.Action, e.Object, clipCell(e.Detail)}
	},
}
