package api

import (
	"encoding/json"
	"time"
)

// KeyState is what a bolt keeps for one key, as of its last checkpoint.
type KeyState struct {
	Cells []Cell `json:"cells" doc:"By name. Empty if the key has no state"`
	Cut   bool   `json:"cut,omitempty" doc:"The key has more cells than one answer holds"`
}

// Cell is one named value of a key.
type Cell struct {
	Name    string          `json:"name"`
	Value   json.RawMessage `json:"value"`
	Expires time.Time       `json:"expires,omitzero"`
}

// StateHold asks that no checkpoint be deleted while a backup is taken.
type StateHold struct {
	Seconds int `json:"seconds" minimum:"0" maximum:"86400" doc:"From now, in place of any earlier hold. 0 ends it"`
}
