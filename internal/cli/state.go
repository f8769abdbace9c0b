package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cells"
	"github.com/shamal-stream/shamal/internal/checkpoint"
	"github.com/shamal-stream/shamal/internal/positions"
	"github.com/shamal-stream/shamal/internal/topology"
)

func (a *app) stateCommand() *cobra.Command {
	get := &cobra.Command{
		Use:   "get NAME BOLT [KEY]...",
		Short: "Print the cells that a bolt keeps for one key",
		Long: `Get prints a key's cells as one JSON object, as of the bolt's last checkpoint.
Give a KEY for each grouping field, in order, and none for a global grouping.
A KEY such as 42 is tried as JSON, and then as text.`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	dataDir := get.Flags().String("data-dir", "", "read the data directory `DIR` of a run, and no cluster")
	whole := get.Flags().Bool("json", false, "print a list of cells, each with its time of expiry")
	completeDirs(get, "data-dir")
	addConnectionFlags(get)
	get.RunE = func(command *cobra.Command, args []string) error {
		if len(args) < 2 {
			return usageError{errors.New("name a topology and a bolt, and then the key, as in `shamal state get wordcount count the`")}
		}
		show := func(state api.KeyState, err error) error {
			if err != nil {
				return err
			}
			return a.printState(state, args, *whole)
		}
		if a.began = true; *dataDir != "" {
			if err := positions.CheckOwner(*dataDir, args[0]); err != nil {
				return usageError{err}
			}
			return show(cells.Read(command.Context(), checkpoint.ReadDir(stateDir(*dataDir)), args[1], args[2:]))
		}
		return a.callCluster(command.Flags(), args, func(ctx context.Context, r *remote, args []string) error {
			return show(r.client.State(ctx, args[0], args[1], args[2:]))
		})
	}
	return commandGroup("state", "Read the keyed state of a topology's bolts, or hold it for a backup", get, a.stateHoldCommand())
}

func (a *app) stateHoldCommand() *cobra.Command {
	return a.remoteCommand(&cobra.Command{
		Use: "hold DURATION", Short: "Delete no checkpoint for a time, while a backup is taken; 0s ends that", Args: oneArgument("a duration, such as 30m"),
	}, func(ctx context.Context, r *remote, args []string) error {
		length, err := topology.ParseDuration(args[0])
		if err != nil || length < 0 || length > 24*time.Hour {
			return usageError{fmt.Errorf("cannot hold checkpoints for %.80q; write a duration from 0s to 24h", args[0])}
		}
		if err := r.client.HoldState(ctx, int(math.Ceil(length.Seconds()))); err != nil {
			return err
		}
		if length == 0 {
			return printResult("checkpoints are not held\n")
		}
		return printResult("holding checkpoints for %s\n", length)
	})
}

func (a *app) printState(state api.KeyState, args []string, whole bool) error {
	switch {
	case whole:
		return printJSON(state)
	case len(state.Cells) == 0:
		return fmt.Errorf("bolt %q has no state for the key %q; give a value for each of its grouping fields, in order. The windows of `window` and `join` cannot be read", args[1], args[2:])
	case state.Cut:
		fmt.Fprintf(a.stderr, "the key has more cells than these %d\n", len(state.Cells))
	}
	byName := map[string]json.RawMessage{}
	for _, cell := range state.Cells {
		byName[cell.Name] = cell.Value
	}
	text, err := jsonText(byName, "")
	if err != nil {
		return err
	}
	return printResult("%s\n", text)
}
