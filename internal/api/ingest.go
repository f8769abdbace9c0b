package api

// IngestPath is where any nimbus takes the requests of an http spout.
func IngestPath(tenant, topology, spout string) string {
	return Prefix + "/ingest/" + tenant + "/" + topology + "/" + spout
}

// Receipt answers a request to an http spout, once each of its messages has settled.
type Receipt struct {
	Acked        int   `json:"acked" doc:"Messages that were processed in full"`
	DeadLettered int   `json:"dead_lettered" doc:"Messages that failed, and are stored as dead letters"`
	Replies      []any `json:"replies,omitempty" doc:"What reply bolts were given, in the order of the messages. Absent if the spout leads to none"`
}
