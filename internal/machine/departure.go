package machine

import (
	"context"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/internal/cluster"
)

// departure is a supervisor on its way out. The leader moves its workers, or
// drains those that have nowhere to go. With no leader, it drains them itself.
type departure struct {
	machine *Machine
	// lastLed is when a leader was last seen, and looked when one was last looked for.
	lastLed, looked time.Time
	alone           bool
}

const leaderPoll = 500 * time.Millisecond

func (m *Machine) depart() *departure {
	m.config.Log.Info("moving or draining this machine's workers; interrupt again to stop at once")
	m.presence.amend(func(record *cluster.Machine) { record.Leaving = true })
	return &departure{machine: m}
}

func (d *departure) over(ctx context.Context) bool {
	shares := d.machine.allShares()
	if len(shares) == 0 {
		return true
	}
	if !d.alone && time.Since(d.looked) > leaderPoll {
		leader, _ := d.machine.config.Store.Leader(ctx) // Without etcd there is none.
		if d.looked = time.Now(); leader != "" {
			d.lastLed = d.looked
		}
		// One that has just died may be about to have a successor.
		d.alone = time.Since(d.lastLed) > d.machine.config.Lease
	}
	if !d.alone {
		return false
	}
	for _, s := range shares {
		s.leave()
	}
	return !slices.ContainsFunc(shares, func(s *share) bool { return !s.ended.Load() })
}
