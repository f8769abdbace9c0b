package advise

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/measure"
)

// cases have "KIND COMPONENT", the command, and a part of the text.
var cases = map[string]struct {
	plant                func(*sketch)
	names, command, says string
}{
	"it keeps up":   {func(*sketch) {}, "none", "", "the source is the limit"},
	"no component":  {func(k *sketch) { k.Components, k.Workers = nil, nil }, "none", "", "idle"},
	"too early":     {func(k *sketch) { k.computing(1); k.Seconds = 1 }, "none", "", "too early"},
	"ended":         {func(k *sketch) { k.computing(1); k.Ended = true }, "none", "", "no workers"},
	"machine mute":  {func(k *sketch) { k.computing(1); k.Unreachable = []string{"b"} }, "none", "", "no answer from b"},
	"held at times": {func(k *sketch) { k.capped(0.3) }, "none", "", "by no one part"},
	"idle": {func(k *sketch) {
		k.each("in", func(t *api.TaskMetrics) { t.Recent = measure.Work{} })
	}, "none", "", "idle"},

	"cpu":                {func(k *sketch) { k.computing(1) }, "cpu work", "shamal rebalance shop --parallelism work=4", "takes it 1ms"},
	"cpu on two cores":   {func(k *sketch) { k.computing(1); k.room.Machines[0].Cores = 2 }, "cpu work", "shamal rebalance shop --parallelism work=2", "has 2 cores"},
	"cpu in no room":     {func(k *sketch) { k.computing(1, 1, 1); k.room = Room{} }, "cpu work", "shamal rebalance shop --parallelism work=8", "has 8 cores"},
	"cpu within a quota": {func(k *sketch) { k.computing(1); k.room.CPUQuota = 3 }, "cpu work", "shamal rebalance shop --parallelism work=3", ""},
	"cpu under run": {func(k *sketch) { k.computing(1); k.room.Local = true },
		"cpu work", "shamal run --set bolts.work.parallelism=4 --set bolts.work.tasks=4", ""},
	"a busy bolt that is blocked": {func(k *sketch) {
		k.computing(0.9)
		k.busy("parse", 0.7)
		k.blocked("parse", 0.3)
		k.Workers[0].RecentCores = 1.7
	},
		"cpu work", "shamal rebalance shop --parallelism work=4", "in is under back-pressure 90%"},
	"figures that include a start": {func(k *sketch) { k.waiting(0.55); k.capped(0.52) }, "io work", "shamal rebalance shop --parallelism work=4", ""},
	"a backlog that is still growing": {func(k *sketch) {
		k.waiting(1)
		k.capped(0)
		k.of("in").Tasks[0].Levels.Pending, k.of("work").Tasks[0].Levels.Queued = 5000, 1<<16
	}, "io work", "shamal rebalance shop --parallelism work=4", "64 KiB"},
	"a window": {func(k *sketch) { k.computing(1); k.asWindow("work", "out") }, "cpu work", "shamal rebalance shop --parallelism out=4", `window of bolt "out"`},
	"a spout":  {func(k *sketch) { k.busy("in", 1); k.Workers[0].RecentCores = 1.2 }, "cpu in", "", "cursors"},
	"a spout with tasks to spare": {func(k *sketch) {
		k.busy("in", 0.5, 0.5)
		k.of("in").Tasks[1].Executor, k.Workers[0].RecentCores = 0, 1.2
	}, "cpu in", "shamal rebalance shop --parallelism in=2", ""},
	"a spout that waits for its source": {func(k *sketch) { k.busy("in", 1); k.of("in").Uses = "kafka" }, "none", "", "the source is the limit"},
	"grouping all":                      {func(k *sketch) { k.computing(1); k.keyed("all", 0) }, "cpu work", "", "each task every tuple"},
	"grouping direct":                   {func(k *sketch) { k.computing(1); k.keyed("direct", 0) }, "cpu work", "", "names more tasks"},

	"a full machine":    {func(k *sketch) { k.computing(1); k.room.Machines[0].Elsewhere = 6.5 }, "cores work", "", "will not help"},
	"an unknown load":   {func(k *sketch) { k.computing(1); k.Workers[0].RecentCores = 0.4 }, "cores work", "", "cores, and get 0.4"},
	"a spent quota":     {func(k *sketch) { k.computing(1); k.room.CPUQuota, k.room.CPUElsewhere = 2, 0.5 }, "cores work", "", "quota is 2 cores"},
	"a throttled flow":  {func(k *sketch) { k.capped(0.8); k.room.CPUQuota = 0.3 }, "cores out", "", "quota"},
	"an even full load": {func(k *sketch) { k.capped(0.8); k.Workers[0].RecentCores = 7.8 }, "cores out", "", "no core to spare"},
	"another machine": {func(k *sketch) { k.computing(1); k.room.Machines = []Machine{{"a", 1, 0}, {"b", 4, 3.5}, {"c", 4, 1}} },
		"cores work", "shamal rebalance shop --workers 2 --parallelism work=2", "another machine has a core to spare"},
	"another machine past the quota": {func(k *sketch) {
		k.computing(1)
		k.room.Machines, k.room.WorkersAtQuota = []Machine{{"a", 1, 0}, {"b", 4, 0}}, true
	}, "cores work", "", "raise the tenant's quota"},

	"io":                   {func(k *sketch) { k.waiting(1, 1) }, "io work", "shamal rebalance shop --parallelism work=8", "99% of that time"},
	"io on a full machine": {func(k *sketch) { k.waiting(1); k.room.Machines[0].Elsewhere = 8 }, "io work", "shamal rebalance shop --parallelism work=4", ""},
	"a server":             {func(k *sketch) { k.computing(1); k.of("work").Uses = "postgres" }, "io work", "shamal rebalance shop --parallelism work=4", "built-in postgres"},
	"a file":               {func(k *sketch) { k.computing(1); k.of("work").Uses = "file" }, "io work", "", "share one output"},
	"a sink that keeps up": {func(k *sketch) { k.busy("out", 1); k.of("out").Uses = "kafka" }, "none", "", "the source is the limit"},
	"a sink that keeps up with a slow bolt": {func(k *sketch) {
		k.waiting(0.97)
		k.busy("out", 1)
		k.of("out").Uses, k.of("out").Tasks[0].Levels.Queued, k.of("work").Tasks[0].Levels.Queued = "kafka", 100, 9000
	}, "io work", "shamal rebalance shop --parallelism work=4", ""},
	"a file with room in its queue": {func(k *sketch) { k.waiting(1); k.of("work").Uses = "file" }, "max_pending in", "shamal deploy --set max_pending=800", ""},
	"memory for two more": {func(k *sketch) {
		k.waiting(1)
		k.room.WorkerMemory, k.Workers[0].Memory, k.of("work").Tasks[0].Levels.Memory = 400<<20, 100<<20, 80<<20
	}, "io work", "shamal rebalance shop --parallelism work=3", ""},
	"memory for no more": {func(k *sketch) {
		k.waiting(1)
		k.room.WorkerMemory, k.Workers[0].Memory, k.of("work").Tasks[0].Levels.Memory = 200<<20, 100<<20, 80<<20
	}, "io work", "", "Raise worker_memory"},
	"the most tasks": {func(k *sketch) { k.waiting(slices.Repeat([]float64{1}, 2000)...); k.MaxPending = 1e6 }, "io work", "shamal rebalance shop --parallelism work=4093", ""},
	"the most key groups": {func(k *sketch) {
		k.waiting(slices.Repeat([]float64{1}, 500)...)
		k.keyed("fields", 0.1)
		k.MaxPending = 1e6
	}, "io work", "shamal rebalance shop --parallelism work=1024", ""},
	"slow links": {func(k *sketch) {
		k.blocked("in", 0.9)
		k.blocked("parse", 0.9)
		k.Workers = append(k.Workers, k.Workers[0])
	}, "io parse", "", "local-or-shuffle"},
	"an outage": {func(k *sketch) {
		k.capped(1)
		k.each("out", func(t *api.TaskMetrics) { t.Recent.Acked, t.Recent.Failed.Unavailable = 0, 5000 })
	}, "io out", "", "unavailable"},
	"errors": {func(k *sketch) {
		k.waiting(1)
		k.each("work", func(t *api.TaskMetrics) { t.Recent.Acked, t.Recent.Failed.Error = 10, 5000 })
	}, "none work", "", "shamal trace shop --failed"},
	"a few errors aside": {func(k *sketch) {
		k.waiting(1)
		k.each("out", func(t *api.TaskMetrics) { t.Recent.Acked, t.Recent.Failed.Error = 0, 5 })
	}, "io work", "shamal rebalance shop --parallelism work=4", ""},
	"a worker that is still loading": {func(k *sketch) { k.capped(0.9); k.Workers = append(k.Workers, api.WorkerMetrics{}) }, "none", "", "figures are missing"},
	"a stuck call":                   {func(k *sketch) { k.computing(1); k.of("work").Tasks[0].Recent.Executed = 0 }, "none work", "", "finished no tuple"},

	"a hot key": {func(k *sketch) { k.computing(1, 0.1, 0.1); k.keyed("fields", 0.5) },
		"hot_key work", "shamal deploy --set 'bolts.work.inputs[0].grouping=partial-key'", `50% of that executor's work is for user = ["star"]`},
	"a hot key on one executor": {func(k *sketch) { k.waiting(1); k.keyed("fields", 0.9) },
		"hot_key work", "shamal deploy --set 'bolts.work.inputs[0].grouping=partial-key' --set bolts.work.parallelism=2 --set bolts.work.tasks=2", "keeps nothing by key"},
	"a hot key in a window":   {func(k *sketch) { k.computing(1, 0.1); k.keyed("fields", 0.9); k.asWindow("work", "out") }, "hot_key work", "", "will not help"},
	"a hot key that is split": {func(k *sketch) { k.computing(1, 1, 0.1); k.keyed("partial-key", 0.9) }, "hot_key work", "", "will not help"},
	"keys that are even":      {func(k *sketch) { k.waiting(1, 0.9); k.keyed("fields", 0.4) }, "io work", "shamal rebalance shop --parallelism work=8", ""},
	"a key of a quiet task": {func(k *sketch) { k.waiting(0.1, 0.9); k.keyed("fields", 1); k.of("work").Tasks[1].Executor = 0 },
		"io work", "shamal rebalance shop --parallelism work=4", ""},
	"grouping global": {func(k *sketch) { k.computing(1, 0); k.keyed("global", 0) }, "hot_key work", "", "global"},

	"max_pending":           {func(k *sketch) { k.waiting(0.3, 0.3) }, "max_pending in", "shamal deploy --set max_pending=800", "each after 100ms"},
	"max_pending under run": {func(k *sketch) { k.capped(0.9); k.room.Local = true }, "max_pending in", "shamal run --set max_pending=800", ""},
	"one message at a time": {func(k *sketch) { k.waiting(1); k.MaxPending = 1 }, "max_pending in", "shamal deploy --set max_pending=64", "would have no tuples"},
	"pending bytes":         {func(k *sketch) { k.capped(0.9); k.MaxPending = 1024 }, "max_pending in", "", "Raise worker_memory"},
	"nothing is acked": {func(k *sketch) { k.capped(1); k.of("in").Tasks[0].Recent.Complete = measure.Histogram{} },
		"max_pending in", "", "without acking"},

	"ackers": {func(k *sketch) { k.computing(1); k.busy("in", 0.1, 0.1, 0.1); k.Workers[0].RecentAckerWait = 0.8 },
		"ackers", "shamal deploy --set ackers=3", "wait 0.8 s a second"},
	"an acker for each spout task": {func(k *sketch) { k.Workers[0].RecentAckerWait = 0.8 }, "ackers", "", "nor will more ackers"},
	"ackers that wait for a core": {func(k *sketch) { k.computing(1); k.Workers[0].RecentAckerWait, k.Workers[0].RecentCores = 0.8, 0.3 },
		"cores work", "", ""},
}

func TestFor(t *testing.T) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			k := newSketch()
			c.plant(k)
			got := For(k.figures(), k.room)
			text := strings.Join(append([]string{got.Summary, got.Remedy}, got.Evidence...), "\n")
			if strings.TrimSpace(got.Kind+" "+got.Component) != c.names || got.Command != c.command || !strings.Contains(text, c.says) {
				t.Errorf("got %+v\nwant %s, with the command %q and the words %q", got, c.names, c.command, c.says)
			}
			if got.Evidence == nil || got.Kind != api.BottleneckNone && (len(got.Evidence) == 0 || got.Remedy == "") || strings.Contains(text, "NaN") {
				t.Errorf("it is incomplete: %+v", got)
			}
			if asCommand := commandOf(got.Rebalance); asCommand != got.Command && (asCommand != "" || strings.Contains(got.Command, "rebalance")) {
				t.Errorf("the request is %q, and the command %q", asCommand, got.Command)
			}
		})
	}
}

func commandOf(order *api.Rebalance) (command string) {
	if order == nil {
		return ""
	}
	if command = "shamal rebalance shop"; order.Workers > 0 {
		command += fmt.Sprint(" --workers ", order.Workers)
	}
	for name, executors := range order.Parallelism {
		command += fmt.Sprintf(" --parallelism %s=%d", name, executors)
	}
	return command
}

func TestOnlyTheOperatorIsToldOfOthersLoadAndMachines(t *testing.T) {
	for _, operator := range []bool{false, true} {
		k := newSketch()
		k.computing(1)
		k.room.Machines, k.room.ForOperator = []Machine{{"a", 8, 6.6}, {"unused", 16, 4.1}}, operator
		advice := For(k.figures(), k.room)
		for _, word := range []string{"6.6", "unused", "11.9"} {
			if strings.Contains(fmt.Sprint(advice), word) != operator || advice.Rebalance == nil {
				t.Errorf("for the operator: %v; %q in %+v", operator, word, advice)
			}
		}
	}
}
