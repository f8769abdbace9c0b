package report

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/shamal-stream/shamal/internal/deadletter"
	"github.com/shamal-stream/shamal/internal/topology"
)

// Summary is the report for a person: a line for the run, with its outcome
// such as "finished", and one for each component in the order of the graph.
func (r *Report) Summary(t *topology.Topology, outcome string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s after %.2fs on %s", r.Name, outcome, r.Seconds, count(len(r.Workers), "worker"))
	restarts := 0
	for _, worker := range r.Workers {
		restarts += worker.Restarts
	}
	if restarts > 0 {
		fmt.Fprintf(&text, " (%s, so counts are approximate)", count(restarts, "restart"))
	}
	text.WriteByte('\n')
	width := 0
	for _, c := range t.Components {
		width = max(width, len(c.Name))
	}
	for _, c := range t.Components {
		fmt.Fprintf(&text, "  %-*s  %s\n", width, c.Name, r.figures(&c))
	}
	for _, c := range t.Components {
		if r.Bolts[c.Name].Incomplete {
			fmt.Fprintf(&text, "WARNING: the results may be incomplete: bolt %q was restarted, and lost what it had kept in memory; the log says why\n", c.Name)
		}
	}
	return text.String()
}

func (r *Report) figures(c *topology.Component) string {
	if c.Spout {
		s := r.Spouts[c.Name]
		return humanize.Comma(s.Emitted) + " emitted" + unlessZero(s.Acked, "acked") + unlessZero(s.Failed, "failed") +
			unlessZero(s.TimedOut, "timed out") + unlessZero(s.Replayed, "replayed") +
			unlessZero(s.DeadLettered, "dead-lettered") + unlessZero(s.Pending, "pending") + unlessZero(s.Restarts, "restarted")
	}
	b := r.Bolts[c.Name]
	return humanize.Comma(b.Executed) + " executed" + unlessZero(b.Emitted, "emitted") + unlessZero(b.Failed, "failed") +
		unlessZero(b.TimedOut, "timed out") + unlessZero(b.DeadLettered, "dead-lettered") + unlessZero(b.Restarts, "restarted")
}

// DeadLetters says how many letters there are, why, and where.
func DeadLetters(summary deadletter.Summary, dir string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s in %s\n", count(summary.Count, "dead letter"), dir)
	rest := summary.Count
	for _, reason := range summary.Reasons {
		rest -= reason.Count
		fmt.Fprintf(&text, "  %s from %s (%s): %s", humanize.Comma(int64(reason.Count)), reason.Component, reason.Cause, reason.Error)
		switch origin := strings.ReplaceAll(reason.Origin, "\n", `\n`); {
		case origin != "" && reason.Count == 1:
			fmt.Fprintf(&text, " (at %s)", origin)
		case origin != "":
			fmt.Fprintf(&text, " (one is at %s)", origin)
		}
		text.WriteByte('\n')
	}
	if rest > 0 && len(summary.Reasons) > 0 {
		fmt.Fprintf(&text, "  %s for other reasons\n", humanize.Comma(int64(rest)))
	}
	return text.String()
}

func unlessZero(n int64, what string) string {
	if n == 0 {
		return ""
	}
	return ", " + humanize.Comma(n) + " " + what
}

func count(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}
