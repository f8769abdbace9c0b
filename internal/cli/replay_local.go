package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/shamal-stream/shamal/internal/deadletter"
	"github.com/shamal-stream/shamal/internal/positions"
	"github.com/shamal-stream/shamal/internal/supervisor"
	"github.com/shamal-stream/shamal/internal/topology"
)

// replayLocal runs a topology with a data directory's dead letters as its only input.
func (a *app) replayLocal(file topologyFile, name, dataDir string, filter deadletter.Filter) (replayed deadletter.Replayed, err error) {
	err = file.do(func(signals *interrupts, t *topology.Topology) error {
		if t.Name != name {
			return usageError{fmt.Errorf("%s is topology %q, not %q; name its file with --topology", t.File, t.Name, name)}
		}
		r := &run{app: a, runOptions: runOptions{dataDir: dataDir}, signals: signals, topology: t}
		return r.whenChecked(func(table *positions.Table) (err error) {
			replayed, err = r.replay(table, filter)
			return err
		})
	})
	return replayed, err
}

func (r *run) replay(table *positions.Table, filter deadletter.Filter) (deadletter.Replayed, error) {
	config := r.groupConfig(table)
	config.ReplayOnly, config.StdinReaders = true, nil
	removeScratch, err := r.keepState(&config)
	if err != nil {
		return deadletter.Replayed{}, err
	}
	defer removeScratch()
	group, err := supervisor.New(config)
	if err != nil {
		return deadletter.Replayed{}, err
	}
	running, stop := context.WithCancelCause(r.signals.first)
	ended := make(chan error)
	go func() {
		err := group.Run(running)
		stop(err)
		ended <- err
	}()
	replayed, err := deadletter.InDir(r.deadLetterDir).Replay(running, filter, group)
	if running.Err() != nil {
		return replayed, <-ended
	}
	group.Drain()
	return replayed, errors.Join(err, <-ended)
}
