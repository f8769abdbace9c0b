package cli

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/api"
)

var machineArgument = oneArgument("the name of a machine, as `shamal machine list` shows it")

func (a *app) machineCommand() *cobra.Command {
	return commandGroup("machine", "List a cluster's machines, and empty one for maintenance",
		a.machineListCommand(), a.machineDrainCommand(), a.machineResumeCommand())
}

func (a *app) machineListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the machines, and their room", Args: cobra.NoArgs}
	asJSON := addJSONFlag(command)
	return a.remoteCommand(command, func(ctx context.Context, r *remote, _ []string) error {
		machines, err := r.client.Machines(ctx)
		if err != nil {
			return err
		}
		return machineListing.print(a, machines, *asJSON)
	})
}

var machineListing = listing[api.Machine]{
	none:    "no machines; `shamal supervisor` adds one",
	heading: []any{"NAME", "STATE", "WORKERS", "FREE MEMORY", "FREE CPUS", "ADDRESS", "RELEASE", "STUCK"},
	row: func(m api.Machine) []any {
		workers := fmt.Sprint(m.Workers)
		if m.MaxWorkers > 0 {
			workers += fmt.Sprint(" of ", m.MaxWorkers)
		}
		memory := humanize.IBytes(uint64(max(m.FreeMemory, 0))) + " of " + humanize.IBytes(uint64(m.Memory))
		return []any{m.Name, m.State, workers, memory, fmt.Sprintf("%.1f of %.1f", m.FreeCPUs, m.CPUs), m.Address, m.Release, m.Stuck}
	},
}

func (a *app) machineDrainCommand() *cobra.Command {
	command := &cobra.Command{Use: "drain NAME", Short: "Move a machine's workers to others, and give it no more", Args: machineArgument}
	wait := addWaitFlags(command)
	return a.remoteCommand(command, func(ctx context.Context, r *remote, args []string) error {
		ctx, cancel := wait.limit(ctx)
		defer cancel()
		if err := r.client.DrainMachine(ctx, args[0]); err != nil {
			return err
		}
		if wait.noWait {
			return printResult("ordered the drain of %s\n", args[0])
		}
		if err := r.awaitDrained(ctx, args[0]); err != nil {
			return err
		}
		return printResult("drained %s\n", args[0])
	})
}

func (r *remote) awaitDrained(ctx context.Context, name string) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	var stuck blockage
	shown := 0
	err := r.client.AwaitDrained(ctx, name, func(m api.Machine) {
		if m.Workers != shown && m.Workers > 0 {
			shown = m.Workers
			fmt.Fprintf(r.stderr, "waiting for %s to leave %s\n", english.Plural(shown, "worker", ""), name)
		}
		if stuck.lasts(m.Stuck) {
			giveUp(fmt.Errorf("%s is stuck: %s", name, m.Stuck))
		}
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w\nThe drain goes on in the cluster; `shamal machine resume %s` ends it", err, name)
	}
	return err
}

func (a *app) machineResumeCommand() *cobra.Command {
	return a.remoteCommand(&cobra.Command{
		Use: "resume NAME", Short: "Let a machine take workers again", Args: machineArgument,
	}, func(ctx context.Context, r *remote, args []string) error {
		if err := r.client.ResumeMachine(ctx, args[0]); err != nil {
			return err
		}
		return printResult("resumed %s\n", args[0])
	})
}
