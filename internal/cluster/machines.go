package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/deadletter"
)

// Machine is a supervisor that is up.
type Machine struct {
	Name string `json:"name"`
	// ID is its data directory's, and Session its process's.
	ID      string `json:"id"`
	Session string `json:"session"`
	// Address serves counts and logs to whoever has Secret.
	Address string    `json:"address"`
	Secret  []byte    `json:"secret"`
	Release string    `json:"release"`
	Started time.Time `json:"started"`

	Memory     int64   `json:"memory"`
	FreeMemory int64   `json:"free_memory"`
	CPUs       float64 `json:"cpus"`
	FreeCPUs   float64 `json:"free_cpus"`
	MaxWorkers int     `json:"max_workers,omitempty"`
	// Leaving says that the supervisor will stop once its workers have.
	Leaving bool `json:"leaving,omitempty"`
}

// ShareKey names one machine's share of a run.
type ShareKey struct {
	Key
	Run     string `json:"run"`
	Machine string `json:"machine"`
}

// Report is how far a share has come. Counts are in it only at the end.
type Report struct {
	ShareKey
	// Addresses has one for each of its workers, once they are ready to start.
	Addresses []string `json:"addresses,omitempty"`
	Opened    bool     `json:"opened,omitempty"`
	Active    bool     `json:"active,omitempty"`
	Resting   bool     `json:"resting,omitempty"`
	// Ended says that its tasks will do no more, and that their cursors are stored.
	Ended bool `json:"ended,omitempty"`
	// CutShort says that they were halted before they were done.
	CutShort bool          `json:"cut_short,omitempty"`
	Counts   engine.Counts `json:"counts,omitzero"`
	Failure  string        `json:"failure,omitempty"`
	// Invalid says that Failure is a fault in the topology or its modules.
	Invalid bool `json:"invalid,omitempty"`

	// ReplayID names the replay that Replayed is the result of.
	ReplayID string              `json:"replay_id,omitempty"`
	Replayed deadletter.Replayed `json:"replayed,omitzero"`
}

// maxCountsSize leaves room in etcd's largest request for the rest of a record.
const maxCountsSize = 256 << 10

// Storable drops the guests' own metrics from counts that would be too large to store.
func Storable(counts engine.Counts) engine.Counts {
	if text, _ := json.Marshal(counts); len(text) <= maxCountsSize {
		return counts
	}
	for name, spout := range counts.Spouts {
		spout.Counters, spout.Gauges = nil, nil
		counts.Spouts[name] = spout
	}
	for name, bolt := range counts.Bolts {
		bolt.Counters, bolt.Gauges = nil, nil
		counts.Bolts[name] = bolt
	}
	return counts
}

// ErrNameTaken is for a machine whose name another data directory has.
var ErrNameTaken = errors.New("another supervisor has this name")

func (s *Store) machineKey(name string) string { return s.key("live", "machines", name) }

func (s *Store) reportKey(k ShareKey) string {
	return s.key("live", "reports", k.Tenant, k.Name, k.Run, k.Machine)
}

// PutMachine announces a machine, in place of an earlier process on its data directory.
func (l *Lease) PutMachine(ctx context.Context, m *Machine) error {
	s, key := l.store, l.store.machineKey(m.Name)
	return untilFresh(func() error {
		present, revision, err := get[Machine](ctx, s, key)
		if err != nil {
			return err
		} else if present != nil && present.ID != m.ID {
			return ErrNameTaken
		}
		_, err = s.write(ctx, []clientv3.Cmp{unchanged(key, revision)}, clientv3.OpPut(key, encode(m), clientv3.WithLease(l.session.Lease())))
		return err
	})
}

// PutReport stores a report.
func (l *Lease) PutReport(ctx context.Context, r *Report) error {
	_, err := l.store.write(ctx, nil, clientv3.OpPut(l.store.reportKey(r.ShareKey), encode(r), clientv3.WithLease(l.session.Lease())))
	return err
}

// DeleteReport removes the report of a share that is over.
func (s *Store) DeleteReport(ctx context.Context, k ShareKey) error {
	_, err := s.write(ctx, nil, clientv3.OpDelete(s.reportKey(k)))
	return err
}

// Machine is nil if it is not up.
func (s *Store) Machine(ctx context.Context, name string) (*Machine, error) {
	m, _, err := get[Machine](ctx, s, s.machineKey(name))
	return m, err
}

// Machines lists those that are up.
func (s *Store) Machines(ctx context.Context) ([]*Machine, error) {
	all, _, err := list[Machine](ctx, s, s.machineKey(""))
	return all, err
}

// SetDrained marks a machine for maintenance, or ends that. The mark outlasts its supervisor.
func (s *Store) SetDrained(ctx context.Context, name string, drained bool) error {
	operation := clientv3.OpDelete(s.key("live", "drains", name))
	if drained {
		operation = clientv3.OpPut(s.key("live", "drains", name), encode(time.Now()))
	}
	_, err := s.write(ctx, nil, operation)
	return err
}

// Drained has the names of the machines that are marked for maintenance.
func (s *Store) Drained(ctx context.Context) (map[string]bool, error) {
	response, err := s.read(ctx, s.key("live", "drains", ""), clientv3.WithPrefix(), clientv3.WithKeysOnly())
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, kv := range response.Kvs {
		names[path.Base(string(kv.Key))] = true
	}
	return names, nil
}
