//go:build linux

package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// grouped rounds to three figures, which is more than the rounds agree on, and separates thousands.
func grouped(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64)
	digits := strconv.FormatFloat(rounded, 'f', 0, 64)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func hundredths(value float64) string { return strconv.FormatFloat(value, 'f', 2, 64) }

func percent(value float64) string { return fmt.Sprintf("%.0f%%", 100*value) }

func (s *spread) middle(format func(float64) string) string {
	if s == nil {
		return ""
	}
	return format(s.Median)
}

func (s *spread) whole(format func(float64) string) string {
	return fmt.Sprintf("%s (%s to %s)", format(s.Median), format(s.Min), format(s.Max))
}

type markdown struct{ strings.Builder }

func (m *markdown) line(cells ...string) { fmt.Fprintf(m, "| %s |\n", strings.Join(cells, " | ")) }

func (m *markdown) table(title string, columns ...string) {
	fmt.Fprintf(m, "\n## %s\n\n", title)
	m.line(columns...)
	fmt.Fprintf(m, "|---|%s\n", strings.Repeat("--:|", len(columns)-1))
}

// tables is the report, in Markdown.
func tables(r *results) string {
	if len(r.Rows) == 0 {
		return ""
	}
	var m markdown
	m.table("Targets", "Measure", "Ratio", "Target")
	for _, t := range r.Targets {
		measured, goal := "not measured", fmt.Sprintf("at least %g×", t.AtLeast)
		if t.AtMost > 0 {
			goal = fmt.Sprintf("at most %g×", t.AtMost)
		}
		if t.Ratio != nil {
			if measured = fmt.Sprintf("%.3g×", *t.Ratio); !t.met() {
				measured += ", **a miss**"
			}
			if t.PeerNotWarm {
				measured += ", **peer not warm**"
			}
		}
		m.line(t.Measure, measured, goal)
	}
	for _, w := range workloads() {
		m.workload(w, r.Rows)
	}
	m.WriteString("\n## Setup\n\nFigures are medians, with the lowest and highest round in brackets.\n\n")
	for _, key := range slices.Sorted(maps.Keys(r.Setup)) {
		fmt.Fprintf(&m, "- %s: %s\n", key, r.Setup[key])
	}
	return m.String()
}

func (m *markdown) workload(w workload, all []*row) {
	rows := slices.DeleteFunc(slices.Clone(all), func(r *row) bool { return r.Workload != w.name })
	if len(rows) == 0 {
		return
	}
	columns, cells := layout(w)
	m.table(w.title, append([]string{"Contender", "Workers"}, columns...)...)
	var notes []string
	for _, r := range rows {
		if r.Missing == "" {
			m.line(append([]string{r.title(), strconv.Itoa(r.Workers)}, cells(r)...)...)
			if r.Restarts > 0 {
				notes = append(notes, fmt.Sprintf("\nPasses that %s on %d did not finish, and did again: %d.\n", r.title(), r.Workers, r.Restarts))
			}
			continue
		}
		reason, _, _ := strings.Cut(r.Missing, "\n")
		if note := fmt.Sprintf("\nNo figure for %s on %d: %s.\n", titles[r.Contender], r.Workers, reason); !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	m.WriteString(strings.Join(notes, ""))
}

func layout(w workload) (columns []string, cells func(*row) []string) {
	switch w.name {
	case workloadLatency:
		return []string{"Lines a second", "p50, ms", "p99, ms", "CPU, s", "JIT"}, func(r *row) []string {
			return []string{grouped(float64(r.Rate)), r.P50Millis.middle(hundredths), r.P99Millis.whole(hundredths), r.CPUSeconds.middle(hundredths), jit(r)}
		}
	case workloadScaling:
		return []string{"Messages", "Seconds", "CPU, s", "Peak, MiB"}, func(r *row) []string {
			return []string{grouped(float64(r.Messages)), r.Seconds.whole(hundredths), r.CPUSeconds.middle(hundredths), r.PeakMiB.middle(grouped)}
		}
	}
	return []string{w.unit + " a second", "CPU, s", "Peak, MiB", "Start, s", "Loopback, MiB", "JIT"}, func(r *row) []string {
		return []string{
			r.PerSecond.whole(grouped), r.CPUSeconds.middle(hundredths), r.PeakMiB.middle(grouped),
			r.StartSeconds.middle(hundredths), r.LoopbackMiB.middle(grouped), jit(r),
		}
	}
}

func jit(r *row) string {
	if r.Contender != nameStorm && r.Contender != nameFlink {
		return ""
	}
	if r.notWarm() {
		return percent(r.JITShare.Median) + ", **not warm**"
	}
	return percent(r.JITShare.Median)
}
