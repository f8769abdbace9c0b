package positions

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/renameio/v2"
	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/durable"
	"github.com/shamal-stream/shamal/internal/topology"
)

const (
	fileName     = "positions.json"
	saveInterval = 250 * time.Millisecond
)

// Dir mirrors a Table in a data directory, which it holds locked.
type Dir struct {
	path  string
	lock  io.Closer
	table *Table
	// doc also carries spouts that the topology no longer has, in case they return.
	doc      *document
	spouts   map[string]int
	saving   sync.Mutex
	saved    uint64
	quit     chan struct{}
	finished chan struct{}
}

// Open locks dir, fills table from it, and saves changes until Close. If what
// is stored does not fit the topology, it says why and changes nothing.
func Open(dir string, t *topology.Topology, table *Table, log *zap.Logger) (*Dir, error) {
	lock, err := durable.Lock(dir, "stop that one, or use another directory")
	if err != nil {
		return nil, err
	}
	d := &Dir{
		path: filepath.Join(dir, fileName), lock: lock, table: table,
		spouts: map[string]int{}, quit: make(chan struct{}), finished: make(chan struct{}),
	}
	for _, c := range t.Components {
		if c.Spout {
			d.spouts[c.Name] = c.Tasks
		}
	}
	err = d.load(t.Name)
	if err == nil {
		err = d.save() // A directory that cannot be written is found before any input is read.
	}
	if err != nil {
		return nil, errors.Join(err, d.lock.Close())
	}
	table.Mirror = func(context.Context) error { return d.saveChanges() }
	go d.keepSaving(log)
	return d, nil
}

// CheckOwner says why dir is not the data directory of the named topology.
func CheckOwner(dir, name string) error {
	path := filepath.Join(dir, fileName)
	doc, err := readDocument(path)
	if err != nil {
		return err
	} else if doc == nil {
		return fmt.Errorf("%s has no %s in it; name the --data-dir of `shamal run`", dir, fileName)
	}
	return doc.checkOwner(path, name)
}

// Close saves the table for the last time, and frees the directory.
func (d *Dir) Close() error {
	close(d.quit)
	<-d.finished
	return errors.Join(d.saveChanges(), d.lock.Close())
}

func (d *Dir) load(name string) (err error) {
	if d.doc, err = readDocument(d.path); err != nil {
		return err
	}
	if d.doc == nil {
		d.doc = &document{Version: formatVersion, Topology: name}
	}
	if d.doc.Spouts == nil {
		d.doc.Spouts = map[string][][]byte{}
	}
	if err := d.doc.checkOwner(d.path, name); err != nil {
		return fmt.Errorf("%w; give each topology its own data directory", err)
	}
	for spout, tasks := range d.spouts {
		if err := d.resume(spout, tasks); err != nil {
			return err
		}
	}
	return nil
}

func (d *Dir) resume(spout string, tasks int) error {
	stored := d.doc.Spouts[spout]
	for task, position := range stored {
		if len(position) == 0 {
			continue
		}
		data, err := engine.Resume(position)
		switch {
		case err != nil:
			return fmt.Errorf("%s: spout %q, task %d: %w; use the shamal that wrote it, or another data directory", d.path, spout, task, err)
		case data == nil:
			continue
		case len(stored) != tasks:
			return fmt.Errorf("%s: spout %q was saved with tasks: %d and now has tasks: %d; set it back, or use another data directory to read all input again",
				d.path, spout, len(stored), tasks)
		}
		d.table.Set(control.Position{Component: spout, Task: task, Data: data})
	}
	return nil
}

func (d *Dir) keepSaving(log *zap.Logger) {
	defer close(d.finished)
	ticker := time.NewTicker(saveInterval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-d.quit:
			return
		case <-ticker.C:
		}
		err := d.saveChanges()
		if err != nil && !failing {
			log.Warn("until this is cured, the next run would repeat messages", zap.Error(err))
		}
		failing = err != nil
	}
}

func (d *Dir) saveChanges() error {
	d.saving.Lock()
	defer d.saving.Unlock()
	if d.table.revision() == d.saved {
		return nil
	}
	return d.save()
}

func (d *Dir) save() error {
	revision := d.table.revision()
	for spout, tasks := range d.spouts {
		d.doc.Spouts[spout] = make([][]byte, tasks)
	}
	for _, p := range d.table.All() {
		if p.Task >= d.spouts[p.Component] {
			continue
		}
		// Only the cursor outlives the run.
		lasting, err := engine.Resume(p.Data)
		if err != nil {
			return fmt.Errorf("cannot save positions: %w", err)
		}
		d.doc.Spouts[p.Component][p.Task] = lasting
	}
	dir := filepath.Dir(d.path)
	text, err := d.doc.encode()
	if err == nil {
		err = renameio.WriteFile(d.path, text, 0o600, renameio.WithTempDir(dir))
	}
	if err == nil {
		err = durable.SyncDir(dir)
	}
	if err != nil {
		return fmt.Errorf("cannot save positions: %w", err)
	}
	d.saved = revision
	return nil
}
