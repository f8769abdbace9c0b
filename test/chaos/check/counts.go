package check

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
)

// judgeState needs more than the count, in which a repeat would hide a loss. So
// the bolt also keeps the ranks that it has seen, as the bounds of their runs.
func (v *Verdict) judgeState(input ledger, e Evidence) {
	truth := map[int]int{}
	for _, m := range input {
		if m.Healthy() {
			truth[m.Key]++
		}
	}
	for _, key := range slices.Sorted(maps.Keys(truth)) {
		v.Keys++
		var cells struct {
			Count int
			Runs  []int
		}
		text, kept := e.State[key]
		if kept && json.Unmarshal(text, &cells) != nil {
			v.violate(Unreadable, fmt.Sprintf("the state of key %d is %.200q", key, text))
			continue
		}
		want := truth[key]
		found := fmt.Sprintf("key %d had %d messages; its count is %d, and its runs of ranks %.200s", key, want, cells.Count, fmt.Sprint(cells.Runs))
		switch {
		case len(cells.Runs) > 0 && slices.Max(cells.Runs) > want:
			v.violate(Invented, found)
		case cells.Count < want || !slices.Equal(cells.Runs, []int{0, want}):
			v.violate(StateLow, found)
		}
		v.StateRepeats += max(0, cells.Count-want)
	}
}

// pane is one key's window.
type pane struct {
	key   int
	start int64
}

func (p pane) String() string {
	return fmt.Sprintf("key %d at %s", p.key, time.UnixMilli(p.start).UTC().Format(time.RFC3339))
}

type windowResult struct {
	Start  time.Time `json:"window_start"`
	End    time.Time `json:"window_end"`
	Key    int
	Count  int
	Tuples []Message
}

// judgeWindows requires every result to be whole, and not only the best one: a
// user's store keeps whichever came last.
func (v *Verdict) judgeWindows(input ledger, e Evidence) {
	size := e.WindowSize.Milliseconds()
	paneOf := func(m Message) pane { return pane{m.Key, m.At - m.At%size} }
	truth, results := map[pane]int{}, map[pane]int{}
	var due []pane
	for _, m := range input {
		if m.Healthy() {
			if truth[paneOf(m)]++; truth[paneOf(m)] == 1 && m.Kind != Closing {
				due = append(due, paneOf(m))
			}
		}
	}
	eachLine(v, "windows", e.Windows, func(r windowResult) {
		p := pane{r.Key, r.Start.UnixMilli()}
		if truth[p] == 0 || r.End.Sub(r.Start) != e.WindowSize {
			v.violate(Invented, fmt.Sprintf("a window of %v, to %v", p, r.End))
			return
		}
		members := map[int]bool{}
		for _, m := range r.Tuples {
			switch {
			case !input.has(m) || paneOf(m) != p:
				v.violate(Invented, fmt.Sprintf("the window of %v has %+v", p, m))
			case !m.Healthy():
				v.violate(PoisonPassed, fmt.Sprintf("the window of %v has %+v", p, m))
			default:
				members[m.N] = true
			}
		}
		if r.Count < truth[p] || len(members) < truth[p] {
			v.violate(WindowLow, fmt.Sprintf("%v had %d messages; a result counts %d, and holds %d different ones", p, truth[p], r.Count, len(members)))
		}
		if results[p]++; results[p] == 1 {
			v.WindowRepeats += max(0, r.Count-truth[p])
		} else {
			v.ResultRepeats++
		}
	})
	for _, p := range due {
		if v.Windows++; results[p] == 0 {
			v.violate(WindowLow, fmt.Sprintf("%v had %d messages, and has no result", p, truth[p]))
		}
	}
}
