package worker

import (
	"context"
	"errors"
	"fmt"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/state"
)

// restoreState returns nil if no task here has state. The store lasts as long as the process.
func (s *share) restoreState(ctx context.Context) (*state.Store, error) {
	t := s.spec.Topology
	tasks := engine.StateOf(t, s.spec.Descriptions, s.spec.Index)
	if len(tasks) == 0 {
		return nil, nil
	}
	store, err := state.Open(state.Config{
		Dir: s.spec.StateDir, Memory: t.WorkerMemory, Tasks: len(tasks), Interval: t.CheckpointInterval, Log: s.log,
		Commit: func(ctx context.Context, segment []byte) error {
			_, err := s.supervisor.Call(ctx, control.Checkpoint, segment)
			return err
		},
	})
	if err != nil {
		return nil, err
	}
	defer s.supervisor.Serve(control.Load, func(_ context.Context, segment []byte) ([]byte, error) { return nil, store.Load(segment) })()
	if _, err := s.supervisor.Call(ctx, control.Restore, nil); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot restore state: %w", err), store.Close())
	}
	return store, nil
}
