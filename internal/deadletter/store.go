package deadletter

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/durable"
)

// Store appends to a file of its own, so that processes can share a directory.
type Store struct {
	dir, topology string

	mu     sync.Mutex
	path   string
	closed bool
}

// Open returns a store that creates nothing until its first letter.
func Open(dir, topologyName string) *Store { return &Store{dir: dir, topology: topologyName} }

// Store returns once the letters, and the name of their file, are synced.
func (s *Store) Store(ctx context.Context, letters []engine.DeadLetter) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return fs.ErrClosed
	}
	if err := ctx.Err(); err != nil || len(letters) == 0 {
		return err
	}
	if err := s.append(letters); err != nil {
		return fmt.Errorf("storing dead letters in %s: %w", s.dir, err)
	}
	return nil
}

// Close waits for a Store in progress, and refuses later ones.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return nil
}

// append opens the file each time. That is cheap beside the sync, and letters
// never go to a file that someone has since removed.
func (s *Store) append(letters []engine.DeadLetter) error {
	if err := durable.MkdirAll(s.dir); err != nil {
		return err
	}
	defer lockDir(s.dir, syscall.LOCK_SH)()
	if s.path == "" {
		s.path = filepath.Join(s.dir, UniqueName()+extension)
	}
	file, err := os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	before, err := file.Stat()
	if err != nil {
		return err
	}
	err = s.write(file, letters)
	if err == nil && before.Size() == 0 {
		err = durable.SyncDir(s.dir)
	}
	// The letters will be offered again, and nothing may follow half a line.
	if err != nil && file.Truncate(before.Size()) != nil {
		s.path = ""
	}
	return err
}

func (s *Store) write(file *os.File, letters []engine.DeadLetter) error {
	buffered := bufio.NewWriter(file)
	if err := encode(buffered, s.topology, letters); err != nil {
		return err
	}
	return errors.Join(buffered.Flush(), file.Sync())
}

// UniqueName returns a file or directory name that sorts by time.
func UniqueName() string {
	return time.Now().UTC().Format("20060102T150405Z") + "-" + rand.Text()[:8]
}
