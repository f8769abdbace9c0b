//go:build linux

package main

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/shamal-stream/shamal/test/chaos/check"
)

type report struct {
	length     time.Duration
	missed     int64
	recoveries []check.Recovery
	verdict    *check.Verdict
	// stall and soak may be nil.
	stall error
	soak  *soak
}

func (r report) print(out io.Writer) (sound bool) {
	landed := 0
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "fault\ttimes\tmedian recovery\tlongest\tunrecovered")
	for _, k := range r.recoveries {
		landed += k.Faults
		fmt.Fprintf(table, "%s\t%d\t%.1fs\t%.1fs\t%d\n", k.Kind, k.Faults, k.Median.Seconds(), k.Longest.Seconds(), k.Unrecovered)
	}
	table.Flush()
	fmt.Fprintf(out, "injected: %d faults in %v; %d tries found nothing to hit\n%v", landed, r.length.Round(time.Second), r.missed, r.verdict)
	if r.stall != nil {
		fmt.Fprintln(out, "VIOLATION:", r.stall)
	}
	flat := r.soak == nil || r.soak.print(out)
	return flat && r.stall == nil && r.verdict.Passed()
}
