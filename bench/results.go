//go:build linux

package main

import "fmt"

// sample is one checked pass.
type sample struct {
	Seconds     float64 `json:"seconds"`
	PerSecond   float64 `json:"per_second"`
	CPUSeconds  float64 `json:"cpu_seconds"`
	JITShare    float64 `json:"jit_share"`
	PeakMiB     float64 `json:"peak_mib"`
	DistinctMiB float64 `json:"distinct_mib"`
	LoopbackMiB float64 `json:"loopback_mib"`
	// StartSeconds is from asking for the pass to its first tuple. That includes a process's launch only if Launched.
	StartSeconds float64 `json:"start_seconds"`
	Launched     bool    `json:"launched"`
	P50Millis    float64 `json:"p50_ms,omitempty"`
	P99Millis    float64 `json:"p99_ms,omitempty"`
}

// beats compares latency where there is one, and otherwise throughput.
func (s sample) beats(other sample) bool {
	if s.P99Millis > 0 {
		return s.P99Millis < other.P99Millis
	}
	return s.PerSecond > other.PerSecond
}

func (s sample) String() string {
	figure := grouped(s.PerSecond) + " a second"
	if s.P99Millis > 0 {
		figure = fmt.Sprintf("p99 %.2f ms", s.P99Millis)
	}
	return fmt.Sprintf("%s; %.2f s after %.2f s, CPU %.2f s, JIT %.0f%%", figure, s.Seconds, s.StartSeconds, s.CPUSeconds, 100*s.JITShare)
}

// trial is a candidate's best pass, or why it has none.
type trial struct {
	Settings settings `json:"settings"`
	Best     *sample  `json:"best"`
	Failure  string   `json:"failure,omitempty"`
}

// label names a row.
type label struct {
	Workload  string `json:"workload"`
	Contender string `json:"contender"`
	Workers   int    `json:"workers"`
	Variant   string `json:"variant,omitempty"`
}

func (l label) String() string {
	return fmt.Sprintf("%s on %d, %s", l.Workload, l.Workers, l.title())
}

func (l label) title() string {
	if l.Variant != "" {
		return titles[l.Contender] + ", " + l.Variant
	}
	return titles[l.Contender]
}

// row is all that is known of one contender at one job.
type row struct {
	label
	// Missing says why there are no figures.
	Missing  string `json:"missing,omitempty"`
	Messages int64  `json:"messages"`
	Units    int64  `json:"units"`
	Rate     int64  `json:"rate,omitempty"`

	PerSecond   *spread `json:"per_second"`
	Seconds     *spread `json:"seconds"`
	CPUSeconds  *spread `json:"cpu_seconds"`
	PeakMiB     *spread `json:"peak_mib"`
	DistinctMiB *spread `json:"distinct_mib"`
	JITShare    *spread `json:"jit_share"`
	LoopbackMiB *spread `json:"loopback_mib"`
	// StartSeconds is from launch to first tuple. A peer is launched once, so it has one pass's figure at most.
	StartSeconds *spread `json:"start_seconds"`
	P50Millis    *spread `json:"p50_ms,omitempty"`
	P99Millis    *spread `json:"p99_ms,omitempty"`

	Settings  settings `json:"settings,omitempty"`
	Choice    int      `json:"-"`
	Tried     []trial  `json:"tried,omitempty"`
	FirstPass *sample  `json:"first_pass,omitempty"`
	Rounds    []sample `json:"rounds"`
	// Restarts counts the passes that a peer did not finish, and did again in a new process.
	Restarts int `json:"restarts,omitempty"`
}

func (r *row) summarise() {
	if len(r.Rounds) == 0 {
		return
	}
	over := func(figure func(sample) float64) *spread {
		var values []float64
		for _, s := range r.Rounds {
			values = append(values, figure(s))
		}
		return spreadOf(values)
	}
	r.PerSecond = over(func(s sample) float64 { return s.PerSecond })
	r.Seconds = over(func(s sample) float64 { return s.Seconds })
	r.CPUSeconds = over(func(s sample) float64 { return s.CPUSeconds })
	r.PeakMiB = over(func(s sample) float64 { return s.PeakMiB })
	r.DistinctMiB = over(func(s sample) float64 { return s.DistinctMiB })
	r.JITShare = over(func(s sample) float64 { return s.JITShare })
	r.LoopbackMiB = over(func(s sample) float64 { return s.LoopbackMiB })
	if r.Rounds[0].Launched {
		r.StartSeconds = over(func(s sample) float64 { return s.StartSeconds })
	} else if r.FirstPass.Launched {
		r.StartSeconds = spreadOf([]float64{r.FirstPass.StartSeconds})
	}
	if r.Rate > 0 {
		r.P50Millis = over(func(s sample) float64 { return s.P50Millis })
		r.P99Millis = over(func(s sample) float64 { return s.P99Millis })
	}
}

// notWarm says that the JIT was still at work in the rounds, so that the figures may be unfair to a peer.
func (r *row) notWarm() bool { return r.JITShare != nil && r.JITShare.Median > 2*warmJIT }

// leastPeak leaves out what a JVM's heap grew by while other settings were tried.
func (r *row) leastPeak() *spread {
	if r.PeakMiB != nil && r.FirstPass.PeakMiB < r.PeakMiB.Median {
		return spreadOf([]float64{r.FirstPass.PeakMiB})
	}
	return r.PeakMiB
}

// results is the file that OUT names.
type results struct {
	// WordCount has ratios of throughput on one worker.
	WordCount struct {
		RustVsStorm    *float64 `json:"rust_vs_storm"`
		GoVsStorm      *float64 `json:"go_vs_storm"`
		RustVsFlink    *float64 `json:"rust_vs_flink"`
		AckedVsUnacked *float64 `json:"acked_vs_unacked"`
	} `json:"wordcount"`
	Targets []target          `json:"targets"`
	Setup   map[string]string `json:"setup"`
	Rows    []*row            `json:"rows"`
}

// find gives a row with no figures in place of one that was not run.
func (r *results) find(workload, contender string, workers int, variant string) *row {
	for _, found := range r.Rows {
		if found.label == (label{workload, contender, workers, variant}) {
			return found
		}
	}
	return new(row)
}

// target is a ratio that the project aims at.
type target struct {
	Measure     string   `json:"measure"`
	Ratio       *float64 `json:"ratio"`
	AtLeast     float64  `json:"at_least,omitempty"`
	AtMost      float64  `json:"at_most,omitempty"`
	PeerNotWarm bool     `json:"peer_not_warm,omitempty"`
}

func (t target) met() bool {
	return t.Ratio != nil && *t.Ratio >= t.AtLeast && (t.AtMost == 0 || *t.Ratio <= t.AtMost)
}

// flatMemory allows for the noise in a figure that should not grow.
const flatMemory = 1.1

// compare works out the ratios from the rows.
func (r *results) compare() {
	words := func(contender, variant string) *row { return r.find(workloadWords, contender, 1, variant) }
	paced := func(contender string) *row { return r.find(workloadLatency, contender, 1, variantHalf) }
	scaled := func(variant string) *row { return r.find(workloadScaling, nameRust, 1, variant) }
	rust, storm, w := words(nameRust, ""), words(nameStorm, ""), &r.WordCount
	w.RustVsStorm = ratio(rust.PerSecond, storm.PerSecond)
	w.GoVsStorm = ratio(words(nameGo, "").PerSecond, storm.PerSecond)
	w.RustVsFlink = ratio(rust.PerSecond, words(nameFlink, "").PerSecond)
	w.AckedVsUnacked = ratio(rust.PerSecond, words(nameRust, variantUnacked).PerSecond)
	r.Targets = []target{
		{Measure: "Word count, Rust guests against Storm with acks", Ratio: w.RustVsStorm, AtLeast: 5, PeerNotWarm: storm.notWarm()},
		{Measure: "Word count, Go guests against Storm with acks", Ratio: w.GoVsStorm, AtLeast: 1.5, PeerNotWarm: storm.notWarm()},
		{Measure: "Word count, Rust guests against Flink", Ratio: w.RustVsFlink, AtLeast: 1, PeerNotWarm: words(nameFlink, "").notWarm()},
		{Measure: "Acked against unacked", Ratio: w.AckedVsUnacked, AtLeast: 0.8},
		{Measure: "2 workers over TCP against 1 worker", Ratio: ratio(r.find(workloadWords, nameRust, 2, variantBeside).PerSecond, rust.PerSecond), AtLeast: 0.7},
		{Measure: "p99 latency against Storm's, at half of its top rate", Ratio: ratio(paced(nameRust).P99Millis, paced(nameStorm).P99Millis), AtMost: 0.5, PeerNotWarm: paced(nameStorm).notWarm()},
		{Measure: "Peak memory against Storm's", Ratio: ratio(rust.PeakMiB, storm.leastPeak()), AtMost: 0.2},
		{Measure: "The same, with the pages that Shamal's processes share counted once", Ratio: ratio(rust.DistinctMiB, storm.leastPeak()), AtMost: 0.2},
		{Measure: "Start to first tuple against Storm's", Ratio: ratio(rust.StartSeconds, storm.StartSeconds), AtMost: 0.1},
		{Measure: "Time with ten times the input", Ratio: ratio(scaled(variantInput).Seconds, scaled(variantWords).Seconds), AtMost: 10},
		{Measure: "Memory with ten times the input", Ratio: ratio(scaled(variantInput).PeakMiB, scaled(variantWords).PeakMiB), AtMost: flatMemory},
		{Measure: "Time with ten times the tasks", Ratio: ratio(scaled(variantTasks).Seconds, scaled(variantWords).Seconds), AtMost: 10},
		{Measure: "Time with ten times the tuple size", Ratio: ratio(scaled(variantSize).Seconds, scaled(variantHops).Seconds), AtMost: 10},
	}
}
