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
	Read    int64              `json:"read,omitempty"`
	Total   int64              `json:"total,omitempty"`
	Metrics map[string]float64 `json:"metrics,omitempty"`
}

// BoltCounts counts tuples. DeadLettered counts what the bolt emitted at finish.
type BoltCounts struct {
	Executed     int64              `json:"executed"`
	Emitted      int64              `json:"emitted"`
	Acked        int64              `json:"acked"`
	Failed       int64              `json:"failed"`
	TimedOut     int64              `json:"timed_out"`
	Restarts     int64              `json:"restarts"`
	DeadLettered int64              `json:"dead_lettered"`
	Metrics      map[string]float64 `json:"metrics,omitempty"`
}
