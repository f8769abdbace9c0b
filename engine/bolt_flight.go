package engine

import "github.com/shamal-stream/shamal/internal/component"

var _ component.Flights = (*boltTask)(nil)

func (t *boltTask) Flight(id component.ID) uint64 {
	if a := t.find(id); a != nil && len(a.edges) == 1 {
		return a.edges[0].root
	}
	return 0
}
