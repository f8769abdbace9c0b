package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
)

// Meter gathers what tenants use of one process until it is stored. Any goroutine may use it.
type Meter struct {
	store *Store
	id    string
	// flushing keeps an older total from being stored over a newer one.
	flushing sync.Mutex

	mu       sync.Mutex
	readings map[period]*gathered
	latest   time.Time
}

type period struct {
	tenant string
	start  time.Time
}

type gathered struct{ total, stored api.Consumption }

// NewMeter returns one whose readings are told from every other's.
func (s *Store) NewMeter() *Meter {
	return &Meter{store: s, id: NewID()[:12], readings: map[period]*gathered{}}
}

// Add counts consumption in the present period.
func (m *Meter) Add(tenant string, used api.Consumption) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// A clock that is set back must not open a period again, whose total has been forgotten.
	if now := time.Now().UTC().Truncate(UsagePeriod); now.After(m.latest) {
		m.latest = now
	}
	key := period{tenant, m.latest}
	if m.readings[key] == nil {
		m.readings[key] = new(gathered)
	}
	m.readings[key].total.Add(used)
}

// Flush stores what is new. What it cannot store waits for the next time.
func (m *Meter) Flush(ctx context.Context) error {
	m.flushing.Lock()
	defer m.flushing.Unlock()
	var readings []Reading
	m.mu.Lock()
	for key, g := range m.readings {
		if g.total != g.stored {
			readings = append(readings, Reading{key.tenant, key.start, m.id, g.total})
		} else if key.start.Before(m.latest) {
			delete(m.readings, key)
		}
	}
	m.mu.Unlock()
	if err := m.store.PutReadings(ctx, readings); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range readings {
		m.readings[period{r.Tenant, r.Start}].stored = r.Consumption
	}
	return nil
}
