package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/client"
)

var topologyArgument = oneArgument("the name of a topology, as `shamal list` shows it")

// orderCommand completes a command that makes one change to the topology that it names.
func (a *app) orderCommand(command *cobra.Command,
	order func(c *client.Client, ctx context.Context, name string) (api.Change, error),
	result func(name string, change api.Change) string,
) *cobra.Command {
	command.Args = topologyArgument
	wait := addWaitFlags(command)
	return a.remoteCommand(command, func(ctx context.Context, r *remote, args []string) error {
		name := args[0]
		return r.carryOut(ctx, wait, name,
			func(ctx context.Context) (api.Change, error) { return order(r.client, ctx, name) },
			func(change api.Change) string { return result(name, change) })
	})
}

func (a *app) activateCommand() *cobra.Command {
	return a.orderCommand(&cobra.Command{Use: "activate NAME", Short: "Have a topology's spouts read again"},
		(*client.Client).Activate, func(name string, _ api.Change) string { return "activated " + name })
}

func (a *app) deactivateCommand() *cobra.Command {
	return a.orderCommand(&cobra.Command{Use: "deactivate NAME", Short: "Stop a topology's spouts, and wait for what is in flight"},
		(*client.Client).Deactivate, func(name string, _ api.Change) string { return "deactivated " + name })
}

func (a *app) killCommand() *cobra.Command {
	command := &cobra.Command{Use: "kill NAME", Short: "Drain a topology, end it and forget its cursors; its dead letters stay"}
	var order api.Kill
	command.Flags().BoolVar(&order.Now, "now", false, "do not wait for the messages in flight")
	return a.orderCommand(command, func(c *client.Client, ctx context.Context, name string) (api.Change, error) {
		return c.Kill(ctx, name, order)
	}, func(name string, _ api.Change) string { return "killed " + name })
}

func (a *app) rollbackCommand() *cobra.Command {
	command := &cobra.Command{Use: "rollback NAME", Short: "Return a topology to an earlier version"}
	var order api.Rollback
	addCountFlag(command, &order.Version, "to", "return to `VERSION` (default: the one that ran before)")
	return a.orderCommand(command, func(c *client.Client, ctx context.Context, name string) (api.Change, error) {
		return c.Rollback(ctx, name, order)
	}, func(name string, change api.Change) string {
		return fmt.Sprintf("rolled %s back, and it is at version %d%s", name, change.Version, pauseText(change))
	})
}

func (a *app) rebalanceCommand() *cobra.Command {
	command := &cobra.Command{Use: "rebalance NAME", Short: "Change how many processes and executors a topology has"}
	order := api.Rebalance{Parallelism: map[string]int{}}
	addCountFlag(command, &order.Workers, "workers", "run `N` worker processes")
	command.Flags().Func("parallelism", "give a bolt N executors, as `BOLT=N`; may be repeated", func(text string) (err error) {
		bolt, count, found := strings.Cut(text, "=")
		if _, repeated := order.Parallelism[bolt]; repeated {
			return fmt.Errorf("%q is given twice", bolt)
		} else if !found || bolt == "" {
			return errors.New("give a bolt and a number, such as split=4")
		}
		order.Parallelism[bolt], err = parseCount(count)
		return err
	})
	completeFlag(command, "parallelism")
	return a.orderCommand(command, func(c *client.Client, ctx context.Context, name string) (api.Change, error) {
		return c.Rebalance(ctx, name, order)
	}, func(name string, change api.Change) string { return "rebalanced " + name + pauseText(change) })
}

// addCountFlag refuses 0, which would be taken for the flag's absence.
func addCountFlag(command *cobra.Command, count *int, name, usage string) {
	command.Flags().Func(name, usage, func(text string) (err error) {
		*count, err = parseCount(text)
		return err
	})
	completeFlag(command, name)
}

func parseCount(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 {
		return 0, errors.New("give a whole number, from 1")
	}
	return count, nil
}
