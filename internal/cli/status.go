package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/report"
	"github.com/shamal-stream/shamal/internal/topology"
)

func (a *app) listCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List a cluster's topologies", Args: cobra.NoArgs}
	asJSON := addJSONFlag(command)
	return a.remoteCommand(command, func(ctx context.Context, r *remote, _ []string) error {
		topologies, err := r.client.Topologies(ctx)
		if err != nil {
			return err
		}
		return topologyListing.print(a, topologies, *asJSON)
	})
}

var topologyListing = listing[api.Summary]{
	none:    "no topologies; `shamal deploy` starts one",
	heading: []any{"NAME", "STATE", "VERSION", "WORKERS", "CREATED", "REASON"},
	row: func(s api.Summary) []any {
		return []any{s.Name, s.State, s.Version, s.Workers, timeText(s.Created), s.Reason}
	},
}

func (a *app) statusCommand() *cobra.Command {
	command := &cobra.Command{Use: "status NAME", Short: "Show a topology's state, processes and counts", Args: topologyArgument}
	asJSON := addJSONFlag(command)
	return a.remoteCommand(command, func(ctx context.Context, r *remote, args []string) error {
		status, err := r.client.Status(ctx, args[0])
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(status)
		}
		return printResult("%s", statusText(&status, r.client.Server()))
	})
}

func statusText(s *api.Status, server string) string {
	rows := [][]any{{"name", s.Name}, {"state", s.State}}
	if s.Reason != "" {
		rows = append(rows, []any{"reason", s.Reason})
	}
	version := fmt.Sprint(s.Version)
	if len(s.Versions) > 1 {
		version += fmt.Sprintf(" (kept: %s)", strings.Trim(fmt.Sprint(s.Versions), "[]"))
	}
	rows = append(rows, []any{"version", version}, []any{"created", timeText(s.Created)})
	for _, spout := range slices.Sorted(maps.Keys(s.Endpoints)) {
		rows = append(rows, []any{"url", server + s.Endpoints[spout]})
	}
	rows = append(rows, changeRows(s.Changes)...)
	if len(s.Unreachable) > 0 {
		rows = append(rows, []any{"unreachable", strings.Join(s.Unreachable, ", ") + " (so counts are missing)"})
	}
	text := tableText(rows)
	if len(s.Workers) > 0 {
		text += "\n" + workersText(s.Workers)
	}
	if counts := countsText(s.Report); counts != "" {
		text += "\nCOUNTS\n" + counts
	}
	return text
}

// changeRows has the changes that are pending, and the last that failed.
func changeRows(changes []api.Change) [][]any {
	var rows, failed [][]any
	for _, change := range changes {
		text := actionNoun(change) + " ordered at " + timeText(change.Ordered)
		switch change.State {
		case api.ChangePending:
			if change.Unplaced != "" {
				text += ": " + change.Unplaced
			}
			rows = append(rows, []any{"pending", text})
		case api.ChangeFailed:
			if change.RolledBack > 0 {
				text += fmt.Sprintf(", which left it at version %d", change.RolledBack)
			}
			if change.Error != nil {
				text += ": " + change.Error.Message
			}
			failed = [][]any{{"last failure", text}}
		}
	}
	return append(rows, failed...)
}

func workersText(workers []report.Worker) string {
	rows := [][]any{{"WORKER", "MACHINE", "PID", "RESTARTS"}}
	for i, worker := range workers {
		var pid any = worker.PID
		if worker.PID == 0 {
			pid = "-"
		}
		rows = append(rows, []any{i, worker.Machine, pid, worker.Restarts})
	}
	return tableText(rows)
}

// countsText is the summary of `run` without its headline. A status has no
// graph, so spouts come first and each kind is in the order of its names.
func countsText(r report.Report) string {
	var t topology.Topology
	for _, name := range slices.Sorted(maps.Keys(r.Spouts)) {
		t.Components = append(t.Components, topology.Component{Name: name, Spout: true})
	}
	for _, name := range slices.Sorted(maps.Keys(r.Bolts)) {
		t.Components = append(t.Components, topology.Component{Name: name})
	}
	r.Name = ""
	_, counts, _ := strings.Cut(r.Summary(&t, ""), "\n")
	return counts
}
