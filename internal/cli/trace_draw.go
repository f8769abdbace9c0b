package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
)

// traceText tells one message's story. Nothing that a tenant wrote can start a line of it.
func traceText(trace api.Trace) string {
	head := [][]any{{"message", trace.ID}, {"state", messageState(trace.TracedMessage)}, {"source", trace.Source}}
	if trace.Origin != "" {
		head = append(head, []any{"origin", trace.Origin})
	}
	text, last := tableText(append(head, []any{"tuple", trace.Tuple})), 0
	for _, attempt := range trace.Attempts {
		if missing := attempt.Flight - last - 1; missing == 1 {
			text += fmt.Sprintf("\nflight %d: not recorded\n", last+1)
		} else if missing > 1 {
			text += fmt.Sprintf("\nflights %d to %d: not recorded\n", last+1, attempt.Flight-1)
		}
		text, last = text+"\n"+attemptText(attempt, trace.Source), attempt.Flight
	}
	return text
}

func messageState(m api.TracedMessage) string { return strings.ReplaceAll(m.State, "_", " ") }

func failedIn(f *measure.Failure) string {
	if f.Component == "" {
		return "-"
	}
	return fmt.Sprintf("%s[%d]", f.Component, f.Task)
}

func attemptText(a api.Attempt, source string) string {
	title := fmt.Sprintf("flight %d", a.Flight)
	if a.Flight > 1 {
		title += ", replayed from " + source
	}
	switch f := a.Failure; {
	case f != nil && f.Component != "":
		title += ": failed in " + failedIn(f) + ackedBefore(a.Tree, f)
	case f != nil || len(a.Tree) > 0 && a.Tree[0].Outcome != measure.Acked:
		title += ": failed"
	default:
		title += ": acked"
	}
	body := "its tree was not sampled\n"
	if len(a.Tree) > 0 {
		body = tableText(treeRows(a.Tree))
	}
	if a.Failure != nil {
		body += tableText(failureRows(a.Failure, source))
	}
	text := singleLine(title) + "\n"
	for line := range strings.Lines(body) {
		text += "  " + line
	}
	return text
}

// ackedBefore names the bolts between the source and a failure, whose work a replay repeats.
func ackedBefore(tree []api.Node, f *measure.Failure) string {
	for i, n := range tree {
		if i == 0 || n.Component != f.Component || n.Task != f.Task || n.Outcome != f.Cause {
			continue
		}
		var names []string
		// A parent is listed before its children.
		for at := i; tree[at].Parent > 0 && tree[at].Parent < at; at = tree[at].Parent {
			if parent := tree[tree[at].Parent]; parent.Outcome == measure.Acked {
				names = append([]string{parent.Component}, names...)
			}
		}
		if len(names) > 0 {
			return ", after " + strings.Join(names, ", ") + " acked"
		}
	}
	return ""
}

func failureRows(f *measure.Failure, source string) [][]any {
	rows := [][]any{{f.Cause + ":", f.Error}}
	if f.Module != "" {
		rows = append(rows, []any{"module:", f.Module})
	}
	rows = append(rows, []any{"attempts:", fmt.Sprintf("%d counted toward max_attempts", f.Attempt)})
	if f.DeadLetter {
		return append(rows, []any{"next:", "none; it became a dead letter at " + timeText(f.Time)})
	}
	return append(rows, []any{"next:", fmt.Sprintf("retry from %s after %s, at %s", source, spanText(f.Time, f.NextRetry), timeText(f.NextRetry))})
}

func treeRows(tree []api.Node) [][]any {
	children := map[int][]int{}
	for i, n := range tree {
		if n.Parent < i {
			children[n.Parent] = append(children[n.Parent], i)
		}
	}
	rows := [][]any{{"TASK", "WORKER", "WAITED", "TOOK", "OUTCOME", "TUPLE"}}
	var draw func(at int, branch, stem string)
	draw = func(at int, branch, stem string) {
		n := tree[at]
		rows = append(rows, nodeRow(n, branch, at == 0))
		for i, child := range children[at] {
			if i < len(children[at])-1 || n.More > 0 {
				draw(child, stem+"├─ ", stem+"│  ")
			} else {
				draw(child, stem+"└─ ", stem+"   ")
			}
		}
		if n.More > 0 {
			rows = append(rows, []any{fmt.Sprintf("%s└─ %d more", stem, n.More), "", "", "", "", ""})
		}
	}
	draw(0, "", "")
	return rows
}

func nodeRow(n api.Node, branch string, isSource bool) []any {
	task := fmt.Sprintf("%s%s[%d]", branch, n.Component, n.Task)
	if n.Worker < 0 {
		return []any{task, "-", "-", "-", "no record", ""}
	}
	waited, outcome, tuple := spanText(n.Sent, n.Start), n.Outcome, fmt.Sprintf("%.60s", n.Tuple)
	if tuple != n.Tuple {
		tuple += "…"
	}
	if isSource {
		if waited = "-"; outcome != measure.Acked {
			outcome = "failed"
		}
	} else if outcome != measure.Acked {
		outcome = fmt.Sprintf("%s: %.60s", outcome, n.Error)
	}
	return []any{task, n.Worker, waited, spanText(n.Start, n.End), outcome, tuple}
}

// spanText has three digits. Two machines' clocks may disagree, so it is never negative.
func spanText(from, to time.Time) string {
	span, unit := max(to.Sub(from), 0), time.Nanosecond
	for span/unit >= 1000 {
		unit *= 10
	}
	return span.Round(unit).String()
}
