package api

import (
	"time"

	"github.com/shamal-stream/shamal/internal/measure"
)

// Metrics is a topology's graph and figures, from GET /topologies/{name}/metrics.
// Totals count from the start of the present workers. One that has no workers keeps its last figures.
type Metrics struct {
	Name       string             `json:"name"`
	Time       time.Time          `json:"time"`
	Seconds    float64            `json:"seconds" doc:"What the recent figures span: about the last ten"`
	Epoch      uint64             `json:"epoch"`
	Ended      bool               `json:"ended,omitempty" doc:"Its workers are gone, and these were their last figures"`
	Ackers     int                `json:"ackers"`
	MaxPending int                `json:"max_pending" doc:"As it is in force"`
	Components []ComponentMetrics `json:"components" doc:"Each after all of its inputs"`
	Workers    []WorkerMetrics    `json:"workers"`
	// Unreachable is as in Status.
	Unreachable []string `json:"unreachable,omitempty" doc:"Machines whose figures are missing"`
}

// Figures are those of a task, an executor or a component.
type Figures struct {
	Total    measure.Work   `json:"total"`
	Recent   measure.Work   `json:"recent" doc:"Divide by seconds for a rate"`
	Levels   measure.Levels `json:"levels"`
	Capacity float64        `json:"capacity" doc:"The recent share of time that it was busy, from 0 to 1. A component's is that of its busiest executor"`
}

// ComponentMetrics is a spout or a bolt.
type ComponentMetrics struct {
	Name      string     `json:"name"`
	Kind      string     `json:"kind" enum:"spout,bolt"`
	Uses      string     `json:"uses,omitempty" doc:"The built-in that it runs"`
	Module    string     `json:"module,omitempty" doc:"Or else the module"`
	WindowOf  string     `json:"window_of,omitempty" doc:"The bolt whose window this is, and whose parallelism it has"`
	Inputs    []Edge     `json:"inputs,omitempty" doc:"In the order of the counts in its work"`
	Autoscale *Autoscale `json:"autoscale,omitempty"`
	Figures
	Executors []ExecutorMetrics `json:"executors" doc:"One for each, whether or not it was heard from"`
	Tasks     []TaskMetrics     `json:"tasks" doc:"Likewise"`
}

// Edge is a bolt's subscription.
type Edge struct {
	From     string   `json:"from"`
	Stream   string   `json:"stream"`
	Grouping string   `json:"grouping"`
	Fields   []string `json:"fields,omitempty"`
}

// Autoscale is a bolt's bounds.
type Autoscale struct {
	Min      int     `json:"min"`
	Max      int     `json:"max"`
	Cooldown float64 `json:"cooldown_seconds"`
}

// ExecutorMetrics is the sum of an executor's tasks.
type ExecutorMetrics struct {
	Executor int `json:"executor"`
	Worker   int `json:"worker"`
	Figures
}

// TaskMetrics is one task.
type TaskMetrics struct {
	Task     int            `json:"task"`
	Executor int            `json:"executor"`
	Worker   int            `json:"worker"`
	HotKey   measure.HotKey `json:"hot_key,omitzero"`
	Figures
}

// WorkerMetrics is a worker's totals, and how hard it has worked of late.
type WorkerMetrics struct {
	measure.Worker
	Machine         string  `json:"machine,omitempty"`
	RecentCores     float64 `json:"recent_cores" doc:"CPU seconds a second"`
	RecentAckerWait float64 `json:"recent_acker_wait" doc:"Seconds a second"`
}

// History is about the last half hour, from GET /topologies/{name}/history. It spans changes of workers.
type History struct {
	Step        float64  `json:"step_seconds" doc:"Between points"`
	Points      []Point  `json:"points" doc:"Oldest first. There is none for a time without workers"`
	Unreachable []string `json:"unreachable,omitempty"`
}

// Point is one step of a history.
type Point struct {
	Time       time.Time                 `json:"time" doc:"Its end"`
	Cores      float64                   `json:"cores" doc:"CPU seconds a second, of all workers"`
	Memory     int64                     `json:"memory_bytes"`
	Components map[string]ComponentPoint `json:"components"`
}

// ComponentPoint has rates a second, and latencies in seconds.
type ComponentPoint struct {
	Emitted  float64 `json:"emitted,omitempty"`
	Executed float64 `json:"executed,omitempty"`
	Acked    float64 `json:"acked,omitempty"`
	Failed   float64 `json:"failed,omitempty"`
	Capacity float64 `json:"capacity,omitempty"`
	Blocked  float64 `json:"blocked,omitempty" doc:"The share of time under back-pressure, of the executor that had most"`
	// A spout's latency is that of completion, and a bolt's that of processing.
	LatencyP50 float64        `json:"latency_p50,omitempty" doc:"A spout's complete latency, or a bolt's process latency"`
	LatencyP99 float64        `json:"latency_p99,omitempty"`
	Levels     measure.Levels `json:"levels,omitzero"`
}

// The kinds of Advice.
const (
	BottleneckNone       = "none"
	BottleneckCPU        = "cpu"
	BottleneckIO         = "io"
	BottleneckHotKey     = "hot_key"
	BottleneckMaxPending = "max_pending"
	BottleneckAckers     = "ackers"
	BottleneckCores      = "cores"
)

// Advice names a topology's bottleneck, from GET /topologies/{name}/advice.
type Advice struct {
	Kind      string   `json:"kind" enum:"none,cpu,io,hot_key,max_pending,ackers,cores"`
	Component string   `json:"component,omitempty" doc:"Where it is"`
	Summary   string   `json:"summary" doc:"One sentence"`
	Evidence  []string `json:"evidence" doc:"The measured figures that it rests on"`
	Remedy    string   `json:"remedy,omitempty" doc:"What to do, or that more executors will not help"`
	Command   string   `json:"command,omitempty" doc:"That lifts it, if one does"`
	// Rebalance lets a program do what Command does.
	Rebalance *Rebalance `json:"rebalance,omitempty" doc:"The command as a request, if it is a rebalance"`
}
