package api

import (
	"time"

	"github.com/shamal-stream/shamal/internal/deadletter"
)

// DeadLetters is a page of a topology's dead letters, oldest first.
type DeadLetters struct {
	DeadLetters []*deadletter.Record `json:"dead_letters"`
	Next        string               `json:"next,omitempty" doc:"Pass it as after for the next page. Absent on the last"`
	Damaged     string               `json:"damaged,omitempty" doc:"Which stored files could not be read. They are left as they are"`
}

// Selection chooses dead letters to replay or purge. An empty one chooses all.
type Selection struct {
	deadletter.Filter
	DryRun bool `json:"dry_run,omitempty" doc:"Only count them"`
}

// Selected says what came of a Selection.
type Selected struct {
	Count   int       `json:"count" doc:"How many were chosen"`
	At      time.Time `json:"at" doc:"When they were chosen, by the server's clock. As until, it leaves out letters that come later"`
	Change  *Change   `json:"change,omitempty" doc:"The replay, if one was started"`
	Damaged string    `json:"damaged,omitempty" doc:"Which stored files could not be read. They are left as they are"`
}
