package machine

import (
	"errors"
	"testing"

	"github.com/shamal-stream/shamal/internal/cluster"
)

// Were it to start, its workers would dial the ports of dead ones for ever.
func TestRunThatWasStartedWithOtherWorkersHalts(t *testing.T) {
	var s share
	s.orders.Store(&orders{Run: &cluster.Run{ID: "restored"}, started: true})
	if err := s.standBy(t.Context(), nil); !errors.Is(err, errHalted) {
		t.Errorf("got %v, want a halt, after which the leader places it anew", err)
	}
}
