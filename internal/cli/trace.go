package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/traces"
)

// drawnMessages is how many of a list's messages are drawn below it.
const drawnMessages = 3

func (a *app) traceCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "trace NAME", Short: "Show why a message is being replayed, and where its time goes", Args: topologyArgument,
		Long: `Trace lists a topology's latest messages that were sampled or have failed, and draws
the first few: each flight's tuple tree, with the task that failed it and the next retry.`,
	}
	var query traces.Query
	flags := command.Flags()
	flags.BoolVar(&query.Failed, "failed", false, "only messages that have failed")
	flags.StringVar(&query.Component, "component", "", "only messages that the component `NAME` failed")
	flags.IntVar(&query.Limit, "limit", 10, "list at most `N` messages")
	idText := flags.String("id", "", "draw the message with this `ID`")
	asJSON := addJSONFlag(command)
	for _, name := range []string{"failed", "component", "limit"} {
		command.MarkFlagsMutuallyExclusive("id", name)
	}
	for _, name := range []string{"id", "component", "limit"} {
		completeFlag(command, name)
	}
	return a.remoteCommand(command, func(ctx context.Context, r *remote, args []string) error {
		switch {
		case flags.Changed("id"):
			return r.showTrace(ctx, args[0], *idText, *asJSON)
		case query.Limit < 1 || query.Limit > traces.MaxLimit:
			return usageError{fmt.Errorf("--limit is %d; give a number from 1 to %d", query.Limit, traces.MaxLimit)}
		case flags.Changed("component") && query.Component == "":
			return usageError{errors.New("--component is empty; give the name of a component, or leave the flag out")}
		}
		return r.listTraces(ctx, args[0], query, *asJSON)
	})
}

func (r *remote) showTrace(ctx context.Context, name, idText string, asJSON bool) error {
	var id measure.ID
	if id.UnmarshalText([]byte(idText)) != nil {
		return usageError{fmt.Errorf("--id is %q; give a message's 16 hexadecimal digits, as `shamal trace %s` lists them", idText, name)}
	}
	trace, err := r.client.Trace(ctx, name, id)
	if err != nil {
		return err
	}
	if r.warnOfMissingTraces(trace.Unreachable); asJSON {
		return printJSON(trace)
	}
	return printResult("%s", traceText(trace))
}

func (r *remote) listTraces(ctx context.Context, name string, query traces.Query, asJSON bool) error {
	list, err := r.client.Traces(ctx, name, query)
	if err == nil && len(list.Messages) == 0 && query.Component != "" {
		err = r.checkTracedComponent(ctx, name, query.Component)
	}
	if err != nil {
		return err
	}
	found, unreachable := []api.Trace{}, list.Unreachable
	for i, message := range list.Messages {
		if !asJSON && len(found) == drawnMessages {
			break
		}
		trace, err := r.client.Trace(ctx, name, message.ID)
		if said, ok := errors.AsType[*api.Error](err); ok && said.Code == api.NotFound {
			trace = traceFromListing(message) // Newer ones have just taken its place.
		} else if err != nil {
			return err
		}
		found, unreachable, list.Messages[i] = append(found, trace), append(unreachable, trace.Unreachable...), trace.TracedMessage
	}
	if r.warnOfMissingTraces(unreachable); asJSON {
		return printJSON(found)
	}
	if err := traceListing(query).print(r.app, list.Messages, false); err != nil {
		return err
	}
	for _, trace := range found {
		if err := printResult("\n%s", traceText(trace)); err != nil {
			return err
		}
	}
	if len(found) < len(list.Messages) {
		fmt.Fprintf(r.stderr, "\nThe first %d are drawn. For another: shamal trace %s --id ID\n", len(found), name)
	}
	return nil
}

func traceFromListing(message api.TracedMessage) api.Trace {
	trace := api.Trace{TracedMessage: message, Attempts: []api.Attempt{}}
	if f := message.LastFailure; f != nil {
		trace.Attempts = append(trace.Attempts, api.Attempt{Flight: f.Flight, Root: f.Root, Failure: f})
	}
	return trace
}

// checkTracedComponent keeps a misspelt name from passing for a component that fails nothing.
func (r *remote) checkTracedComponent(ctx context.Context, name, component string) error {
	metrics, err := r.client.Metrics(ctx, name)
	var known []string
	for _, c := range metrics.Components {
		known = append(known, c.Name)
	}
	if err == nil && !slices.Contains(known, component) {
		return usageError{fmt.Errorf("%s has no component %q; %s", name, component, topology.Hint(component, known))}
	}
	return err
}

func (r *remote) warnOfMissingTraces(unreachable []string) {
	if names := slices.Compact(slices.Sorted(slices.Values(unreachable))); len(names) > 0 {
		fmt.Fprintf(r.stderr, "warning: what these machines traced is missing, since they cannot be reached: %s\n", singleLine(strings.Join(names, ", ")))
	}
}

func traceListing(query traces.Query) listing[api.TracedMessage] {
	none := "no message has been traced; only tracked messages are, at the topology's trace_rate"
	if query.Component != "" {
		none = "no failure in " + singleLine(query.Component) + " is remembered"
	} else if query.Failed {
		none = "no failure is remembered"
	}
	return listing[api.TracedMessage]{
		none: none, heading: []any{"ID", "TIME", "SOURCE", "STATE", "FLIGHTS", "FAILED IN", "LAST ERROR"},
		row: func(m api.TracedMessage) []any {
			row := []any{m.ID, timeText(m.Time), m.Source, messageState(m), m.Flights}
			if f := m.LastFailure; f != nil {
				return append(row, failedIn(f), fmt.Sprintf("%.100s", f.Cause+": "+f.Error))
			}
			return append(row, "", "")
		},
	}
}
