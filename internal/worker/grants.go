package worker

import (
	"encoding/json"

	"github.com/shamal-stream/shamal/internal/catalog"
	"github.com/shamal-stream/shamal/internal/grant"
)

// regrant fails if a mount has lost its grant: its guest holds files open, and
// only the end of the process takes them away.
func (s *share) regrant(payload []byte) error {
	var grants *grant.Grants
	if err := json.Unmarshal(payload, &grants); err != nil {
		return err
	}
	s.gate.Set(grants)
	return catalog.CheckMountGrants(s.spec.Topology, s.gate)
}
