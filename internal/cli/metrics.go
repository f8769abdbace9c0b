package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
)

func (a *app) metricsCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "metrics NAME", Short: "Show each component's rates, latency and capacity", Args: topologyArgument,
		Long: `Rates, latencies and shares of time are of about the last ten seconds. Totals count
from the start of the present workers. A spout's latency is that of a whole tree,
and a bolt's that of a tuple. CAPACITY is how busy the busiest executor was, and
BLOCKED the most that one spent under back-pressure.`,
	}
	asJSON := addJSONFlag(command)
	byTask := command.Flags().Bool("tasks", false, "add a row for each task")
	return a.remoteCommand(command, func(ctx context.Context, r *remote, args []string) error {
		m, err := r.client.Metrics(ctx, args[0])
		if err != nil {
			return err
		}
		if len(m.Unreachable) > 0 {
			fmt.Fprintf(r.stderr, "warning: figures are missing from machines that cannot be reached: %s\n", singleLine(strings.Join(m.Unreachable, ", ")))
		}
		switch {
		case *asJSON:
			return printJSON(m)
		case m.Time.IsZero():
			fmt.Fprintf(r.stderr, "%s has no figures; `shamal status %[1]s` says whether it runs\n", args[0])
			return nil
		}
		return printResult("%s", metricsText(&m, *byTask))
	})
}

// metricsRow is a component or a task.
type metricsRow struct {
	name, executors string
	spout           bool
	api.Figures
	blockedSeconds float64
	hotKey         measure.HotKey
}

func metricsRows(m *api.Metrics, byTask bool) (rows []metricsRow) {
	for _, c := range m.Components {
		row := metricsRow{name: c.Name, executors: strconv.Itoa(len(c.Executors)), spout: c.Kind == "spout", Figures: c.Figures}
		for _, e := range c.Executors {
			row.blockedSeconds = max(row.blockedSeconds, e.Recent.Blocked)
		}
		if rows = append(rows, row); !byTask {
			continue
		}
		for _, t := range c.Tasks {
			rows = append(rows, metricsRow{
				name: fmt.Sprintf("  %s[%d]", c.Name, t.Task), executors: fmt.Sprintf("#%d on worker %d", t.Executor, t.Worker),
				spout: row.spout, Figures: t.Figures, blockedSeconds: t.Recent.Blocked, hotKey: t.HotKey,
			})
		}
	}
	return rows
}

func metricsText(m *api.Metrics, byTask bool) string {
	recent := [][]any{{"COMPONENT", "EXECUTORS", "IN/S", "OUT/S", "FAILED/S", "P50", "P99", "CAPACITY", "BLOCKED", "QUEUED", "PENDING"}}
	totals := [][]any{{"COMPONENT", "EXECUTED", "EMITTED", "ACKED", "FAILED", "NOTES"}}
	for _, row := range metricsRows(m, byTask) {
		recent, totals = append(recent, row.recent(m.Seconds)), append(totals, row.totals())
	}
	workers := [][]any{{"WORKER", "MACHINE", "CORES", "MEMORY", "RESTARTS"}}
	for _, w := range m.Workers {
		if w.Cores == 0 { // It has given no figures.
			workers = append(workers, []any{w.Index, "-", "-", "-", "-"})
		} else {
			workers = append(workers, []any{w.Index, cmp.Or(w.Machine, "-"), fmt.Sprintf("%.2f", w.RecentCores), humanize.IBytes(uint64(w.Memory)), w.Restarts})
		}
	}
	span := fmt.Sprintf("The last %.0f s", m.Seconds)
	if m.Ended {
		span += " before its workers ended at " + timeText(m.Time)
	}
	return fmt.Sprintf("%s\n%s\nSince the start of epoch %d\n%s\n%s", span, tableText(recent), m.Epoch, tableText(totals), tableText(workers))
}

func (r metricsRow) recent(seconds float64) []any {
	per := func(amount float64) float64 { return amount / max(seconds, time.Millisecond.Seconds()) }
	rate := func(count int64) string {
		perSecond := per(float64(count))
		if count > 0 && perSecond < 10 {
			return fmt.Sprintf("%.2g", perSecond)
		}
		return humanize.Comma(int64(perSecond + 0.5))
	}
	in, queued, latency := rate(r.Recent.Executed), humanize.IBytes(uint64(r.Levels.Queued)), r.Recent.Process
	if r.spout {
		in, queued, latency = "-", "-", r.Recent.Complete
	}
	return []any{
		r.name, r.executors, in, rate(r.Recent.Emitted), rate(r.Recent.Failed.Total()), quantileText(latency, 0.5), quantileText(latency, 0.99),
		percentText(r.Capacity), percentText(per(r.blockedSeconds)), queued, humanize.Comma(r.Levels.Pending),
	}
}

func (r metricsRow) totals() []any {
	w := r.Total
	executed := humanize.Comma(w.Executed)
	if r.spout {
		executed = "-"
	}
	return []any{r.name, executed, humanize.Comma(w.Emitted), humanize.Comma(w.Acked), humanize.Comma(w.Failed.Total()), strings.Join(r.notes(), "; ")}
}

// leastKeyShare is above what a key gets by chance, among so few samples.
const leastKeyShare = 0.1

// notes has the figures that most components lack.
func (r metricsRow) notes() (notes []string) {
	w := r.Total
	for _, count := range []struct {
		name string
		n    int64
	}{
		{"error", w.Failed.Error}, {"reject", w.Failed.Reject}, {"unavailable", w.Failed.Unavailable}, {"timeout", w.Failed.Timeout}, {"lost", w.Failed.Lost},
		{"replayed", w.Replayed}, {"dead letters", w.DeadLettered}, {"restarts", w.Restarts},
	} {
		if count.n > 0 {
			notes = append(notes, count.name+" "+humanize.Comma(count.n))
		}
	}
	if r.Levels.Memory > 0 {
		notes = append(notes, "memory "+humanize.IBytes(uint64(r.Levels.Memory)))
	}
	if !r.Levels.Watermark.IsZero() {
		notes = append(notes, "watermark "+timeText(r.Levels.Watermark))
	}
	for _, own := range []map[string]float64{w.Counters, r.Levels.Gauges} {
		for _, name := range slices.Sorted(maps.Keys(own)) {
			notes = append(notes, fmt.Sprintf("%s=%.12g", name, own[name]))
		}
	}
	if r.hotKey.Share >= leastKeyShare {
		notes = append(notes, fmt.Sprintf("commonest key %.60s (%s)", r.hotKey.Key, percentText(r.hotKey.Share)))
	}
	return notes
}

func percentText(share float64) string { return fmt.Sprintf("%.0f%%", 100*min(share, 1)) }

func quantileText(h measure.Histogram, q float64) string {
	if h.Count() == 0 {
		return "-"
	}
	var start time.Time
	return spanText(start, start.Add(time.Duration(h.Quantile(q)*float64(time.Second))))
}
