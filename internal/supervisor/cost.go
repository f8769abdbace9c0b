package supervisor

import "time"

// Cost is what workers have used of their machine.
type Cost struct {
	CPU               time.Duration
	MemoryByteSeconds float64
	SentBytes         int64
}

// Cost covers every process that the group has had, up to its last heartbeat or its end.
func (g *Group) Cost() (total Cost) {
	for _, s := range g.slots {
		state := s.snapshot()
		total.CPU += state.pastCost.CPU + state.status.CPU
		total.SentBytes += state.pastCost.SentBytes + state.status.SentBytes
		total.MemoryByteSeconds += state.pastCost.MemoryByteSeconds
	}
	return total
}

// weigh counts a process's memory since it was last weighed.
func (s *slotState) weigh(resident int64) {
	now := time.Now()
	s.pastCost.MemoryByteSeconds += float64(resident) * now.Sub(s.weighed).Seconds()
	s.weighed = now
}
