package machine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/positions"
	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/vet"
)

// cursorPeriod bounds how much settled work is done again after a machine's death.
const cursorPeriod = 500 * time.Millisecond

// cursors mirrors a share's positions in etcd. The table is what a worker that
// dies resumes from, and etcd what the next run does.
type cursors struct {
	share    *share
	topology *topology.Topology
	spouts   map[string]*topology.Component
	table    positions.Table

	// saving guards the rest, once the workers have started.
	saving  sync.Mutex
	stored  map[spoutTask][]byte
	failing bool
}

type spoutTask struct {
	spout string
	task  int
}

func newCursors(s *share, t *topology.Topology) *cursors {
	c := &cursors{share: s, topology: t, spouts: map[string]*topology.Component{}, stored: map[spoutTask][]byte{}}
	c.table.Mirror = c.save
	for i := range t.Components {
		if t.Components[i].Spout {
			c.spouts[t.Components[i].Name] = &t.Components[i]
		}
	}
	return c
}

// read refuses a spout whose tasks would not read what the stored ones did.
func (c *cursors) read(ctx context.Context) ([]*cluster.Cursor, error) {
	all, err := c.share.machine.config.Store.Cursors(ctx, c.share.topology.ID)
	for _, cursor := range all {
		if spout := c.spouts[cursor.Spout]; spout != nil && spout.Tasks != cursor.Tasks {
			return nil, &vet.Refusal{Message: c.topology.ErrorAt(spout.Path("tasks"),
				"%s has cursors for tasks: %d, and would now have %d; keep tasks: %d, or kill the topology and deploy it again to read all input anew",
				spout.Label(), cursor.Tasks, spout.Tasks, cursor.Tasks).Error()}
		}
	}
	return all, err
}

func (c *cursors) load(ctx context.Context) error {
	all, err := c.read(ctx)
	for _, cursor := range all {
		if c.spouts[cursor.Spout] != nil {
			c.table.Set(control.Position{Component: cursor.Spout, Task: cursor.Task, Data: cursor.Position})
			c.stored[spoutTask{cursor.Spout, cursor.Task}] = cursor.Position
		}
	}
	return err
}

// save stores the cursors that have moved, which are those of this machine's tasks.
func (c *cursors) save(ctx context.Context) error {
	c.saving.Lock()
	defer c.saving.Unlock()
	var moved []cluster.Cursor
	for _, p := range c.table.All() {
		spout := c.spouts[p.Component]
		if spout == nil {
			continue
		}
		lasting, err := engine.Resume(p.Data)
		if err != nil {
			return fmt.Errorf("task %d of %s: %w", p.Task, spout.Label(), err)
		}
		if lasting != nil && !bytes.Equal(lasting, c.stored[spoutTask{p.Component, p.Task}]) {
			moved = append(moved, cluster.Cursor{Spout: p.Component, Task: p.Task, Tasks: spout.Tasks, Position: lasting})
		}
	}
	s := c.share
	err := s.machine.config.Store.PutCursors(ctx, s.topology.ID, s.key.Run, moved)
	if errors.Is(err, cluster.ErrUnavailable) && !c.failing && ctx.Err() == nil {
		s.log.Warn("cannot store cursors; until that is cured, the loss of this machine would repeat more messages", zap.Error(err))
	}
	if c.failing = err != nil; err == nil {
		for _, cursor := range moved {
			c.stored[spoutTask{cursor.Spout, cursor.Task}] = cursor.Position
		}
	}
	return err
}
