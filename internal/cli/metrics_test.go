package cli

import (
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
)

func TestMetricsAreTablesOfRatesAndTotals(t *testing.T) {
	spout := api.Figures{
		Total:  measure.Work{Emitted: 1234567, Acked: 1234000, Failed: measure.Causes{Error: 3, Timeout: 1}, Replayed: 4},
		Recent: measure.Work{Emitted: 25000, Failed: measure.Causes{Error: 3}, Blocked: 4, Complete: measure.Histogram{First: 21, Counts: []int64{100}}},
		Levels: measure.Levels{Pending: 567, Gauges: map[string]float64{"lag": 1500000}},
	}
	bolt := api.Figures{Total: measure.Work{Executed: 9}, Recent: measure.Work{Executed: 9}, Levels: measure.Levels{Queued: 2048}, Capacity: 0.97}
	m := &api.Metrics{
		Seconds: 10, Epoch: 3,
		Components: []api.ComponentMetrics{
			{Name: "in", Kind: "spout", Figures: spout, Executors: []api.ExecutorMetrics{{Figures: spout}}},
			{Name: "count", Kind: "bolt", Figures: bolt, Executors: make([]api.ExecutorMetrics, 2), Tasks: []api.TaskMetrics{
				{Task: 1, Executor: 1, Worker: 1, Figures: bolt, HotKey: measure.HotKey{Key: "a\nb\x1b[2J", Share: 0.5}},
			}},
		},
		Workers: []api.WorkerMetrics{{Machine: "north", RecentCores: 0.5, Worker: measure.Worker{Cores: 2, Memory: 32 << 20}}, {Worker: measure.Worker{Index: 1}}},
	}
	const want = `The last 10 s
COMPONENT  EXECUTORS  IN/S  OUT/S  FAILED/S  P50     P99     CAPACITY  BLOCKED  QUEUED   PENDING
in         1          -     2,500  0.3       1.57ms  2.09ms  0%        40%      -        567
count      2          0.9   0      0         -       -       97%       0%       2.0 KiB  0

Since the start of epoch 3
COMPONENT  EXECUTED  EMITTED    ACKED      FAILED  NOTES
in         -         1,234,567  1,234,000  4       error 3; timeout 1; replayed 4; lag=1500000
count      9         0          0          0

WORKER  MACHINE  CORES  MEMORY  RESTARTS
0       north    0.50   32 MiB  0
1       -        -      -       -
`
	if got := metricsText(m, false); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got := metricsText(m, true); !strings.Contains(got, "  count[1]  #1 on worker 1  0.9") || !strings.Contains(got, `commonest key a\nb`) || strings.Contains(got, "\x1b") {
		t.Errorf("with tasks, got\n%s", got)
	}
}

func TestAWorkerOfShamalRunHasFiguresThoughItsMachineHasNoName(t *testing.T) {
	m := &api.Metrics{Workers: []api.WorkerMetrics{{RecentCores: 0.5, Worker: measure.Worker{Cores: 2, Memory: 32 << 20, Restarts: 1}}}}
	if got := metricsText(m, false); !strings.HasSuffix(got, "\n0       -        0.50   32 MiB  1\n") {
		t.Errorf("got\n%s", got)
	}
}
