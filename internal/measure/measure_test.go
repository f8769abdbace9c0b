package measure

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func histogramOf(durations ...time.Duration) Histogram {
	var t Tally
	for _, d := range durations {
		t.Observe(d, 1)
	}
	return t.Histogram()
}

func TestAQuantileIsWithinItsBucket(t *testing.T) {
	var tally Tally
	tally.Observe(3*time.Microsecond, 98)
	tally.Observe(time.Second, 2)
	h := tally.Histogram()
	for q, want := range map[float64]float64{0: 3e-6, 0.5: 3e-6, 0.98: 3e-6, 0.99: 1, 1: 1} {
		if got := h.Quantile(q); got < want/2 || got > want*2 {
			t.Errorf("quantile %v is %v, want about %v", q, got, want)
		}
	}
	if h.Count() != 100 || math.Abs(h.Mean()-0.02000294) > 1e-9 || (Histogram{}).Quantile(0.5) != 0 {
		t.Errorf("got %+v", h)
	}
	if extremes := histogramOf(-1, math.MaxInt64); extremes.At(0) != 1 || extremes.At(Buckets-1) != 1 {
		t.Errorf("got %+v", extremes)
	}
}

func TestSinceUndoesCarry(t *testing.T) {
	reading := func(n int64, latency time.Duration) Reading {
		f := float64(n)
		return Reading{Workers: []Worker{{Index: 1, CPU: f, AckerWait: f}}, Tasks: []Task{{Component: "a", Index: 2, Levels: Levels{Queued: n}, Work: Work{
			n, n, []int64{n, 2 * n}, n, Causes{n, n, n, n, n}, n, n, n, f, f, f, f,
			histogramOf(latency), histogramOf(latency), histogramOf(latency), map[string]float64{"own": f},
		}}}}
	}
	past, now := reading(3, time.Millisecond), reading(4, time.Second)
	total := now.Carry(past)
	if task := total.Tasks[0]; task.Work.Failed.Total() != 35 || task.Work.Complete.Count() != 2 || task.Levels.Queued != 4 || total.Workers[0].CPU != 7 {
		t.Errorf("got %+v", total)
	}
	if diff := cmp.Diff(now, total.Since(past), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Error(diff)
	}
}

func TestAnIDKeepsAllItsBitsInJSON(t *testing.T) {
	text, _ := json.Marshal(ID(math.MaxUint64 - 1))
	var id ID
	if err := json.Unmarshal(text, &id); err != nil || string(text) != `"fffffffffffffffe"` || id != math.MaxUint64-1 {
		t.Errorf("got %s, %v", text, err)
	}
}
