package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/deadletter"
)

func (a *app) deadLettersCommand() *cobra.Command {
	return commandGroup("dead-letters", "List, replay and purge the messages that a topology gave up on",
		a.lettersListCommand(), a.lettersReplayCommand(), a.lettersPurgeCommand())
}

// lettersCommand completes a command that works on a cluster, or else on --data-dir.
func (a *app) lettersCommand(command *cobra.Command, choice *letterChoice,
	inCluster func(ctx context.Context, r *remote, name string) error,
	inDir func(ctx context.Context, archive *deadletter.Archive, name string) error,
) *cobra.Command {
	command.Args, command.ValidArgsFunction = oneArgument("the name of a topology"), cobra.NoFileCompletions
	addConnectionFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := choice.check(command); err != nil {
			return err
		}
		a.began = true
		if choice.dataDir == "" {
			return a.callCluster(command.Flags(), args, func(ctx context.Context, r *remote, args []string) error {
				return inCluster(ctx, r, args[0])
			})
		}
		signals := watchInterrupts()
		defer signals.stop()
		archive, err := openLocalLetters(signals.first, choice.dataDir, args[0])
		if err == nil {
			err = inDir(signals.first, archive, args[0])
		}
		return orInterrupted(signals.first, err)
	}
	return command
}

func (a *app) lettersListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list NAME", Short: "List a topology's dead letters, oldest first"}
	choice, asJSON := addLetterFlags(command), addJSONFlag(command)
	var limit int
	addCountFlag(command, &limit, "limit", "stop after `N` letters (default: all)")
	return a.lettersCommand(command, choice, func(ctx context.Context, r *remote, name string) error {
		return a.printLetters(limit, *asJSON, func(after string, size int) ([]*deadletter.Record, string, error) {
			page, err := r.client.DeadLetters(ctx, name, choice.filter, after, size)
			return page.DeadLetters, page.Next, cmp.Or(err, damage(page.Damaged))
		})
	}, func(ctx context.Context, archive *deadletter.Archive, _ string) error {
		return a.printLetters(limit, *asJSON, func(after string, size int) ([]*deadletter.Record, string, error) {
			return archive.Page(ctx, choice.filter, after, size)
		})
	})
}

func (a *app) lettersPurgeCommand() *cobra.Command {
	command := &cobra.Command{Use: "purge NAME", Short: "Delete dead letters; with no filter, all of a topology's"}
	choice, dryRun := addLetterFlags(command), addDryRunFlag(command)
	return a.lettersCommand(command, choice, func(ctx context.Context, r *remote, name string) error {
		chosen, err := r.client.PurgeDeadLetters(ctx, name, api.Selection{Filter: choice.filter, DryRun: *dryRun})
		switch {
		case err != nil:
			return err
		case *dryRun:
			return printLetterCount("would purge", chosen.Count, damage(chosen.Damaged))
		}
		return printLetterCount("purged", chosen.Count, damage(chosen.Damaged))
	}, func(ctx context.Context, archive *deadletter.Archive, _ string) error {
		if *dryRun {
			count, err := archive.Count(ctx, choice.filter)
			return printLetterCount("would purge", count, err)
		}
		count, err := purgeLocal(ctx, archive, choice)
		return printLetterCount("purged", count, err)
	})
}

func (a *app) lettersReplayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "replay NAME",
		Short: "Process dead letters again; with no filter, all of a topology's",
		Long: `Replay puts dead letters back into the topology, and deletes each one that is
processed. With --data-dir it runs the topology file, with them as its only input.

Exit status 3 means that some failed again. They are kept.`,
	}
	choice, dryRun, wait := addLetterFlags(command), addDryRunFlag(command), addWaitFlags(command)
	var file topologyFile
	command.Flags().StringVar(&file.path, "topology", "topology.yaml", "with --data-dir, the topology `FILE` to run")
	command.Flags().StringArrayVar(&file.overrides, "set", nil, "with --data-dir, change a value of the file, as `path=value`; may be repeated")
	addSettings(command.Flags())
	completeFlag(command, "set")
	completeSettings(command)
	return a.lettersCommand(command, choice, func(ctx context.Context, r *remote, name string) error {
		return r.replayLetters(ctx, name, api.Selection{Filter: choice.filter, DryRun: *dryRun}, wait)
	}, func(ctx context.Context, archive *deadletter.Archive, name string) error {
		if err := a.begin(command); err != nil {
			return usageError{err}
		}
		switch count, err := archive.Count(ctx, choice.filter); {
		case *dryRun:
			return printLetterCount("would replay", count, err)
		case count == 0:
			return printLetterCount("replayed", 0, err)
		}
		replayed, err := a.replayLocal(file, name, choice.dataDir, choice.filter)
		return a.printReplayed(replayed, err)
	})
}

// damage is the error that the server had beside its answer, or nil.
func damage(message string) error {
	if message == "" {
		return nil
	}
	return fmt.Errorf("%w%s", deadletter.ErrDamaged, strings.TrimPrefix(message, deadletter.ErrDamaged.Error()))
}

func addDryRunFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("dry-run", false, "only count the letters")
}

func (r *remote) replayLetters(ctx context.Context, name string, selection api.Selection, wait *waitOptions) error {
	ctx, cancel := wait.limit(ctx)
	defer cancel()
	chosen, err := r.client.ReplayDeadLetters(ctx, name, selection)
	switch {
	case err != nil:
		return orderInDoubt(ctx, name, err)
	case selection.DryRun:
		return printLetterCount("would replay", chosen.Count, damage(chosen.Damaged))
	case chosen.Change == nil:
		return printLetterCount("replayed", 0, damage(chosen.Damaged))
	}
	change, err := r.await(ctx, wait, name, *chosen.Change)
	replayed := deadletter.Replayed{Succeeded: change.Replayed, Failed: change.ReplayFailed}
	switch {
	case err != nil:
		return err
	case change.State == api.ChangePending:
		return printPending(name, change)
	case change.Error != nil && change.Error.Code == api.ReplayFailed:
		if err := printLetterCount("replayed", change.Replayed, nil); err != nil {
			return err
		}
		fmt.Fprintln(r.stderr, "shamal:", change.Error)
		return exitStatus(exitDeadLetters)
	case change.State == api.ChangeFailed:
		err = changeFailure(name, change)
	}
	return r.printReplayed(replayed, err)
}

// printReplayed says what a replay did, even if it then ended in err.
func (a *app) printReplayed(replayed deadletter.Replayed, err error) error {
	err = printLetterCount("replayed", replayed.Succeeded, err)
	if replayed.Failed == 0 {
		return err
	}
	fmt.Fprintf(a.stderr, "%d failed again, and %s kept\n", replayed.Failed, english.PluralWord(replayed.Failed, "is", "are"))
	if replayed.Error != "" {
		fmt.Fprintf(a.stderr, "  %s\n", singleLine(replayed.Error))
	}
	if err != nil {
		return err
	}
	return exitStatus(exitDeadLetters)
}

// printLetterCount says what was done before err, if anything was, and returns err.
func printLetterCount(verb string, count int, err error) error {
	if err != nil && count == 0 {
		return err
	}
	if printErr := printResult("%s %d %s\n", verb, count, english.PluralWord(count, "dead letter", "")); err == nil {
		return printErr
	}
	return err
}
