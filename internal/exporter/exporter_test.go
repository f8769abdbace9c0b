package exporter

import (
	"fmt"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
)

// everything has a value for every series. The bolt has two executors on worker 0, and one on worker 1, which is silent.
func everything() *Scrape {
	var latency measure.Tally
	for _, d := range []time.Duration{100, 3 * time.Millisecond, 3 * time.Millisecond, time.Hour} {
		latency.Observe(d, 1)
	}
	figures := api.Figures{
		Total:    measure.Work{Executed: 10, Complete: latency.Histogram(), Counters: map[string]float64{"own\"\n": 2}},
		Levels:   measure.Levels{Watermark: time.UnixMilli(1500), Gauges: map[string]float64{"lag": 7}},
		Capacity: 0.25,
	}
	return &Scrape{
		Topologies: []Topology{{Name: "t", Standing: api.Standing{Tenant: "a", State: api.StateRunning}, Placed: 2, Metrics: api.Metrics{
			Workers: []api.WorkerMetrics{{Worker: measure.Worker{Cores: 2}}, {Worker: measure.Worker{Index: 1}}},
			Components: []api.ComponentMetrics{
				{Name: "in", Kind: "spout", Executors: []api.ExecutorMetrics{{Figures: figures}}},
				{Name: "out", Kind: "bolt", Module: "m", Executors: []api.ExecutorMetrics{{Figures: figures}, {Executor: 1, Worker: 1}, {Executor: 2, Figures: figures}}},
			},
		}}},
		Tenants: []Tenant{{Name: "a", Quota: api.Quota{CPU: 2}}},
		Cluster: &api.Machines{Machines: []api.Machine{{Name: "m", State: api.MachineReady, MaxWorkers: 3}}},
	}
}

func textOf(t *testing.T, s *Scrape) string {
	response := httptest.NewRecorder()
	if s.ServeHTTP(response, httptest.NewRequest("GET", "/metrics", nil)); response.Code != 200 {
		t.Fatalf("%d: %s", response.Code, response.Body)
	}
	return strings.ReplaceAll(response.Body.String(), `tenant="a",topology="t",`, "")
}

func TestSeriesHaveTheFiguresOfWorkersThatWereHeard(t *testing.T) {
	text := textOf(t, everything())
	for _, line := range []string{
		`executed_total{component="out",kind="bolt",worker="0"} 20`,
		`capacity_ratio{component="out",kind="bolt",worker="0"} 0.25`,
		`source_lag{component="in",kind="spout",worker="0"} 7`,
		`watermark_timestamp_seconds{component="out",kind="bolt",worker="0"} 1.5`,
		`custom_total{component="in",kind="spout",name="own\"\n",worker="0"} 2`,
		`topology_silent_workers{tenant="a",topology="t"} 1`,
		`complete_latency_seconds_bucket{component="in",kind="spout",worker="0",le="1.024e-06"} 1`,
		`complete_latency_seconds_bucket{component="in",kind="spout",worker="0",le="0.002097152"} 1`,
		`complete_latency_seconds_bucket{component="in",kind="spout",worker="0",le="0.004194304"} 3`,
		`complete_latency_seconds_bucket{component="in",kind="spout",worker="0",le="68.719476736"} 3`,
		`complete_latency_seconds_bucket{component="in",kind="spout",worker="0",le="+Inf"} 4`,
		`complete_latency_seconds_sum{component="in",kind="spout",worker="0"} 3600.006`,
	} {
		if !strings.Contains(text, "\nshamal_"+line) {
			t.Errorf("there is no %s", line)
		}
	}
	if strings.Contains(text, `worker="1"`) {
		t.Errorf("a silent worker has series, which would look like a reset:\n%s", text)
	}
}

func TestAComponentHasABoundedNumberOfSeriesOnAWorker(t *testing.T) {
	const documented, own = 110, 2
	if got := len(regexp.MustCompile(`(?m)^.*component="out".*worker="0".*$`).FindAllString(textOf(t, everything()), -1)); got != documented+own {
		t.Errorf("the bolt has %d series; change docs/metrics.md too", got-own)
	}
}

func TestTheRulesAndTheManualNameOnlySeriesThatExist(t *testing.T) {
	exists := map[string]bool{}
	text := textOf(t, everything())
	name := regexp.MustCompile(`(?m)(?:^|[^:\w])(shamal_[a-z_]+)`) // A name after a colon is a recording rule's.
	for _, match := range name.FindAllStringSubmatch(text, -1) {
		exists[match[1]] = true
	}
	var manual string
	for _, path := range []string{"deploy/prometheus/rules.yml", "deploy/prometheus/rules_test.yml", "docs/metrics.md"} {
		content, err := os.ReadFile("../../" + path)
		manual = string(content)
		named := name.FindAllStringSubmatch(manual, -1)
		if len(named) == 0 {
			t.Fatalf("%s names no series: %v", path, err)
		}
		for _, match := range named {
			if !exists[match[1]] {
				t.Errorf("%s names %s, which does not exist", path, match[1])
			}
		}
	}
	for _, match := range regexp.MustCompile(`# TYPE (\w+)`).FindAllStringSubmatch(text, -1) {
		if !strings.Contains(manual, "`"+match[1]+"`") {
			t.Errorf("docs/metrics.md lacks %s", match[1])
		}
	}
}

func TestOneTenantCannotCrowdOutAnother(t *testing.T) {
	const components = 2000
	s := everything()
	large := s.Topologies[0]
	large.Tenant, large.Metrics.Components = "greedy", nil
	for i := range components {
		c := s.Topologies[0].Metrics.Components[1]
		c.Name = fmt.Sprint("b", i)
		large.Metrics.Components = append(large.Metrics.Components, c)
	}
	later := large
	later.Name = "later"
	s.Topologies = []Topology{large, later, s.Topologies[0]}
	text := textOf(t, s)
	if got := strings.Count(text, `tenant="greedy"`); got < 100_000 || got > 101_000 {
		t.Errorf("the tenant has %d series", got)
	}
	for _, line := range []string{
		fmt.Sprintf(`topology_omitted_components{tenant="greedy",topology="t"} %d`, components-strings.Count(text, "\nshamal_tasks{component=\"b")),
		`topology_omitted_components{tenant="greedy",topology="later"} 2000`,
		`topology_state{state="running",tenant="greedy",topology="later"} 1`,
		`topology_omitted_components{tenant="a",topology="t"} 0`,
		`executed_total{component="out",kind="bolt",worker="0"} 20`,
	} {
		if !strings.Contains(text, "\nshamal_"+line+"\n") {
			t.Errorf("there is no %s", line)
		}
	}
}
