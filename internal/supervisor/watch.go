package supervisor

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/shamal-stream/shamal/internal/child"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/wait"
)

// watch passes orders on and enforces the limits, until the process has ended.
func (s *slot) watch(p *process, spec *control.Spec) (cause string) {
	g := s.group
	ticker := time.NewTicker(g.config.Heartbeat)
	defer ticker.Stop()
	starting, draining, halting, released := g.starting, g.draining, g.halting, g.released
	var quiet silence
	for {
		select {
		case <-p.ended:
			if cause == "" {
				return p.howItEnded()
			}
			return cause
		case <-starting:
			starting = nil
			p.order(control.KindStart, control.Start{
				Peers: g.peers, Positions: g.config.Positions.All(), Draining: wait.Closed(g.draining), Inactive: g.inactive.Load(),
			})
		case <-s.nudged:
			if g.inactive.Load() {
				p.order(control.KindDeactivate, nil)
			} else {
				p.order(control.KindActivate, nil)
			}
		case <-s.regranted:
			cause = cmp.Or(cause, s.regrant(p, spec))
		case <-draining:
			draining = nil
			p.order(control.KindDrain, nil)
		case <-halting:
			halting = nil
			p.order(control.KindHalt, nil)
		case <-released:
			released, starting, draining, halting = nil, nil, nil, nil
			p.dismiss(s.snapshot().status.Halted)
		case <-ticker.C:
			if cause == "" {
				if cause = s.examine(p, &quiet); cause != "" {
					p.kill()
				}
			}
		}
	}
}

// examine says why the process must be killed, or "".
func (s *slot) examine(p *process, quiet *silence) string {
	if wait.Closed(p.exited) {
		return ""
	}
	state, config := s.snapshot(), &s.group.config
	if used, limit := max(child.ResidentBytes(p.pid()), child.ReportedBytes(state.status.MaxRSS)), config.Topology.WorkerMemory; used > limit {
		return fmt.Sprintf("was killed for using %s, past worker_memory of %s (raise it, or lower max_pending or limits.memory)",
			humanize.IBytes(uint64(used)), humanize.IBytes(uint64(limit)))
	}
	if time.Duration(quiet.tick(state.beats))*config.Heartbeat > config.WorkerTimeout {
		return fmt.Sprintf("was killed for sending no heartbeat for %s (--worker-timeout)", config.WorkerTimeout)
	}
	return ""
}

// silence counts the supervisor's own ticks and not the clock, so that Ctrl-Z
// or a laptop's sleep is not held against a worker.
type silence struct{ beats, ticks int }

func (q *silence) tick(beats int) int {
	if beats != q.beats {
		*q = silence{beats: beats}
	} else {
		q.ticks++
	}
	return q.ticks
}
