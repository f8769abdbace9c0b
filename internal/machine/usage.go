package machine

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/report"
)

// metered is how much of a share's consumption has gone to the meter.
type metered struct {
	mu    sync.Mutex
	total api.Consumption
}

// meter passes on what the workers have used since the last time.
func (s *share) meter() {
	group := s.group.Load()
	if group == nil {
		return
	}
	s.metered.mu.Lock()
	defer s.metered.mu.Unlock()
	cost, counts := group.Cost(), group.Counts()
	messages, before := report.Messages(counts), s.metered.total
	var tuples int64
	for _, bolt := range counts.Bolts {
		tuples += bolt.Executed
	}
	used := api.Consumption{
		CPUSeconds: cost.CPU.Seconds() - before.CPUSeconds, MemoryByteSeconds: cost.MemoryByteSeconds - before.MemoryByteSeconds,
		Messages: messages.Emitted - before.Messages, Tuples: tuples - before.Tuples,
		Bytes: cost.SentBytes - before.Bytes, Replays: messages.Replayed - before.Replays,
	}
	s.metered.total.Add(used)
	s.machine.tenants.reconcile(s.tenant, time.Duration(used.CPUSeconds*float64(time.Second)))
	s.machine.config.Meter.Add(s.key.Tenant, used)
}

// serveFlush stores the usage of one tenant, or of all, up to the present.
func (m *Machine) serveFlush(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), refreshLimit)
	defer cancel()
	tenant := r.FormValue("tenant")
	for _, s := range m.allShares() {
		if group := s.group.Load(); group != nil && (tenant == "" || tenant == s.key.Tenant) {
			group.Refresh(ctx)
			s.meter()
		}
	}
	if err := m.config.Meter.Flush(r.Context()); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = w.Write([]byte("{}"))
}
