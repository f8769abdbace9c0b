package nimbus

import (
	"fmt"

	"github.com/shamal-stream/shamal/internal/cluster"
)

// storeState gives a topology a bolt x that has kept state, of no key.
func (c caller) storeState(key cluster.Key) {
	t, err := c.store.Topology(c.Context(), key)
	c.succeeds(err)
	_, err = database.Client.Put(c.Context(), fmt.Sprintf("%s/owned/%s/state/1-0", c.prefix, t.ID),
		`{"format": 1, "record": {"epoch": 1, "worker": 0, "owns": [{"bolt": "x", "from": 0, "to": 1024}], "segments": []}}`)
	c.succeeds(err)
}
