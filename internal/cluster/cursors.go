package cluster

import (
	"context"
	"errors"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// Cursor is where a spout's task resumes.
type Cursor struct {
	Spout string `json:"spout"`
	Task  int    `json:"task"`
	// Tasks is how many the spout had, which decides what this one read.
	Tasks    int    `json:"tasks"`
	Position []byte `json:"position"`
}

// ErrFenced is for a run that has been replaced.
var ErrFenced = errors.New("the run has been replaced, and may store nothing")

// etcd takes 128 operations and 1.5 MiB in a request, unless it is told otherwise.
const (
	operationsPerWrite = 100
	bytesPerWrite      = 512 << 10
)

// Cursors lists all of a topology's.
func (s *Store) Cursors(ctx context.Context, topologyID string) ([]*Cursor, error) {
	all, _, err := list[Cursor](ctx, s, s.key("owned", topologyID, "cursors", ""))
	return all, err
}

func (s *Store) isRunning(topologyID, runID string) clientv3.Cmp {
	return clientv3.Compare(clientv3.Value(s.fenceKey(topologyID)), "=", encode(runID))
}

func (s *Store) writeAsRun(ctx context.Context, topologyID, runID string, operations ...clientv3.Op) error {
	_, err := s.write(ctx, []clientv3.Cmp{s.isRunning(topologyID, runID)}, operations...)
	if errors.Is(err, ErrStale) {
		return ErrFenced
	}
	return err
}

// CheckRun returns ErrFenced unless the run is still the topology's.
func (s *Store) CheckRun(ctx context.Context, topologyID, runID string) error {
	return s.writeAsRun(ctx, topologyID, runID)
}

// PutCursors stores cursors, provided that the run is still the topology's.
func (s *Store) PutCursors(ctx context.Context, topologyID, runID string, cursors []Cursor) error {
	var operations []clientv3.Op
	size := 0
	for i, c := range cursors {
		value := encode(c)
		operations, size = append(operations, clientv3.OpPut(s.key("owned", topologyID, "cursors", c.Spout, strconv.Itoa(c.Task)), value)), size+len(value)
		if i < len(cursors)-1 && len(operations) < operationsPerWrite && size < bytesPerWrite {
			continue
		}
		if err := s.writeAsRun(ctx, topologyID, runID, operations...); err != nil {
			return err
		}
		operations, size = nil, 0
	}
	return nil
}
