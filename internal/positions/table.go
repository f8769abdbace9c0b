// Package positions keeps how far each task has come, outside its worker: in
// memory for a restart, and in a data directory for the next run. It cannot
// read a position, and knows nothing of processes.
package positions

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/shamal-stream/shamal/internal/control"
)

// Table holds each task's latest position. The zero value is empty, and several
// goroutines may use it.
type Table struct {
	// Mirror, if set, stores the table somewhere that outlives this process.
	Mirror func(context.Context) error

	mu      sync.Mutex
	latest  map[task][]byte
	changes uint64
}

type task struct {
	component string
	index     int
}

// Set keeps a copy of p.
func (t *Table) Set(p control.Position) {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := task{p.Component, p.Task}
	if bytes.Equal(t.latest[key], p.Data) {
		return
	}
	if t.latest == nil {
		t.latest = map[task][]byte{}
	}
	t.latest[key] = bytes.Clone(p.Data)
	t.changes++
}

// Secure returns once what has been set is as durable as it will ever be.
func (t *Table) Secure(ctx context.Context) error {
	if t.Mirror == nil {
		return nil
	}
	return t.Mirror(ctx)
}

// All returns every position, by component and task. The data must not be changed.
func (t *Table) All() []control.Position {
	t.mu.Lock()
	defer t.mu.Unlock()
	all := make([]control.Position, 0, len(t.latest))
	for key, data := range t.latest {
		all = append(all, control.Position{Component: key.component, Task: key.index, Data: data})
	}
	slices.SortFunc(all, func(a, b control.Position) int {
		return cmp.Or(cmp.Compare(a.Component, b.Component), cmp.Compare(a.Task, b.Task))
	})
	return all
}

func (t *Table) revision() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.changes
}
