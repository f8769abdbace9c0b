package cluster

import (
	"context"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shamal-stream/shamal/internal/api"
)

// UsagePeriod is the grain of usage.
const UsagePeriod = time.Minute

// Reading is all that one process has measured of a tenant in one period.
// Storing it again replaces it, so a write that is repeated counts nothing twice.
type Reading struct {
	Tenant string    `json:"tenant"`
	Start  time.Time `json:"start"`
	Meter  string    `json:"meter"`
	api.Consumption
}

// PutReadings stores readings.
func (s *Store) PutReadings(ctx context.Context, readings []Reading) error {
	for some := range slices.Chunk(readings, operationsPerWrite) {
		var operations []clientv3.Op
		for _, r := range some {
			operations = append(operations, clientv3.OpPut(s.journalKey(journal{"usage", r.Tenant}, journalID(r.Start, r.Meter)), encode(r)))
		}
		if _, err := s.write(withoutAudit(ctx), nil, operations...); err != nil {
			return err
		}
	}
	return nil
}

// Usage adds up the periods that start from one time up to another.
func (s *Store) Usage(ctx context.Context, tenant string, from, to time.Time) (total api.Consumption, err error) {
	if from.Before(to) {
		err = scan(ctx, s, journal{"usage", tenant}, journalID(from, ""), journalID(to, ""), func(r *Reading) bool {
			total.Add(r.Consumption)
			return true
		})
	}
	return total, err
}
