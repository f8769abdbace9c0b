//go:build linux

package main

import (
	"fmt"
	"html"
	"strings"
)

// The chart's layout, in pixels.
const (
	chartWidth = 720
	barsLeft   = 210
	barsWidth  = 420
	rowHeight  = 22
)

// chart draws each workload's throughput as bars from zero, with a line from the slowest round to the fastest.
func chart(r *results) string {
	var body strings.Builder
	y := 0
	for _, w := range workloads() {
		var rows []*row
		var top float64
		for _, found := range r.Rows {
			if w.unit != "" && found.Workload == w.name && found.Variant == "" && found.PerSecond != nil {
				rows, top = append(rows, found), max(top, found.PerSecond.Max)
			}
		}
		if len(rows) == 0 {
			continue
		}
		y += rowHeight + rowHeight/2
		fmt.Fprintf(&body, `<text x="12" y="%d" font-weight="bold">%s: %s a second</text>`+"\n", y, html.EscapeString(w.title), strings.ToLower(w.unit))
		for i, found := range rows {
			if y += rowHeight; i > 0 && found.Workers != rows[i-1].Workers {
				y += rowHeight / 3
			}
			drawBar(&body, found, y, barsWidth/top)
		}
	}
	const frame = `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="sans-serif" font-size="13" fill="#222">
<title>Throughput of Shamal and its peers</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`
	return fmt.Sprintf(frame, chartWidth, y+rowHeight, &body)
}

func drawBar(svg *strings.Builder, r *row, y int, scale float64) {
	colour, workers, rate := "#a9b0b8", "1 worker", r.PerSecond
	if r.Contender == nameRust || r.Contender == nameGo {
		colour = "#d9822b"
	}
	if r.Workers > 1 {
		workers = fmt.Sprint(r.Workers, " workers")
	}
	fmt.Fprintf(svg, `<text x="%d" y="%d" text-anchor="end">%s, %s</text>`, barsLeft-8, y, html.EscapeString(r.title()), workers)
	fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/>`, barsLeft, y-12, scale*rate.Median, colour)
	fmt.Fprintf(svg, `<path d="M%.1f %dH%.1f" stroke="#222"/>`, barsLeft+scale*rate.Min, y-4, barsLeft+scale*rate.Max)
	fmt.Fprintf(svg, `<text x="%.1f" y="%d">%s</text>`+"\n", barsLeft+scale*rate.Max+6, y, grouped(rate.Median))
}
