package engine

// Counts is what one worker's tasks have done since it started, by component.
type Counts struct {
	Spouts map[string]SpoutCounts `json:"spouts"`
	Bolts  map[string]BoltCounts  `json:"bolts"`
}

// SpoutCounts counts messages. Emitted counts each once, however often it is
// replayed. Failed and TimedOut count flights, and no flight is in both.
type SpoutCounts struct {
	Emitted      int64 `json:"emitted"`
	Acked        int64 `json:"acked"`
	Failed       int64 `json:"failed"`
	TimedOut     int64 `json:"timed_out"`
	Replayed     int64 `json:"replayed"`
	DeadLettered int64 `json:"dead_lettered"`
	Pending      int64 `json:"pending"`
	Restarts     int64 `json:"restarts"`
	// Read and Total are the progress through finite input; Total is 0 if unknown.
	Read     int64              `json:"read,omitempty"`
	Total    int64              `json:"total,omitempty"`
	Counters map[string]float64 `json:"counters,omitempty"`
	Gauges   map[string]float64 `json:"gauges,omitempty"`
}

// BoltCounts counts tuples. DeadLettered counts what the bolt emitted at finish.
type BoltCounts struct {
	Executed     int64 `json:"executed"`
	Emitted      int64 `json:"emitted"`
	Acked        int64 `json:"acked"`
	Failed       int64 `json:"failed"`
	TimedOut     int64 `json:"timed_out"`
	Restarts     int64 `json:"restarts"`
	DeadLettered int64 `json:"dead_lettered"`
	// Incomplete says that a task emitted results at finish, though it had lost
	// an instance, and with it whatever that had gathered.
	Incomplete bool               `json:"incomplete,omitempty"`
	Counters   map[string]float64 `json:"counters,omitempty"`
	Gauges     map[string]float64 `json:"gauges,omitempty"`
}

// SentBytes is the size of all the tuples that this worker's tasks have sent to bolts.
func (w *Worker) SentBytes() int64 { return w.sentBytes.Load() }

// Counts is exact once Done is closed. Before that it lags by a batch or so.
func (w *Worker) Counts() Counts {
	counts := Counts{Spouts: map[string]SpoutCounts{}, Bolts: map[string]BoltCounts{}}
	for _, e := range w.spoutExecutors {
		for _, t := range e.tasks {
			counts.Spouts[e.node.Name] = t.addCounts(counts.Spouts[e.node.Name])
		}
	}
	for _, e := range w.boltExecutors {
		for _, t := range e.tasks {
			counts.Bolts[e.node.Name] = t.addCounts(counts.Bolts[e.node.Name])
		}
	}
	return counts
}

func (s *source) addTo(sum SpoutCounts) SpoutCounts {
	own := s.snapshot()
	sum.Emitted += own.Emitted
	sum.Acked += own.Acked
	sum.Failed += own.Failed
	sum.TimedOut += own.TimedOut
	sum.Replayed += own.Replayed
	sum.DeadLettered += own.DeadLettered
	sum.Pending += own.Pending
	return sum
}

func (t *spoutTask) addCounts(sum SpoutCounts) SpoutCounts {
	sum = t.source.addTo(sum)
	sum.Restarts += t.restarts.Load()
	sum.Read += t.read.Load()
	sum.Total += t.total.Load()
	sum.Counters, sum.Gauges = t.metrics.addTo(sum.Counters, sum.Gauges)
	return sum
}

func (t *boltTask) addCounts(sum BoltCounts) BoltCounts {
	sum.Executed += t.totals.executed.Load()
	sum.Emitted += t.totals.emitted.Load()
	sum.Acked += t.totals.acked.Load()
	failed := t.failures().causes()
	sum.Failed += failed.Total() - failed.Timeout
	sum.TimedOut += failed.Timeout
	sum.Restarts += t.restarts.Load()
	sum.Incomplete = sum.Incomplete || t.incomplete.Load()
	sum.DeadLettered += t.source.snapshot().DeadLettered
	sum.Counters, sum.Gauges = t.metrics.addTo(sum.Counters, sum.Gauges)
	return sum
}
