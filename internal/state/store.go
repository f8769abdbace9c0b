// Package state is a worker's working copy of its keyed state: a cache for each
// task over one Pebble database, and the checkpoints of what changes. The copy
// is never durable, and is rebuilt from checkpoints by each process. It knows
// nothing of tuples, or of where checkpoints go.
package state

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/checkpoint"
	"github.com/shamal-stream/shamal/internal/tuple"
)

// Config sizes a Store.
type Config struct {
	// Dir is the store's own, and is emptied. With none, all is kept in memory.
	Dir string
	// Memory is the worker's, of which the store takes about a third.
	Memory int64
	// Tasks is how many tables will share that.
	Tasks int
	// Interval is the least time from the start of one checkpoint to the next.
	Interval time.Duration
	// Commit makes a segment durable. After an error it gets the same one again.
	Commit func(ctx context.Context, segment []byte) error
	Log    *zap.Logger
}

// Store is the state of all of a worker's tasks.
type Store struct {
	config Config
	db     *pebble.DB
	// now is the clock of expiry.
	now func() time.Time

	// sealed are the changes that wait for the next checkpoint, and due says that there are some.
	mu     sync.Mutex
	sealed []*changes
	due    chan struct{}
}

// Open returns an empty store.
func Open(config Config) (*Store, error) {
	fs := vfs.Default
	if config.Dir == "" {
		fs = vfs.NewMem()
	} else if err := os.RemoveAll(config.Dir); err != nil {
		return nil, fault(err)
	}
	options := &pebble.Options{
		FS: fs, DisableWAL: true, NoSyncOnClose: true,
		CacheSize: config.Memory / 8, MemTableSize: uint64(min(config.Memory/64, 64<<20)),
		FormatMajorVersion: pebble.FormatNewest, MaxOpenFiles: 256, Logger: quietLogger{config.Log.Sugar()},
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	db, err := pebble.Open(config.Dir, options)
	if err != nil {
		return nil, fault(err)
	}
	return &Store{config: config, db: db, now: time.Now, due: make(chan struct{}, 1)}, nil
}

func fault(err error) error { return fmt.Errorf("the worker's copy of its state: %w", err) }

// quietLogger leaves out Pebble's account of its routine work.
type quietLogger struct{ *zap.SugaredLogger }

func (quietLogger) Infof(string, ...any) {}

// Load adds the entries of a segment. It comes before any table is used.
func (s *Store) Load(segment []byte) error {
	batch := s.db.NewBatchWithSize(2 * len(segment))
	defer batch.Close()
	err := checkpoint.Read(segment, func(key, value []byte) error { return batch.Set(key, value, nil) })
	if err == nil {
		err = batch.Commit(pebble.NoSync)
	}
	if err != nil {
		return fault(err)
	}
	return nil
}

// Table returns the state of a task that owns some of a bolt's key groups.
func (s *Store) Table(bolt string, from, to int) *Table {
	return &Table{
		store: s, prefix: string(checkpoint.AppendPrefix(nil, bolt)), from: from, to: to,
		cache: newCache(), budget: max(int(s.config.Memory/8)/max(s.config.Tasks, 1), minBudget),
	}
}

// Close must follow every other use.
func (s *Store) Close() error { return s.db.Close() }

// Scratch is a Table of every key group that lives in memory alone, for tools that
// open a bolt without a worker. Whoever calls the bolt does what the engine would: Acked
// and Failed as the bolt settles its inputs, and after each call Commit, or Rollback if it failed.
type Scratch struct{ *Table }

// InMemory returns an empty Scratch whose entries expire by the given clock.
func InMemory(now func() time.Time) (Scratch, error) {
	s, err := Open(Config{Memory: 128 << 20, Log: zap.NewNop()})
	if err != nil {
		return Scratch{}, err
	}
	s.now = now
	return Scratch{s.Table("", 0, tuple.KeyGroups)}, nil
}

// Close frees it.
func (s Scratch) Close() error { return s.store.Close() }
