package connector

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestGenerateNumbersWithoutGapsAcrossTasksAndResumes(t *testing.T) {
	d := must(newProject(t, nil).define(spoutFile("generate", "{count: 1e1, fields: {tag: [x]}}")))
	equal(t, d.Streams[0].Fields, []string{"n", "tag"})
	var want []string
	for n := range 10 {
		want = append(want, fmt.Sprintf(`{"n":%d,"tag":["x"]}`, n))
	}
	for _, tasks := range []int{1, 3, 12} {
		var got []string
		for i := range tasks {
			out := readAndResume(t, d, i, tasks)
			equal(t, out.total, int64(len(out.records)))
			got = append(got, out.records...)
		}
		slices.Sort(got)
		equal(t, got, want)
	}
	cursor := must(drain(t, d, task(1, 3, nil))).cursors[1]
	equal(t, d.Origin(cursor), "n=4")
	_, err := drain(t, d, task(0, 3, cursor))
	wantFatal(t, err, "number of tasks")
}

func TestGenerateKeepsItsRateAndDoesNotBurstAfterAStall(t *testing.T) {
	const tasks = 4
	for _, rate := range []float64{0.5, 100, 20_000} {
		d := must(newProject(t, nil).define(spoutFile("generate", fmt.Sprint("{rate: ", rate, "}"))))
		synctest.Test(t, func(t *testing.T) {
			spout, out := openSpout(t, d, task(0, tasks, nil)), new(emitted)
			for start := time.Now(); time.Since(start) < 10*time.Second; {
				// Timers are late, and that must not lower the rate.
				time.Sleep(must(spout.Next(1000, out)).Wait + 3*time.Millisecond)
			}
			steady := len(out.records)
			if want := rate * 10 / tasks; float64(steady) < want*0.995 || float64(steady) > want+1 {
				t.Errorf("rate %v gave %d tuples, want %v", rate, steady, want)
			}
			time.Sleep(time.Hour)
			must(spout.Next(1_000_000, out))
			if burst := len(out.records) - steady; burst < 1 || float64(burst) > 1+rate/tasks/20 {
				t.Errorf("rate %v gave a burst of %d", rate, burst)
			}
		})
	}
}
